"""Relatives of given tracks, found by a random walk that starts at one of them.

A step stretches some corners and straights, and closes the lap again. It is kept if the lap does
not cross itself, and comes nearer to the wanted distance from its parent without losing character.
"""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, knob
from track_gen._src.core.seeds.hash import SHAPE_STREAM, random_stream
from track_gen._src.core.structs import filled
from track_gen._src.generate.generators.common import (
    LOOP_GROUPS,
    Canvas,
    new_canvas,
    zoom_of,
)
from track_gen._src.generate.generators.like_chain import (
    MARKS,
    Arc,
    character_of,
    close_chain,
    is_straight,
    narrowest_gap,
    overlap,
    piece_end,
    sample_chain,
    unlikeness,
)
from track_gen._src.generate.generators.like_parents import parents_in
from track_gen._src.generate.plan import Knobs, Stage, Step, Workspace, generation_kernel
from track_gen._src.geometry.crossings import self_crossings
from track_gen._src.geometry.loops import NORMAL_EXTENT, bounding_box, zoom_points
from track_gen._src.geometry.planar import left_of

_STEPS, _MOST_STEPS = 28, 160
_NEAR_ENOUGH = 0.33  # after _STEPS it goes on only while it misses its distance by more than this
_FARTHEST = 0.4  # the distance from the parent at a variation of 1, in radii; both are RMS
_URGE = 40.0  # the weight of that distance against character
_NEW_LAYOUTS_FROM, _MOST_SWAPS, _CHANGE_OF_A_SWAP = 0.6, 5.0, 30.0
_MOST_STRETCH = 3.0
_GAP_KEPT, _WIDE_GAP = 0.6, 0.025  # a share of the parent's narrowest gap, or of this many laps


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


@wp.struct
class _Parents:
    arcs: wp.array[Arc]
    starts: wp.array[int]
    axes: wp.array[wp.vec2]
    """Where each one's start points, and as long as its lap at scale 1."""


@wp.struct
class _Walk:
    kept: wp.array2d[Arc]
    tried: wp.array2d[Arc]
    parent_marks: wp.array2d[wp.vec2]
    marks: wp.array2d[wp.vec2]


@wp.func
def _stretch(arcs: wp.array[Arc], n: int, stride: float, seed: int) -> None:
    state, first = wp.rand_init(seed), int(0)
    while first < n:
        end = piece_end(arcs, n, first)
        if wp.randf(state) < 0.3:
            longer = wp.exp(stride * wp.randn(state) * wp.where(is_straight(arcs[first]), 1.0, 0.6))
            tighter = wp.exp(stride * wp.randf(state, -0.35, 0.35))
            for i in range(first, end):
                arc = arcs[i]
                arc.length = arc.length * longer
                arc.curvature = arc.inherited[1] * tighter
                arcs[i] = arc
        first = end


