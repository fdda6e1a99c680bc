"""Keeping settings, measuring what they make, and searching for better ones."""
