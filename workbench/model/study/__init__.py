"""Tuning by evidence."""
