"""What generation costs: by threads, masks, points and presets, and at the start."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
import warp as wp

from benchmarks.measuring import FAST_GENERATORS, PRESETS_3D, Row, one_thread, run_parts, seconds
from track_gen import TrackGenConfig, TrackGenerator
from track_gen.exec import get_num_threads
from track_gen.settings import preset

_REAL_SIZE = ("club", "grand-prix", "formula-student", "f1tenth", "f1tenth-hall", "drone-arena")
_FIRST_BATCH = """
import hashlib, sys
from track_gen import TrackGenConfig, TrackGenerator, settings
settings.start_warp_quietly()
track = TrackGenerator(TrackGenConfig(num_envs=64, device=sys.argv[1])).result
print(hashlib.sha256(track.outer.numpy().tobytes()).hexdigest())
"""


def threads(device: str) -> Iterator[Row]:
    """Timed in pairs, since a shared machine's speed drifts."""
    yield "4,096 envs", f"Speed with {get_num_threads()} threads, against 1"
    for name in (*FAST_GENERATORS, "circuit"):
        renew = TrackGenerator(
            TrackGenConfig(generator=name, num_envs=4096, device=device)
        ).generate
        gains = []
        for _ in range(7):
            with one_thread():
                alone = seconds(renew, device, budget=0.01)
            gains.append(alone / seconds(renew, device, budget=0.01))
        yield name, f"{np.median(gains):.2f}x"


def masks_and_points(device: str) -> Iterator[Row]:
    yield "Generator", "1% of 4,096 envs, against all", "Ten times the points"
    mask: wp.array[int] = wp.array(np.arange(4096) % 100 == 0, dtype=int, device=device)
    for name in (*FAST_GENERATORS, "circuit"):
        config = TrackGenConfig(generator=name, num_envs=4096, device=device)
        renew = partial(TrackGenerator(config).generate, advance=True)
        masked = seconds(partial(renew, mask=mask), device) / seconds(renew, device)
        coarse = config.with_values(num_envs=256, N_max=3840)
        fine = coarse.with_values(spacing=coarse.spacing / 10)  # type: ignore[operator]
        costs = [seconds(TrackGenerator(each).generate, device) for each in (coarse, fine)]
        yield name, f"{masked:.1%}", f"{costs[1] / costs[0]:.1f}x"


def presets(device: str) -> Iterator[Row]:
    yield "Preset", "Yield of 2,048, no retries", "ms a course", "ms for 16"
    for name in (*_REAL_SIZE, *PRESETS_3D):
        many, few = (
            preset(name).with_values(num_envs=size, device=device).build() for size in (2048, 16)
        )
        each, slider = seconds(many.generate, device) / 2048, seconds(few.generate, device)
        yield (
            name,
            f"{many.result.valid.numpy().mean():.3f}",
            f"{1e3 * each:.2g}",
            f"{1e3 * slider:.1f}",
        )


def start(device: str) -> Iterator[Row]:
    yield "From a new process to 64 tracks", "Time", "Different results"
    with tempfile.TemporaryDirectory() as shared, tempfile.TemporaryDirectory() as contested:
        yield "An empty kernel cache", *_start_together(1, shared, device)
        yield "A warm cache", *_start_together(1, shared, device)
        yield "Four processes on one empty cache", *_start_together(4, contested, device)


def _start_together(count: int, cache: str, device: str) -> Row:
    command, began = [sys.executable, "-c", _FIRST_BATCH, device], time.perf_counter()
    environment = os.environ | {"WARP_CACHE_PATH": cache, "PYTHONDONTWRITEBYTECODE": ""}
    processes = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) for _ in range(count)
    ]
    digests = {process.communicate()[0] for process in processes}
    if any(process.returncode for process in processes):
        sys.exit("A process failed.")
    return f"{time.perf_counter() - began:.1f} s", str(len(digests) - 1)


if __name__ == "__main__":
    run_parts(__doc__, threads, masks_and_points, presets, start)
