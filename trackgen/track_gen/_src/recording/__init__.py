"""Runs that can be saved, reopened and replayed."""
