"""One writer for each family of formats."""
