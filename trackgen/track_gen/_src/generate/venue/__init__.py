"""Generation within the walls of a venue."""
