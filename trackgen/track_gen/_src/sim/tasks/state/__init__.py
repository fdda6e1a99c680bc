"""Keeping and restoring all that decides how an environment goes on."""
