"""Agents that move on the courses, and their recordings."""
