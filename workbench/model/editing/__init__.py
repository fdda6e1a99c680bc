"""Shaping one course by hand."""
