"""The stages between a generator's raw loop and a finished road or gate course."""
