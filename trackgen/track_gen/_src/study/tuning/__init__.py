"""Sweeps, auto-tune, curricula and remedies."""
