"""One step of every agent."""

import warp as wp

from track_gen._src.core.results import GateSequence
from track_gen._src.geometry.gates import UNBOUNDED, past, same_frame
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.road import Place
from track_gen._src.geometry.tree import Ring
from track_gen._src.runtime.progress.events import ProgressEvents
from track_gen._src.runtime.progress.legs import (
    Mark,
    along_leg,
    change_legs,
    doubled_back,
    legs_length,
    nearest_leg,
)
from track_gen._src.runtime.progress.on_road import first_beyond, is_on_the_way, move
from track_gen._src.runtime.progress.openings import crossing, in_reach, opening_of, stands_at
from track_gen._src.runtime.samplers.checkpoints import CheckpointSet, Guide
from track_gen._src.runtime.shared.prefetching import coming_row, prefetch_points, prefetch_road
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.roads import road_of
from track_gen._src.runtime.shared.rows import (
    Rows,
    crosses_itself,
    generation_of,
    is_open,
    live_count,
    selected,
)

_GRACE = 0.1
"""How many widths past its first target an agent may start, and still be credited with it."""
_ON_THE_LINE = 1e-3
_CATCH_UP = 1.5
"""The pace at which arrears are made up, over the agent's own, so that it is never a jump."""


@wp.struct
class Agent:
    """All zero after a reset."""

    place: Place
    """On a road."""
    mark: Mark
    """Between checkpoints that have none."""
    distance: wp.float64
    arrears: float
    """Distance lost by looping back through a gate, which moving forwards makes up."""
    last: wp.vec3
    has_last: int
    spawned: int
    owed: int
    """1 while the target is behind an agent that started on it; -1 when it is to be undone."""
    start: int
    laps: int
    progress: int


@wp.struct
class State:
    agents: wp.array[Agent]
    target: wp.array[int]
    generation: wp.array[int]


@wp.struct
class Lap:
    ring: OnDevice[CheckpointSet]
    rows: Rows
    centres: wp.array2d[wp.vec3]
    gates: OnDevice[GateSequence]
    """The centres again, and the guide if there is one."""
    from_ahead: int


@wp.func
def _centres(lap: Lap, e: int, n: int) -> Ring:
    centres = Ring()
    centres.points = lap.centres[e]
    centres.n = n
    centres.end = wp.where(is_open(lap.rows, e), n - 1, 0)
    return centres


@wp.func
def _next_target(lap: Lap, e: int, n: int, k: int) -> int:
    """The finish of an open course stays the target."""
    if k + 1 < n:
        return k + 1
    return wp.where(is_open(lap.rows, e), n - 1, 0)


@wp.func
def _first_ahead(lap: Lap, e: int, n: int, behind: int, point: wp.vec3) -> int:
    """The one after `behind`, but close to a checkpoint that one's own plane has the last word."""
    base, k = e * lap.rows.stride, _next_target(lap, e, n, behind)
    if behind >= 0 and stands_at(
        opening_of(lap.ring, base + behind), point, -0.5, _ON_THE_LINE, 0.0
    ):
        return behind
    if stands_at(opening_of(lap.ring, base + k), point, _ON_THE_LINE, 0.5, 0.0):
        return _next_target(lap, e, n, k)
    return k


@wp.func
def _is_on_its_pass(guide: Guide, e: int, k: int, agent: Agent, now: Place, point: wp.vec3) -> bool:
    """Whether checkpoint `k`, which the agent crosses in plan view, is not on another pass."""
    step = wp.length(point - agent.last)
    return is_on_the_way(road_of(guide.roads, e), guide.places[e, k], agent.place, now, step)


@wp.func
def _put_on_leg(lap: Lap, e: int, n: int, leg: int, point: wp.vec3, distance: wp.float64) -> Mark:
    mark = Mark()
    mark.leg = leg
    mark.behind = distance - along_leg(
        lap.ring, e * lap.rows.stride, _centres(lap, e, n), leg, point
    )
    return mark


