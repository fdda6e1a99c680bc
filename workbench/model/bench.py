"""Everything a user can do, as methods."""

import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen import ConfigWarning, LowYieldWarning
from track_gen import settings as stored
from track_gen.knobs import Knob, unknown_name
from track_gen.pipeline import check_memory
from track_gen.settings import Settings
from workbench.model.batch import Batch
from workbench.model.editing import Refusal
from workbench.model.grid import PAGE, Grid
from workbench.model.history import History
from workbench.model.lens import Lens
from workbench.model.loaded import LoadedBatch
from workbench.model.outline import Outline
from workbench.model.worker import Failed, Progress, Worker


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
        settings: Settings,
        path: Path | None = None,
        selected: int | None = None,
        loaded: Mapping[str, LoadedBatch] | None = None,
        given: Batch | None = None,
    ) -> None:
        for shown_in_panels in (ConfigWarning, LowYieldWarning):
            warnings.filterwarnings("ignore", category=shown_in_panels)
        self.history = History(settings)
        self.path = path
        self.selected = selected
        self.batch: Batch | None = None
        self.grid: Grid | None = None
        self.lens = Lens()
        self.refusals: dict[str, Refusal] = {}
        self.notice: Notice | None = None
        self.problem: str | None = None  # why there is no batch at all
        self.busy = False
        self._saved, self._outline = settings, Outline(settings)
        self._last_edited: str | None = None
        self._last_of_kind: dict[str, Settings] = {}
        self.loaded = dict(loaded or {})  # the open files, as "tracks" and as "gates"
        self._knobs_on_screen = settings  # what the knobs said when `batch` came
        self._worker = Worker()
        if self.loaded:
            self.show_loaded(self.loaded_kind)
        if given is not None:
            self.show_given(given)
        self.regenerate()

    @property
    def settings(self) -> Settings:
        return self.history.present

    @property
    def progress(self) -> Progress | None:
        return self._worker.progress if self.busy else None

    @property
    def unsaved(self) -> bool:
        return self.settings != self._saved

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
            self._go_to(changed, name if dragging else None)
            return
        self.refusals[name] = Refusal(value, message)

    def type_in(self, name: str, text: str) -> None:
        try:
            self.set(name, stored.parse_value(self.settings.config, name, text))
        except (ValueError, TypeError) as error:
            self.refusals[name] = Refusal(text, str(error))

    def end_drag(self) -> None:
        self.history.end_gesture()

    def reset(self, name: str) -> None:
        self.set(name, self.knob(name).default)

    # Whole settings

    def adopt(self, settings: Settings) -> None:
        """Sets every knob and the seed at once, as one undo step."""
        self._last_edited = None
        self.refusals.clear()
        self._go_to(settings)

    def set_seed(self, text: str) -> None:
        try:
            self.adopt(replace(self.settings, seed=stored.parse_seed(text)))
        except ValueError as error:
            self.tell(str(error), is_error=True)

    def reroll(self) -> None:
        """Moves on to the next seed, whose batch is unrelated to this one."""
        self.adopt(replace(self.settings, seed=(self.settings.seed + 1) % stored.SEED_LIMIT))

    def apply_preset(self, name: str) -> None:
        self.adopt(self._same_batch(stored.preset(name)))

    def switch_kind(self, kind: str) -> None:
        """Goes to "tracks" or "gates", with the knobs that were last used there."""
        if self.shows_files and kind in self.loaded:
            self.show_loaded(kind)
        elif kind != self.settings.kind:
            first = stored.preset("gates" if kind == "gates" else "default")
            self.adopt(self._same_batch(self._last_of_kind.get(kind, first)))

    def reset_all(self) -> None:
        """Resets every knob but the generator and the batch's size and device."""
        config = self.settings.config
        self.adopt(self._same_batch(Settings(type(config)(generator=config.generator))))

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
        self.path, self._saved = path, opened
        self.adopt(opened)
        self.tell(f"Opened {path.name}")
        return None

    def restore(self, path: Path) -> None:
        """Takes on a file's settings, without making it the file that `save` writes to."""
        before = self.path, self._saved
        if self.open(path) is None:
            self.path, self._saved = before
            self.tell("Restored the settings that the window last closed on")

    def save(self, path: Path) -> str | None:
        """Returns what went wrong, if anything did."""
        try:
            stored.save(self.settings, path)
        except ValueError as error:
            return self.tell(str(error), is_error=True)
        self.path, self._saved = path, self.settings
        self.tell(f"Saved {path}")
        return None

    def as_python(self) -> str:
        """A script that makes the batch on screen."""
        return (self.batch or self.settings).as_python()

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

    def show_loaded(self, kind: str) -> None:
        """Shows the open files of that kind, until a knob changes."""
        batch = self.loaded[kind]
        if kind != self.settings.kind:
            self._last_of_kind[self.settings.kind] = self.settings
            knobs = self._last_of_kind.get(kind) or stored.preset(batch.likeliest_preset())
            self.history.push(self._same_batch(knobs))
            self.refusals.clear()
        self.problem = None
        self._show(batch)

    def show_given(self, batch: Batch) -> None:
        """Shows courses from elsewhere, such as a recording's, until a knob changes."""
        self.switch_kind(batch.settings.kind)
        self.problem = None
        self._show(batch)

    def show_generated(self) -> None:
        """Goes back from the files to what the knobs make."""
        if self.shows_files:
            self.busy = True
            self._worker.request(self.settings)

    def tell(self, text: str, *, is_error: bool = False) -> str:
        self.notice = Notice(text, is_error, time.monotonic())
        return text

    # Selection

    def look(self, **changes: Any) -> None:
        """Changes fields of `lens`: how the batch is sorted, coloured, brushed or compared."""
        self.lens = replace(self.lens, **changes)
        if self.batch is not None and self.grid is not None:
            self.grid = Grid(self.batch, self.grid.page, self.grid, self.lens)

    def select(self, env: int | None) -> None:
        if self.batch is not None and env is not None:
            env = min(max(env, 0), len(self.batch) - 1)
            if self.grid is not None and self.grid.page != env // PAGE:
                self.grid = Grid(self.batch, env // PAGE, self.grid, self.lens)
        self.selected = env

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
        self.busy = self.batch is None or self._knobs_on_screen != self.settings
        if self.busy:
            self._worker.request(self.settings)
        else:
            self._worker.cancel()

    def cancel(self) -> None:
        """Stops generating. The knobs go back to the batch on screen; undo starts it again."""
        if not self.busy:
            return
        if self.batch is None:
            self._worker.cancel()
            self.busy, self.problem = False, "Cancelled."
        else:
            self.adopt(self._knobs_on_screen)
            self.regenerate()
            self.tell("Cancelled. Undo starts it again.")

    def poll(self, timeout: float = 0.0) -> None:
        """Takes in a finished batch, waiting up to `timeout` seconds for one."""
        outcome = self._worker.take(timeout) if self.busy else None
        if isinstance(outcome, Batch):
            self._show(outcome)
        elif outcome is not None and outcome.settings == self.settings:
            self._back_out(outcome)

    def wait(self) -> None:
        """Returns once the batch matches the knobs, or cannot be made."""
        while self.busy:
            self.poll(0.1)

    def close(self) -> bool:
        """False if generation could not be stopped in time."""
        return self._worker.close()

    def _show(self, batch: Batch) -> None:
        if self.selected is not None and self.selected >= len(batch):
            self.selected = None
        page = self.grid.page if self.grid and self.grid.page * PAGE < len(batch) else 0
        self.batch, self.grid = batch, Grid(batch, page, self.grid, self.lens)
        self.select(self.selected)
        self._knobs_on_screen = self.settings if batch.is_loaded else batch.settings
        self.busy = self._knobs_on_screen != self.settings
        if not self.busy:
            self._worker.cancel()

    def _back_out(self, failed: Failed) -> None:
        self.busy = False
        if self.batch is None:
            self.problem = failed.message
            return
        self.history.retract(self._knobs_on_screen)
        name = self._last_edited
        if name and name in {knob.name for knob in self.settings.config.active_knobs()}:
            self.refusals[name] = Refusal(failed.settings.config.value(name), failed.message)
        else:
            self.tell(failed.message, is_error=True)

    def _same_batch(self, other: Settings) -> Settings:
        """`other`, with the present seed, batch size and device."""
        config = self.settings.config
        other = other.with_values(num_envs=config.num_envs, device=config.device)
        return replace(other, seed=self.settings.seed)

    def _start_afresh(self) -> None:
        self.adopt(self.settings)
        self.regenerate()

    def _go_to(self, settings: Settings, gesture: str | None = None) -> None:
        if settings != self.settings:
            self._last_of_kind[self.settings.kind] = self.settings
            self.history.push(settings, gesture)
            self.regenerate()
