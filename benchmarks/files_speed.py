"""Time and memory to write and read track files: ``python -m benchmarks.files_speed``.

Each run is a process of its own, so start-up is included and its peak memory is its own.
"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.measuring import Row, cost_of_python, run_parts, seconds
from track_gen import io, settings

_EACH_FORMAT = 20
_PRESETS = {"f1tenth": "f1tenth", "togt": "drone-arena", "lsy": "lsy"}
_WRITE_ONLY = ("obj", "stl", "glb", "usd", "mjcf", "opendrive", "plan")


def _generate(count: int, device: str) -> Row:
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "track_gen", "generate", "--device", device, "-n", str(count)]
        cost = cost_of_python(*command, "--format", "centerline", "--out", out)
        written = sum(1 for _ in Path(out).glob("*.csv"))
    if written != count:
        raise SystemExit(f"trackgen generate wrote {written:,} of {count:,} tracks")
    return f"{count:,}", *cost


def centerlines(device: str) -> Iterator[Row]:
    yield "`centerline` tracks", "s", "CPU s", "peak MiB"
    _generate(10, device)  # compiles
    for count in 1_000, 10_000:
        yield _generate(count, device)


def formats(device: str) -> Iterator[Row]:
    yield "format", "preset", "ms to write one", "ms to read one", "kB each"
    for name in io.FORMATS:
        preset = _PRESETS.get(name, "formula-student")
        chosen = settings.preset(preset).with_values(num_envs=_EACH_FORMAT, device=device)
        courses = [course for course in io.courses_of(chosen.build().result) if course.valid]
        each = 1e3 / len(courses)
        with tempfile.TemporaryDirectory() as out:
            io.save(courses[:1], out + "/", name)  # imports and compiles
            write = seconds(partial(io.save, courses, out + "/", name, force=True), "cpu")
            size = sum(path.stat().st_size for path in Path(out).rglob("*.*"))
            read = "-"
            if name not in _WRITE_ONLY:
                files = sorted(Path(out).glob("*/*_map.yaml")) or [Path(out)]
                read = f"{each * seconds(partial(io.read, files), 'cpu'):.3g}"
        yield f"`{name}`", preset, f"{each * write:.3g}", read, f"{size / len(courses) / 1e3:.0f}"


if __name__ == "__main__":
    run_parts(__doc__, centerlines, formats)
