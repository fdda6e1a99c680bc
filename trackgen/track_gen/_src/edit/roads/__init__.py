"""Edits of a part of a road."""
