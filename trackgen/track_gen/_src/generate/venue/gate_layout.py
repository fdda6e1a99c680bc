"""Lays gates out in a venue: the generator's course is spread over it, and then moved gate by gate.

A move stays if the course then lacks less clearance, uses the room better or keeps more of its
shape. Early on, a worse course stays too.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.seeds.hash import VENUE_STREAM, random_stream
from track_gen._src.core.structs import filled
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel
from track_gen._src.generate.rules.sizing import fill_room
from track_gen._src.generate.stages.gate_clearance import RUN_OUT
from track_gen._src.generate.stages.gate_frames import FrameKnobs, frame_reach
from track_gen._src.generate.stages.gate_layout import SeparationKnobs, separation_of
from track_gen._src.generate.venue.floor import (
    SPOTS,
    Floor,
    distance_at,
    extent_of,
    floor_of,
    margin_of,
    probe,
    scatter,
    start_is_fixed,
)
from track_gen._src.generate.venue.gate_checks import DRONE
from track_gen._src.geometry.loops import after, before, copy_points, mean_point
from track_gen._src.geometry.planar import cross2, left_of, segment_distance_sq, segments_cross
from track_gen._src.geometry.splines import catmull_rom_velocity, hermite

_HEAT = 0.25
_PATIENCE = 8  # times the effort, for a course that still breaks a rule
_FAULT = 3.0  # the least that a broken rule costs
_SHARP = -0.3  # the cosine of the sharpest turn that costs nothing


@wp.struct
class _Bench:
    """Each env's working space, and the knobs."""

    shape: wp.array2d[wp.vec2]
    """The generator's course, spread over the venue."""
    trial: wp.array2d[wp.vec2]
    faults: wp.array2d[wp.vec2]
    """The cost of each leg, as it stands and on trial."""
    spots: wp.array2d[wp.vec2]
    separation: KnobArray[SeparationKnobs]
    frames: KnobArray[FrameKnobs]


@wp.struct
class _Needs:
    flight: float
    """From the line of flight to a wall."""
    frame: float
    """From a gate's centre to a wall."""
    run_out: float
    apart: float
    side: float
    """Of a square as large as the floor."""


@wp.func
def _needs(
    floor: Floor, margin: float, separation: Values[SeparationKnobs], frames: Values[FrameKnobs]
) -> _Needs:
    needs, slack = _Needs(), 0.15 * floor.cell
    least, _passes = separation_of(separation, frames)
    needs.flight = wp.max(margin + DRONE * frames.gate_width + slack, floor.cell)
    needs.frame = wp.max(margin + frame_reach(frames) + slack, floor.cell)
    needs.run_out = RUN_OUT * frames.gate_width
    needs.apart = 1.001 * wp.max(
        least, 1.25 * frames.gate_width + 2.0 * frames.gate_frame_thickness
    )
    needs.side = wp.sqrt(floor.area)
    return needs


@wp.func
def _lack_along(
    floor: Floor, a: wp.vec2, leave: wp.vec2, b: wp.vec2, arrive: wp.vec2, clearance: float
) -> float:
    """The most that any point of the cubic lacks of the clearance."""
    midway = wp.length(3.0 * (b - a) - leave - arrive)
    fastest = wp.max(wp.max(wp.length(leave), wp.length(arrive)), wp.max(midway, clearance))
    worst, _step = probe(floor, b, clearance)
    t = float(0.0)
    while t < 1.0:
        lack, step = probe(floor, hermite(a, leave, b, arrive, t), clearance)
        worst = wp.max(worst, lack)
        t += step / fastest
    return worst


@wp.func
def _fault(lack: float, needs: _Needs) -> float:
    return wp.where(lack > 0.0, _FAULT * (1.0 + 40.0 * lack / needs.side), 0.0)


@wp.func
def _leg_cost(floor: Floor, gates: wp.array[wp.vec2], n: int, i: int, needs: _Needs) -> float:
    """Of gate `i` and the flight from it, which may be straight or smooth, and either way."""
    a, b, last = gates[i], gates[after(i, n)], gates[before(i, n)]
    leave, arrive = catmull_rom_velocity(gates, n, i), catmull_rom_velocity(gates, n, after(i, n))
    out = wp.normalize(leave) * needs.run_out
    lack = wp.max(needs.frame - distance_at(floor, a), 0.0)
    lack += _lack_along(floor, a - out, 2.0 * out, a + out, 2.0 * out, needs.flight)
    lack += _lack_along(floor, a, b - a, b, b - a, needs.flight)
    lack += _lack_along(floor, a, leave, b, arrive, needs.flight)
    if i == 0 and start_is_fixed(floor):
        ahead = wp.min(wp.dot(b - a, floor.onward), wp.dot(a - last, floor.onward))
        lack += wp.max(0.3 * needs.apart + floor.cell - ahead, 0.0)
    sharp = wp.max(_SHARP - wp.dot(wp.normalize(a - last), wp.normalize(b - a)), 0.0)
    return _fault(lack, needs) + wp.min(8.0 * sharp * sharp, 0.9 * _FAULT)


