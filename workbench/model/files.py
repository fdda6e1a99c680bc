"""Opening files and exporting tracks, in the background."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from track_gen import io
from track_gen.settings import SettingsError
from workbench.model.batch import Batch
from workbench.model.bench import Bench
from workbench.model.loaded import LoadedBatch, Sources, load
from workbench.model.replay import is_run
from workbench.model.task import Report, Task


@dataclass(frozen=True)
class Given:
    """Paths from the command line, a dialog or a drop, by what each holds."""

    settings: Path | None
    tracks: tuple[Path, ...]
    run: Path | None = None
    """A recording, or a table of poses."""

    @classmethod
    def of(cls, paths: Iterable[Path]) -> "Given":
        settings, tracks, runs = list[Path](), list[Path](), list[Path]()
        for path in paths:
            (settings if io.is_settings_file(path) else runs if is_run(path) else tracks).append(
                path
            )
        if len(runs) > 1:
            raise SettingsError(f"replay one run at a time; got {runs[0]} and {runs[1]}")
        if len(settings) > 1:
            raise SettingsError(f"open one settings file; got {settings[0]} and {settings[1]}")
        return cls(settings[0] if settings else None, tuple(dict.fromkeys(tracks)), *runs)


class Files:
    """What is open is in `bench.loaded`. Mistakes land in `bench.notice`."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.reading: Task[dict[str, LoadedBatch]] | None = None
        self.writing: Task[str] | None = None
        self.run: Path | None = None  # to replay, once the rest is open
        self._being_read = Sources()

    @property
    def sources(self) -> Sources:
        return next((batch.sources for batch in self._bench.loaded.values()), Sources())

    @property
    def _wanted(self) -> Sources:
        return self.sources if self.reading is None else self._being_read

    def open(self, paths: Iterable[Path]) -> None:
        """Takes on a settings file, and adds track files and folders to those that are open."""
        try:
            given = Given.of(paths)
        except SettingsError as error:
            self._bench.tell(str(error), is_error=True)
            return
        self.run = given.run
        if given.settings is not None:
            self._bench.open(given.settings)
        if given.tracks:
            paths = dict.fromkeys([*self._wanted.paths, *given.tracks])
            self._read(replace(self._wanted, paths=tuple(paths)))

    def assume(self, **changes: Any) -> None:
        """Reads the files again, with another `width` or `close`, or just as they are now."""
        self._read(replace(self._wanted, **changes))

    def type_width(self, text: str) -> None:
        try:
            self.assume(width=float(text.replace(",", ".")) if text.strip() else None)
        except ValueError:
            self._bench.tell(f"width must be a number of metres; got {text!r:.60}", is_error=True)

    def close(self) -> None:
        if self.reading is not None:
            self.reading.cancel()
        self.reading, document = None, self._bench.document
        shown = None if document.shown in document.loaded.values() else document.shown
        self._bench.edit(replace(document, loaded={}, shown=shown))

    def export(
        self,
        path: Path,
        format: str,
        env: int | None = None,
        *,
        force: bool = False,
        options: Mapping[str, Any] | None = None,
    ) -> str | None:
        """Starts to write one env, or the batch on screen. Returns why not, if it cannot."""
        batch = self._bench.batch
        if batch is None:
            return "There is no batch to export."
        if self.writing is not None:
            return "The last export is still being written."
        envs = exported(batch, format, env)
        if problem := _obstacle(batch, envs):
            return problem
        extras: dict[str, Any] = dict(options or {})
        if format == "npz" and env is None and not batch.is_loaded:
            extras["settings"] = batch.settings
        # Even if only one is valid, a batch goes into a folder.
        target = f"{path}/" if is_folder(batch, format, env) and env is None else path

        def work(report: Report) -> str:
            courses = io.courses_of(batch.result, envs)
            if not batch.is_loaded:
                seeds = batch.seeds[envs].tolist()
                courses = [replace(c, seed=seed) for c, seed in zip(courses, seeds, strict=True)]
            io.save(
                courses, target, format, force=force, keep_invalid=True, progress=report, **extras
            )
            skipped = len(batch) - len(envs) if env is None else 0
            what = f"{len(envs):,} {batch.noun}{'s' * (len(envs) > 1)}"
            return f"Wrote {what} to {path}" + f", and left out {skipped:,} invalid" * bool(skipped)

        self.writing = Task(work)
        return None

    def poll(self) -> None:
        if (read := self.reading) is not None and not read.running:
            self.reading = None
            if read.result is not None:
                self._show(read.result)
            elif read.problem:
                self._bench.tell(read.problem, is_error=True)
        if (wrote := self.writing) is not None and not wrote.running:
            self.writing = None
            words = wrote.problem or wrote.result or "The export was cancelled"
            self._bench.tell(words, is_error=bool(wrote.problem))

    def wait(self) -> None:
        for task in self.reading, self.writing:
            if task is not None:
                task.wait()
        self.poll()

    def _read(self, sources: Sources) -> None:
        if self.reading is not None:
            self.reading.cancel()
        device, self._being_read = str(self._bench.settings.config.device), sources
        self.reading = Task(lambda _: load(sources, device))

    def _show(self, loaded: dict[str, LoadedBatch]) -> None:
        bench = self._bench
        known = {kind: len(batch) for kind, batch in bench.loaded.items()}
        grown = [kind for kind, batch in loaded.items() if len(batch) > known.get(kind, 0)]
        kinds = grown or list(loaded)
        kind = bench.settings.kind if bench.settings.kind in kinds else kinds[0]
        bench.show_loaded(kind, loaded)
        if grown:
            bench.select(known.get(kind))  # the first new one, if it is among others
        bench.tell(f"Opened {loaded[kind].title}")


def exported(batch: Batch, format: str, env: int | None) -> list[int]:
    """A failed generation may be no road at all, so only npz keeps those without being asked."""
    if env is not None:
        return [env]
    return [e for e in range(len(batch)) if batch.valid[e] or batch.is_loaded or format == "npz"]


def is_folder(batch: Batch, format: str, env: int | None) -> bool:
    """Whether the export is a folder rather than a file."""
    return not io.FORMATS[format].suffix or (env is None and len(batch) > 1 and format != "npz")


def _obstacle(batch: Batch, envs: Sequence[int]) -> str | None:
    if not envs:
        return f"No {batch.noun} is valid. Export the selected one, or choose npz."
    for course in (batch.courses[e] for e in envs) if isinstance(batch, LoadedBatch) else ():
        if any(problem.kind == "open" for problem in course.problems):
            return f"{course.name} is open. To join its ends, tick that in the Files panel."
        if isinstance(course, io.Road) and not course.has_width:
            return f"{course.name} has no width. Give one in the Files panel."
    return None
