"""Everything that a user can do to one course by hand, as methods."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from track_gen import edit, io
from track_gen.knobs import KnobGroup, knob
from workbench.model.batches.batch import Batch
from workbench.model.batches.edited import FINEST, FURTHEST, Edited, EditedBatch
from workbench.model.batches.hardest import HardestBatch
from workbench.model.batches.loaded import Course, LoadedBatch, is_loop
from workbench.model.batches.stars import StarredBatch
from workbench.model.document import picks
from workbench.model.document.backdrop import Backdrop, Pixels
from workbench.model.document.bench import FIRST_PRESETS, Bench
from workbench.model.document.document import Document
from workbench.model.document.viewpoint import Viewpoint
from workbench.model.editing.places import on_lap, points_at
from workbench.model.jobs.task import Task
from workbench.model.knobs.editing import Options

Mode = Literal["shape", "start", "lock", "obstacles", "measure", "sketch", "picture"]
Point = tuple[float, float]

_WHOLE = "reverse", "mirror", "turn", "scale"
_WIDTHS_IN_A_LAP = 70  # of a sketch that is given no width


@dataclass(kw_only=True)
class EditKnobs(KnobGroup):
    reach: float | None = knob(
        None,
        "How far along the road a change is felt, each way.",
        low=FINEST,
        high=FURTHEST,
        unit="m",
        log=True,
    )
    stretch: float = knob(
        0.0,
        "How much road about the selected place gets its height and bank in full.",
        label="Stretch",
        low=0.0,
        high=FURTHEST,
        unit="m",
    )
    snap: bool = knob(False, "Dragged and drawn points land on the grid.", label="Snap to grid")
    grid: float | None = knob(
        None,
        "The spacing to snap to. By default it is that of the lines on the ground.",
        label="Grid spacing",
        low=FINEST,
        high=FURTHEST,
        unit="m",
        log=True,
    )
    road_width: float | None = knob(
        None,
        "Of a sketch. By default it suits the loop.",
        low=FINEST,
        high=FURTHEST,
        unit="m",
        log=True,
    )
    obstacle_size: float | None = knob(
        None,
        "The side of the next obstacle.",
        label="Size",
        low=FINEST,
        high=FURTHEST,
        unit="m",
        log=True,
    )


@dataclass
class _Gesture:
    name: str
    before: Document
    latest: Document


class Editor:
    """It works on the edited course that is on screen. Mistakes land in `bench.notice`.

    Changes that name the same `gesture` are one undo step, until `end_gesture`. Each of them starts
    from the state before the first.
    """

    def __init__(self, bench: Bench, viewpoint: Viewpoint) -> None:
        self.bench, self._viewpoint = bench, viewpoint
        self.options = Options(EditKnobs())
        self.mode: Mode = "shape"
        self.spot: Point | None = None  # near the selected place on the road
        self._spot_along = 0.0  # tells the two roads at a bridge apart
        self.gate: int | None = None
        self.obstacle: int | None = None
        self.ruler: list[Point] = []
        self.stroke: list[Point] = []
        self.task: Task[Edited] | None = None
        self._asked_of: Edited | None = None
        self._gesture: _Gesture | None = None
        self.came_from: tuple[Batch | None, int] = (None, 0)  # with None, from the knobs' batch
        self._key: str | None = None

    @property
    def edited(self) -> Edited | None:
        return self.bench.document.in_hand

    @property
    def base(self) -> Edited:
        """As it was before the gesture under way."""
        edited = self._before.in_hand
        assert edited is not None, "no course is being edited"
        return edited

    @property
    def gesture(self) -> str | None:
        """The one under way. Any other change, such as an undo, ends it."""
        held = self._gesture
        return held.name if held is not None and held.latest is self.bench.document else None

    @property
    def has_road(self) -> bool:
        return self.edited is not None and isinstance(self.edited.course, io.Road)

    @property
    def size(self) -> float:
        return self.base.size

    @property
    def reach(self) -> float:
        length = self.base.course.length
        automatic = rounded(max(4 * self.size, length / 14), 2)
        return float(min(self.options.values.reach or automatic, length / 2))

    @property
    def snaps(self) -> bool:
        return bool(self.options.values.snap)

    @property
    def obstacle_size(self) -> float:
        return self.options.values.obstacle_size or rounded(self.size / 4, 2)

    # The selected place

    def select(self, at: float, spot: Point | None = None) -> None:
        """The place so many metres along the road, which a drag may have led to `spot`."""
        x, y, _ = points_at(self.base.course, at).round(3).tolist()
        self.spot, self._spot_along = spot or (x, y), at

    def select_stretch(self, start: float, end: float) -> None:
        length = (end - start) % self.base.course.length if end < start else end - start
        self.select(start + length / 2)
        self.options.set("stretch", round(length, 3))

    def select_whole_part(self) -> None:
        """The corner or the straight that the selected place is in."""
        road = self.base.course
        assert isinstance(road, io.Road)
        found = edit.measure(road, self.place_on(road))
        if (part := found.corner or found.straight) is None:
            self.bench.tell("This place is in no corner and on no straight.")
        else:
            self.select_stretch(part.start, part.end)

    def place_on(self, course: Course) -> float:
        """How far along it the selected place is."""
        assert self.spot is not None
        return round(edit.locate(course, (*self.spot, points_at(course, self._spot_along)[2])), 3)

    def stretch_on(self, course: Course) -> tuple[float, float]:
        """Where the selected stretch starts and ends. It leaves some of a lap to blend over."""
        at, half = self.place_on(course), self.options.values.stretch / 2
        half = min(half, 0.45 * course.length) if is_loop(course) else half
        start, end = on_lap(course, [at - half, at + half]).round(3).tolist()
        return start, end

    # Which course

    def open_selection(self) -> None:
        """Edits a copy of the selected course, or else of the first valid one."""
        bench = self.bench
        if (batch := bench.batch) is None or self.edited is not None:
            return
        env = int(batch.valid.argmax()) if bench.selected is None else bench.selected
        problem = picks.Picks("selected", batch, (env,)).obstacle
        if batch.count[env] < 3 or not np.isfinite(batch.points[env, : batch.count[env]]).all():
            problem = f"{batch.noun.capitalize()} {batch.name(env)} has no shape to edit."
        try:
            if problem:
                raise ValueError(problem)
            edited = Edited.of(batch, env, bench.preset or batch.settings.config.generator)
        except ValueError as error:
            bench.tell(str(error), is_error=True)
        else:
            self.came_from, self.mode = (bench.document.shown, env), "shape"
            self.show(replace(edited, name=self._unused(edited.name)))

    def show(self, edited: Edited) -> None:
        self.bench.edit(self._with(self.bench.document, edited))
        self.poll()

    def is_origin(self, batch: Batch) -> bool:
        """Whether that is the batch to which `leave` goes back."""
        if self.edited is None:
            return False
        if (shown := self.came_from[0]) is not None:
            return batch.equals(shown)
        return not batch.is_loaded and batch.settings.same_batch(self.bench.settings)

    def leave(self) -> None:
        """Goes back to the batch that the course came from. The course is kept."""
        bench, (shown, env) = self.bench, self.came_from
        if self.edited is None:
            return
        kept = tuple(edited for edited in bench.document.edited if edited.is_work)
        document = replace(bench.document, edited=kept, shown=None)
        if isinstance(shown, StarredBatch):
            stars = [star for star in document.stars if star.kind == document.kind]
            shown = StarredBatch(stars, str(shown.settings.config.device)) if stars else None
        elif isinstance(shown, LoadedBatch) and not isinstance(shown, HardestBatch):
            shown = shown if shown in document.loaded.values() else None
        if shown is not None and shown.settings.kind == document.kind:
            document = replace(document, shown=shown)
        bench.edit(document)
        bench.select_on_arrival(env)

    def rename(self, edited: Edited, name: str) -> None:
        if not (name := name.strip()[:60]):
            return
        document, renamed = self.bench.document, replace(edited, name=name)
        every = tuple(renamed if other.key == edited.key else other for other in document.edited)
        shown = EditedBatch(renamed) if edited is self.edited else document.shown
        self.bench.edit(replace(document, edited=every, shown=shown))

    def discard(self, edited: Edited) -> None:
        document = self.bench.document
        others = tuple(other for other in document.edited if other.key != edited.key)
        is_shown = self.edited is not None and self.edited.key == edited.key
        self.bench.edit(
            replace(document, edited=others, shown=None if is_shown else document.shown)
        )

    def use(self, mode: Mode) -> None:
        self.end_gesture()
        self.mode, self.ruler, self.obstacle = mode, [], None
        if mode in ("sketch", "picture"):
            self._viewpoint.look_from(top=True)

    # Changes

    def attempt(self, *steps: edit.Edit, gesture: str | None = None) -> str | None:
        """Returns why not, if the library refuses."""
        problem = self._change(lambda before: self._with(before, self.base.then(*steps)), gesture)
        if problem is None:
            is_whole = any(step.name in _WHOLE for step in steps)
            self._viewpoint.follows = "selection" if is_whole else None
            if is_whole:
                self.spot, self.gate, self.ruler = None, None, []
        return problem

    def apply(self, *steps: edit.Edit, gesture: str | None = None) -> bool:
        """False if the library refuses, and then the user is told why."""
        if problem := self.attempt(*steps, gesture=gesture):
            self.bench.tell(problem[0].upper() + problem[1:], is_error=gesture is None)
        return problem is None

    def end_gesture(self) -> None:
        if self._gesture is not None:
            self._gesture = None
            self.bench.end_drag()

    def cancel(self) -> None:
        """Takes back the gesture under way, or whatever else is half done."""
        if self.gesture is not None:
            self.bench.history.retract(self._before)
            self.bench.regenerate()
        if self.task is not None:
            self.task.cancel()
        self._gesture, self.task, self.stroke, self.ruler = None, None, [], []

    def handles_at_corners(self) -> None:
        road = self.base.course
        assert isinstance(road, io.Road)
        there = np.array([*self.base.draft.handles, np.inf])
        wanted = [c.apex for c in edit.corners(road) if np.abs(there - c.apex).min() > self.size]
        if wanted:
            self.apply(*(edit.Edit("add_handle", at=round(at, 3)) for at in wanted))

    def add_gate(self) -> None:
        """Midway from the selected one to the next."""
        index = len(self.base.course.points) if self.gate is None else self.gate + 1
        if self.apply(edit.Edit("add_gate", index=index)):
            self.gate = index

    @property
    def removal(self) -> edit.Edit | None:
        """The step that would remove the selected obstacle, gate or handle."""
        if (edited := self.edited) is None:
            return None
        if self.obstacle is not None:
            return edit.Edit("remove_obstacle", index=self.obstacle)
        if self.gate is not None:
            return edit.Edit("remove_gate", index=self.gate)
        if self.spot is not None and edited.draft.handles:
            at = self.place_on(edited.course)
            if any(abs(at - handle) < self.size / 2 for handle in edited.draft.handles):
                return edit.Edit("remove_handle", at=round(at, 3))
        return None

    def remove_selected(self) -> None:
        if (step := self.removal) is not None and self.apply(step):
            self.gate = self.obstacle = None

    # Slow changes, which `poll` takes in

    def reroll_the_rest(self) -> None:
        base = self.base
        step = edit.Edit("reroll", seed=len(base.draft.edits) + self.bench.history.changes)
        self._start(lambda: base.then(step))

    def finish_sketch(self) -> None:
        """The stroke becomes a new course. The one on screen is kept as it is."""
        if len(self.stroke) < 3:
            return
        points, like = np.round(self.stroke, 3).tolist(), self.bench.settings
        width, name = self.sketch_width, self._unused("sketch")
        self._start(lambda: replace(Edited.sketched(points, width, like), name=name))

    @property
    def stroke_length(self) -> float:
        """Of the closed loop."""
        points = np.reshape(self.stroke, (-1, 2))
        return float(np.linalg.norm(points - np.roll(points, 1, 0), axis=1).sum())

    @property
    def sketch_width(self) -> float:
        """That of the road on screen, unless it would not suit the loop."""
        suited = self.stroke_length / _WIDTHS_IN_A_LAP or self.size
        is_fit = self.has_road and suited / 8 < self.size < 1.5 * suited
        return self.options.values.road_width or rounded(self.size if is_fit else suited, 2)

    def poll(self) -> None:
        """Call once a frame."""
        if (task := self.task) is not None and not task.running:
            self.task = None
            if task.result is None:
                self.bench.tell(task.problem or "Cancelled", is_error=True)
            elif self._asked_of is not None and task.result.key != self._asked_of.key:
                self.stroke, self.mode = [], "shape"
                self.show(task.result)
            elif self._asked_of is self.edited:  # or it would undo what was done meanwhile
                self.show(task.result)
        edited = self.edited
        if self._key != (key := edited.key if edited else None):
            self._key, self.spot, self.gate, self.obstacle, self.ruler = key, None, None, None, []
            for name in ("reach", "obstacle_size"):  # they suited a course of another size
                self.options.set(name, None)
            self.options.set("stretch", 0.0)
        if edited is not None:  # an undo can take away what is selected
            if self.gate is not None and self.gate >= len(edited.course.points):
                self.gate = None
            if self.obstacle is not None and self.obstacle >= len(edited.course.obstacles):
                self.obstacle = None
            is_idle = {"lock": not self.has_road, "start": not is_loop(edited.course)}
            if is_idle.get(self.mode):
                self.mode = "shape"

    def wait(self) -> None:
        if self.task is not None:
            self.task.wait()
        self.poll()

    # The picture

    def open_picture(self, path: Path) -> str | None:
        """It is laid under the course, to be scaled next. Returns what went wrong, if anything."""
        try:
            pixels = Pixels.read(path)
        except ValueError as error:
            return self.bench.tell(str(error), is_error=True)
        points, (rows, columns, _) = self.base.course.points[:, :2], pixels.rgb.shape
        x, y = ((points.min(0) + points.max(0)) / 2).tolist()
        width = float((np.ptp(points, axis=0) * (1, columns / rows)).max())
        self.change_picture(lambda _: Backdrop(path.name, pixels, (x, y), width))
        self.use("picture")
        self.frame_picture()
        return None

    def change_picture(
        self, change: Callable[[Backdrop | None], Backdrop | None], gesture: str | None = None
    ) -> str | None:
        return self._change(lambda old: replace(old, backdrop=change(old.backdrop)), gesture)

    def scale_picture(self, distance: float) -> str | None:
        """So that the ends of the ruler, which stay on their pixels, are so far apart."""
        first, last = np.array(self.ruler)
        factor = distance / max(float(np.linalg.norm(last - first)), 1e-12)
        problem = self.change_picture(lambda old: old and old.scaled(factor, first))
        if problem is None:
            x, y = (first + factor * (last - first)).tolist()
            self.ruler[1] = x, y
            self.frame_picture()
        return problem

    def frame_picture(self) -> None:
        if (backdrop := self.bench.document.backdrop) is not None:
            self._viewpoint.follows = None
            low, high = (np.append(corner, 0) for corner in backdrop.box)
            self._viewpoint.camera.frame(low, high)

    @property
    def _before(self) -> Document:
        held = self._gesture
        return held.before if held is not None and self.gesture else self.bench.document

    def _change(self, change: Callable[[Document], Document], gesture: str | None) -> str | None:
        if gesture is None or gesture != self.gesture:
            self.end_gesture()
        before = self._before
        try:
            document = change(before)
        except ValueError as error:
            return str(error)
        self.bench.edit(document, gesture)
        if gesture is not None:
            self._gesture = _Gesture(gesture, before, self.bench.document)
        return None

    def _start(self, work: Callable[[], Edited]) -> None:
        if self.task is None:
            self._asked_of, self.task = self.edited, Task(lambda _: work())

    def _unused(self, name: str) -> str:
        taken = {edited.name for edited in self.bench.document.edited if edited.is_work}
        names = (name, *(f"{name}-{number}" for number in range(2, len(taken) + 3)))
        return next(candidate for candidate in names if candidate not in taken)

    @staticmethod
    def _with(document: Document, edited: Edited) -> Document:
        if (kind := edited.settings.kind) != document.kind:
            document = document.of_kind(kind, FIRST_PRESETS[kind])
        kept = {other.key: other for other in document.edited if other.is_work}
        kept[edited.key] = edited
        return replace(document, edited=tuple(kept.values()), shown=EditedBatch(edited))


def rounded(value: float, digits: int = 4) -> float:
    """To so many significant digits."""
    return float(f"{value:.{digits}g}")
