"""Drone races, put together from the elements of the sport."""
