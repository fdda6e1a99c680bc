"""Writing picked courses to files, with a manifest, in the background."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from track_gen import io
from track_gen.cli import check_output
from workbench.model.batches.batch import Batch
from workbench.model.batches.loaded import LoadedBatch
from workbench.model.batches.stars import Star, StarredBatch, stars_of
from workbench.model.document.bench import Bench
from workbench.model.document.document import Document
from workbench.model.document.picks import Picks
from workbench.model.jobs.task import Report, Task

MOST_IN_A_GALLERY = 400


class Exports:
    """One at a time. What came of it lands in `bench.notice`."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.task: Task[str] | None = None

    def start(self, work: Callable[[Report], str]) -> str | None:
        """`work` returns what it did, in words. This returns why not, if it cannot start."""
        if self.task is not None:
            return "The last export is still being written."
        self.task = Task(work)
        return None

    def courses(
        self,
        picks: Picks,
        path: Path,
        format: str,
        *,
        force: bool = False,
        options: Mapping[str, Any] | None = None,
    ) -> str | None:
        batch, kept = picks.batch, exportable(picks, format)
        if not kept.envs:
            return f"No {batch.noun} is valid. Export the selected one, or choose npz."
        if kept.obstacle:
            return kept.obstacle
        document = self._bench.document
        extras: dict[str, Any] = dict(options or {})
        if "frame_thickness" in io.FORMATS[format].option_names(batch.settings.kind):
            extras["frame_thickness"] = extras.get("frame_thickness") or batch.bar
        if format == "npz" and picks.scope == "all" and not batch.is_loaded:
            extras["settings"] = document.timed(batch.settings)
        # Even if only one is valid, a batch goes into a folder.
        holds_many = is_folder(picks, format) and picks.scope != "selected"
        manifest = path / "manifest.json" if holds_many else manifest_beside(path)
        if not force and os.path.lexists(manifest):
            return f"{manifest} already exists. Choose another name."

        def work(report: Report) -> str:
            stars = stars_of(batch, kept.envs)
            written = io.save(
                [star.named_course for star in stars],
                f"{path}/" if holds_many else path,
                format,
                force=force,
                keep_invalid=True,
                strict=True,
                progress=report,
                **extras,
            )
            names = [file.name for file in written] * (len(stars) // len(written))
            io.write_manifest(manifest, format, origins(stars, names, document), options)
            skipped = len(picks.envs) - len(stars)
            left_out = f", and left out {skipped:,} invalid" * bool(skipped)
            notes = (n for star in stars for n in io.FORMATS[format].notes_for(star.named_course))
            files = [] if is_folder(picks, format) else io.FORMATS[format].files_of(written[0])
            beside = " and ".join(file.name for file in (*files, manifest) if file != path)
            done = f"Wrote {kept.words} to {path}, with {beside}{left_out}"
            return ". ".join([done, *islice(notes, 1)])

        return self.start(work)

    def gallery(self, picks: Picks, path: Path) -> str | None:
        """A figure of the picked courses, in the grid's order."""
        if len(picks.envs) > MOST_IN_A_GALLERY:
            return (
                f"A gallery holds {MOST_IN_A_GALLERY} courses; got {picks.words}. "
                "Highlight or star some of them."
            )
        batch, document = picks.batch, self._bench.document
        envs = self._bench.lens.ordered(batch, np.array(picks.envs)).tolist()

        def work(_: Report) -> str:
            check_output(path, option="The gallery", inputs=_inputs(batch))
            from viz import batch_figure, comparison  # matplotlib is slow to import

            title = "Starred" if isinstance(batch, StarredBatch) else batch.title
            title += f", {picks.scope}" * (picks.scope in ("selected", "highlighted"))
            names = [batch.name(env) for env in envs]
            figure = batch_figure(batch.part(envs), title, names=names, venue=batch.venue)
            comparison.save_figure(figure, path)
            listed = origins(stars_of(batch, envs), [path.name] * len(envs), document)
            io.write_manifest(manifest_beside(path), "gallery", listed)
            return f"Saved {path}"

        return self.start(work)

    def poll(self) -> None:
        if (done := self.task) is not None and not done.running:
            self.task = None
            words = done.problem or done.result or "The export was cancelled"
            self._bench.tell(words, is_error=bool(done.problem))

    def wait(self) -> None:
        if self.task is not None:
            self.task.wait()
        self.poll()


def _inputs(batch: Batch) -> list[Path]:
    files = batch.sources.paths if isinstance(batch, LoadedBatch) else ()
    return [*files, batch.venue.path] if batch.venue and batch.venue.path else [*files]


def exportable(picks: Picks, format: str) -> Picks:
    """A failed generation may be no road at all, so only npz keeps those without being asked."""
    if picks.scope != "all" or picks.batch.is_loaded or format == "npz":
        return picks
    return replace(picks, envs=tuple(env for env in picks.envs if picks.batch.valid[env]))


def is_folder(picks: Picks, format: str) -> bool:
    """Whether the export is a folder rather than a file."""
    return not io.FORMATS[format].suffix or (len(picks.envs) > 1 and format != "npz")


def manifest_beside(path: Path) -> Path:
    return path.with_name(f"{path.name}.manifest.json")


def origins(stars: Sequence[Star], files: Sequence[str], document: Document) -> "list[io.Origin]":
    distinct = {id(star.settings): star.settings for star in stars}
    timed = {key: settings and document.timed(settings) for key, settings in distinct.items()}
    return [
        io.Origin(file, star.name, timed[id(star.settings)], star.env, star.course.path)
        for star, file in zip(stars, files, strict=True)
    ]
