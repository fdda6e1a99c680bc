"""The adaptive curriculum against plain sampling: the same learner, steps and seeds.

It trains six drivers, and needs the ``gym`` and ``torch`` extras.
"""

import importlib
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.measuring import Row, one_thread, run_parts

_SEEDS, _STEPS, _TRACKS, _TEST_SEED = range(3), 600_000, 256, 1000


def training(device: str) -> Iterator[Row]:
    sys.path.insert(0, str(Path(__file__).parents[1] / "docs/examples"))
    ppo, script = map(importlib.import_module, ("ppo", "train_circuits"))
    yield "Sampling", "Seed", f"Lapped, of {_TRACKS} unseen", "Mean speed (m/s)", "Training (CPU s)"
    for seed in _SEEDS:
        for curriculum in (False, True):
            options = {"curriculum": curriculum, "say": lambda _: None}
            with one_thread():
                start = time.process_time()
                driver, _ = ppo.train(script.RoadDriver, script.TRACKS, _STEPS, seed, **options)
                spent = time.process_time() - start
                times, tracks = ppo.laps(driver, script.TRACKS, _TRACKS, _TEST_SEED)
            lapped, speed = np.isfinite(times).sum(), np.nanmean(tracks.length.numpy() / times)
            name = "Curriculum" if curriculum else "Plain"
            yield name, str(seed), str(lapped), f"{speed:.1f}", f"{spent:.0f}"


if __name__ == "__main__":
    run_parts(__doc__, training)
