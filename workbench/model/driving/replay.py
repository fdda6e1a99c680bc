"""Recordings and tables of poses, from their files to the timeline."""

import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from track_gen import GateSequence, Track
from track_gen import recording as recordings
from track_gen.recording import Recording, RecordingError, typical_width
from track_gen.settings import preset
from workbench.model.batches.batch import Batch


class GivenBatch(Batch):
    """Courses that came from elsewhere. Its `settings` give only their kind, number and size."""

    is_loaded = True

    def __init__(self, courses: Track | GateSequence, title: str, bar: float | None = None) -> None:
        width, count = typical_width(courses), courses.layout.num_envs
        if isinstance(courses, Track):
            settings = preset("default").with_values(half_width=width / 2, num_envs=count)
        else:
            sizes = {"gate_width": width, "gate_frame_thickness": bar or 0.1 * width}
            settings = preset("gates").with_values(num_envs=count, **sizes)
        super().__init__(settings, courses, 0.0)
        self.title = title

    @cached_property
    def advice(self) -> list[str]:
        return []

    @property
    def summary(self) -> str:
        return f"{super().summary.partition('·')[0]}·   from {self.title}"

    def describe(self, env: int) -> list[tuple[str, str]]:
        return [row for row in super().describe(env) if row[0] != "Seed"]


class RecordedBatch(GivenBatch):
    def __init__(self, recording: Recording, path: Path) -> None:
        bar = recording.notes.get("frame_thickness")
        is_size = isinstance(bar, float) and 0 < bar < 1e9
        super().__init__(recording.courses, path.name, bar if is_size else None)
        self._path = path

    def as_python(self) -> str:
        return (
            "from track_gen import recording\n\n"
            f"{self.settings.kind} = recording.load({str(self._path)!r}).courses\n"
        )


@dataclass(frozen=True)
class Replay:
    recording: Recording
    batch: Batch
    title: str


def is_recording(path: Path) -> bool:
    """By its name or, whatever that is, by its contents."""
    if path.suffix.lower() == recordings.SUFFIX:
        return True
    try:
        if not path.is_file():
            return False
        with zipfile.ZipFile(path) as archive:
            return "recording.json" in archive.namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False


def is_run(path: Path) -> bool:
    """Whether it is a recording or a table of poses, rather than settings or tracks."""
    return is_recording(path) or (path.is_file() and recordings.is_pose_table(path))


def read(path: Path, batch: Batch | None) -> Replay:
    """A recording brings its own courses; poses are judged on `batch`. Raises RecordingError."""
    if is_recording(path):
        recording = recordings.load(path)
        return Replay(recording, RecordedBatch(recording, path), path.name)
    if batch is None:
        raise RecordingError(f"{path} holds poses, but there is no course to put them on")
    options = {"frame_thickness": batch.bar} if batch.is_gates else {}
    return Replay(recordings.from_csv(path, batch.part(), **options), batch, path.name)
