"""Vehicles that run into each other."""
