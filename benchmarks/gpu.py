"""Whether a GPU gives the CPU's courses, and how much sooner. Run it with ``--cuda``."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.course_speed import driven_course
from benchmarks.measuring import FAST_GENERATORS, Row, run_parts, seconds
from track_gen import Track, TrackGenConfig, TrackGenerator
from track_gen.exec import get_num_threads
from track_gen.recording import typical_width
from track_gen.settings import Settings, preset

_COMPARED, _COMPARED_REPULSIVE = 2048, 64
_SIZES = 64, 4096, 65536
_PRESETS = "club", "grand-prix", "formula-student", "f1tenth", "f1tenth-hall", "drone-arena"


def _designs() -> Iterator[tuple[str, Settings]]:
    for name in (*FAST_GENERATORS, "circuit"):
        yield name, Settings(TrackGenConfig(generator=name, num_envs=_COMPARED))
    yield "repulsive", Settings(TrackGenConfig(generator="repulsive", num_envs=_COMPARED_REPULSIVE))
    for name in _PRESETS:
        yield f"`{name}`", preset(name).with_values(num_envs=_COMPARED)


def agreement(device: str) -> Iterator[Row]:
    """A course has moved if a point lies 1% of a width away, or it has another number of them."""
    yield "Against the CPU", "Courses", "Same bits", "Median shift, in widths", "Moved", "Verdicts"
    for name, settings in _designs():
        ours, theirs = (settings.with_values(device=d).build().result for d in ("cpu", device))
        count = settings.config.num_envs
        a, b = (
            (result.center if isinstance(result, Track) else result.position).numpy()
            for result in (ours, theirs)
        )
        apart = np.linalg.norm(a - b, axis=-1).reshape(count, -1)
        shift = np.nanmax(apart, axis=1, initial=0) / typical_width(ours)
        shift[ours.count.numpy() != theirs.count.numpy()] = np.inf
        differing = (ours.valid.numpy() != theirs.valid.numpy()).sum()
        figures = (shift == 0).sum(), f"{np.median(shift):.1g}", (shift > 0.01).sum()
        yield name, f"{count:,}", *map(str, figures), f"{differing} differ"


def speed(device: str) -> Iterator[Row]:
    yield f"ms, {device} / {get_num_threads()} CPU threads", *(f"{size:,}" for size in _SIZES)

    def generate(name: str, size: int, on: str) -> float:
        generator = TrackGenerator(TrackGenConfig(generator=name, num_envs=size, device=on))
        return seconds(partial(generator.generate, advance=True), on, 0.2)

    def step(size: int, on: str) -> float:
        course = driven_course(TrackGenConfig(num_envs=size, device=on), "segments")
        return seconds(course.step, on, 0.2)

    works = {name: partial(generate, name) for name in (*FAST_GENERATORS, "circuit")}
    for name, work in (works | {"`Course.step`": partial(step)}).items():
        pairs = ((1e3 * work(size, on) for on in (device, "cpu")) for size in _SIZES)
        yield name, *(" / ".join(f"{float(f'{ms:.3g}'):,g}" for ms in pair) for pair in pairs)


if __name__ == "__main__":
    run_parts(__doc__, agreement, speed)
