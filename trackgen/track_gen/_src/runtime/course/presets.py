"""The usual generators and components of track and gate courses."""

import numbers
from typing import Any

from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.results import HasBand, HasGateFrames
from track_gen._src.core.seeds.rng import PerEnvSeededRNG
from track_gen._src.generate.pipeline.configs import GateGenConfig, TrackGenConfig
from track_gen._src.generate.pipeline.facades import GateGenerator, TrackGenerator
from track_gen._src.generate.pipeline.from_config import to_gate_pipeline_spec
from track_gen._src.generate.pipeline.spec import PipelineSpec
from track_gen._src.runtime.components.collisions import BandCollision, DiscCollision
from track_gen._src.runtime.components.followers import Localizer, Progress
from track_gen._src.runtime.components.layouts import (
    CenterlineFromGates,
    Checkpoints,
    GateCheckpoints,
    HeightFieldBake,
)
from track_gen._src.runtime.course.assembly import as_list, in_order
from track_gen._src.runtime.course.config import CourseConfig, collision_of
from track_gen._src.runtime.shared.utility import check_positive

_FAMILIES: dict[str, tuple[type, Any, type]] = {
    "track": (TrackGenConfig, TrackGenerator, HasBand),
    "gates": (GateGenConfig, GateGenerator, HasGateFrames),
}


def track_components(
    spacing: float, collision: Any, max_checkpoints: int | str | None, extra: Any, first_target: str
) -> list[Any]:
    if collision in ("segments", "sdf"):
        collision = BandCollision(collision)
    capacity = "auto" if max_checkpoints is None else max_checkpoints
    try:
        spacing = check_positive("checkpoint_spacing", spacing)
        checkpoints = Checkpoints(spacing, max_checkpoints=capacity)
    except TypeError as error:
        raise ValueError(str(error)) from None
    middle = _as_collision(collision, "'segments', 'sdf'")
    progress = Progress(first_target=first_target)
    return list(in_order([checkpoints, progress, *middle, *as_list(extra, "extra")]).values())


def gate_components(
    collision: Any,
    samples_per_gate: int,
    localize_window: int | None,
    extra: Any,
    first_target: str,
) -> list[Any]:
    if isinstance(collision, numbers.Real) and not isinstance(collision, bool):
        collision = DiscCollision(check_positive("collision (the post radius)", collision))
    components = [
        GateCheckpoints(),
        CenterlineFromGates(samples_per_gate),
        Progress(first_target=first_target),
        *_as_collision(collision, "a post radius"),
        Localizer(warm_window=localize_window, source="centerline"),
    ]
    return list(in_order([*components, *as_list(extra, "extra")]).values())


def _as_collision(collision: object, shorthands: str) -> list[object]:
    if collision is None:
        return []
    if getattr(collision, "name", None) != "collision":
        raise ValueError(
            f"collision must be None, {shorthands} or a component named 'collision'; "
            f"got {collision!r:.60}"
        )
    return [collision]


def producer_of(family: str, source: Any, seeds: Any, stream: StreamLike) -> Any:
    """`source` if it is a producer of this family, or the generator that it describes."""
    config, generator, protocol = _FAMILIES[family]
    if isinstance(source, config) or (isinstance(source, PipelineSpec) and source.family == family):
        if family == "gates":
            _check_width(source)
        source = generator(source, seeds=seeds, stream=stream)
    elif not isinstance(getattr(source, "result", None), protocol):
        raise TypeError(
            f"Course.{family}() takes a {config.__name__}, or a PipelineSpec, generator or "
            f"FixedCourses of that family; got {source!r:.60}"
        )
    elif seeds is not None or stream is not None:
        raise TypeError("seeds and stream go with a config or a spec; a generator has its own")
    if family == "gates" and "gate_frames" in getattr(source, "params", ()):
        source.params["gate_frames"].require_positive("gate_width")
    return source


def _check_width(source: Any) -> None:
    """Fail before the generator is built."""
    spec = source if isinstance(source, PipelineSpec) else to_gate_pipeline_spec(source)
    params = {name: stage.params or {} for name, stage in zip(spec.ids, spec.stages, strict=True)}
    if drawn := params.get("randomize.gate_frames.gate_width"):
        check_positive("the lowest gate_width that is drawn", drawn["lo"])
    elif "gate_frames" in params:
        check_positive("gate_width", params["gate_frames"].get("gate_width", 0.0))


def parts_of(config: CourseConfig) -> tuple[Any, list[Any]]:
    """The generator and the components that a config describes."""
    collision = collision_of(config)
    if config.checkpoint_spacing is None:
        line = config.samples_per_gate, config.localize_window
        components = gate_components(collision, *line, (), "start")
    else:
        res = config.heightfield_resolution
        extra = [] if res is None else [HeightFieldBake(res, size_hi=None)]
        spacing, capacity = config.checkpoint_spacing, config.max_checkpoints
        components = track_components(spacing, collision, capacity, extra, "start")
    rng = PerEnvSeededRNG(config.seeds, config.gen.num_envs, config.gen.device)
    return producer_of(config.mode, config.gen, rng, None), components
