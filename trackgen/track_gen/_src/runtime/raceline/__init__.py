"""The fastest way round a course, for a vehicle with given limits."""
