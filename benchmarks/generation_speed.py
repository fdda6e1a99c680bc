"""What generation costs: by threads, masks, points and presets, and at the start."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import warp as wp

from benchmarks.measuring import (
    FAST_GENERATORS,
    PRESETS_3D,
    REAL_SIZE,
    Row,
    array_bytes,
    figure,
    one_thread,
    run_parts,
    seconds,
)
from track_gen import TrackGenConfig, TrackGenerator
from track_gen.settings import Settings, preset

_FIRST_BATCH = """
import hashlib, sys
from track_gen import TrackGenConfig, TrackGenerator, settings
settings.start_warp_quietly()
track = TrackGenerator(TrackGenConfig(num_envs=64, device=sys.argv[1])).result
print(hashlib.sha256(track.outer.numpy().tobytes()).hexdigest())
"""


def generators(device: str) -> Iterator[Row]:
    sizes = 16, 256, 4096
    alone = ["512, on one thread"] * (device == "cpu")
    yield "Tracks a second, in a batch of", *(f"{n:,}" for n in sizes), *alone, "1% of 4,096 costs"
    mask: wp.array[int] = wp.array(np.arange(4096) % 100 == 0, dtype=int, device=device)

    def renewal(name: str, size: int) -> Callable[..., object]:
        config = TrackGenConfig(generator=name, num_envs=size, device=device)
        return TrackGenerator(config).generate

    for name in (*FAST_GENERATORS, "circuit"):
        cells = []
        for size in sizes:
            whole = seconds(renew := renewal(name, size), device, 0.15)
            cells.append(figure(size / whole))
        masked = seconds(partial(renew, advance=True, mask=mask), device, 0.1)
        if alone:
            with one_thread():
                cells.append(figure(512 / seconds(renewal(name, 512), device)))
        yield f"`{name}`", *cells, f"{masked / whole:.1%}"


def finer_tracks(device: str) -> Iterator[Row]:
    yield "Generator", "Cost of ten times the points"
    for name in (*FAST_GENERATORS, "circuit"):
        coarse = TrackGenConfig(generator=name, num_envs=256, N_max=3840, device=device)
        fine = coarse.with_values(spacing=coarse.spacing / 10)  # type: ignore[operator]
        costs = [seconds(TrackGenerator(each).generate, device) for each in (coarse, fine)]
        yield f"`{name}`", f"{costs[1] / costs[0]:.1f}x"


def presets(device: str) -> Iterator[Row]:
    yield "Preset", "Batch", "Courses a second", "kB a course"
    chosen = {f"`{name}`": preset(name) for name in (*REAL_SIZE, "drone-race", *PRESETS_3D)}
    chosen["The generator `repulsive`"] = Settings(TrackGenConfig(generator="repulsive"))
    for name, settings in chosen.items():
        size = (4 if "repulsive" in name else 256) * (1 if device == "cpu" else 16)
        generator = settings.with_values(num_envs=size, device=device).build()
        rate, each = size / seconds(generator.generate, device), array_bytes(generator) / size
        yield name, f"{size:,}", figure(rate), figure(each / 1e3)


def start(device: str) -> Iterator[Row]:
    yield "From a new process to 64 tracks", "Time"
    with tempfile.TemporaryDirectory() as cache:
        yield "An empty kernel cache", _start_together(1, cache, device)
        yield "A warm cache", _start_together(1, cache, device)


def contested_start(device: str) -> Iterator[Row]:
    yield "From a new process to 64 tracks", "Time"
    with tempfile.TemporaryDirectory() as cache:
        yield "Four processes on one empty cache", _start_together(4, cache, device)


def _start_together(count: int, cache: str, device: str) -> str:
    command, began = [sys.executable, "-c", _FIRST_BATCH, device], time.perf_counter()
    environment = os.environ | {"WARP_CACHE_PATH": cache, "PYTHONDONTWRITEBYTECODE": ""}
    processes = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(count)
    ]
    digests = {process.communicate()[0] for process in processes}
    if any(process.returncode for process in processes):
        sys.exit("A process failed.")
    if len(digests) > 1:
        sys.exit("The processes made different tracks.")
    return f"{time.perf_counter() - began:.1f} s"


if __name__ == "__main__":
    run_parts(__doc__, generators, finer_tracks, presets, start, contested_start)