@wp.func
def _cross(gates: wp.array[wp.vec2], n: int, i: int, j: int) -> bool:
    apart = j != after(i, n) and i != after(j, n)
    return apart and segments_cross(gates[i], gates[after(i, n)], gates[j], gates[after(j, n)])


@wp.func
def _crowding(
    gates: wp.array[wp.vec2], shape: wp.array[wp.vec2], n: int, i: int, needs: _Needs
) -> float:
    """Of gate `i` and its leg: other gates nearby or in the way, and crossings that are new."""
    cost, a, b = float(0.0), gates[i], gates[after(i, n)]
    roomy, aside = 2.0 * needs.side / float(n + 4), 0.6 * needs.apart
    for j in range(n):
        if j != i:
            distance = wp.length(gates[j] - a)
            cost += _fault(needs.apart - distance, needs) + wp.max(1.0 - distance / roomy, 0.0)
            if j != after(i, n) and i != after(j, n):
                ours = segment_distance_sq(gates[j], a, b)
                theirs = segment_distance_sq(a, gates[j], gates[after(j, n)])
                cost += float(wp.min(ours, theirs) < aside * aside)
                if _cross(gates, n, i, j):
                    cost += float(not _cross(shape, n, i, j))
    return cost


@wp.func
def _looks(gates: wp.array[wp.vec2], n: int, bench: _Bench, e: int, side: float) -> float:
    """The cost of room that is not used, and of straying from the generator's shape."""
    unused, strayed = float(0.0), float(0.0)
    for k in range(SPOTS):
        spot, least = bench.spots[e, k], float(wp.inf)
        for i in range(n):
            least = wp.min(least, segment_distance_sq(spot, gates[i], gates[after(i, n)]))
        unused += wp.max(least / (side * side) - 0.06, 0.0)
    for i in range(n):
        strayed += wp.length(gates[i] - bench.shape[e, i]) / side
    return 120.0 * unused / float(SPOTS) + 6.0 * strayed / float(n)


@wp.func
def _face_start(floor: Floor, gates: wp.array[wp.vec2], n: int, moved: int) -> None:
    """A gate faces from the one before it to the one after it, so those two move together."""
    gates[0] = floor.start
    other = wp.where(moved == 1, n - 1, 1)
    astray = cross2(floor.onward, gates[other] - gates[n - other])
    gates[other] = gates[other] - left_of(floor.onward) * astray


@wp.func
def _spread(
    floor: Floor, gates: wp.array[wp.vec2], n: int, inset: float, out: wp.array[wp.vec2]
) -> None:
    """Fill the venue's bounds, beginning at the gate nearest a fixed start and going its way."""
    half = 0.5 * extent_of(floor)
    fill_room(gates, n, wp.max(half - wp.vec2(inset + 2.0 * floor.cell), 0.5 * half))
    first, way = int(0), int(1)
    if start_is_fixed(floor):
        start = floor.start - floor.origin - half
        for i in range(n):
            first = wp.where(
                wp.length(gates[i] - start) < wp.length(gates[first] - start), i, first
            )
        way = wp.where(wp.dot(catmull_rom_velocity(gates, n, first), floor.onward) < 0.0, -1, 1)
    for i in range(n):
        out[i] = gates[(first + n + way * i) % n] + floor.origin + half
    copy_points(out, n, gates)
    if start_is_fixed(floor):
        _face_start(floor, gates, n, 1)


@wp.func
def _huddle(floor: Floor, gates: wp.array[wp.vec2], n: int, spot: wp.vec2) -> None:
    """Start again from a small course, as no single move frees a leg that is caught on a wall."""
    middle, place = mean_point(gates, n), wp.where(start_is_fixed(floor), floor.start, spot)
    for i in range(n):
        gates[i] = place + 0.15 * (gates[i] - middle)
    if start_is_fixed(floor):
        _face_start(floor, gates, n, 1)


