"""The scattered corners that bezier and hull start from."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, Values, knob
from track_gen._src.core.seeds.hash import SHAPE_STREAM, random_stream
from track_gen._src.generate.generators.common import (
    MOST_CONTROL_POINTS,
    Anchors,
    ScaleKnobs,
    SizeKnobs,
    Sizing,
    sizing_of,
    zoom_of,
)
from track_gen._src.generate.plan import Knobs, Loop, Step, Workspace, generation_kernel
from track_gen._src.geometry.loops import zoom_points

_CELL_TRIES = 8


@dataclass(kw_only=True)
class CornerKnobs(KnobGroup, title="Corners"):
    min_num_points: int = knob(
        9,
        "Fewest corners.",
        label="Fewest corners",
        low=2,
        at_most="max_num_points",
        slider=(3, 24),
        per_env=True,
    )
    max_num_points: int = knob(
        13,
        "Most corners.",
        label="Most corners",
        low=2,
        high=MOST_CONTROL_POINTS,
        slider=(3, 24),
        structural=True,
    )
    min_point_distance: float = knob(
        0.05,
        "Half the pitch of the grid that corners start on. Their jitter is larger, "
        "so corners can still end up close together.",
        label="Corner spread",
        above=0.0,
        high=0.5,
        slider=(0.01, 0.5),
    )


@wp.func
def _taken(cells: wp.array[wp.vec2], n: int, cell: wp.vec2) -> bool:
    found = bool(False)
    for i in range(n):
        if cells[i].x == cell.x and cells[i].y == cell.y:
            found = True
    return found


@wp.func
def draw_corners(seed: int, knobs: Values[CornerKnobs], corners_out: wp.array[wp.vec2]) -> int:
    """Scatter corners in no order, and return how many."""
    state = random_stream(seed, SHAPE_STREAM)
    count = wp.randi(state, knobs.min_num_points, knobs.max_num_points + 1)
    pitch = wp.max(2.0 * knobs.min_point_distance, 1.0e-6)
    cells = int(1.0 / pitch + 1.0e-4)
    for i in range(count):
        tries = int(0)
        while tries == 0 or (tries < _CELL_TRIES and _taken(corners_out, i, corners_out[i])):
            column = wp.randi(state, 0, cells)
            corners_out[i] = wp.vec2(float(column), float(wp.randi(state, 0, cells)))
            tries += 1
    for i in range(count):
        x = wp.randf(state, -0.5, 0.5)
        corners_out[i] = corners_out[i] * pitch + wp.vec2(x, wp.randf(state, -0.5, 0.5))
    return count


@generation_kernel
def _corner_anchors(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    knobs: KnobArray[CornerKnobs],
    sizing: Sizing,
    gates_out: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] != 0:
        gates_out.count[e] = draw_corners(seed[e], knobs[e], gates_out.xy[e])
        zoom_points(gates_out.xy[e], gates_out.count[e], wp.vec2(), zoom_of(sizing, e))


def _plan_anchors(work: Workspace, knobs: Knobs) -> list[Step]:
    work.loop = work.new_gates()
    corners = knobs.device(CornerKnobs)
    return [work.job(_corner_anchors, work.seed, corners, sizing_of(knobs), work.loop)]


def corner_anchors(name: str) -> Anchors:
    return Anchors(
        kind="anchors",
        name=name,
        help="Gates on scattered corners.",
        groups=(ScaleKnobs, SizeKnobs, CornerKnobs),
        plan=_plan_anchors,
        most=lambda knobs: knobs.host(CornerKnobs).max_num_points,
        orderings=("ccw", "random_pairs"),
        normalised=False,
    )
