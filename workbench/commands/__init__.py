"""Menu items and their keys."""
