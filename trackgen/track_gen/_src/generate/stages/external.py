"""Centerlines that the user supplies."""

from dataclasses import dataclass

import numpy as np
import warp as wp

from track_gen._src.core.knobs import KnobGroup, knob
from track_gen._src.core.structs import filled
from track_gen._src.generate.generators.common import RawKnobs, ScaleKnobs
from track_gen._src.generate.plan import Knobs, Loop, Stage, Step, Workspace, generation_kernel
from track_gen._src.generate.stages.width import WidthKnobs
from track_gen._src.geometry.loops import copy_points


@dataclass(kw_only=True)
class ExternalKnobs(KnobGroup, title="External"):
    with_z: bool = knob(
        False, "The centerlines come with heights.", label="With heights", structural=True
    )
    with_half_width: bool = knob(
        False, "The centerlines come with half-widths.", label="With widths", structural=True
    )


@generation_kernel
def _external(first: int, active: wp.array[int], given: Loop, raw_out: Loop) -> None:
    e = first + wp.tid()
    if active[e] != 0:
        # Users write the count, so it is not trusted.
        n = wp.where(given.count[e] > given.xy.shape[1], 0, wp.max(given.count[e], 0))
        raw_out.count[e] = n
        copy_points(given.xy[e], n, raw_out.xy[e])


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    slots, wanted = knobs.host(RawKnobs).num_points, knobs.host(ExternalKnobs)
    members = {"xy": work.buffer(wp.vec2, slots), "count": work.buffer(int)}
    attributes = {}
    if wanted.with_z:
        attributes["z"] = work.buffer(float, slots)
    if wanted.with_half_width:
        attributes["half_width"] = work.buffer(float, slots)
    if not work.counting:
        angle = np.linspace(0.0, 2.0 * np.pi, slots, endpoint=False)
        circle = 0.6 * knobs.host(ScaleKnobs).scale * np.stack([np.cos(angle), np.sin(angle)], 1)
        members["xy"].assign(np.tile(circle.astype(np.float32), (work.layout.num_envs, 1, 1)))
        members["count"].fill_(slots)
        if wanted.with_half_width:
            attributes["half_width"].fill_(knobs.host(WidthKnobs).half_width)
        for name, array in (members | attributes).items():
            work.inputs[f"centerline.{name}"] = array.flatten()
    work.loop = work.new_loop(slots, **attributes)
    return [work.job(_external, filled(Loop, **members), work.loop)]


STAGES = (
    Stage(
        kind="generator",
        name="external",
        help="Your own centerlines, through load_centerlines. Circles until then.",
        groups=(ScaleKnobs, RawKnobs, ExternalKnobs),
        plan=_plan,
        foreign=True,
    ),
)