@wp.func
def _moved_on_legs(
    lap: Lap, e: int, n: int, agent: Agent, point: wp.vec3
) -> tuple[Mark, wp.float64]:
    base, centres = e * lap.rows.stride, _centres(lap, e, n)
    if agent.has_last == 0:
        leg = nearest_leg(lap.ring, base, lap.gates, centres, point)
        return _put_on_leg(lap, e, n, leg, point, agent.distance), agent.distance
    mark = change_legs(lap.ring, base, centres, agent.mark, agent.last, point)
    return mark, mark.behind + along_leg(lap.ring, base, centres, mark.leg, point)


@wp.func
def _is_due(lap: Lap, e: int, n: int, due: wp.vec2i, k: int) -> bool:
    """Whether checkpoint `k` is another pass of a frame among the ``due[1]`` from ``due[0]`` on."""
    ring, ours = lap.ring, e * lap.rows.stride + k
    for step in range(due[1]):
        slot = e * lap.rows.stride + (due[0] + step) % n
        offset, half = ring.position[slot] - ring.position[ours], ring.up_half[ours]
        if half < UNBOUNDED:
            if same_frame(offset, ring.tangent[slot], ring.tangent[ours], half, ring.up_half[slot]):
                return True
    return False


@wp.func
def _out_of_turn(
    lap: Lap, e: int, n: int, due: wp.vec2i, start: wp.vec3, end: wp.vec3, first: int
) -> int:
    """The lowest checkpoint crossed from `first` on, but not the ``due[1]`` from ``due[0]`` on."""
    step = wp.length(end - start)
    for k in range(first, n):
        slot = e * lap.rows.stride + k
        if in_reach(lap.ring, slot, end, step) and (k - due[0] + n) % n >= due[1]:
            direction, _when = crossing(opening_of(lap.ring, slot), start, end)
            if direction != 0 and not _is_due(lap, e, n, due, k):
                return k
    return -1


@wp.func
def _prefetch_coming(lap: Lap, guide: Guide, state: State, e: int) -> None:
    row = coming_row(e, state.target.shape[0])
    agent, base, n = state.agents[row], row * lap.rows.stride, live_count(lap.rows, row)
    prefetch_road(guide.roads, row, agent.place.segment, 2)
    prefetch_points(lap.ring.position, base + state.target[row], 1)
    prefetch_points(lap.ring.tangent, base + state.target[row], 1)
    prefetch_points(lap.ring.left, base, wp.min(n, 16))  # the CPU sees a longer run coming
    prefetch_points(lap.ring.right, base, wp.min(n, 16))


