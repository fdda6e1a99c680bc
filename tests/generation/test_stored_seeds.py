"""A stored seed keeps its course.

`samples/courses-v1.jsonl` holds what release 0.2.0 made of some seeds, and is never made again.
Its courses stay put when their settings change in the last bit, so any CPU can repeat them. The
exception is a fully grown repulsive curve, which is chaotic: it needs the same `cos` and `pow`.
So do `like` and `race`, in files of their own, whose searches keep or drop each step on a
comparison.
"""

import importlib
import json
import pkgutil
import platform
from pathlib import Path

import numpy as np
import pytest
import warp as wp

from tests.generation.helpers import length, rows
from track_gen import GateGenConfig, TrackGenConfig
from track_gen._src import generate
from track_gen.settings import Settings, preset

DEFAULTS = {"tracks": TrackGenConfig(), "gates": GateGenConfig()}
SAMPLES = sorted((Path(__file__).parents[1] / "samples").glob("courses-*.jsonl"))
CASES = [json.loads(line) for path in SAMPLES for line in path.read_text().splitlines()]


def fingerprints(case):
    """For each env at epochs 0 and 1: validity, count, length, then three points."""
    config = preset(case["preset"]).config if "preset" in case else DEFAULTS[case["kind"]]
    settings = Settings(config.with_values(**case["knobs"]), case["seed"])
    generator, found = settings.build(), []
    for epoch in (0, 1):
        batch = generator.generate(advance=True) if epoch else generator.result
        lines = rows(batch, "outer" if settings.kind == "tracks" else "left")
        for valid, line in zip(batch.valid.numpy(), lines, strict=True):
            points = line[np.arange(3) * len(line) // 3]
            found.append([int(valid), len(line), length(line), *points.ravel()])
    return np.array(found)


@pytest.mark.filterwarnings("ignore::track_gen.LowYieldWarning")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_stored_seed_gives_its_course(case):
    if case.get("chaotic") and (platform.libc_ver()[0], platform.machine()) != ("glibc", "x86_64"):
        pytest.skip("this course was stored with another maths library")
    found, stored = fingerprints(case), np.array(case["courses"])
    assert found[:, :2].tolist() == stored[:, :2].tolist()
    assert (np.abs(found[:, 2:] - stored[:, 2:]) / stored[:, 2:3]).max() < 2e-4


def test_no_generation_kernel_fuses_multiply_adds():
    """CUDA builds fuse by default and CPU builds do not, which moves some courses visibly."""
    names = [
        found.name for found in pkgutil.walk_packages(generate.__path__, f"{generate.__name__}.")
    ]
    modules = {
        value.module
        for name in names
        for value in vars(importlib.import_module(name)).values()
        if isinstance(value, wp.Kernel)
    }
    assert len(modules) > 20
    assert [module.name for module in modules if wp.get_module_options(module)["fuse_fp"]] == []
