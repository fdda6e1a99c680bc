"""The pose and opening of each gate."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobArray, KnobGroup, Values, knob
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel
from track_gen._src.generate.stages.inflate import pad_reals, pad_vectors
from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import left_of, plan, raised

_UPRIGHT = 0


@dataclass(kw_only=True)
class FrameKnobs(KnobGroup, title="Gates"):
    gate_width: float = knob(
        0.0,
        "Side of the square opening.",
        label="Gate opening",
        low=0.0,
        slider=(0.0, 0.5),
        unit="m",
        per_env=True,
    )
    gate_align: str = knob(
        "yaw_only",
        "Whether gates stand upright (yaw_only) or pitch with the course (full_tangent).",
        label="Gate tilt",
        choices=("yaw_only", "full_tangent"),
    )
    gate_fit_frames: bool = knob(
        False,
        "Make room for whole frames. A course is then valid only if no two intersect.",
        label="Fit frames",
    )
    gate_frame_thickness: float = knob(
        0.01,
        "Width and depth of the bars round the opening.",
        label="Bar thickness",
        low=0.0,
        slider=(0.0, 0.08),
        unit="m",
        when=lambda knobs: knobs.gate_fit_frames,
    )

    def advice(self) -> list[str]:
        default = FrameKnobs.declared()["gate_frame_thickness"].default
        if self.gate_frame_thickness != default and not self.gate_fit_frames:
            unused = "gate_frame_thickness has no effect until gate_fit_frames is on"
            return [*super().advice(), unused]
        return super().advice()


@wp.struct
class Gates:
    """The arrays of a GateSequence, with a row for each env."""

    position: wp.array2d[wp.vec3]
    tangent: wp.array2d[wp.vec3]
    forward: wp.array2d[wp.vec3]
    orientation: wp.array2d[wp.quat]
    half_size: wp.array2d[float]
    left: wp.array2d[wp.vec3]
    right: wp.array2d[wp.vec3]
    flag: wp.array2d[float]
    via: wp.array2d[wp.vec3]
    via_forward: wp.array2d[wp.vec3]


@wp.func
def frame_extents(knobs: Values[FrameKnobs]) -> wp.vec3:
    """Half the sides of the box round a frame: forward, left and up."""
    side = 0.5 * knobs.gate_width + knobs.gate_frame_thickness
    return wp.vec3(0.5 * knobs.gate_frame_thickness, side, side)


@wp.func
def frame_reach(knobs: Values[FrameKnobs]) -> float:
    """The furthest that a frame can reach from its centre in plan view."""
    extents = frame_extents(knobs)
    if int(knobs.gate_align) == _UPRIGHT:
        return wp.length(plan(extents))
    return wp.length(extents)


@wp.func
def pad_gates(gates: Gates, e: int, n: int) -> None:
    for i in range(n, gates.position.shape[1]):
        gates.orientation[e, i] = wp.quat(wp.nan, wp.nan, wp.nan, wp.nan)
    pad_vectors(gates.position[e], n)
    pad_vectors(gates.tangent[e], n)
    pad_vectors(gates.forward[e], n)
    pad_vectors(gates.left[e], n)
    pad_vectors(gates.right[e], n)
    pad_vectors(gates.via[e], n)
    pad_vectors(gates.via_forward[e], n)
    pad_reals(gates.half_size[e], n)
    pad_reals(gates.flag[e], n)


@generation_kernel
def _gate_frames(
    first: int, active: wp.array[int], knobs: KnobArray[FrameKnobs], loop: Loop, gates: Gates
) -> None:
    e = first + wp.tid()
    if active[e] == 0:
        return
    n, position, half_size = loop.count[e], gates.position[e], 0.5 * knobs[e].gate_width
    for i in range(n):
        position[i] = raised(loop.xy[e, i], loop.z[e, i])
    for i in range(n):
        tangent = wp.normalize(position[after(i, n)] - position[before(i, n)])
        level = wp.vec2(1.0, 0.0)
        forward = raised(level, 0.0)
        if wp.length(plan(tangent)) > 1.0e-6:
            level = wp.normalize(plan(tangent))
            forward = wp.where(int(knobs[e].gate_align) == _UPRIGHT, raised(level, 0.0), tangent)
        yaw = wp.quat_from_axis_angle(wp.vec3(0.0, 0.0, 1.0), wp.atan2(level.y, level.x))
        dive = -wp.atan2(forward.z, wp.length(plan(forward)))
        to_left = raised(left_of(level), 0.0) * half_size
        gates.tangent[e, i] = tangent
        gates.forward[e, i] = forward
        gates.orientation[e, i] = yaw * wp.quat_from_axis_angle(wp.vec3(0.0, 1.0, 0.0), dive)
        gates.half_size[e, i] = half_size
        gates.left[e, i] = position[i] + to_left
        gates.right[e, i] = position[i] - to_left
        gates.flag[e, i] = 0.0
        gates.via[e, i] = wp.vec3()
        gates.via_forward[e, i] = wp.vec3()
    pad_gates(gates, e, n)


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    return [work.job(_gate_frames, knobs.device(FrameKnobs), work.loop, work.columns(Gates))]


STAGES = (
    Stage(
        kind="gate_frames",
        name="default",
        help="Turns each gate to face along the course.",
        groups=(FrameKnobs,),
        plan=_plan,
    ),
)
