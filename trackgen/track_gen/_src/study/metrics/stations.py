"""The points that a loop is measured at, and what tracks and gate courses share from there on."""

import warp as wp

from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import cross2, plan

HARMONICS = 8
"""A signature has this many Fourier magnitudes for each sense of rotation."""
CORNER_TURN = wp.pi / 9.0
_CHICANE_TURN = 0.05
_LEAST_CURVATURE = 1.0e-6
_HALF_NARROW_LAP = 100.0  # in half-widths
_Sums = wp.types.matrix((HARMONICS, 4), float)


@wp.struct
class Station:
    point: wp.vec3
    half_width: float
    leftward: wp.vec2
    cross_slope: float
    """The rise of a road's cross-section, for each metre `leftward`."""
    arc: float
    """Like all below, in plan: the distance from station 0."""
    edge: float
    """The distance to the next."""
    span: float
    """The mean of the edges either side."""
    turn: float


@wp.struct
class Scores:
    """One course's metrics."""

    length: float
    compactness: float
    min_radius: float
    turning: float
    corners: float
    chicanes: float
    straight_frac: float
    longest_straight: float
    clearance: float
    lap_time: float
    max_grade: float
    difficulty: float
    gates: float
    max_bank: float
    max_twist: float
    crossings: float
    headroom: float


@wp.func
def survey(stations: wp.array[Station], m: int, is_open: bool) -> float:
    """Fill in the distances and turns from the points. Returns the length in plan."""
    arc = float(0.0)
    for i in range(m):
        here = stations[i]
        arriving = plan(here.point - stations[before(i, m)].point)
        leaving = plan(stations[after(i, m)].point - here.point)
        arriving = wp.where(is_open and i == 0, wp.vec2(), arriving)
        leaving = wp.where(is_open and i == m - 1, wp.vec2(), leaving)
        here.arc = arc
        here.edge = wp.length(leaving)
        here.span = wp.max(0.5 * (wp.length(arriving) + here.edge), 1.0e-30)
        here.turn = wp.atan2(cross2(arriving, leaving), wp.dot(arriving, leaving))
        here.turn = wp.where(is_open and (i == 0 or i == m - 1), 0.0, here.turn)
        stations[i] = here
        arc += here.edge
    return arc


@wp.func
def length_and_compactness(points: wp.array[wp.vec3], n: int) -> wp.vec3:
    """The 3D length, the compactness with the sign of the area, and the perimeter in plan."""
    length, around, twice_area = wp.float64(0.0), wp.float64(0.0), wp.float64(0.0)
    for i in range(n):
        edge = points[after(i, n)] - points[i]
        length += wp.float64(wp.length(edge))
        around += wp.float64(wp.length(plan(edge)))
        twice_area += wp.float64(cross2(plan(points[i] - points[0]), plan(edge)))
    return wp.vec3(float(length), wp.tau * float(twice_area / (around * around)), float(around))


@wp.func
def shared_scores(stations: wp.array[Station], m: int, outline: wp.vec3, is_open: bool) -> Scores:
    """What tracks and gates both have, but for straights, corners and clearance.

    `outline` is as from `length_and_compactness`, without the chord that closes an open road.
    """
    scores = Scores()
    peak, hand, width = float(0.0), float(0.0), float(0.0)
    for i in range(m):
        here = stations[i]
        curvature = wp.abs(here.turn) / here.span
        peak = wp.max(peak, curvature)
        width += here.half_width * here.span
        scores.turning += wp.abs(here.turn) / wp.tau
        scores.lap_time += here.edge * wp.sqrt(wp.max(curvature, _LEAST_CURVATURE))
        rise = wp.abs(stations[after(i, m)].point.z - here.point.z)
        rise = wp.where(is_open and i == m - 1, 0.0, rise)
        scores.max_grade = wp.max(scores.max_grade, rise / wp.max(here.edge, 1.0e-9 * outline.z))
        if wp.abs(here.turn) >= _CHICANE_TURN:
            scores.chicanes += wp.where(hand * here.turn < 0.0, 1.0, 0.0)
            hand = here.turn
    scores.length = outline.x
    scores.compactness = wp.abs(outline.y)
    scores.min_radius = 1.0 / peak

    twisty = wp.max(1.0 - 1.0 / scores.turning, 0.0)
    folded = wp.max(1.0 - scores.compactness, 0.0)
    if is_open:
        folded = wp.max(
            1.0 - wp.length(plan(stations[m - 1].point - stations[0].point)) / outline.z, 0.0
        )
    sharp = wp.max(1.0 - wp.tau * scores.min_radius / outline.z, 0.0)
    narrow = 1.0 / (1.0 + _HALF_NARROW_LAP * width / (outline.z * outline.z))
    on_the_level = 0.25 * (twisty + folded + sharp + narrow)
    scores.difficulty = 1.0 - (1.0 - on_the_level) / (1.0 + scores.max_grade)
    return scores


@wp.func
def sign_shape(
    stations: wp.array[Station], m: int, lap: float, area: float, signature_out: wp.array[wp.vec2]
) -> None:
    """The Fourier magnitudes of the polygon by arc length, with the sense of travel and against.

    They ignore place, size, rotation, direction and start. A circle has (1, 0), then zeros.
    """
    # The second derivative of a polygon is a kink at each vertex, so the sum is exact.
    sums = _Sums()
    arriving = wp.normalize(plan(stations[0].point - stations[m - 1].point))
    for i in range(m):
        leaving = wp.normalize(plan(stations[after(i, m)].point - stations[i].point))
        kink, angle = leaving - arriving, wp.tau * stations[i].arc / lap
        step, phase = wp.vec2(wp.cos(angle), wp.sin(angle)), wp.vec2(1.0, 0.0)
        for k in range(HARMONICS):
            phase = wp.vec2(
                phase.x * step.x - phase.y * step.y, phase.x * step.y + phase.y * step.x
            )
            sums[k] += wp.vec4(
                kink.x * phase.x, kink.x * phase.y, kink.y * phase.x, kink.y * phase.y
            )
        arriving = leaving
    for k in range(HARMONICS):
        total = sums[k]
        left = wp.length(wp.vec2(total[0] + total[3], total[2] - total[1]))
        right = wp.length(wp.vec2(total[0] - total[3], total[2] + total[1]))
        pair = wp.where(area < 0.0, wp.vec2(right, left), wp.vec2(left, right))
        signature_out[k] = pair / (wp.tau * float((k + 1) * (k + 1)))


@wp.struct
class Sheet:
    """Scratch space and results, with one row for each env."""

    stations: wp.array2d[Station]
    scores: wp.array[Scores]
    signature: wp.array2d[wp.vec2]


@wp.func
def leave_blank(sheet: Sheet, e: int) -> None:
    """For an env with no loop to measure."""
    x = wp.nan
    sheet.scores[e] = Scores(x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x, x)  # type: ignore[call-arg]
    for k in range(HARMONICS):
        sheet.signature[e, k] = wp.vec2(x)
