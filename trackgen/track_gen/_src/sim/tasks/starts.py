"""Where an episode begins: clear of every solid, with room to get going.

Each kernel draws places until one is good. Failing that it takes one that touches nothing, and
failing that too it marks the episode as blocked.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.results import GateSequence
from track_gen._src.core.seeds.hash import random_stream
from track_gen._src.geometry.guide import arc_point, arc_velocity
from track_gen._src.geometry.loops import before
from track_gen._src.geometry.planar import plan, raised
from track_gen._src.geometry.road import (
    RUN_OFF,
    Place,
    center_at,
    half_width_at,
    heading_at,
    left_of_middle,
    place_at,
    slope_at,
    surface_at,
)
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.gates import guide_at, has_via
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.roads import Roads, road_of
from track_gen._src.runtime.shared.rows import Rows, live_count, row_start, selected
from track_gen._src.scene.search.data import ALL_GEOMS, SceneData, no_hit
from track_gen._src.scene.search.questions import cast_sphere, next_surface
from track_gen._src.sim.body import turned_by
from track_gen._src.sim.draws import START_STREAM
from track_gen._src.sim.legs import leg_to
from track_gen._src.sim.tasks.episodes import AT_THE_LINE, Episode, Episodes, starts_at_line
from track_gen._src.sim.vehicles.car_collisions import Surroundings
from track_gen._src.sim.vehicles.car_footing import attitude
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams
from track_gen._src.sim.vehicles.outline import Outline, around_centre, next_touch, outline_of

TRIES, _TRIES_AS_ASKED = 96, 8
TOUCHING, _CRAMPED, GOOD = 0, 1, 2
_SECONDS_TO_DODGE = 0.5


@wp.func
def begin_at(
    episodes: Episodes,
    poses: OnDevice[SpawnPoses],
    e: int,
    position: wp.vec3,
    yaw: float,
    gate: int,
    blocked: bool,
) -> None:
    episode = Episode()
    episode.first_gate = gate + 1
    episode.blocked = wp.where(blocked, 1, 0)
    episodes.current[e] = episode
    poses.position[e] = position
    poses.orientation[e] = turned_by(yaw)


@wp.func
def _is_free(world: Surroundings, e: int, body: Outline, margin: float, ahead: float) -> bool:
    """With a `margin` all round it, and further `ahead`."""
    outline = body
    outline.half = body.half + wp.vec3(margin + 0.5 * ahead, margin, 0.0)
    outline.centre = body.centre + body.axes @ wp.vec3(0.5 * ahead, 0.0, 0.0)
    return next_touch(world.scene, e, world.solids, outline, 0.0).geom < 0


@wp.func
def car_grade(world: Surroundings, e: int, car: Values[CarParams], body: Outline) -> int:
    if around_centre(world.scene, e, world.solids, body, body.half.y).distance <= 0.0:
        return TOUCHING
    if _is_free(world, e, body, 0.1 * car.width, car.length):
        return GOOD
    return wp.where(_is_free(world, e, body, 0.02 * car.width, 0.0), _CRAMPED, TOUCHING)


@wp.kernel(enable_backward=False)
def start_cars(
    first: int,
    mask: wp.array[int],
    seeds: wp.array[int],
    episodes: Episodes,
    world: Surroundings,
    cars: KnobArray[CarParams],
    roads: Roads,
    poses: OnDevice[SpawnPoses],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    road, task, car = road_of(roads, e), episodes.task[0], cars[e]
    rng, best = random_stream(seeds[e], START_STREAM), int(-1)
    begin_at(episodes, poses, e, wp.vec3(), 0.0, -1, True)
    for attempt in range(wp.where(road.n > 0, TRIES, 0)):
        share, noise = wp.randf(rng), float(task.start_noise)
        back = float(0.0)
        if starts_at_line(task, road.open):  # then beside the line's middle, and then behind it
            share *= -wp.max(float(attempt - 3 * _TRIES_AS_ASKED), 0.0) * 0.25 * car.length
            if road.open:
                back = wp.min(-share, RUN_OFF * half_width_at(road, Place()))
                share = 0.0
            share = share / road.length - wp.floor(share / road.length)
        place = place_at(road, share * road.length)
        direction, half_width = heading_at(road, place), half_width_at(road, place)
        room = wp.max(half_width - 0.5 * car.width - 0.25 * car.length, 0.0)
        room *= noise
        if attempt >= _TRIES_AS_ASKED:
            room, noise = wp.max(half_width - 0.6 * car.width, 0.0), float(0.0)
        middle = left_of_middle(road, place, center_at(road, place))
        position = surface_at(road, place, middle - room * wp.randf(rng, -1.0, 1.0))
        position -= raised(direction * back, 0.0)
        yaw = wp.atan2(direction.y, direction.x) + noise * wp.randf(rng, -0.5, 0.5)
        axes = wp.quat_to_matrix(attitude(yaw, slope_at(road, place, plan(position))))
        grade = car_grade(world, e, car, outline_of(car, position, axes))
        if grade > best:
            best = grade
            begin_at(episodes, poses, e, position, yaw, -1, grade == TOUCHING)
            episodes.current[e].crossings = wp.where(share == 0.0, 1, 0)
        if grade == GOOD:
            break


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
        return wp.where(ahead.geom < 0, GOOD, _CRAMPED)
    return wp.where(clear > least, _CRAMPED, TOUCHING)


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
        if attempt >= _TRIES_AS_ASKED:  # anywhere on the leg, and ever further from it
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
