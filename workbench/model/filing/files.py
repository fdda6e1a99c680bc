"""Opening files, in the background."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from track_gen import io
from track_gen.settings import SettingsError
from workbench.model.batches.loaded import LoadedBatch, Sources, load
from workbench.model.document.bench import Bench
from workbench.model.driving.replay import is_run
from workbench.model.jobs.task import Task
from workbench.model.words import counted

PROJECT_SUFFIX = ".tgproj"


@dataclass(frozen=True)
class Given:
    """Paths from the command line, a dialog or a drop, by what each holds."""

    settings: Path | None
    tracks: tuple[Path, ...]
    run: Path | None = None
    """A recording, or a table of poses."""
    project: Path | None = None

    @classmethod
    def of(cls, paths: Iterable[Path]) -> "Given":
        paths = list(paths)
        if projects := [path for path in paths if path.suffix.lower() == PROJECT_SUFFIX]:
            if len(paths) > 1:
                raise SettingsError(f"{projects[0]} is a whole project: open it by itself")
            return cls(None, (), project=projects[0])
        settings, tracks, runs = list[Path](), list[Path](), list[Path]()
        for path in paths:
            (settings if io.is_settings_file(path) else runs if is_run(path) else tracks).append(
                path
            )
        if len(runs) > 1:
            raise SettingsError(f"replay one run at a time; got {runs[0]} and {runs[1]}")
        if len(settings) > 1:
            raise SettingsError(f"open one settings file; got {settings[0]} and {settings[1]}")
        return cls(
            settings[0] if settings else None, tuple(dict.fromkeys(tracks)), next(iter(runs), None)
        )


class Files:
    """What is open is in `bench.loaded`. Mistakes land in `bench.notice`."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.reading: Task[dict[str, LoadedBatch]] | None = None
        self.missing: tuple[Path, ...] = ()  # those of a project that could not be read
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
        paths = self._wanted.paths + tuple(filter(os.path.lexists, self.missing))
        if paths:
            self._read(replace(self._wanted, paths=tuple(dict.fromkeys(paths)), **changes))

    def type_width(self, text: str) -> None:
        try:
            self.assume(width=float(text.replace(",", ".")) if text.strip() else None)
        except ValueError:
            self._bench.tell(f"width must be a number of metres; got {text!r:.60}", is_error=True)

    def close(self) -> None:
        self.cancel_reading()
        self.missing, document = (), self._bench.document
        shown = None if document.shown in document.loaded.values() else document.shown
        self._bench.edit(replace(document, loaded={}, shown=shown))

    def poll(self) -> None:
        if (read := self.reading) is not None and not read.running:
            self.reading = None
            if read.result is not None:
                self._show(read.result)
            elif read.problem:
                self._bench.tell(read.problem, is_error=True)

    def wait(self) -> None:
        if self.reading is not None:
            self.reading.wait()
        self.poll()

    def cancel_reading(self) -> None:
        if self.reading is not None:
            self.reading.cancel()
        self.reading = self.run = None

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
        self.missing = tuple(path for path in self.missing if path not in self._being_read.paths)
        bench.show_loaded(kind, loaded)
        if grown:
            bench.select(known.get(kind))  # the first new one, if it is among others
        also = "".join(
            f", and {counted(len(batch), batch.noun)} under {other.capitalize()}"
            for other, batch in loaded.items()
            if other != kind
        )
        bench.tell(f"Opened {loaded[kind].title}{also}")
