"""Racing lines: the vehicle's limits, the lines on screen, lap times, and the ghost."""
