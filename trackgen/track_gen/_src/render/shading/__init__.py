"""The colour of each surface."""
