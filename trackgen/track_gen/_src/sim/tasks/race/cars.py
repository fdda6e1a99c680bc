"""A race of cars: their staggered grid, their bodies and their progress."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.seeds.draws import GRID_STREAM, START_STREAM
from track_gen._src.core.seeds.hash import random_stream
from track_gen._src.geometry.planar import plan
from track_gen._src.geometry.road import (
    Road,
    center_at,
    distance_at,
    half_width_at,
    heading_at,
    left_of_middle,
    place_at,
    slope_at,
    surface_at,
)
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.roads import Roads, road_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.agents import clear_bodies, show_body
from track_gen._src.scene.search.data import BOX, GeomData
from track_gen._src.scene.search.tree import fit_branches
from track_gen._src.sim.tasks.episodes import starts_at_line
from track_gen._src.sim.tasks.race.grid import block_together, draw_order
from track_gen._src.sim.tasks.race.race import Race
from track_gen._src.sim.tasks.race.rules import Field
from track_gen._src.sim.tasks.starts import GOOD, TOUCHING, TRIES, begin_at, car_grade
from track_gen._src.sim.traffic.cars import collide_cars
from track_gen._src.sim.vehicles.car import Car
from track_gen._src.sim.vehicles.car_collisions import Surroundings
from track_gen._src.sim.vehicles.car_footing import attitude
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.car_step import CarState
from track_gen._src.sim.vehicles.outline import outline_of

_SPACING = 1.5  # from one car's centre to the next, in the sum of their radii
_TRIES_AT_A_PLACE = 6
_OPEN_STARTS = 0.8  # the share of an open road on which a grid may begin


@wp.func
def _radius(cars: KnobArray[CarParams], row: int) -> float:
    return 0.5 * wp.length(wp.vec2(cars[row].length, cars[row].width))


@wp.kernel(enable_backward=False)
def _form_grid(
    first: int,
    mask: wp.array[int],
    seeds: wp.array[int],
    field: Field,
    order: wp.array[int],
    world: Surroundings,
    cars: KnobArray[CarParams],
    roads: Roads,
    poses: OnDevice[SpawnPoses],
) -> None:
    """Each stands behind the last, on the other side; or further back, if something is there.

    An open road has no room behind its start, so there the grid grows forwards from its last car.
    """
    e = first + wp.tid()
    if not selected(mask, e):
        return
    start, episodes = e * field.agents, field.episodes
    road, task = road_of(roads, start), episodes.task[0]
    rng, needed = random_stream(seeds[start], START_STREAM), float(0.0)
    draw_order(field, start, random_stream(seeds[start], GRID_STREAM), road.open, order)
    for row in range(start, start + field.agents):
        needed += 2.0 * _SPACING * _radius(cars, row)
    # The line never runs through a grid, whose front would then have a lap more to go.
    along = wp.lerp(wp.min(needed, road.length), 0.999 * road.length, wp.randf(rng))
    if road.open:
        along = wp.max(along - needed, 0.0) * _OPEN_STARTS
    along = wp.where(starts_at_line(task, road.open), 0.0, along)
    side, way = wp.where(wp.randf(rng) < 0.5, -1.0, 1.0), wp.where(road.open, 1.0, -1.0)
    pole = float(along)
    for slot in range(start, start + field.agents):
        row, best = int(order[slot]), int(-1)
        car, radius, front = cars[row], _radius(cars, row), float(along)
        if slot > start:
            front += way * _SPACING * (radius + _radius(cars, order[slot - 1]))
        side = -side
        begin_at(episodes, poses, row, wp.vec3(), 0.0, -1, True)
        for attempt in range(wp.where(road.n > 0, TRIES, 0)):
            here = front + way * 0.5 * car.length * float(attempt // _TRIES_AT_A_PLACE)
            if road.open and here + car.length > road.length:
                break
            # The pole needs more free road than the others, or the grid is a ring with no front.
            free = 2.0 * _SPACING * (radius + _radius(cars, order[start]))
            if not road.open and slot > start and pole - here + free > road.length:
                break
            place = place_at(road, here - road.length * wp.floor(here / road.length))
            direction, half_width = heading_at(road, place), half_width_at(road, place)
            room = wp.max(half_width - 0.5 * car.width - 0.25 * car.length, 0.0)
            noise = wp.where(attempt == 0, task.start_noise, 0.0)
            aside = side * wp.min(0.5 * room, car.width) + 0.5 * noise * room * wp.randf(
                rng, -1.0, 1.0
            )
            if attempt > 0:
                aside = wp.max(half_width - 0.6 * car.width, 0.0) * wp.randf(rng, -1.0, 1.0)
            middle = left_of_middle(road, place, center_at(road, place))
            position = surface_at(road, place, middle - aside)
            yaw = wp.atan2(direction.y, direction.x) + noise * wp.randf(rng, -0.5, 0.5)
            axes = wp.quat_to_matrix(attitude(yaw, slope_at(road, place, plan(position))))
            grade = car_grade(world, row, car, outline_of(car, position, axes))
            for placed in range(start, slot):
                apart = wp.length(poses.position[order[placed]] - position)
                if apart < 1.05 * (radius + _radius(cars, order[placed])):
                    grade = TOUCHING
            if grade > best:
                best, along = int(grade), float(here)
                begin_at(episodes, poses, row, position, yaw, -1, grade == TOUCHING)
                timed = here == 0.0 or (road.open and starts_at_line(task, True))
                episodes.current[row].crossings = wp.where(timed, 1, 0)
            if grade == GOOD:
                break
        pole = wp.where(slot == start, along, pole)
    block_together(field, start)


@wp.func
def _way_to(field: Field, road: Road, row: int, other: int) -> float:
    """Forwards along the road, or on an open one also backwards."""
    current = field.episodes.current
    way = distance_at(road, current[other].place) - distance_at(road, current[row].place)
    return wp.where(way < 0.0 and not road.open, way + road.length, way)


@wp.func
def _note_head_starts(field: Field, road: Road, start: int) -> None:
    """On a loop, the leader is the one with the most free road ahead."""
    leader, most = int(start), float(0.0)
    for row in range(start, start + field.agents):
        free = float(road.length)
        for other in range(start, start + field.agents):
            way = _way_to(field, road, row, other)
            free = wp.where(way == 0.0, free, wp.min(free, way))
        if free > most:
            leader, most = int(row), float(free)
    for row in range(start, start + field.agents):
        field.head_start[row] = -_way_to(field, road, row, leader)


@wp.kernel(enable_backward=False)
def _survey(
    first: int,
    mask: wp.array[int],
    field: Field,
    roads: Roads,
    cars: KnobArray[CarParams],
    state: OnDevice[CarState],
    bodies: GeomData,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    start, table, current = e * field.agents, field.standings, field.episodes.current
    road, leaf = road_of(roads, start), int(0)
    if current[start].steps == 0 and road.n > 0:
        _note_head_starts(field, road, start)
    clear_bodies(bodies, e, field.agents, table.present)
    for row in range(start, start + field.agents):
        table.progress[row] = field.head_start[row] + float(current[row].distance)
        field.size[row] = cars[row].length
        if table.present[row] != 0:
            axes = wp.quat_to_matrix(state.orientation[row])
            box = outline_of(cars[row], state.position[row], axes)
            show_body(bodies, e, leaf, row - start, box.centre, axes, box.half)
            leaf += 1
    fit_branches(bodies, e)


class CarRace(Race):
    body = BOX

    def _build(self, vehicle: Car, seeds: wp.array[int], poses: OnDevice[SpawnPoses]) -> None:
        cars, roads, field = vehicle._table.array, vehicle._roads, self._field
        collide_cars(vehicle, self._traffic, self.standings.racing)
        site = vehicle._surroundings, cars, roads
        self._grid = self._job(_form_grid, None, seeds, field, self._order, *site, poses)
        state = on_device(CarState, vehicle.state)
        self._survey = self._job(_survey, None, field, roads, cars, state, self._bodies._data)
