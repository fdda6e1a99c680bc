"""Vehicles, sensors and courses put together as environments."""