@wp.kernel(enable_backward=False)
def update(
    first: int,
    position: wp.array[wp.vec3],
    lap: Lap,
    guide: Guide,
    state: State,
    events: OnDevice[ProgressEvents],
) -> None:
    e = first + wp.tid()
    _prefetch_coming(lap, guide, state, e)
    n = live_count(lap.rows, e)
    base = e * lap.rows.stride
    point = position[e]
    agent = state.agents[e]
    target = state.target[e]
    if state.generation[e] != generation_of(lap.rows, e):
        state.generation[e] = generation_of(lap.rows, e)
        agent, target = Agent(), 0
    if n > 0 and wp.max(target, agent.start) >= n:  # the ring has shrunk under the agent
        target = 0
        agent.start = 0
    passes, backwards, stray, reversing = int(0), int(0), int(-1), int(0)
    crosses = crosses_itself(guide.roads.rows, e)
    has_finish, latest = is_open(lap.rows, e), int(-1)
    moving = n > 0 and wp.isfinite(point) and not (has_finish and agent.laps > 0)
    if moving:
        has_road = guide.places.shape[0] > 0
        place, mark, distance = Place(), Mark(), wp.float64(0.0)
        if has_road:
            road, due_at = road_of(guide.roads, e), Place()
            if crosses:  # only then is it worth a read from memory
                due_at = guide.places[e, target]
            place = agent.place
            distance = agent.distance
            if road.n > 0:
                place, gained = move(road, agent.place, agent.has_last != 0, due_at, point)
                distance += gained
        else:
            mark, distance = _moved_on_legs(lap, e, n, agent, point)
        if agent.spawned == 0:
            if lap.from_ahead != 0:
                behind = wp.where(has_finish and mark.leg == n - 1, -1, mark.leg)
                if has_road:
                    behind = first_beyond(guide.places[e], n, place) - 1
                target = _first_ahead(lap, e, n, behind, point)
            agent.spawned = 1
            agent.start = target
            opening = opening_of(lap.ring, base + target)
            agent.owed = wp.where(stands_at(opening, point, -1.0e-6, _GRACE, 2.0 * _GRACE), 1, 0)
        elif agent.has_last != 0:
            due, reached = int(target), float(0.0)
            while passes < n:
                opening = opening_of(lap.ring, base + target)
                direction, when = crossing(opening, agent.last, point)
                if direction != 0 and crosses:
                    if not _is_on_its_pass(guide, e, target, agent, place, point):
                        direction = 0
                if agent.owed > 0:
                    now = past(opening, point)
                    if now >= 0.0 and now > past(opening, agent.last):
                        direction, when = 1, 0.0
                    if direction > 0 or now < -_ON_THE_LINE * opening.width:
                        agent.owed = 0
                if direction < 0 and passes == 0:
                    backwards = 1
                    if n == 1 and agent.progress > 0:  # rocking in a lone gate would earn laps
                        agent.owed = -1
                if direction > 0 and agent.owed < 0:
                    agent.owed = 0
                    break
                if direction <= 0 or when < reached - 1.0e-5:
                    break
                passes += 1
                latest = int(target)
                if has_finish and target == n - 1:
                    agent.laps = 1
                    break
                reached, target = when, after(target, n)
                agent.laps += wp.where(target == agent.start, 1, 0)
            agent.progress += passes
            step, relocated = wp.length(point - agent.last), bool(False)
            latest = wp.where(passes > 0, latest, before(target, n))
            if agent.progress > 0 and not has_road and mark.leg != latest:
                # The gate that it passed last tells the leg better than the crossings did.
                centres, lag = _centres(lap, e, n), (latest - mark.leg + n) % n
                if passes > 0 or (
                    lag == 1 and doubled_back(lap.ring, base, centres, latest, point)
                ):
                    placed = _put_on_leg(lap, e, n, latest, point, distance)
                    if lag <= passes + wp.where(agent.progress > passes, 1, 0):
                        skipped = legs_length(centres, mark.leg, lag)
                        agent.arrears += float(mark.behind + skipped - placed.behind)
                    mark, relocated = placed, True
            gain = float(distance - agent.distance)
            if agent.arrears > 0.0 and (gain > 0.0 or relocated):
                repaid = wp.max(_CATCH_UP * step - gain, 0.5 * wp.min(gain, step))
                repaid = wp.min(agent.arrears, repaid)
                agent.arrears -= repaid
                mark.behind += wp.float64(repaid)
                distance += wp.float64(repaid)
            # Less than this is the rounding of an agent that moves straight across the road.
            reversing = wp.where(float(agent.distance - distance) > 1.0e-3 * step, 1, 0)
            in_turn = wp.vec2i(due, wp.max(passes, 1))
            while stray < n:  # with one call, which the compiler inlines
                stray = _out_of_turn(lap, e, n, in_turn, agent.last, point, stray + 1)
                if stray < 0 or not crosses:
                    break
                if _is_on_its_pass(guide, e, stray, agent, place, point):
                    break
        agent.place = place
        agent.mark = mark
        agent.distance = distance
        agent.last = point
    agent.has_last = wp.where(moving, 1, 0)
    state.agents[e] = agent
    state.target[e] = target

    remaining = wp.where(selected(lap.rows.valid, e), wp.nan, 0.0)
    if n > 0:
        remaining = wp.length(lap.ring.position[base + target] - point)
        remaining = wp.where(has_finish and agent.laps > 0, 0.0, remaining)
    events.passed[e] = wp.min(passes, 1)
    events.num_passed[e] = passes
    events.checkpoint_passed[e] = wp.where(passes > 0, latest, -1)
    events.next_checkpoint[e] = target
    events.dist_to_next[e] = remaining
    events.laps[e] = agent.laps
    events.progress[e] = agent.progress
    events.wrong_way[e] = backwards
    events.wrong_checkpoint[e] = stray
    events.reversing[e] = reversing
    events.lap_distance[e] = float(agent.distance)


@wp.kernel(enable_backward=False)
def reset(first: int, mask: wp.array[int], state: State) -> None:
    e = first + wp.tid()
    if mask[e] != 0:
        state.agents[e] = Agent()
        state.target[e] = 0
