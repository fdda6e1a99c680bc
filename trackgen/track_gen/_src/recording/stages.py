"""How one course came to be: what each stage, and each sweep, left of it."""

import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.results import GateSequence, Track
from track_gen._src.generate.pipeline.configs import GateGenConfig, TrackGenConfig
from track_gen._src.generate.pipeline.facades import GateGenerator, TrackGenerator
from track_gen._src.runtime.collision.band import CollisionChecker
from track_gen._src.runtime.localize.profile import curvature

_MOST_SWEEPS, _GROWTH_PICTURES = 100, 24
_NARROW = 0.9  # of the half-width, as in the validity check


@dataclass(frozen=True)
class Snapshot:
    """One course, part of the way through its pipeline."""

    stage: str
    """``"control"``, ``"growth"``, ``"sweep"``, ``"finished"``, or the id of a tapped stage."""
    title: str
    points: NDArray[np.float32]
    """``[n, 2]``: the line, or the control points."""
    outcome: Track | GateSequence | None = None
    """For a sweep and the end: one env, as it comes out if the sweeps stop here, with a verdict."""
    violations: dict[str, NDArray[np.intp]] = dataclasses.field(default_factory=dict)
    """The points of a road that break each of the relaxation's constraints."""
    sweeps: int | None = None
    """How many there have been, where `stage` is ``"sweep"``."""


def trace_stages(config: TrackGenConfig | GateGenConfig, seed: int) -> list[Snapshot]:
    """The making of the course that `config` gives an env with this seed, on the CPU.

    With `retries` it is the attempt that was kept. Sweeps are traced until the course stops
    changing; of more than 100, an even choice is.
    """
    config = config.with_values(num_envs=1, device="cpu")
    first = _build(config, [seed])
    finished, kept = first.result.clone(), first.program._work.seed.numpy().tolist()
    config = config.with_values(retries=0)
    generator = _build(config, kept)
    snapshots = _tapped(generator)
    if isinstance(config, TrackGenConfig) and config.generator == "repulsive":
        snapshots = _growth(config, kept) + snapshots
    snapshots += _sweeps(generator, config, _line(finished))
    return [*snapshots, _judged("finished", "Finished", finished)]


def _build(config: Any, seeds: list[int]) -> Any:
    kind: Any = TrackGenerator if isinstance(config, TrackGenConfig) else GateGenerator
    with warnings.catch_warnings(action="ignore"):  # of a low yield, which is the point here
        return kind(config, seeds=np.array(seeds, np.int32))


def _tap(generator: Any, line: str, stage: str) -> list[NDArray[np.float32]]:
    xy, count = (generator.program.tap(f"{line}.{p}", after=stage) for p in ("xy", "count"))
    rows = xy.numpy().reshape(len(count), -1, 2)
    return [row[:n].copy() for row, n in zip(rows, count.numpy(), strict=True)]


def _tapped(generator: Any) -> list[Snapshot]:
    titles = {"generator": "Raw curve", "resample": "Resampled"}
    if isinstance(generator, GateGenerator):
        titles = {"generator": "Raw points", "normalize": "Scaled", "order": "Ordered"}
    snapshots = []
    if generator.program._work.control is not None:
        if len(control := _tap(generator, "control", "generator")[0]):
            snapshots.append(Snapshot("control", "Control points", control))
    for stage in generator.spec.ids:
        if stage in titles:
            snapshots.append(Snapshot(stage, titles[stage], _tap(generator, "cl", stage)[0]))
    return snapshots


def _growth(config: TrackGenConfig, seeds: list[int]) -> list[Snapshot]:
    """One batch of equal seeds, each stopped at another iteration."""
    stops = np.unique(np.round(np.linspace(1, 160**0.7, _GROWTH_PICTURES) ** (1 / 0.7))).astype(int)
    if limit := config.value("repulsive_stop_after"):
        stops = stops[stops <= limit]
    early = config.with_values(num_envs=len(stops), repulsive_stop_after=1)
    generator = _build(early, seeds * len(stops))
    _tap(generator, "cl", "generator")
    generator.params["generator"].set("repulsive_stop_after", stops.astype(np.int32))
    with warnings.catch_warnings(action="ignore"):
        generator.generate()
    snapshots: list[Snapshot] = []
    for stop, line in zip(stops, _tap(generator, "cl", "generator"), strict=True):
        if not snapshots or not np.array_equal(line, snapshots[-1].points):
            snapshots.append(Snapshot("growth", f"Growth, iteration {stop}", line))
    return snapshots


def _sweeps(generator: Any, config: Any, final: NDArray[np.float32]) -> list[Snapshot]:
    name = "relax_iters" if isinstance(config, TrackGenConfig) else "gate_solve_iters"
    if name not in {knob.name for knob in config.active_knobs()}:
        return []
    most, snapshots = config.value(name), []
    for sweeps in np.linspace(0, most, min(most, _MOST_SWEEPS) + 1).round().astype(int).tolist():
        changed = config.with_values(**{name: sweeps})
        with warnings.catch_warnings(action="ignore"):
            if generator.retune(changed):
                generator.generate()
            else:
                generator = _build(changed, generator.seeds.seeds.numpy().tolist())
        title = f"After {sweeps} sweep{'s' * (sweeps != 1)}" if sweeps else "Before any sweep"
        snapshots.append(_judged("sweep", title, generator.result.clone(), sweeps))
        if np.array_equal(snapshots[-1].points, final):
            break
    return snapshots


def _line(course: Track | GateSequence) -> NDArray[np.float32]:
    points = course.center if isinstance(course, Track) else course.position
    return np.array(points.numpy()[: course.count.numpy()[0], :2])


def _judged(
    stage: str, title: str, course: Track | GateSequence, sweeps: int | None = None
) -> Snapshot:
    line, violations = _line(course), {}
    if isinstance(course, Track) and course.half_width is not None and len(line) >= 3:
        anyway = dataclasses.replace(course, valid=wp.ones(1, int, "cpu"))
        half_width, slots = course.half_width.numpy()[: len(line)], len(course.center)
        tight = np.abs(curvature(anyway, 0).numpy()[: len(line)]) * half_width > 1
        points = course.center, wp.zeros(slots, wp.quatf, "cpu"), wp.zeros(slots, wp.vec2f, "cpu")
        room = CollisionChecker(anyway, slots).query(*points).distance.numpy()[: len(line)]
        violations["corner too tight"] = np.flatnonzero(tight)
        violations["border too near"] = np.flatnonzero((room < _NARROW * half_width) & ~tight)
    return Snapshot(stage, title, line, course, violations, sweeps)
