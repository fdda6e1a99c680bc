"""Import paths that published scripts use."""