@wp.func
def _moved(
    gates: wp.array[wp.vec2], trial: wp.array[wp.vec2], n: int, first: int, count: int
) -> bool:
    for k in range(count):
        if wp.length_sq(gates[(first + k) % n] - trial[(first + k) % n]) > 0.0:
            return True
    return False


@wp.func
def _is_faulty(gates: wp.array[wp.vec2], faults: wp.array[wp.vec2], n: int, needs: _Needs) -> bool:
    for i in range(n):
        if faults[i].x >= _FAULT:
            return True
        for j in range(i):
            if wp.length_sq(gates[j] - gates[i]) < needs.apart * needs.apart:
                return True
    return False


@generation_kernel
def _lay_out_gates(
    first: int, active: wp.array[int], seed: wp.array[int], floor: Floor, bench: _Bench, loop: Loop
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or loop.count[e] < 2:
        return
    gates, trial, shape, faults = loop.xy[e], bench.trial[e], bench.shape[e], bench.faults[e]
    n, state = loop.count[e], random_stream(seed[e], VENUE_STREAM)
    needs = _needs(floor, margin_of(floor, e), bench.separation[e], bench.frames[e])
    scatter(floor, wp.rand_init(wp.randi(state)), needs.frame, bench.spots[e])
    _spread(floor, gates, n, needs.frame, shape)
    looks, steps = float(0.0), floor.knobs[e].venue_effort
    pinned = int(start_is_fixed(floor))
    for step in range(_PATIENCE * steps):
        faulty = step > 0 and _is_faulty(gates, faults, n, needs)
        if step >= steps and not faulty:
            break
        if step % (2 * steps) == 0:
            if step > 0:
                _huddle(floor, gates, n, bench.spots[e, wp.randi(state, 0, SPOTS)])
            for i in range(n):
                faults[i] = wp.vec2(_leg_cost(floor, gates, n, i, needs))
            looks = _looks(gates, n, bench, e, needs.side)
        moved = wp.randi(state, pinned, n)
        rival = wp.randi(state, pinned, n)
        moved = wp.where(faults[rival].x + faults[before(rival, n)].x >= _FAULT, rival, moved)
        kind, size = wp.randf(state), wp.randf(state)
        shift = wp.sample_unit_disk(state) * (needs.side * (0.02 + 0.3 * size * size))
        if kind < 0.15:
            shift += bench.spots[e, wp.randi(state, 0, SPOTS)] - gates[moved]
        elif kind < 0.3:
            shift += 0.5 * (gates[before(moved, n)] + gates[after(moved, n)]) - gates[moved]
        copy_points(gates, n, trial)
        trial[moved] = gates[moved] + shift
        if kind > 0.85 and after(moved, n) >= pinned:
            trial[after(moved, n)] = gates[after(moved, n)] + shift
        if pinned == 1 and (moved <= 1 or moved >= n - 2):
            _face_start(floor, trial, n, moved)
        if distance_at(floor, trial[moved]) < wp.min(needs.frame, distance_at(floor, gates[moved])):
            continue

        heat = wp.where(faulty, _FAULT * 0.5, _HEAT) * (1.0 - float(step % steps) / float(steps))
        gain = -heat * wp.log(1.0 - wp.randf(state))
        for i in range(n):
            cost = faults[i].x
            if _moved(gates, trial, n, i + n - 1, 4):
                cost = _leg_cost(floor, trial, n, i, needs)
            faults[i] = wp.vec2(faults[i].x, cost)
            gain += faults[i].x - cost
        if gain < -_FAULT:
            continue
        for i in range(n):
            if _moved(gates, trial, n, i, 2):
                gain += _crowding(gates, shape, n, i, needs) - _crowding(trial, shape, n, i, needs)
        new_looks = _looks(trial, n, bench, e, needs.side)
        if gain > (new_looks - looks) * wp.where(step < steps, 1.0, 0.1):
            looks = new_looks
            copy_points(trial, n, gates)
            for i in range(n):
                faults[i] = wp.vec2(faults[i].y)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    per_gate = {n: work.buffer(wp.vec2, work.layout.stride) for n in ("shape", "trial", "faults")}
    bench = filled(
        _Bench,
        **per_gate,
        spots=work.buffer(wp.vec2, SPOTS),
        separation=knobs.device(SeparationKnobs),
        frames=knobs.device(FrameKnobs),
    )
    return [work.job(_lay_out_gates, work.seed, floor_of(work, knobs), bench, work.loop)]


STAGES = (
    Stage(kind="fit", name="venue", help="Spreads the gates over the venue's floor.", plan=_plan),
)
