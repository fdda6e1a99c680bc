"""Where an episode begins: clear of every solid, with room to get going.

Each kernel draws places until one is good. Failing that it takes one that touches nothing, and
failing that too it marks the episode as blocked.
"""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.seeds.draws import START_STREAM
from track_gen._src.core.seeds.hash import random_stream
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
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.roads import Roads, road_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.sim.body import turned_by
from track_gen._src.sim.tasks.episodes import Episode, Episodes, starts_at_line
from track_gen._src.sim.vehicles.car_collisions import Surroundings
from track_gen._src.sim.vehicles.car_footing import attitude
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.outline import Outline, around_centre, next_touch, outline_of

TRIES, TRIES_AS_ASKED = 96, 8
TOUCHING, CRAMPED, GOOD = 0, 1, 2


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
    return wp.where(_is_free(world, e, body, 0.02 * car.width, 0.0), CRAMPED, TOUCHING)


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
            share *= -wp.max(float(attempt - 3 * TRIES_AS_ASKED), 0.0) * 0.25 * car.length
            if road.open:
                back = wp.min(-share, RUN_OFF * half_width_at(road, Place()))
                share = 0.0
            share = share / road.length - wp.floor(share / road.length)
        place = place_at(road, share * road.length)
        direction, half_width = heading_at(road, place), half_width_at(road, place)
        room = wp.max(half_width - 0.5 * car.width - 0.25 * car.length, 0.0)
        room *= noise
        if attempt >= TRIES_AS_ASKED:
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
