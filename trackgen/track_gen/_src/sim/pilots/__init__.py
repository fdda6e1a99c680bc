"""Autopilots, which read the true state and the course, and write actions."""
