"""Knobs as people read and edit them."""
