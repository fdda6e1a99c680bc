"""Measuring a batch where it lies."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import unknown_name
from track_gen._src.core.results import HasBand, HasGateFrames, HasValid, check_source
from track_gen._src.core.results.sources import HasTopology
from track_gen._src.core.structs import filled
from track_gen._src.core.warp_internals import view_of
from track_gen._src.generate.pipeline.configs import GateGenConfig, TrackGenConfig
from track_gen._src.runtime.shared.gates import gates_of
from track_gen._src.runtime.shared.rows import by_env
from track_gen._src.study.metrics.catalog import metric_names
from track_gen._src.study.metrics.gates import Gates, measure_gates
from track_gen._src.study.metrics.measurements import Measurements
from track_gen._src.study.metrics.stations import HARMONICS, Scores, Sheet, Station
from track_gen._src.study.metrics.tracks import Roads, measure_tracks
from track_gen._src.study.settings.limits import Limits


class Meter(Mapping[str, wp.array]):  # type: ignore[type-arg]
    """The metrics of a `Track` or `GateSequence`, as live `[num_envs]` arrays on its device.

    It measures once as it is made, and again on `update`. Invalid envs are measured too; one
    with fewer than three distinct points, or a point that is not a number, gets NaN.

    Args:
        limits: With these it also has `best_lap`, which is NaN where there is no valid line.
        config: The one that made the courses, for the hall and the frames that a drone avoids.
    """

    def __init__(
        self,
        source: HasBand | HasGateFrames,
        limits: Limits | Mapping[str, Any] | None = None,
        config: TrackGenConfig | GateGenConfig | None = None,
    ) -> None:
        self._source = source
        self.kind = "gates" if hasattr(source, "position") else "tracks"
        needs = HasGateFrames if self.kind == "gates" else HasBand
        layout = check_source(source, needs, optional=[HasValid, HasTopology], consumer="metrics")
        self._device, envs = layout.device, layout.num_envs
        refuse_capture(self._device, "making a Meter")
        kernel, inputs, fields = (
            (measure_gates, Gates, ["position", "half_size", "forward"])
            if self.kind == "gates"
            else (measure_tracks, Roads, ["center", "inner", "outer"])
        )
        slots = layout.stride * (2 if self.kind == "gates" else 1)  # each gate, and a via point
        if self.kind == "gates" and gates_of(source, layout).via is not None:
            fields = [*fields, "via", "via_forward"]
        rows = {name: by_env(getattr(source, name), layout) for name in fields}
        if self.kind == "tracks":
            rows |= {name: getattr(source, name, None) for name in ("open", "crossings")}
        with LaunchContext.for_call(self._device).scope():
            self._sheet: Sheet = filled(
                Sheet,
                stations=wp.empty((envs, slots), Station, self._device),
                scores=wp.empty(envs, Scores, self._device),
                signature=wp.empty((envs, HARMONICS), wp.vec2, self._device),
            )
        self._arrays = {name: self._column(name) for name in metric_names(self.kind)}
        args = [filled(inputs, count=source.count, **rows), self._sheet]
        self._jobs = [Job(kernel, envs, args, self._device)]
        self._solver = None
        if limits is not None:  # the solvers are slow to import
            from track_gen._src.study.metrics.laps import keep_valid_laps, solver_for

            self._solver = solver_for(source, limits, config)
            line = self._solver.result
            with LaunchContext.for_call(self._device).scope():
                laps = self._arrays["best_lap"] = wp.empty(envs, float, self._device)
            timed = [line.valid, line.lap_time, laps]
            self._jobs.append(Job(keep_valid_laps, envs, timed, self._device))
        for job in self._jobs:
            job(LaunchContext.for_call(self._device))

    def __getitem__(self, name: str) -> wp.array[float]:
        if name not in self._arrays:
            raise KeyError(unknown_name(name, self._arrays, "metric"))
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def update(self, *, stream: StreamLike = None) -> None:
        """Measure the source as it is now. This allocates nothing, and can be recorded."""
        if self._solver is not None:
            self._solver.solve(stream)
        for job in self._jobs:
            job(LaunchContext.for_call(self._device, stream))

    def read(self) -> Measurements:
        """A copy on the host."""
        refuse_capture(self._device, "reading metrics back")
        with LaunchContext.for_call(self._device).scope():
            scores, signature = self._sheet.scores.numpy(), self._sheet.signature.numpy()
            valid, fail_mask = self._flags("valid", 1), self._flags("fail_mask", 0)
            values = {name: scores[name].copy() for name in metric_names(self.kind)}
            if self._solver is not None:
                values["best_lap"] = self["best_lap"].numpy().copy()
        return Measurements(
            self.kind, values, valid != 0, fail_mask, signature.reshape(len(valid), -1).copy()
        )

    def _flags(self, name: str, absent: int) -> Any:
        array = getattr(self._source, name, None)
        envs = len(self._source.count)
        return np.full(envs, absent, np.int32) if array is None else array.numpy().copy()

    def _column(self, name: str) -> wp.array[float]:
        scores = self._sheet.scores
        view: wp.array[float] = view_of(scores, float, scores.shape, scores.strides, _OFFSETS[name])
        return view


_LAYOUT = cast(Any, Scores).numpy_dtype()
_OFFSETS = dict(zip(_LAYOUT["names"], _LAYOUT["offsets"], strict=True))


def measure(
    source: HasBand | HasGateFrames,
    limits: Limits | Mapping[str, Any] | None = None,
    config: TrackGenConfig | GateGenConfig | None = None,
) -> Measurements:
    """What a `Meter` finds for every course of a `Track` or `GateSequence`, on the host."""
    return Meter(source, limits, config).read()
