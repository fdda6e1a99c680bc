"""A race of drones: their grid in the air, their bodies and their progress."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.core.results import GateSequence
from track_gen._src.core.seeds.draws import GRID_STREAM, START_STREAM
from track_gen._src.core.seeds.hash import random_stream
from track_gen._src.geometry.loops import before
from track_gen._src.runtime.samplers.spawn import SpawnPoses
from track_gen._src.runtime.shared.records import OnDevice, on_device
from track_gen._src.runtime.shared.rows import Rows, live_count, row_start, rows_of, selected
from track_gen._src.scene.agents import clear_bodies, show_body
from track_gen._src.scene.search.data import SPHERE, GeomData, SceneData
from track_gen._src.scene.search.tree import fit_branches
from track_gen._src.sim.body import turned_by, wrapped
from track_gen._src.sim.gates import MovingGates
from track_gen._src.sim.tasks.drone_starts import drone_grade, on_leg, sweep_of
from track_gen._src.sim.tasks.episodes import AT_THE_LINE
from track_gen._src.sim.tasks.race.grid import block_together, draw_order
from track_gen._src.sim.tasks.race.race import Race
from track_gen._src.sim.tasks.race.rules import Field
from track_gen._src.sim.tasks.starts import GOOD, TOUCHING, TRIES, begin_at
from track_gen._src.sim.traffic.drones import collide_drones
from track_gen._src.sim.vehicles.multirotor import Multirotor, MultirotorState
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams

_SPACING = 3.5  # between neighbours, in radii of the largest
_TRIES_IN_PLACE = 4


@wp.func
def _place_in_grid(slot: int, agents: int) -> wp.vec3:
    """Side by side in lines that stand above each other, and each a little behind the last."""
    across = int(wp.ceil(wp.sqrt(float(agents)) - 1.0e-3))
    left = float(slot % across) - 0.5 * float(across - 1)
    return wp.vec3(-0.5 * float(slot) / float(across), left, float(slot // across))


@wp.kernel(enable_backward=False)
def _form_grid(
    first: int,
    mask: wp.array[int],
    seeds: wp.array[int],
    field: Field,
    order: wp.array[int],
    scene: SceneData,
    drones: KnobArray[MultirotorParams],
    gates: OnDevice[GateSequence],
    rows: Rows,
    drift: wp.array[wp.vec3],
    poses: OnDevice[SpawnPoses],
) -> None:
    """They all wait before one gate. One that finds its place taken looks ever further from it."""
    e = first + wp.tid()
    if not selected(mask, e):
        return
    start, episodes, task = e * field.agents, field.episodes, field.episodes.task[0]
    n, base, spacing = live_count(rows, start), row_start(rows, start), float(0.0)
    rng, solids = random_stream(seeds[start], START_STREAM), ~(1 << scene.bodies)
    draw_order(field, start, random_stream(seeds[start], GRID_STREAM), False, order)
    for row in range(start, start + field.agents):
        spacing = wp.max(spacing, _SPACING * drones[row].radius)
    gate = wp.where(int(task.start) == AT_THE_LINE, 0, wp.randi(rng, 0, wp.max(n, 1)))
    sweep = sweep_of(drift, base, n)
    for slot in range(start, start + field.agents):
        row, best = int(order[slot]), int(-1)
        radius, offset = drones[row].radius, _place_in_grid(slot - start, field.agents) * spacing
        begin_at(episodes, poses, row, offset + wp.vec3(0.0, 0.0, spacing), 0.0, -1, True)
        for attempt in range(wp.where(n > 0, TRIES, 0)):
            t, room = float(0.5), 0.2 * spacing * task.start_noise
            if attempt >= _TRIES_IN_PLACE:
                t = wp.randf(rng, 0.1, 0.95)
                room += (
                    (4.0 * gates.half_size[base + gate] + spacing) * float(attempt) / float(TRIES)
                )
            position, slope = on_leg(gates, base, n, gate, t)
            yaw = wp.atan2(slope.y, slope.x)
            position += wp.quat_rotate(turned_by(yaw), offset) + wp.sample_unit_sphere(rng) * room
            yaw += task.start_noise * wp.randf(rng, -1.0, 1.0)
            grade = drone_grade(scene, row, solids, position, slope, radius, sweep, episodes.dt)
            for placed in range(start, slot):
                apart = wp.length(poses.position[order[placed]] - position)
                if apart < 1.25 * (radius + drones[int(order[placed])].radius):
                    grade = TOUCHING
            if grade > best:
                best = grade
                begin_at(episodes, poses, row, position, yaw, gate, grade == TOUCHING)
            if grade == GOOD:
                break
    block_together(field, start)


@wp.func
def _flown(centres: wp.array[wp.vec3], base: int, n: int, due: int, to_gate: float) -> float:
    """Along straight lines from gate to gate. `due` counts on from lap to lap."""
    gate, lap, reached, leg = (due % n + n) % n, float(0.0), float(0.0), float(0.0)
    for k in range(n):
        chord = wp.length(centres[base + k] - centres[base + before(k, n)])
        lap += chord
        reached += wp.where(k < gate, chord, 0.0)
        leg = wp.where(k == gate, chord, leg)
    # One that has passed a gate stays about level with it, however far it strays from the next.
    nearer = wp.max(leg - to_gate, 1.0e-3 * (leg - to_gate))
    return float((due - gate) // n) * lap + reached + nearer


@wp.kernel(enable_backward=False)
def _survey(
    first: int,
    mask: wp.array[int],
    field: Field,
    centres: wp.array[wp.vec3],
    rows: Rows,
    target: wp.array[int],
    drones: KnobArray[MultirotorParams],
    state: OnDevice[MultirotorState],
    bodies: GeomData,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    start, table, current = e * field.agents, field.standings, field.episodes.current
    n, leaf = live_count(rows, start), int(0)
    clear_bodies(bodies, e, field.agents, table.present)
    for row in range(start, start + field.agents):
        radius = drones[row].radius
        if n > 0 and table.racing[row] != 0:
            if current[row].steps == 0:
                ahead = wrapped(float(target[row] - target[start]), float(n))
                field.head_start[row] = float(target[start]) + ahead
            due = int(field.head_start[row]) + current[row].passes
            table.progress[row] = _flown(
                centres, row_start(rows, row), n, due, current[row].to_gate
            )
        field.size[row] = 2.0 * radius
        if table.present[row] != 0:
            axes, size = wp.quat_to_matrix(state.orientation[row]), wp.vec3(radius, 0.0, 0.0)
            show_body(bodies, e, leaf, row - start, state.position[row], axes, size)
            leaf += 1
    fit_branches(bodies, e)


class DroneRace(Race):
    body = SPHERE

    def _build(
        self,
        vehicle: Multirotor,
        seeds: wp.array[int],
        poses: OnDevice[SpawnPoses],
        home: GateSequence,
        gates: MovingGates,
    ) -> None:
        assert vehicle.scene is not None
        collide_drones(vehicle, self._traffic, self.standings.racing)
        drones, rows = vehicle._table.array, rows_of(home, home.layout, self._agents)
        site = vehicle.scene.data, drones, on_device(GateSequence, gates.result), rows
        order = seeds, self._field, self._order
        self._grid = self._job(_form_grid, None, *order, *site, gates.velocity, poses)
        course = home.position, rows, gates.events.target
        seen = drones, on_device(MultirotorState, vehicle.state), self._bodies._data
        self._survey = self._job(_survey, None, self._field, *course, *seen)
