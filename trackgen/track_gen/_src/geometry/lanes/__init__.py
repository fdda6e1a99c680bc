"""Searches along a loop that a CPU runs for many points at once."""
