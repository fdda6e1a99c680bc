"""Courses that are made in bulk before they are needed, and dealt by a copy."""
