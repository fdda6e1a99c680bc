"""A and B: pinned settings beside the present ones, on the same seeds."""

from typing import NamedTuple

from track_gen.settings import Settings
from track_gen.venue import Venue
from workbench.model.batches.batch import Batch
from workbench.model.batches.worker import BatchMaker
from workbench.model.document.bench import Bench
from workbench.model.document.document import on_seeds_of
from workbench.model.jobs.task import Report, Task
from workbench.model.knobs.editing import as_text
from workbench.model.viewing.lens import Repeated
from workbench.model.words import counted


class Difference(NamedTuple):
    """A knob's values as text; a dash on the side where it has no effect."""

    knob: str
    a: str
    b: str


class Comparison:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.task: Task[Batch | None] | None = None
        self._wanted: Settings | None = None
        self._differences: tuple[object, list[Difference]] = (None, [])

    @property
    def pinned(self) -> Batch | None:
        """Out of sight while files are shown."""
        return None if self._bench.shows_files else self._bench.lens.pinned

    def pin(self) -> None:
        """Makes the batch on screen A. Files then stand beside what the knobs make."""
        self._show(self._bench.batch)
        if self._bench.shows_files:
            self._bench.show_generated()

    def unpin(self) -> None:
        self._show(None)

    def swap(self) -> None:
        """The knobs go to A, and what was B is pinned."""
        if (a := self.pinned) is not None and not a.is_loaded:
            self.pin()
            settings = on_seeds_of(a.settings, self._bench.settings)
            self._bench.adopt(self._bench.document.timed(settings))

    def differences(self) -> list[Difference]:
        if self.pinned is None or self.pinned.is_loaded or self._bench.batch is None:
            return []
        pair = self.pinned, self._bench.batch
        if self._differences[0] != pair:
            a, b = (_active_values(batch.settings) for batch in pair)
            rows = [Difference(name, a.get(name, "-"), b.get(name, "-")) for name in a | b]
            rows = [row for row in rows if row.a != row.b and row.knob != "num_envs"]
            rows = [_in_brief(row, *(batch.settings for batch in pair)) for row in rows]
            self._differences = pair, sorted(rows, key=lambda row: "-" in row)
        return self._differences[1]

    def poll(self) -> None:
        """Has A follow B to other seeds, or if it is files, to another size of batch."""
        if self.pinned is None or self._bench.batch is None:
            return
        if self.task is not None and not self.task.running:
            done, self.task = self.task, None
            if done.problem:
                self._bench.tell(f"A is unpinned: {done.problem}", is_error=True)
            if isinstance(done.result, Repeated):
                self._wanted = None
                self._bench.look(repeated=done.result)
            else:
                self._show(done.result)
        a, b = self.pinned, self._bench.batch
        if a is None or (self.task is None and self._bench.lens.partner(b) is not None):
            return
        wanted = on_seeds_of(a.settings, b.settings)
        if wanted != self._wanted:
            self._show(a)
            self._wanted, self.task = wanted, Task(lambda report: _follow(a, wanted, report))

    def _show(self, batch: Batch | None) -> None:
        if self.task is not None:
            self.task.cancel()
        self.task = self._wanted = None
        self._bench.look(pinned=batch, repeated=None)


def _follow(a: Batch, settings: Settings, report: Report) -> Batch | None:
    if a.is_loaded:
        return Repeated(a, settings.config.num_envs)

    def go_on(done: int | None) -> bool:
        report(done or 0, settings.config.num_envs)
        return True

    return BatchMaker().make(settings, go_on)


def _in_brief(row: Difference, *pair: Settings) -> Difference:
    """Shapes are too long to spell out."""
    if row.knob not in ("like_tracks", "venue"):
        return row
    a, b = (
        text if text in ("-", "auto") else _shape_words(settings.config.value(row.knob))
        for text, settings in zip(row[1:], pair, strict=True)
    )
    return Difference(row.knob, a, "other" if a == b else b)


def _shape_words(shape: str | Venue) -> str:
    if isinstance(shape, Venue):
        return str(shape).partition(" with ")[0]
    return counted(shape.count(";") + 1, "track")


def _active_values(settings: Settings) -> dict[str, str]:
    config = settings.config
    values = {k.name: as_text(config.value(k.name)) or "auto" for k in config.active_knobs()}
    if config.venue:  # two of one size may differ
        values["venue"] = repr(config.venue)
    return {"kind": settings.kind} | values
