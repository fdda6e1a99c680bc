"""Roads from occupancy maps."""
