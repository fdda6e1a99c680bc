"""Batches of courses: generated, loaded or starred."""
