"""Everything a user can do, as methods."""

import threading
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen import ConfigWarning, LowYieldWarning
from track_gen import settings as stored
from track_gen.knobs import Knob, unknown_name
from track_gen.pipeline import check_memory
from track_gen.raceline import CarLimits, DroneLimits
from track_gen.settings import Settings
from workbench.model.batches.batch import Batch
from workbench.model.batches.loaded import LoadedBatch
from workbench.model.batches.worker import Failed, Progress, Worker
from workbench.model.document.document import Design, Document, on_seeds_of
from workbench.model.document.history import History
from workbench.model.jobs.task import Task
from workbench.model.knobs.editing import Refusal
from workbench.model.knobs.outline import Outline
from workbench.model.viewing.grid import PAGE, Grid
from workbench.model.viewing.lens import Lens

FIRST_PRESETS = {"tracks": "club", "gates": "drone-arena"}
_POLLS_TO_MEASURE = 8  # a batch that stays for so many frames is no longer being dragged


@dataclass(frozen=True)
class Notice:
    """A passing message."""

    text: str
    is_error: bool
    time: float


class Bench:
    """`settings` is what the knobs say, and `batch` what is on screen. `poll` lets it catch up.

    No method raises on a user's mistake: it lands in `refusals`, by knob, or in `notice`.
    """

    def __init__(
        self,
        start: Settings | Design,
        path: Path | None = None,
        selected: int | None = None,
        loaded: Mapping[str, LoadedBatch] | None = None,
        given: Batch | None = None,
    ) -> None:
        for shown_in_panels in (ConfigWarning, LowYieldWarning):
            warnings.filterwarnings("ignore", category=shown_in_panels)
        design = start if isinstance(start, Design) else Design(start, start, Outline(start).preset)
        kind = design.settings.kind
        self.history = History(Document(kind, {kind: design}, dict(loaded or {})))
        self.path = path  # of the settings file last opened or written
        self.selected = selected
        self.batch: Batch | None = None
        self.grid: Grid | None = None
        self.lens = Lens()
        self.refusals: dict[str, Refusal] = {}
        self.notice: Notice | None = None
        self.problem: str | None = None  # why there is no batch at all
        self.busy = False
        self._outline = Outline(design.settings)
        self._changed: tuple[Design | None, frozenset[str]] = (None, frozenset())
        self._last_edited: str | None = None
        self._on_screen = self.document  # as it was when `batch` came
        self._to_select: tuple[Document | None, int] = (None, 0)
        self._worker = Worker()
        self._measuring: Task[None] | None = None
        self._measuring_turn, self._still_polls = threading.Lock(), 0
        self.at_rearrangement: list[Callable[[Grid, Grid], None]] = []  # before, after
        self.at_close: list[Callable[[], None]] = []
        if self.loaded:
            self.show_loaded(self.loaded_kind)
        if given is not None:
            self.show_given(given)
        self.start_over(self.document)

    @property
    def document(self) -> Document:
        return self.history.present

    @property
    def settings(self) -> Settings:
        return self.document.settings

    @property
    def loaded(self) -> Mapping[str, LoadedBatch]:
        """The open files, as "tracks" and as "gates"."""
        return self.document.loaded

    @property
    def preset(self) -> str | None:
        """The preset that the knobs began from."""
        return self.document.design.preset

    @property
    def progress(self) -> Progress | None:
        return self._worker.progress if self.busy else None

    @property
    def outline(self) -> Outline:
        if self._outline.settings is not self.settings:
            self._outline = Outline(self.settings)
        return self._outline

    # Knobs

    def knob(self, name: str) -> Knob:
        known = self.outline.declared
        if name not in known:
            raise ValueError(unknown_name(name, known))
        return known[name]

    def value(self, name: str) -> Any:
        return self.settings.config.value(name)

    def baseline(self, name: str) -> Any:
        """What a reset gives: the knob's value in the preset or file that the knobs began from."""
        base = self.document.design.base.config
        if name == "N_max" and name not in self.outline.shaping and name not in base.changes():
            return self.value(name)  # left alone, it follows the rules, and that is no change
        is_known = name in base.declared() or any(knob.name == name for knob in base.knobs())
        return base.value(name) if is_known else self.knob(name).default

    @property
    def changed(self) -> frozenset[str]:
        """The knobs in use that differ from their baselines."""
        if self._changed[0] is not (design := self.document.design):
            names = (knob.name for knob in self.outline.knobs)
            self._changed = design, frozenset(n for n in names if self.value(n) != self.baseline(n))
        return self._changed[1]

    def set(self, name: str, value: object, *, dragging: bool = False) -> None:
        """Changes a knob. Until `end_drag`, changes with `dragging` are one undo step.

        Values refused earlier get another try beside this one, so that knobs which constrain
        each other (a minimum and its maximum) can be changed in either order.
        """
        self.refusals.pop(name, None)
        waiting = {other: refusal.value for other, refusal in self.refusals.items()}
        attempts = [waiting] if waiting else []
        attempts += [{other: waiting[other]} for other in waiting if len(waiting) > 1]
        for extra in (*attempts, {}):
            try:
                changed = self.settings.with_values(**extra, **{name: value})
                if extra or self.knob(name).structural:
                    check_memory(changed.config)
            except (ValueError, TypeError) as error:
                message = str(error)
                continue
            active = {knob.name for knob in changed.config.active_knobs()}
            self.refusals = {k: v for k, v in self.refusals.items() if k in active - set(extra)}
            self._last_edited = name
            if changed != self.settings:
                self._go_to(self.document.with_settings(changed), name if dragging else None)
            return
        self.refusals[name] = Refusal(value, message)

    def objection(self, name: str, value: object) -> str | None:
        return self.outline.objection(name, value)

    def type_in(self, name: str, text: str) -> None:
        try:
            self.set(name, stored.parse_value(self.settings.config, name, text))
        except (ValueError, TypeError) as error:
            self.refusals[name] = Refusal(text, str(error))

    def end_drag(self) -> None:
        self.history.end_gesture()

    def reset(self, name: str) -> None:
        self.set(name, self.baseline(name))

    def set_limits(
        self, kind: str, limits: CarLimits | DroneLimits | None, gesture: str | None = None
    ) -> None:
        """The vehicle on "tracks" or on "gates". No course changes."""
        if (document := self.document.with_limits(kind, limits)) != self.document:
            self.history.push(document, gesture)

    # Whole settings

    def adopt(self, settings: Settings) -> None:
        """Sets every knob and the seed at once, as one undo step."""
        if settings == self.settings:
            self.refusals.clear()
        else:
            self.edit(self.document.with_settings(settings))

    def edit(self, document: Document, gesture: str | None = None) -> None:
        """Any change at all, as one undo step. So are all those of a `gesture`, to `end_drag`."""
        self._last_edited = None
        self.refusals.clear()
        self._go_to(document, gesture)

    def start_over(self, document: Document) -> None:
        """Takes on other work, with nothing to undo."""
        self.history = History(document)
        self._start_afresh()

    def set_seed(self, text: str) -> None:
        try:
            self.adopt(replace(self.settings, seed=stored.parse_seed(text)))
        except ValueError as error:
            self.tell(str(error), is_error=True)

    def reroll(self) -> None:
        """Moves on to the next seed, whose batch is unrelated to this one."""
        self.adopt(replace(self.settings, seed=(self.settings.seed + 1) % stored.SEED_LIMIT))

    def apply_preset(self, name: str) -> None:
        had_venue = self.settings.config.venue is not None
        self.edit(self.document.with_design(Design.of_preset(name, self.settings)))
        if had_venue and self.settings.config.venue is None:
            self.tell(f"The venue is too small for {name}, and was left out. Undo brings it back.")

    def switch_kind(self, kind: str) -> None:
        """Goes to "tracks" or "gates", with the knobs that were last used there."""
        if self.shows_files and kind in self.loaded:
            self.show_loaded(kind)
        elif kind != self.settings.kind:
            self.edit(self.document.of_kind(kind, FIRST_PRESETS[kind]))

    def reset_all(self) -> None:
        """Returns every knob to its baseline, but for the batch's size and device."""
        self.adopt(on_seeds_of(self.document.design.base, self.settings))

    def undo(self) -> None:
        self.history.undo()
        self._start_afresh()

    def redo(self) -> None:
        self.history.redo()
        self._start_afresh()

    # Files

    def open(self, path: Path) -> str | None:
        """Returns what went wrong, if anything did."""
        config = self.settings.config
        try:
            opened = stored.load(path, num_envs=config.num_envs, device=config.device)
            check_memory(opened.config)
        except ValueError as error:
            return self.tell(str(error), is_error=True)
        self.path = path
        self.edit(self.document.with_design(Design(opened, opened, Outline(opened).preset)))
        self.tell(f"Opened {path.name}")
        return None

    def save(self, path: Path) -> str | None:
        """Returns what went wrong, if anything did."""
        try:
            stored.save(self.settings, path)
        except ValueError as error:
            return self.tell(str(error), is_error=True)
        self.path = path
        self.tell(f"Saved {path}")
        return None

    def as_python(self) -> str:
        """A script that makes the batch on screen."""
        if self.batch is not None and self.batch.is_loaded:
            return self.batch.as_python()
        return self.document.timed((self.batch or self).settings).as_python()

    @property
    def shows_files(self) -> bool:
        return self.batch is not None and self.batch.is_loaded

    @property
    def loaded_kind(self) -> str:
        """The knobs' kind, unless only files of the other are open."""
        kind = self.settings.kind
        return kind if kind in self.loaded else next(iter(self.loaded), kind)

    @property
    def reference(self) -> Batch | None:
        """The open files that histograms mark beside the generated batch."""
        if self.batch is None or self.shows_files or not self.lens.marks_files:
            return None
        return self.loaded.get(self.batch.settings.kind)

    def show_loaded(self, kind: str, loaded: Mapping[str, LoadedBatch] | None = None) -> None:
        """Shows the open files of that kind, until a knob changes. `loaded` replaces them."""
        document = replace(self.document, loaded=loaded or self.loaded)
        batch = document.loaded[kind]
        if kind != document.kind:
            document = document.of_kind(kind, batch.likeliest_preset())
        self.edit(replace(document, shown=batch))

    def show_given(self, batch: Batch, gesture: str | None = None) -> None:
        """Shows courses from elsewhere, such as a recording's, until a knob changes."""
        document, kind = self.document, batch.settings.kind
        if kind != document.kind:
            document = document.of_kind(kind, FIRST_PRESETS[kind])
        self.refusals.clear()
        self._go_to(replace(document, shown=batch), gesture)

    def show_generated(self) -> None:
        """Goes back to what the knobs make."""
        self.edit(replace(self.document, shown=None))

    def tell(self, text: str, *, is_error: bool = False) -> str:
        self.notice = Notice(text, is_error, time.monotonic())
        return text

    # Selection

    def look(self, **changes: Any) -> None:
        """Changes fields of `lens`: how the batch is sorted, coloured, brushed or compared."""
        self.lens = replace(self.lens, **changes)
        if self.batch is not None and self.grid is not None:
            before, self.grid = self.grid, Grid(self.batch, self.grid.page, self.grid, self.lens)
            for listener in self.at_rearrangement:
                listener(before, self.grid)

    def select(self, env: int | None) -> None:
        if self.batch is not None and env is not None:
            env = min(max(env, 0), len(self.batch) - 1)
            if self.grid is not None and self.grid.page != env // PAGE:
                self.grid = Grid(self.batch, env // PAGE, self.grid, self.lens)
        self.selected = env

    def select_on_arrival(self, env: int) -> None:
        """In the batch that is being made, if one is."""
        if self.busy:
            self._to_select = self.document, env
        else:
            self.select(env)

    def step_selection(self, step: int) -> None:
        if self.batch is not None:
            self.select(0 if self.selected is None else (self.selected + step) % len(self.batch))

    def select_next_of(self, envs: NDArray[np.intp]) -> None:
        """Steps through `envs`, which are in rising order."""
        if len(envs):
            later = envs[envs > (-1 if self.selected is None else self.selected)]
            self.select(int(later[0] if len(later) else envs[0]))

    def select_next_invalid(self) -> None:
        if self.batch is not None:
            self.select_next_of(np.flatnonzero(~self.batch.valid))

    # Generation

    def regenerate(self) -> None:
        self.problem = None
        if (shown := self.document.shown) is not None and shown is not self.batch:
            self._show(shown)
        self.busy = not self._is_current()
        if self.busy:
            self._worker.request(self.settings)
        else:
            self._worker.cancel()

    def want_metrics(self, at_once: bool) -> None:
        """While nothing on screen needs them, they may follow the picture in the background."""
        self._worker.maker.wants_metrics = at_once or self.lens.reads_metrics

    def cancel(self) -> None:
        """Stops generating. The knobs go back to the batch on screen; undo starts it again."""
        if not self.busy:
            return
        if self.batch is None:
            self._worker.cancel()
            self.busy, self.problem = False, "Cancelled."
        else:
            self.edit(self._as_on_screen())
            self.tell("Cancelled. Undo starts it again.")

    def poll(self, timeout: float = 0.0) -> None:
        """Takes in a finished batch, waiting up to `timeout` seconds for one."""
        outcome = self._worker.take(timeout) if self.busy else None
        if isinstance(outcome, Batch):
            self._show(outcome)
        elif outcome is not None and outcome.settings.same_batch(self.settings):
            self._back_out(outcome)
        self._still_polls = 0 if self.busy else self._still_polls + 1
        batch = self.batch
        if self._still_polls == _POLLS_TO_MEASURE and batch and not batch.is_measured:
            self._measuring = Task(lambda _: batch.measure(), self._measuring_turn)

    def wait(self) -> None:
        """Returns once the batch matches the knobs, or cannot be made."""
        while self.busy:
            self.poll(0.1)

    def close(self) -> bool:
        """False if generation could not be stopped in time."""
        for stop in self.at_close:
            stop()
        return self._worker.close() and (self._measuring is None or self._measuring.wait(2.0))

    def _show(self, batch: Batch) -> None:
        if self.selected is not None and self.selected >= len(batch):
            self.selected = None
        page = self.grid.page if self.grid and self.grid.page * PAGE < len(batch) else 0
        self._still_polls = 0
        self.batch, self.grid = batch, Grid(batch, page, self.grid, self.lens)
        self.select(0 if batch.is_edited else self.selected)
        self.busy = not self._is_current()
        self._on_screen = (
            self.document.with_settings(batch.settings) if self.busy else self.document
        )
        if not self.busy:
            self._worker.cancel()
            if self._to_select[0] is self.document:
                self.select(self._to_select[1])
            self._to_select = None, 0

    def _back_out(self, failed: Failed) -> None:
        self.busy = False
        if self.batch is None:
            self.problem = failed.message
            return
        self.history.retract(self._as_on_screen())
        name = self._last_edited
        if name and name in {knob.name for knob in self.settings.config.active_knobs()}:
            self.refusals[name] = Refusal(failed.settings.config.value(name), failed.message)
        else:
            self.tell(failed.message, is_error=True)

    def _is_current(self) -> bool:
        batch, shown = self.batch, self.document.shown
        if batch is None or batch.is_loaded or shown is not None:
            return batch is shown is not None
        return batch.settings.same_batch(self.settings)

    def _as_on_screen(self) -> Document:
        now = self.document
        kept: dict[str, Any] = {"edited": now.edited, "backdrop": now.backdrop}
        before = self._on_screen.with_limits(now.kind, now.settings.limits)
        return replace(before, loaded=now.loaded, stars=now.stars, options=now.options, **kept)

    def _start_afresh(self) -> None:
        self._last_edited = None
        self.refusals.clear()
        self.regenerate()

    def _go_to(self, document: Document, gesture: str | None = None) -> None:
        if document != self.document:
            self.history.push(document, gesture)
            self.regenerate()
