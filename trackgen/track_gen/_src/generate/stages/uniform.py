"""Even spacing once more, after the relaxation has moved the points."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.generate.plan import (
    Knobs,
    Loop,
    Scratch,
    Stage,
    Step,
    Workspace,
    generation_kernel,
)
from track_gen._src.generate.stages.direction import DirectionKnobs, orient
from track_gen._src.geometry.loops import copy_points, even_places, perimeter, value_at
from track_gen._src.geometry.splines import catmull_rom_at


@generation_kernel
def _uniform(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    direction: KnobArray[DirectionKnobs],
    scratch: Scratch,
    loop: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or loop.count[e] < 3:
        return
    line, z, widths, n = loop.xy[e], loop.z[e], loop.half_width[e], loop.count[e]
    places, moved = scratch.reals[e], scratch.points[e]
    even_places(line, n, perimeter(line, n), n, places)
    for i in range(n):
        moved[i] = catmull_rom_at(line, n, places[i])
    copy_points(moved, n, line)
    for i in range(n):
        moved[i] = wp.vec2(value_at(z, n, places[i]), value_at(widths, n, places[i]))
    for i in range(n):
        z[i] = moved[i].x
        widths[i] = moved[i].y
    orient(loop, e, seed[e], direction[e])


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    scratch = work.scratch(work.n_max)
    return [work.job(_uniform, work.seed, knobs.device(DirectionKnobs), scratch, work.loop)]


STAGES = (
    Stage(
        kind="uniform",
        name="arc_length",
        help="Spaces the points evenly, and sets the direction of travel.",
        groups=(DirectionKnobs,),
        plan=_plan,
    ),
)
