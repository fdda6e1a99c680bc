"""The steps by which a lap walks away from its parent, and the space that they take."""

from typing import Any, cast

import numpy as np
import warp as wp

from track_gen._src.core.structs import filled
from track_gen._src.generate.generators.like_chain import (
    MARKS,
    Arc,
    close_chain,
    is_straight,
    piece_end,
)
from track_gen._src.generate.generators.like_parents import parents_in
from track_gen._src.generate.plan import Scratch, Workspace
from track_gen._src.geometry.crossings import self_crossings
from track_gen._src.geometry.loops import NORMAL_EXTENT
from track_gen._src.geometry.planar import left_of

STEPS = 28
NEAR_ENOUGH = 0.33  # after STEPS it goes on only while it misses its distance by more than this
FARTHEST = 0.4  # the distance from the parent at a variation of 1, in radii; both are RMS
URGE = 40.0  # the weight of that distance against character
NEW_LAYOUTS_FROM, MOST_SWAPS, CHANGE_OF_A_SWAP = 0.6, 5.0, 30.0
_MOST_STRETCH = 3.0
GAP_KEPT, WIDE_GAP = 0.6, 0.025  # a share of the parent's narrowest gap, or of this many laps


@wp.struct
class Parents:
    arcs: wp.array[Arc]
    starts: wp.array[int]
    axes: wp.array[wp.vec2]
    """Where each one's start points, and as long as its lap at scale 1."""
    places: wp.array[wp.vec3]
    """Each one's middle, which may be NaN, and its lap, in its own metres."""


@wp.struct
class Walk:
    kept: wp.array2d[Arc]
    tried: wp.array2d[Arc]
    parent_marks: wp.array2d[wp.vec2]
    marks: wp.array2d[wp.vec2]


@wp.func
def stretch_pieces(arcs: wp.array[Arc], n: int, stride: float, seed: int) -> None:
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
def swap_pieces(arcs: wp.array[Arc], n: int, seed: int) -> None:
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
def is_sound(arcs: wp.array[Arc], n: int, scratch: Scratch, e: int) -> bool:
    """Closes the lap, and leaves its joints in the scratch points."""
    if not close_chain(arcs, n, scratch.points[e]):
        return False
    for i in range(n):
        stretch = arcs[i].length / arcs[i].inherited[0]
        if stretch > _MOST_STRETCH or stretch * _MOST_STRETCH < 1.0:
            return False
    crossings, _edges = self_crossings(scratch.points[e], n, 1, scratch.indices[e])
    return crossings == 0


@wp.func
def turned(point: wp.vec2, axis: wp.vec2) -> wp.vec2:
    return axis * point.x + left_of(axis) * point.y


@wp.func
def copy_chain(arcs: wp.array[Arc], n: int, out: wp.array[Arc]) -> None:
    for i in range(n):
        out[i] = arcs[i]


@wp.func
def inherit(parents: Parents, parent: int, out: wp.array[Arc]) -> int:
    n = parents.starts[parent + 1] - parents.starts[parent]
    for i in range(n):
        out[i] = parents.arcs[parents.starts[parent] + i]
    return n


def walk_of(work: Workspace, text: str | None) -> tuple[Parents, Walk, int]:
    """Also gives the most joints that a chain has."""
    parents = parents_in(text)
    counts = [len(parent.arcs) for parent in parents]
    arcs: Any = np.zeros(sum(counts), cast(Any, Arc).numpy_dtype())
    arcs["inherited"] = np.concatenate([parent.arcs for parent in parents])
    arcs["length"], arcs["curvature"] = arcs["inherited"].T
    arcs["piece"] = np.concatenate([parent.pieces() for parent in parents])
    zoom = NORMAL_EXTENT / max(parent.extent() for parent in parents)
    axes = [np.array([np.cos(p.heading), np.sin(p.heading)]) * p.lap * zoom for p in parents]
    on_device = filled(
        Parents,
        arcs=work.constant(arcs, Arc),
        starts=work.constant(np.cumsum([0, *counts]).tolist(), int),
        axes=work.constant(axes, wp.vec2),
        places=work.constant([(*p.middle, p.lap) for p in parents], wp.vec3),
    )
    chains = {name: work.buffer(Arc, max(counts)) for name in ("kept", "tried")}
    marks = {name: work.buffer(wp.vec2, MARKS) for name in ("parent_marks", "marks")}
    return on_device, filled(Walk, **chains, **marks), max(counts) + 1
