"""The launches and layouts that a GPU gets, run on the CPU and compared with the CPU's own."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import warp as wp

from track_gen import Track, TrackGenConfig, TrackGenerator
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.job import WARP, Job
from track_gen._src.core.results.batch import columns_of
from track_gen._src.generate import plan
from track_gen._src.generate.pipeline.from_config import spec_of
from track_gen._src.generate.pipeline.running.program import build
from track_gen._src.runtime.shared import index
from track_gen._src.runtime.shared.rows import rows_of
from track_gen._src.runtime.testing.memory import arrays_in

pytestmark = pytest.mark.filterwarnings("ignore::track_gen.LowYieldWarning")

# Most leave some tracks invalid, so that the places of failures are compared too.
SETTINGS = {
    "plain": {},
    "unrelaxed": {"relax_enable": False},
    "half relaxed": {"relax_iters": 3, "width_variation": 0.5},
    "fine": {"spacing": 0.02, "relax_tol": -0.2},
    "coarse": {"spacing": 0.6},
    "full rows": {"N_max": 48},
    "gaps": {"min_gap": 0.3, "relax_iters": 4},
    "poisoned": {"relax_iters": 4, "poison": True, "retries": 1},
}


def words_of(track):
    return {name: getattr(track, name).numpy().view(np.int32) for name in columns_of(Track)}


def program_of(poison=False, **knobs):
    spec = spec_of(TrackGenConfig(device="cpu", **knobs))
    return build(replace(spec, batch=replace(spec.batch, on_invalid="poison")) if poison else spec)


def program_for_gpu(monkeypatch, **knobs):
    monkeypatch.setattr(plan, "lanes_on", lambda _: WARP)
    return program_of(**knobs)


@pytest.mark.parametrize("name", SETTINGS)
def test_many_threads_for_each_track_give_the_bits_of_one(name, monkeypatch, thorough):
    knobs = SETTINGS[name] | {"num_envs": 2000 if thorough else 96}
    expected = words_of(program_of(**knobs).result)
    assert name == "plain" or not expected["valid"].all()
    for column, words in words_of(program_for_gpu(monkeypatch, **knobs).result).items():
        np.testing.assert_array_equal(words, expected[column], column)


def test_no_thread_of_a_track_depends_on_another(monkeypatch):
    """Each runs alone from the same memory. Their writes must be apart, and add up to the whole."""
    knobs = SETTINGS["gaps"] | {
        "relax_iters": 1,
        "poison": True,
        "z_profile": "uniform",
        "z_max": 0.3,
    }
    program = program_for_gpu(monkeypatch, num_envs=1, **knobs)
    memory = [array.numpy().reshape(-1).view(np.uint8) for array in arrays_in(program, "").values()]
    cuts, run, checked = np.cumsum([len(part) for part in memory]), Job.__call__, set()

    def run_each_alone(job, ctx):
        if job._items == 1:
            return run(job, ctx)
        start, launch = np.concatenate(memory), job._record()
        merged, writers = start.copy(), np.zeros(len(start), int)
        launch.set_dim(1)
        for thread in range(job._items):
            launch.set_param_at_index(0, thread)
            launch.launch()
            now = np.concatenate(memory)
            merged[now != start] = now[now != start]
            writers += now != start
            for part, old in zip(memory, np.split(start, cuts), strict=False):
                part[:] = old
        run(job, ctx)
        assert writers.max() <= 1, job._kernel.key
        assert np.array_equal(np.concatenate(memory), merged), job._kernel.key
        return checked.update([job._kernel.key] * writers.max())

    monkeypatch.setattr(Job, "__call__", run_each_alone)
    for _ in range(3):
        program.run(advance=True)
    assert checked == {"_frames", "_offset", "search_quads", "search_gaps", "_lift", "_blank"}


def test_many_threads_build_the_trees_that_one_builds(monkeypatch):
    program = program_of(num_envs=16)
    track, ctx = program.result, LaunchContext.for_call("cpu")
    arguments = track.center, rows_of(track, track.layout), track.layout, True
    alone = index.LoopIndex(*arguments)
    monkeypatch.setattr(index, "lanes_on", lambda _: WARP)
    together = index.LoopIndex(*arguments)
    for _ in range(2):
        program.run(advance=True)
        alone.refresh(ctx)
        together.refresh(ctx)
        for member in "radius", "count", "end", "winding":
            ours, theirs = (getattr(tree.rings, member).numpy() for tree in (alone, together))
            np.testing.assert_array_equal(theirs, ours)


def test_a_gpu_gets_small_blocks_and_scratch_space_that_coalesces(device):
    program = TrackGenerator(TrackGenConfig(num_envs=5, device=device)).program
    on_gpu = wp.get_device(device).is_cuda
    assert {job.load().block_dim for job in program._one_pass()} == {WARP if on_gpu else 1}
    assert program._work.scratch(1).points.strides[0 if on_gpu else 1] == 8


DIGEST = """
import sys, zlib, warp as wp
wp.config.cpu_compiler_flags = (wp.config.cpu_compiler_flags or "") + sys.argv[1]
from track_gen import TrackGenConfig, TrackGenerator
from track_gen._src.generate import plan
plan.lanes_on = lambda _: 32 if sys.argv[1] else 1
for name in "bezier", "voronoi":
    for rules in {}, {"min_gap": 0.3, "relax_iters": 6}:
        config = TrackGenConfig(generator=name, num_envs=4096, device="cpu", **rules)
        track = TrackGenerator(config).result
        arrays = track.inner, track.fail_mask, track.fail_index
        print("digest", *(zlib.crc32(array.numpy()) for array in arrays))
"""


def test_a_build_without_vector_code_makes_the_same_tracks(thorough):
    if not thorough:
        pytest.skip("compiles the pipeline again: needs --thorough")

    def digests(flags):
        printed = subprocess.check_output([sys.executable, "-c", DIGEST, flags], text=True)
        return [line for line in printed.splitlines() if line.startswith("digest")]

    plain = digests(" -DTRACK_GEN_PLAIN")
    assert len(plain) == 4
    assert plain == digests("")
