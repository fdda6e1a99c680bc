"""From a config and a seed to a finished road or gate course."""
