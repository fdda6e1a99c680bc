"""Vehicles, their sensors and autopilots, and the tasks that race them."""