@wp.func
def _swap(arcs: wp.array[Arc], n: int, seed: int) -> None:
    """Put a run of whole pieces in the opposite order. The first and last stay at the start."""
    state = wp.rand_init(seed)
    first = piece_end(arcs, n, wp.randi(state, 0, (3 * n) // 4))
    last = wp.min(first + wp.randi(state, n // 6, n // 2), n - 1)
    piece = int(arcs[last].piece)
    while last > first and arcs[last].piece == piece:
        last -= 1
    for k in range((last - first + 1) // 2):
        held = arcs[first + k]
        arcs[first + k] = arcs[last - k]
        arcs[last - k] = held


@wp.func
def _is_sound(arcs: wp.array[Arc], n: int, canvas: Canvas, e: int) -> bool:
    """Closes the lap, and leaves its joints in the scratch points."""
    if not close_chain(arcs, n, canvas.scratch.points[e]):
        return False
    for i in range(n):
        stretch = arcs[i].length / arcs[i].inherited[0]
        if stretch > _MOST_STRETCH or stretch * _MOST_STRETCH < 1.0:
            return False
    crossings, _edges = self_crossings(canvas.scratch.points[e], n, 1, canvas.scratch.indices[e])
    return crossings == 0


@wp.func
def _turned(point: wp.vec2, axis: wp.vec2) -> wp.vec2:
    return axis * point.x + left_of(axis) * point.y


@wp.func
def _copy(arcs: wp.array[Arc], n: int, out: wp.array[Arc]) -> None:
    for i in range(n):
        out[i] = arcs[i]


@wp.func
def _wander(walk: _Walk, canvas: Canvas, e: int, n: int, variation: float, seed: int) -> wp.vec2:
    """Change the kept chain. Returns the direction to turn it to, to lie like its parent."""
    kept, tried, joints = walk.kept[e], walk.tried[e], canvas.scratch.points[e]
    marks, parent_marks, state = walk.marks[e], walk.parent_marks[e], wp.rand_init(seed)
    close_chain(kept, n, joints)
    sample_chain(kept, n, joints, MARKS, parent_marks)
    character = character_of(kept, n, parent_marks)
    least_gap = _GAP_KEPT * wp.min(narrowest_gap(parent_marks), _WIDE_GAP)
    goal = _FARTHEST * variation * wp.randf(state, 0.9, 1.3)
    novelty = (variation - _NEW_LAYOUTS_FROM) / (1.0 - _NEW_LAYOUTS_FROM)
    swaps, step, stretches = int(wp.ceil(_MOST_SWAPS * novelty)), int(0), int(0)
    kept_change, kept_miss, turn = float(0.0), float(1.0), wp.vec2(1.0, 0.0)
    while goal > 0.0 and step < _MOST_STEPS and (stretches < _STEPS or kept_miss > _NEAR_ENOUGH):
        swapping = swaps > 0 and step < _MOST_STEPS // 2
        step += 1
        stretches += wp.where(swapping, 0, 1)
        _copy(kept, n, tried)
        if swapping:
            _swap(tried, n, wp.randi(state))
        else:
            _stretch(tried, n, wp.min(1.5 * goal, 0.35), wp.randi(state))
        if _is_sound(tried, n, canvas, e):
            sample_chain(tried, n, joints, MARKS, marks)
            short = 1.0 - unlikeness(marks, parent_marks) / goal
            miss = wp.max(short, wp.where(novelty > 0.0, 0.0, -short))  # a new layout may be far
            change = wp.length_sq(character_of(tried, n, marks) - character)
            # A plain parent has few ways to differ, so in time distance outweighs character.
            urge = _URGE * wp.max(float(stretches * stretches) / float(_STEPS * _STEPS), 1.0)
            gain = kept_change - change + urge * (kept_miss * kept_miss - miss * miss)
            if wp.where(swapping, change < _CHANGE_OF_A_SWAP, gain > 0.0):
                if narrowest_gap(marks) >= least_gap:
                    swaps -= wp.where(swapping, 1, 0)
                    kept_change = change
                    kept_miss = miss
                    turn = wp.normalize(overlap(marks, parent_marks, 0, 1))
                    _copy(tried, n, kept)
    return turn


@generation_kernel
def _like(
    first: int,
    active: wp.array[int],
    like_knobs: KnobArray[LikeKnobs],
    parents: _Parents,
    walk: _Walk,
    canvas: Canvas,
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    variation, state = like_knobs[e].like_variation, random_stream(canvas.seed[e], SHAPE_STREAM)
    parent = wp.randi(state, 0, parents.axes.shape[0])
    n = parents.starts[parent + 1] - parents.starts[parent]
    for i in range(n):
        walk.kept[e, i] = parents.arcs[parents.starts[parent] + i]
    turn = _wander(walk, canvas, e, n, variation, wp.randi(state))
    zoom = zoom_of(canvas.sizing, e) * wp.exp(variation * wp.randf(state, -0.1, 0.1))
    axis = _turned(parents.axes[parent], turn) * zoom

    raw, count = canvas.raw.xy[e], canvas.raw.xy.shape[1]
    close_chain(walk.kept[e], n, canvas.scratch.points[e])
    sample_chain(walk.kept[e], n, canvas.scratch.points[e], count, raw)
    for k in range(count):
        raw[k] = _turned(raw[k], axis)
    low, high = bounding_box(raw, count)
    zoom_points(raw, count, 0.5 * (low + high), 1.0)
    canvas.raw.count[e] = count


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    parents = parents_in(knobs.host(LikeKnobs).like_tracks)
    counts = [len(parent.arcs) for parent in parents]
    arcs: Any = np.zeros(sum(counts), cast(Any, Arc).numpy_dtype())
    arcs["inherited"] = np.concatenate([parent.arcs for parent in parents])
    arcs["length"], arcs["curvature"] = arcs["inherited"].T
    arcs["piece"] = np.concatenate([parent.pieces() for parent in parents])
    zoom = NORMAL_EXTENT / max(parent.extent() for parent in parents)
    axes = [np.array([np.cos(p.heading), np.sin(p.heading)]) * p.lap * zoom for p in parents]
    on_device = filled(
        _Parents,
        arcs=work.constant(arcs, Arc),
        starts=work.constant(np.cumsum([0, *counts]).tolist(), int),
        axes=work.constant(axes, wp.vec2),
    )
    chains = {name: work.buffer(Arc, max(counts)) for name in ("kept", "tried")}
    marks = {name: work.buffer(wp.vec2, MARKS) for name in ("parent_marks", "marks")}
    canvas = new_canvas(work, knobs, 1, max(counts) + 1)
    walk = filled(_Walk, **chains, **marks)
    return [work.job(_like, knobs.device(LikeKnobs), on_device, walk, canvas)]


STAGES = (
    Stage(
        kind="generator",
        name="like",
        help="Relatives of given tracks, from slight variations to new layouts.",
        groups=(*LOOP_GROUPS, LikeKnobs),
        plan=_plan,
    ),
)
