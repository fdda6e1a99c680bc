"""Where a drone's episode begins, by the rules of `starts`."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.results import GateSequence
from track_gen._src.core.seeds.draws import START_STREAM
from track_gen._src.core.seeds.hash import random_stream
from track_gen._src.geometry.guide import arc_point, arc_velocity
from track_gen._src.geometry.loops import before
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.gates import guide_at, has_via
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import Rows, live_count, row_start, selected
from track_gen._src.scene.search.data import ALL_GEOMS, SceneData, no_hit
from track_gen._src.scene.search.questions import cast_sphere, next_surface
from track_gen._src.sim.legs import leg_to
from track_gen._src.sim.tasks.episodes import AT_THE_LINE, Episodes
from track_gen._src.sim.tasks.starts import CRAMPED, GOOD, TOUCHING, TRIES, TRIES_AS_ASKED, begin_at
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams

_SECONDS_TO_DODGE = 0.5


@wp.func
def sweep_of(drift: wp.array[wp.vec3], base: int, n: int) -> float:
    """The speed of the fastest gate."""
    sweep = float(0.0)
    for k in range(base, base + n):
        sweep = wp.max(sweep, wp.length(drift[k]))
    return sweep


@wp.func
def on_leg(
    gates: OnDevice[GateSequence], base: int, n: int, gate: int, t: float
) -> tuple[wp.vec3, wp.vec3]:
    """A point on the way to `gate`, and the way's direction there."""
    leg = leg_to(gates, base, n, gate)
    position, slope = arc_point(leg, t), arc_velocity(leg, t)
    if has_via(gates, base + before(gate, n)):
        position, slope = guide_at(gates, base, n, before(gate, n), t)
    return position, slope


@wp.func
def drone_grade(
    scene: SceneData,
    e: int,
    solids: int,
    position: wp.vec3,
    slope: wp.vec3,
    radius: float,
    sweep: float,
    dt: float,
) -> int:
    least = 1.02 * radius + 2.0 * sweep * dt
    wanted = wp.max(1.5 * radius + sweep * _SECONDS_TO_DODGE, least)
    clear = next_surface(scene, e, position, wanted, solids, True, no_hit(-wp.inf)).distance
    if clear >= wanted:
        ahead = cast_sphere(scene, e, position, wp.normalize(slope), radius, radius, solids)
        return wp.where(ahead.geom < 0, GOOD, CRAMPED)
    return wp.where(clear > least, CRAMPED, TOUCHING)


@wp.kernel(enable_backward=False)
def start_multirotors(
    first: int,
    mask: wp.array[int],
    seeds: wp.array[int],
    episodes: Episodes,
    scene: SceneData,
    drones: KnobArray[MultirotorParams],
    gates: OnDevice[GateSequence],
    rows: Rows,
    drift: wp.array[wp.vec3],
    poses: OnDevice[SpawnPoses],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    n, base, task, radius = (
        live_count(rows, e),
        row_start(rows, e),
        episodes.task[0],
        drones[e].radius,
    )
    rng, best, sweep = random_stream(seeds[e], START_STREAM), int(-1), sweep_of(drift, base, n)
    begin_at(episodes, poses, e, wp.vec3(0.0, 0.0, 2.0 * radius), 0.0, -1, True)
    for attempt in range(wp.where(n > 0, TRIES, 0)):
        gate = wp.where(int(task.start) == AT_THE_LINE, 0, wp.randi(rng, 0, n))
        t = float(0.5)
        room = wp.max(gates.half_size[base + gate] - radius, 0.0) * task.start_noise
        if attempt >= TRIES_AS_ASKED:  # anywhere on the leg, and ever further from it
            t = wp.randf(rng, 0.1, 0.95)
            room += 4.0 * gates.half_size[base + gate] * float(attempt) / float(TRIES)
        position, slope = on_leg(gates, base, n, gate, t)
        position += wp.sample_unit_sphere(rng) * room
        yaw = wp.atan2(slope.y, slope.x) + task.start_noise * wp.randf(rng, -1.0, 1.0)
        grade = drone_grade(scene, e, ALL_GEOMS, position, slope, radius, sweep, episodes.dt)
        if grade > best:
            best = grade
            begin_at(episodes, poses, e, position, yaw, gate, grade == TOUCHING)
        if grade == GOOD:
            break
