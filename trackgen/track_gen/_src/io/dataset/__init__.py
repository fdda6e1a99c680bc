"""Labelled pictures of courses and models, as files."""
