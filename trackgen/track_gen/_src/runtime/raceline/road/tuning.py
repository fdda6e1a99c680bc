"""The constants of the descent, which its two forms share."""

import warp as wp

# The gap at which each descent starts and ends, and its most steps. A closer finish gains 0.03%.
BENDING_GAPS, BENDING_STEPS = wp.vec2(0.3, 5.0e-3), 12
RACING_GAPS, RACING_STEPS = wp.vec2(0.03, 2.0e-4), 50
SHRINK = 0.2
FIRST_SLACK = 0.05
BOLDNESS = 0.98
"""The most that one step uses of any slack or price."""
MOST_SWING = 0.4
"""How far one step may turn an edge, in radians."""
STEERING_GIVE = 1.0e-4
STEERING_RESERVE = 1.02
SMOOTHNESS = 0.02
"""The share of an edge's time that it costs to gain the full grip sideways within a half width."""
