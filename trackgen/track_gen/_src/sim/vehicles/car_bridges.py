"""A car in flight against the bridges above its own stretch of road."""

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.geometry.locating import ONE_LEVEL
from track_gen._src.geometry.planar import plan, raised, segment_fraction
from track_gen._src.geometry.road import Road, next_section, segment_count
from track_gen._src.sim.vehicles.car_model import CarParams

_DECK = 0.1  # of the headroom: a scene's own slab is never thicker


@wp.struct
class _Deck:
    """Its `segment` is -1 if there is none."""

    segment: int
    top: float
    underside: float
    """The lowest that it is within the car's reach."""
    slope: float
    inwards: wp.vec2


@wp.func
def _deck_by(road: Road, at: wp.vec3, floor: float, reach: float) -> _Deck:
    """The closest piece of road that is above `floor`, and within `reach` of `at` in plan."""
    deck, least = _Deck(), float(wp.inf)
    deck.segment = -1
    for i in range(segment_count(road)):
        j = next_section(road, i)
        along = segment_fraction(plan(at), plan(road.center[i]), plan(road.center[j]))
        middle = wp.lerp(road.center[i], road.center[j], along)
        across = wp.lerp(road.outer[i] - road.inner[i], road.outer[j] - road.inner[j], along)
        width, offset = wp.length(plan(across)), plan(at - middle)
        aside, step = wp.length(offset), road.center[j] - road.center[i]
        if aside < 0.5 * width + reach:
            share = wp.clamp(wp.dot(offset, plan(across)) / (width * width), -0.5, 0.5)
            top = middle.z + across.z * share
            slope = wp.abs(step.z) / wp.max(wp.length(plan(step)), 1.0e-9)
            slope += wp.abs(across.z) / width
            # Its own ramp is higher too, a little further on.
            is_above = top - floor > ONE_LEVEL * width + 2.0 * slope * aside
            gap = wp.length(wp.vec2(aside, top - at.z))
            if is_above and gap < least:
                least = gap
                deck.segment = i
                deck.top = top
                deck.underside = top - _DECK * (top - floor) - slope * reach
                deck.slope = slope
                deck.inwards = -wp.normalize(offset)
    return deck


@wp.func
def meet_bridge(
    road: Road,
    car: Values[CarParams],
    axes: wp.mat33,
    floor: float,
    was: wp.vec3,
    at: wp.vec3,
    velocity: wp.vec3,
) -> tuple[int, wp.vec3, wp.vec3]:
    """Where a move from `was` to `at` ends, and at what velocity, over a road as high as `floor`.

    A deck takes the speed into its underside or its edge. First comes the deck's segment if the
    car has come down on it, and otherwise -1.
    """
    half = 0.5 * wp.vec2(car.length, car.width)
    deck = _deck_by(road, at, floor, wp.length(half))
    roof = wp.dot(wp.abs(plan(axes[2])), half) + car.mass_height + half.y
    highest = wp.max(deck.underside - roof, floor)
    if deck.segment < 0 or at.z <= highest or at.z > deck.top:
        return -1, at, velocity
    slack = deck.slope * wp.length(plan(at - was)) + 0.05 * car.width
    if was.z >= deck.top - slack:
        return deck.segment, at, velocity
    if was.z <= highest + slack:
        return -1, raised(plan(at), highest), raised(plan(velocity), wp.min(velocity.z, 0.0))
    inwards = raised(deck.inwards, 0.0)
    moved_in = wp.max(wp.dot(at - was, inwards), 0.0)
    return -1, at - inwards * moved_in, velocity - inwards * wp.max(wp.dot(velocity, inwards), 0.0)
