"""One course in the skins that cameras see."""

from __future__ import annotations

from typing import NamedTuple

from track_gen import render
from track_gen import scene as scenes
from workbench.model.batches.batch import Batch
from workbench.model.driving.senses import parts_of

_SHAPES = {True: ("position", "orientation", "half_size"), False: ("outer", "inner")}


class Outfit(NamedTuple):
    """`shape` tells courses apart, so that one which stays in a new batch is not dressed again."""

    shape: bytes
    edges: str | None
    bar: float
    look: render.Look


def outfit_for(batch: Batch, env: int, edges: str | None, bar: float, look: render.Look) -> Outfit:
    rows = (batch[name][env, : batch.count[env]].tobytes() for name in _SHAPES[batch.is_gates])
    return Outfit(b"".join(rows), None if batch.is_gates else edges, bar, look)


def dressed(batch: Batch, env: int, outfit: Outfit) -> scenes.Model:
    """Without ground, which the view has. The first compiles kernels."""
    if batch.is_gates:
        parts: list[scenes.Geom] = [scenes.Frames(outfit.bar, outfit.bar)]
    else:
        parts = parts_of(batch, outfit.edges) if outfit.edges else [scenes.Road()]
    model = render.course_model(scenes.build_scene(batch.part([env]), parts), 0, outfit.look)
    own = ("road", "wall_", "cones_", "gate_")  # the view's flags and obstacles stay
    return scenes.Model(tuple(part for part in model.parts if part.name.startswith(own)))
