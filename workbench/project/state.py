"""A project as a value: taking it from the desk, and putting it back."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from track_gen.knobs import KnobGroup, knob
from track_gen.metrics import METRICS
from track_gen.recording import Recording
from track_gen.tuning import Target
from workbench.desk import Desk
from workbench.model.batches.batch import Batch
from workbench.model.batches.edited import EditedBatch
from workbench.model.batches.stars import StarredBatch
from workbench.model.document.document import Document
from workbench.model.driving.drive import Driver
from workbench.model.driving.timeline import FASTEST, SLOWEST
from workbench.model.viewing.camera import TOP_DOWN, Pose
from workbench.view.layer import Overlay


@dataclass(frozen=True)
class Take:
    """A recording, as long as it was when it had so many `steps`."""

    recording: Recording
    title: str
    steps: int = 0


@dataclass(frozen=True)
class Aside:
    """A take on courses that the project has, but does not show."""

    take: Take
    batch: Batch


@dataclass(frozen=True)
class Work:
    """What it would hurt to lose. Quitting asks if this is unsaved."""

    document: Document
    missing: tuple[Path, ...]
    """Files of the project that could not be read this time."""
    pinned: Batch | None
    overlays: tuple[str, ...]
    options: Mapping[str, Mapping[str, Any]]
    """The knobs of each overlay and driver."""
    driver: str | None
    driving: bool
    take: Take | None
    aside: tuple[Aside, ...]
    goals: tuple[Target, ...]
    searched: Mapping[str, bool]
    policies: tuple[str, ...]
    """Their names alone. Opening a project runs none of them."""


@dataclass(kw_only=True)
class View(KnobGroup):
    """How the work is looked at. As knobs, values from a file check themselves."""

    selected: int | None = knob(None, "The selected course.", low=0)
    follows: str | None = knob(None, "What the camera frames.", choices=("batch", "selection"))
    anchor: int = knob(0, "The course in whose frame the camera's target is given.", low=0)
    x: float = knob(0.0, "Of the target.")
    y: float = knob(0.0, "Of the target.")
    z: float = knob(0.0, "Of the target.")
    distance: float = knob(1.0, "From the camera to its target.", above=0.0)
    yaw: float = knob(0.0, "In radians.")
    pitch: float = knob(TOP_DOWN, "How far the camera looks down.", above=0.0, high=TOP_DOWN)
    chasing: bool = knob(False, "Whether the camera follows an agent.")
    time: float = knob(0.0, "On the timeline.")
    speed: float = knob(1.0, "Of the timeline.", low=SLOWEST, high=FASTEST)
    sort_by: str | None = knob(None, "A metric.", choices=tuple(METRICS))
    descending: bool = knob(False, "The order of that.")
    colour_by: str | None = knob(None, "A metric.", choices=tuple(METRICS))
    brushes: Mapping[str, Any] | None = knob(None, "The highlighted range of each metric.")
    side_by_side: bool = knob(True, "Whether A stands beside B.")
    marks_files: bool = knob(True, "Whether histograms mark the open files.")
    worst_first: bool = knob(True, "Whether the policies' outcomes sort the grid.")
    workspace: str = knob("", "Its name.")

    def check(self) -> None:
        super().check()
        ranges = (self.brushes or {}).items()
        self.brushes = {metric: (float(low), float(high)) for metric, (low, high) in ranges}


_LENS = "sort_by", "descending", "colour_by", "brushes", "side_by_side", "marks_files"


@dataclass(frozen=True)
class Project:
    work: Work
    view: View


def capture(desk: Desk) -> Project:
    """It shares the batches and the recording, so it costs little."""
    bench, drive, autotune = desk.bench, desk.drive, desk.study.autotune
    work = Work(
        replace(bench.document, options={}),  # those are among the overlays' knobs
        desk.files.missing,
        bench.lens.pinned,
        tuple(overlay.name for overlay in desk.all(Overlay) if overlay.shown),
        {part.name: _option_values(part) for part in _parts_with_options(desk)},
        drive.chosen.name if drive.chosen else None,
        drive.driver is not None,
        _take(desk),
        _aside(desk),
        tuple(autotune.targets),
        dict(autotune.searched),
        desk.policies.names,
    )
    return Project(work, _view(desk, has_take=work.take is not None))


def restore_work(desk: Desk, work: Work) -> list[str]:
    """All that can go back before its batch is made. Returns what this version cannot use."""
    desk.drive.stop()
    desk.timeline.forget()
    desk.files.cancel_reading()
    desk.files.missing = work.missing
    desk.bench.select(None)
    desk.bench.start_over(work.document)
    desk.study.comparison.unpin()
    desk.study.autotune.targets = list(work.goals)
    desk.study.autotune.searched = dict(work.searched)
    desk.policies.take_names(work.policies)
    desk.drive.chosen = next((d for d in desk.all(Driver) if d.name == work.driver), None)
    for overlay in desk.all(Overlay):
        overlay.shown = overlay.name in work.overlays
    problems = []
    for part in _parts_with_options(desk):
        stored = work.options.get(part.name, {})
        for options in part.all_options:
            declared = options.values.declared()
            values = {name: stored.get(name, entry.default) for name, entry in declared.items()}
            try:
                options.values = replace(options.values, **values)
            except (ValueError, TypeError) as error:
                problems.append(f"{part.name}: {error}")
    return problems


def restore_view(desk: Desk, project: Project) -> None:
    """The rest, once the batch is there."""
    bench, timeline, viewpoint = desk.bench, desk.timeline, desk.viewpoint
    work, view = project.work, project.view
    desk.preferences.enter(view.workspace)
    bench.look(pinned=work.pinned, **{name: getattr(view, name) for name in _LENS})
    desk.policies.worst_first = view.worst_first
    bench.select(view.selected)
    if bench.batch is None or bench.grid is None:
        return
    desk.editor.came_from = None, 0
    for aside in work.aside:
        timeline.show(aside.take.recording, aside.batch, aside.take.title, playing=False)
        if not aside.batch.is_edited:
            desk.editor.came_from = aside.batch if aside.batch.is_loaded else None, 0
    timeline.follow(bench.batch)
    if work.take is not None and work.take.recording.courses.layout.num_envs == len(bench.batch):
        timeline.show(work.take.recording, bench.batch, work.take.title, playing=False)
        timeline.seek(view.time)
    elif work.driving and desk.drive.chosen is not None:
        desk.drive.start(desk.drive.chosen)
    timeline.set_speed(view.speed)
    timeline.chasing = view.chasing
    viewpoint.update(math.inf)  # which turns the camera for a new batch, so it goes first
    viewpoint.follows = cast(Any, view.follows)
    origin = bench.grid.offsets[min(view.anchor, len(bench.batch) - 1)]
    target = tuple(np.add(origin, (view.x, view.y, view.z)).tolist())
    viewpoint.camera.pose = viewpoint.camera.goal = Pose(
        target, view.distance, view.yaw, view.pitch
    )
    viewpoint.update(math.inf)


def _parts_with_options(desk: Desk) -> list[Overlay | Driver]:
    return [*desk.all(Overlay), *desk.all(Driver)]


def _option_values(part: Overlay | Driver) -> dict[str, Any]:
    """Those that are not at their defaults."""
    return {
        name: value
        for options in part.all_options
        for name, value in dataclasses.asdict(options.values).items()
        if value != options.values.declared()[name].default
    }


def _take(desk: Desk) -> Take | None:
    """None while a drive is still adding to it: that drive starts again instead."""
    timeline = desk.timeline
    if timeline.recording is None or (timeline.source is not None and timeline.playing):
        return None
    if timeline.batch is not desk.bench.batch or desk.bench.busy:
        return None
    return _as_it_is(timeline.recording, timeline.title)


def _as_it_is(recording: Recording, title: str) -> Take:
    return Take(recording, title, sum(map(len, recording.groups.values())))


def _aside(desk: Desk) -> tuple[Aside, ...]:
    return tuple(
        Aside(_as_it_is(recording, title), batch)
        for recording, batch, title in desk.timeline.held
        if (batch is not desk.bench.batch or desk.bench.busy) and _can_return(desk, batch)
    )


def _can_return(desk: Desk, batch: Batch) -> bool:
    """Whether it can be shown again without undo, which a project does not keep."""
    document = desk.bench.document
    if isinstance(batch, EditedBatch):
        now = next((each for each in document.edited if each.key == batch.edited.key), None)
        return not batch.edited.is_work if now is None else now.course is batch.edited.course
    if isinstance(batch, StarredBatch):
        stars = [star.fingerprint for star in document.stars if star.kind == batch.settings.kind]
        return stars == batch.fingerprints
    if batch.is_loaded:
        return batch in document.loaded.values() or desk.editor.is_origin(batch)
    return any(batch.settings.same_batch(each.settings) for each in document.designs.values())


def _view(desk: Desk, *, has_take: bool) -> View:
    bench, viewpoint, timeline = desk.bench, desk.viewpoint, desk.timeline
    pose = viewpoint.camera.goal
    values: dict[str, Any] = {name: getattr(bench.lens, name) for name in _LENS}
    if viewpoint.follows is None and (grid := bench.grid) is not None:
        # The cells move with the window's shape, so the target is tied to a course near it.
        anchor = grid.env_near(pose.target, bench.selected)
        x, y, z = (np.array(pose.target) - grid.offsets[anchor]).tolist()
        values |= {"anchor": anchor, "x": x, "y": y, "z": z, "distance": pose.distance}
    return View(
        selected=bench.selected,
        follows=viewpoint.follows,
        yaw=pose.yaw,
        pitch=pose.pitch,
        chasing=timeline.chasing,
        time=timeline.time if has_take else 0.0,
        speed=timeline.speed,
        worst_first=desk.policies.worst_first,
        workspace=desk.preferences.workspace,
        **values,
    )
