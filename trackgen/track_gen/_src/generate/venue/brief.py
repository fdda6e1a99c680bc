"""What a lap in a venue must be, by the rules, and should be, by the generator's own loop."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.generate.rules.knobs import RuleKnobs, given, lap_limits
from track_gen._src.generate.venue.floor import Floor
from track_gen._src.generate.venue.knobs import SupplyKnobs
from track_gen._src.generate.venue.room import LONGEST_LAP
from track_gen._src.generate.venue.supplies import SPARE_CONES, cones_per_metre, most_cones
from track_gen._src.geometry.loops import perimeter
from track_gen._src.geometry.planar import cross2, heading

KNOT = 0.42
"""The pitch of the spline that eases the corners in and out, in the tightest corner's radii."""
_STATIONS, _DIRECTIONS = 96, 8
_FLAT = 0.035  # radians from station to station
_FULLEST = 0.6  # the share of the floor that a lap and its gaps can cover
_CONE_HEADROOM = 0.955  # for the cones that only the finished borders show the need of
_MOST_GAPS = 110.0  # in a lap: a thin road in a large hall keeps its stretches further apart


@wp.struct
class Brief:
    width: float
    """The road's usual one."""
    clearance: float
    """From the centerline to a wall."""
    gap: float
    """From centerline to centerline."""
    radii: wp.vec2
    laps: wp.vec2
    start_straight: float
    max_straight: float
    max_cones: float
    lap: float
    """This and the rest are wishes."""
    turning: float
    """Left and right added up, in radians."""
    straight_share: float
    spread: float
    """The distance between the stretches of that lap, if they shared the floor evenly."""
    reach: float
    """Of a small change."""


@wp.func
def character_of(points: wp.array[wp.vec2], n: int) -> wp.vec3:
    """A loop's length over its convex hull's, its turning, and the share of it that is straight."""
    hull = float(0.0)
    for k in range(_DIRECTIONS):
        axis = heading(wp.pi * float(k) / float(_DIRECTIONS))
        low, high = float(wp.inf), float(-wp.inf)
        for i in range(n):
            low = wp.min(low, wp.dot(points[i], axis))
            high = wp.max(high, wp.dot(points[i], axis))
        hull += (high - low) * wp.pi / float(_DIRECTIONS)  # Cauchy's formula
    stride = wp.max(n // _STATIONS, 1)
    turning, flat = float(0.0), float(0.0)
    for i in range(n):
        arriving = points[i] - points[(i + n - stride) % n]
        leaving = points[(i + stride) % n] - points[i]
        turn = wp.abs(wp.atan2(cross2(arriving, leaving), wp.dot(arriving, leaving)))
        turning += turn / float(stride)
        flat += float(turn * float(n) < _FLAT * float(stride * _STATIONS))
    return wp.vec3(perimeter(points, n) / hull, turning, flat / float(n))


@wp.func
def brief_for(
    floor: Floor,
    rules: Values[RuleKnobs],
    supplies: Values[SupplyKnobs],
    road: wp.vec4,
    character: wp.vec3,
    draw: float,
) -> Brief:
    """`road` is its usual and greatest half-width, the spacing of its points and its margin."""
    half_width, spacing, margin = road.y, road.z, road.w
    gap = wp.max(2.3 * half_width, 1.03 * (2.0 * half_width + given(rules.min_gap, 0.0)))
    limits = lap_limits(rules)
    longest = wp.min(limits.y, 0.5 * given(supplies.max_barrier, wp.inf))
    longest = 0.995 * wp.min(longest, LONGEST_LAP * floor.way_round)
    shortest = 1.02 * limits.x
    lap = wp.max(floor.way_round - 6.0 * (half_width + margin), 0.5 * floor.way_round)
    lap = wp.min(lap * character.x * (0.95 + 0.25 * draw), _FULLEST * floor.area / gap)
    lap = wp.min(lap, wp.lerp(wp.max(shortest, 0.85 * longest), longest, draw))
    cones = _CONE_HEADROOM * most_cones(supplies.max_cones) - float(SPARE_CONES + 1)
    lap = wp.min(lap, 0.42 * cones / cones_per_metre(0.0, 2.0 * road.x))
    lap = wp.max(lap, wp.lerp(shortest, wp.min(longest, 1.15 * shortest), draw))

    brief = Brief()
    brief.width = 2.0 * road.x
    brief.gap = wp.max(gap, lap / _MOST_GAPS)
    least = wp.max(1.08 * given(rules.min_corner_radius, 0.0), 0.54 * brief.gap)
    least = wp.max(least, 1.5 * spacing)  # or a border would cut its corner
    most = wp.min(0.06 * lap, 0.95 * given(rules.max_constant_radius, wp.inf))
    most = wp.min(most, 0.8 * given(rules.straight_radius, wp.inf))
    brief.radii = wp.vec2(least, wp.max(most, least))
    rounded = 0.03 * least + 0.125 * spacing * spacing / least  # by the spline, then by the points
    brief.clearance = wp.max(half_width + margin + rounded, floor.cell)
    brief.laps = wp.vec2(shortest, wp.min(longest, wp.max(1.4 * lap, 20.0 * least)))
    eased = 1.5 * KNOT * least + 2.0 * spacing
    brief.start_straight = given(rules.start_straight, 0.0) + eased
    brief.max_straight = wp.max(
        0.95 * given(rules.max_straight, wp.inf) - spacing, 1.02 * brief.start_straight
    )
    brief.max_cones = cones
    brief.lap = lap
    brief.turning = wp.max(character.y, 1.4 * wp.tau)  # what it takes to use an L
    brief.straight_share = character.z
    brief.spread = wp.max(floor.area / lap, 1.5 * brief.gap)
    brief.reach = wp.min(brief.spread, 0.1 * lap)
    return brief
