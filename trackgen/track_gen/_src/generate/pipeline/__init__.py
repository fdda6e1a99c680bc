"""Configs and specs, and how they become a list of checked stages."""
