"""A whole course described by one flat record."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.checks import check_count, check_flag
from track_gen._src.core.knobs import Knob
from track_gen._src.generate.pipeline.configs import GateGenConfig, TrackGenConfig
from track_gen._src.runtime.components.collisions import (
    BandCollision,
    DiscCollision,
    FrameCollision,
)
from track_gen._src.runtime.components.component import Component
from track_gen._src.runtime.shared.utility import check_choice, check_positive

_FRAME_SIZES = ("frame_thickness", "frame_depth", "agent_radius")
_ONLY_IN = {
    "track": (
        "collision",
        "sdf_resolution",
        "heightfield_resolution",
        "checkpoint_spacing",
        "max_checkpoints",
    ),
    "gates": (
        "post_radius",
        "frame_collision",
        *_FRAME_SIZES,
        "samples_per_gate",
        "localize_window",
    ),
}


@dataclass(frozen=True)
class CourseConfig:
    """The settings of a :class:`Course`. One that would have no effect is a ValueError."""

    mode: str
    """``"track"`` or ``"gates"``."""
    gen: TrackGenConfig | GateGenConfig
    """Of the same kind. Gates need a `gate_width` above 0."""
    seeds: int | wp.array[int] = 0
    """For a `PerEnvSeededRNG`: one seed, or a `[num_envs]` array that it uses in place."""
    collision: str | None = None
    """Tracks: ``"segments"``, ``"sdf"`` or None."""
    sdf_resolution: int | None = None
    """With ``"sdf"``; 128 by default."""
    heightfield_resolution: int | None = None
    """Tracks: bake a heightfield with this many texels a side."""
    post_radius: float = 0.0
    """Gates: if above 0, check boxes against posts of this radius."""
    frame_collision: bool = False
    """Gates: check a sphere against the frames instead. It needs the next three."""
    frame_thickness: float = 0.0
    frame_depth: float = 0.0
    agent_radius: float = 0.0
    checkpoint_spacing: float | None = None
    """Tracks: required."""
    max_checkpoints: int | None = None
    """Tracks: slots for each env; by default enough for the longest track to come."""
    max_boxes: int = 1
    """Boxes in each env, with `collision` or `post_radius`."""
    samples_per_gate: int = 8
    """Gates: points of the centerline from one gate to the next."""
    localize_window: int | None = None
    """Gates: the localizer's `warm_window`."""

    def __post_init__(self) -> None:
        check_choice("mode", self.mode, "track", "gates")
        kind = TrackGenConfig if self.mode == "track" else GateGenConfig
        if not isinstance(self.gen, kind):
            found = type(self.gen).__name__
            raise ValueError(f"gen must be a {kind.__name__} in mode {self.mode!r}; got {found}")
        other = "gates" if self.mode == "track" else "track"
        self._refuse(_ONLY_IN[other], f"mode={other!r}")
        if self.collision != "sdf":
            self._refuse(["sdf_resolution"], "collision='sdf'")
        if not check_flag("frame_collision", self.frame_collision):
            self._refuse(_FRAME_SIZES, "frame_collision=True")
        Knob(name="post_radius", low=0).check(self.post_radius)
        check_count("max_boxes", self.max_boxes)
        if self.collision is None and not self.post_radius:
            self._refuse(["max_boxes"], "collision or post_radius")
        least = {"sdf_resolution": 8, "heightfield_resolution": 8, "max_checkpoints": 3}
        for name, bound in (least | {"localize_window": 1}).items():
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name), bound)
        if isinstance(self.gen, GateGenConfig):
            self._check_gates(self.gen)
        elif self.checkpoint_spacing is None:
            raise ValueError("checkpoint_spacing must be a number > 0 in mode 'track'; got None")
        else:
            check_positive("checkpoint_spacing", self.checkpoint_spacing)
            if self.collision is not None:
                check_choice("collision, unless None,", self.collision, "segments", "sdf")

    def _check_gates(self, gen: GateGenConfig) -> None:
        check_positive("gen.gate_width", gen.gate_width)
        check_count("samples_per_gate", self.samples_per_gate, 2)
        if self.frame_collision:
            self._refuse(["post_radius"], "frame_collision=False, as posts exclude frames")
            for name in _FRAME_SIZES:
                check_positive(name, getattr(self, name))

    def _refuse(self, names: Any, condition: str) -> None:
        for field in dataclasses.fields(self):
            if field.name in names and (value := getattr(self, field.name)) != field.default:
                raise ValueError(f"{field.name}={value!r} applies only with {condition}")


def collision_of(config: CourseConfig) -> Component | None:
    if config.collision is not None:
        return BandCollision(
            config.collision,
            max_boxes=config.max_boxes,
            sdf_resolution=config.sdf_resolution or 128,
            size_hi=None,
        )
    if config.frame_collision:
        return FrameCollision(config.agent_radius, config.frame_thickness, config.frame_depth)
    if config.post_radius:
        return DiscCollision(config.post_radius, max_boxes=config.max_boxes)
    return None
