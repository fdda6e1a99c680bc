"""Relatives of given tracks, found by a random walk that starts at one of them.

A step stretches some corners and straights, and closes the lap again. It is kept if the lap does
not cross itself, and comes nearer to the wanted distance from its parent without losing character.
"""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, knob
from track_gen._src.core.seeds.hash import SHAPE_STREAM, random_stream
from track_gen._src.generate.generators.common import (
    LOOP_GROUPS,
    Canvas,
    new_canvas,
    zoom_of,
)
from track_gen._src.generate.generators.like_chain import (
    MARKS,
    character_of,
    close_chain,
    narrowest_gap,
    overlap,
    sample_chain,
    unlikeness,
)
from track_gen._src.generate.generators.like_parents import parents_in
from track_gen._src.generate.generators.like_walk import (
    CHANGE_OF_A_SWAP,
    FARTHEST,
    GAP_KEPT,
    MOST_SWAPS,
    NEAR_ENOUGH,
    NEW_LAYOUTS_FROM,
    STEPS,
    URGE,
    WIDE_GAP,
    Parents,
    Walk,
    copy_chain,
    inherit,
    is_sound,
    stretch_pieces,
    swap_pieces,
    turned,
    walk_of,
)
from track_gen._src.generate.plan import Knobs, Stage, Step, Workspace, generation_kernel
from track_gen._src.geometry.loops import bounding_box, zoom_points

_MOST_STEPS = 160


@dataclass(kw_only=True)
class LikeKnobs(KnobGroup, title="More like this"):
    like_variation: float = knob(
        0.5,
        "From copies at 0, through relatives, to new layouts of the same character above 0.6.",
        label="Variation",
        low=0.0,
        high=1.0,
        per_env=True,
    )
    like_tracks: str | None = knob(
        None,
        "The tracks to resemble, as `io.settings_like` writes them. Left out, a built-in one.",
        label="Tracks",
    )

    def check(self) -> None:
        super().check()
        parents_in(self.like_tracks)


@wp.func
def _wander(walk: Walk, canvas: Canvas, e: int, n: int, variation: float, seed: int) -> wp.vec2:
    """Change the kept chain. Returns the direction to turn it to, to lie like its parent."""
    kept, tried, joints = walk.kept[e], walk.tried[e], canvas.scratch.points[e]
    marks, parent_marks, state = walk.marks[e], walk.parent_marks[e], wp.rand_init(seed)
    close_chain(kept, n, joints)
    sample_chain(kept, n, joints, MARKS, parent_marks)
    character = character_of(kept, n, parent_marks)
    least_gap = GAP_KEPT * wp.min(narrowest_gap(parent_marks), WIDE_GAP)
    goal = FARTHEST * variation * wp.randf(state, 0.9, 1.3)
    novelty = (variation - NEW_LAYOUTS_FROM) / (1.0 - NEW_LAYOUTS_FROM)
    swaps, step, stretches = int(wp.ceil(MOST_SWAPS * novelty)), int(0), int(0)
    kept_change, kept_miss, turn = float(0.0), float(1.0), wp.vec2(1.0, 0.0)
    while goal > 0.0 and step < _MOST_STEPS and (stretches < STEPS or kept_miss > NEAR_ENOUGH):
        swapping = swaps > 0 and step < _MOST_STEPS // 2
        step += 1
        stretches += wp.where(swapping, 0, 1)
        copy_chain(kept, n, tried)
        if swapping:
            swap_pieces(tried, n, wp.randi(state))
        else:
            stretch_pieces(tried, n, wp.min(1.5 * goal, 0.35), wp.randi(state))
        if is_sound(tried, n, canvas.scratch, e):
            sample_chain(tried, n, joints, MARKS, marks)
            short = 1.0 - unlikeness(marks, parent_marks) / goal
            miss = wp.max(short, wp.where(novelty > 0.0, 0.0, -short))  # a new layout may be far
            change = wp.length_sq(character_of(tried, n, marks) - character)
            # A plain parent has few ways to differ, so in time distance outweighs character.
            urge = URGE * wp.max(float(stretches * stretches) / float(STEPS * STEPS), 1.0)
            gain = kept_change - change + urge * (kept_miss * kept_miss - miss * miss)
            if wp.where(swapping, change < CHANGE_OF_A_SWAP, gain > 0.0):
                if narrowest_gap(marks) >= least_gap:
                    swaps -= wp.where(swapping, 1, 0)
                    kept_change = change
                    kept_miss = miss
                    turn = wp.normalize(overlap(marks, parent_marks, 0, 1))
                    copy_chain(tried, n, kept)
    return turn


@generation_kernel
def _like(
    first: int,
    active: wp.array[int],
    like_knobs: KnobArray[LikeKnobs],
    parents: Parents,
    walk: Walk,
    canvas: Canvas,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    variation, state = like_knobs[e].like_variation, random_stream(canvas.seed[e], SHAPE_STREAM)
    parent = wp.randi(state, 0, parents.axes.shape[0])
    n = inherit(parents, parent, walk.kept[e])
    turn = _wander(walk, canvas, e, n, variation, wp.randi(state))
    zoom = zoom_of(canvas.sizing, e) * wp.exp(variation * wp.randf(state, -0.1, 0.1))
    axis = turned(parents.axes[parent], turn) * zoom

    raw, count = canvas.raw.xy[e], canvas.raw.xy.shape[1]
    close_chain(walk.kept[e], n, canvas.scratch.points[e])
    sample_chain(walk.kept[e], n, canvas.scratch.points[e], count, raw)
    for k in range(count):
        raw[k] = turned(raw[k], axis)
    low, high = bounding_box(raw, count)
    zoom_points(raw, count, 0.5 * (low + high), 1.0)
    canvas.raw.count[e] = count


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    parents, walk, joints = walk_of(work, knobs.host(LikeKnobs).like_tracks)
    canvas = new_canvas(work, knobs, 1, joints)
    return [work.job(_like, knobs.device(LikeKnobs), parents, walk, canvas)]


STAGES = (
    Stage(
        kind="generator",
        name="like",
        help="Relatives of given tracks, from slight variations to new layouts.",
        groups=(*LOOP_GROUPS, LikeKnobs),
        plan=_plan,
    ),
)
