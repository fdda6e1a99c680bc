"""What only some gate courses have: flags, a guide, and frames that are passed more than once."""

# In a kernel, an array that a batch lacks is empty rather than None.
# mypy: disable-error-code="union-attr, index"

from typing import Any

import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.results import GateSequence, HasGateFrames, Layout
from track_gen._src.core.results.batch import columns_of
from track_gen._src.geometry.gates import same_frame
from track_gen._src.geometry.guide import arc_between, arc_point, arc_velocity
from track_gen._src.geometry.loops import after
from track_gen._src.geometry.tree import space_gap
from track_gen._src.runtime.shared.records import OnDevice, on_device

_GUIDE = "forward", "via", "via_forward"
_PIECES = 12


def gates_of(source: object, layout: Layout, protocol: type = HasGateFrames) -> Any:
    """For ``OnDevice[GateSequence]``: the members of `protocol`, and any flags and guide."""
    gates, size = on_device(GateSequence, source, protocol), layout.num_envs * layout.stride
    guided = all(getattr(source, name, None) is not None for name in _GUIDE)
    for name in ("flag", *_GUIDE * guided):
        if (array := getattr(source, name, None)) is not None:
            dtype = columns_of(GateSequence)[name].dtype
            check_array(f"{type(source).__name__}.{name}", array, dtype, size, layout.device)
            setattr(gates, name, array)
    return gates


@wp.func
def pole_of(gates: OnDevice[GateSequence], slot: int) -> wp.vec2:
    """The `pole` that `geometry.gates` takes. Its x is 0 for a gate with a frame."""
    if gates.flag.shape[0] == 0:
        return wp.vec2()
    side = gates.flag[slot]  # NaN in a batch that was allocated, and then filled without flags
    return wp.vec2(wp.where(wp.isnan(side), 0.0, side), gates.position[slot].z)


@wp.func
def first_pass(gates: OnDevice[GateSequence], base: int, gate: int) -> int:
    """The lowest gate of the env whose row begins at `base` that has the same frame as `gate`."""
    i = base + gate
    for j in range(base, i):
        offset, halves = gates.position[i] - gates.position[j], gates.half_size
        if same_frame(offset, gates.forward[i], gates.forward[j], halves[i], halves[j]):
            return j - base
    return gate


@wp.func
def has_via(gates: OnDevice[GateSequence], slot: int) -> bool:
    """Whether the leg from this gate to the next has a guide."""
    if gates.via_forward.shape[0] == 0:
        return False
    return wp.length_sq(gates.via_forward[slot]) > 0.5


@wp.func
def copy_extras(gates: OnDevice[GateSequence], slot: int, out: OnDevice[GateSequence]) -> None:
    """The flag and the guide, which are zero if `gates` has none."""
    blank = 0.0 * gates.half_size[slot]  # NaN in a slot that is not in use
    out.flag[slot] = pole_of(gates, slot).x + blank
    out.via[slot] = wp.vec3(blank)
    out.via_forward[slot] = wp.vec3(blank)
    if has_via(gates, slot):
        out.via[slot] = gates.via[slot]
        out.via_forward[slot] = gates.via_forward[slot]


@wp.func
def guide_at(
    gates: OnDevice[GateSequence], base: int, n: int, gate: int, t: float
) -> tuple[wp.vec3, wp.vec3]:
    """The point and unit direction `t` of the way from `gate` to the next, if it `has_via`.

    The via point is at 0.5.
    """
    i, j = base + gate, base + after(gate, n)
    arc = arc_between(gates.position[i], gates.forward[i], gates.via[i], gates.via_forward[i])
    share = 2.0 * t
    if t > 0.5:
        arc = arc_between(gates.via[i], gates.via_forward[i], gates.position[j], gates.forward[j])
        share = 2.0 * t - 1.0
    return arc_point(arc, share), wp.normalize(arc_velocity(arc, share))


@wp.func
def guide_gap_sq(
    gates: OnDevice[GateSequence], base: int, n: int, gate: int, point: wp.vec3
) -> float:
    """The square of the distance from `point` to the guide from `gate` to the next, roughly."""
    least, last, piece = float(wp.inf), wp.vec3(gates.position[base + gate]), int(0)
    while piece < _PIECES:  # a for loop would be unrolled
        piece += 1
        here, _along = guide_at(gates, base, n, gate, float(piece) / float(_PIECES))
        least = wp.min(least, space_gap(point, last, here))
        last = here
    return least * least
