"""Searches for valid courses that a policy fails."""
