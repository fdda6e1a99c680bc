import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
import warp as wp

from tests.generation.helpers import FAST, bits, gates, ints, tracks
from track_gen import Track, TrackGenerator
from track_gen.exec import CaptureError, set_num_threads
from track_gen.pipeline import build, presets
from track_gen.seeds import effective_seed

BUSY = {"z_profile": "uniform", "z_max": 0.3, "direction": "random", "retries": 2}
FAILING = {"relax_iters": 5, "generator": "hull"}


@pytest.mark.parametrize("generator", FAST)
@pytest.mark.parametrize("make", [tracks, gates])
def test_a_course_depends_on_its_seed_alone(make, generator, device):
    batch = make(24, seeds=100, generator=generator, device=device, **BUSY)
    few = make(3, seeds=[1, 2, 3], generator=generator, device=device, **BUSY)
    few.seeds.set([117, 100, 123])
    assert np.array_equal(bits(few.generate()), bits(batch.result)[[17, 0, 23]])


def test_threads_change_no_bit():
    def made_with(threads):
        set_num_threads(threads)
        return bits(tracks(300, **BUSY, **FAILING).result)

    try:
        one, two, five = map(made_with, (1, 2, 5))
    finally:
        set_num_threads(None)
    assert np.array_equal(one, two)
    assert np.array_equal(one, five)


def test_another_process_and_its_fork_give_the_same_bits():
    script = (
        "import hashlib, os; from tests.generation.helpers import bits, tracks\n"
        "gen = tracks(128)\n"
        "if not hasattr(os, 'fork') or os.fork() == 0:\n"
        "    print(hashlib.sha1(bits(gen.generate())).hexdigest(), flush=True); os._exit(0)\n"
        "os.wait()"
    )
    environment = os.environ | {"TRACK_GEN_THREADS": "3", "PYTHONHASHSEED": "7"}
    run = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment, timeout=300
    )
    assert hashlib.sha1(bits(tracks(128).result)).hexdigest() in run.stdout, run.stderr


@pytest.mark.parametrize("make", [tracks, gates])
def test_a_mask_renews_its_envs_and_touches_no_other(make, device):
    gen, chosen = make(device=device, **BUSY), np.arange(16) % 5 == 0
    before = bits(gen.result)
    gen.params["elevation"].set("z_max", 0.6)  # would show in any env that was redone
    gen.generate(advance=True, mask=ints(chosen * 7, device))
    assert np.array_equal(bits(gen.result)[~chosen], before[~chosen])
    assert np.array_equal(gen.result.generation.numpy(), chosen)
    assert np.allclose(
        gen.params["elevation"].in_effect("z_max").numpy(), np.where(chosen, 0.6, 0.3)
    )
    seeds = [effective_seed(seed, 1) for seed in range(16)]
    fresh = make(seeds=seeds, device=device, **BUSY | {"z_max": 0.6}).result
    assert np.array_equal(bits(gen.result, "generation")[chosen], bits(fresh, "generation")[chosen])


def test_bad_masks():
    gen = tracks(4)
    with pytest.raises(ValueError, match="advance=True"):
        gen.generate(mask=ints([1, 0, 0, 0]))
    with pytest.raises(ValueError, match=r"mask must be .*\[4\] int32"):
        gen.generate(advance=True, mask=ints([1, 0]))


def test_retries_mend_only_the_invalid():
    once, retried = tracks(200, **FAILING).result, tracks(200, retries=12, **FAILING).result
    valid = once.valid.numpy() == 1
    assert 0.5 < valid.mean() < 0.97
    assert retried.valid.numpy().all()
    assert np.array_equal(bits(retried)[valid], bits(once)[valid])
    assert len(set(retried.length.numpy())) == 200


def test_poison_empties_the_invalid():
    def made(on_invalid):
        relax = ("xpbd", {"relax_iters": 5})
        return build(
            presets.track(num_envs=64, device="cpu", relax=relax, on_invalid=on_invalid)
        ).result

    kept, poisoned = made("keep"), made("poison")
    bad = kept.valid.numpy() == 0
    assert bad.any()
    assert np.array_equal(bits(poisoned)[~bad], bits(kept)[~bad])
    assert np.array_equal(poisoned.fail_mask.numpy(), kept.fail_mask.numpy())
    assert not any(getattr(poisoned, n).numpy()[bad].any() for n in ("count", "length", "winding"))
    assert np.isnan(poisoned.outer.numpy().reshape(64, -1)[bad]).all()


@pytest.mark.parametrize("make", [tracks, gates])
def test_a_recorded_graph_follows_seeds_mask_and_knobs(make, device):
    knobs = BUSY | ({"relax_iters": 5} if make is tracks else {"gate_width": 0.1})
    recorded, eager = make(32, device=device, **knobs), make(32, device=device, **knobs)
    mask, rng = ints(np.zeros(32), device), np.random.default_rng(0)
    with wp.ScopedCapture(device, force_module_load=False) as capture:
        recorded.generate(advance=True, mask=mask)
    for turn in range(4):
        before, sizes = bits(recorded.result), rng.uniform(1, 2, 32)
        mask.assign(rng.integers(0, 2, 32, np.int32))
        for gen in (recorded, eager):
            gen.params["generator"].set("size", sizes)
            if turn == 2:
                gen.seeds.set(1000)
                assert gen.retune(gen.config.with_values(min_point_distance=0.1))
        wp.capture_launch(capture.graph)
        assert np.array_equal(bits(recorded.result), bits(eager.generate(advance=True, mask=mask)))
        assert np.array_equal((bits(recorded.result) != before).any(1), mask.numpy())


def test_generating_allocates_nothing_and_reads_nothing_back(monkeypatch):
    generators, mask = [tracks(**BUSY), gates(**BUSY)], ints(np.arange(16) % 2)
    monkeypatch.setattr(wp.array, "__init__", lambda *a, **k: pytest.fail("an array was made"))
    monkeypatch.setattr(wp.array, "numpy", lambda *a, **k: pytest.fail("an array was read"))
    for gen in generators:
        gen.generate()
        gen.generate(advance=True, mask=mask)
    monkeypatch.undo()
    assert [gen.result.generation.numpy().sum() for gen in generators] == [8, 8]


def test_building_inside_a_capture_is_refused():
    with wp.ScopedCapture("cpu", force_module_load=False), pytest.raises(CaptureError):
        tracks()


def test_retuning_equals_building_anew():
    gen = tracks()
    changes = {"half_width": 0.07, "scale": 1.3, "rad": 0.2, "z_profile": "uniform", "z_max": 0.2}
    assert gen.retune(gen.config.with_values(**changes))
    assert np.array_equal(bits(gen.generate()), bits(tracks(**changes).result))
    for structural in ({"generator": "hull"}, {"N_max": 500}, {"relax_enable": False}):
        assert not gen.retune(gen.config.with_values(**structural))
    assert np.array_equal(bits(gen.generate()), bits(tracks(**changes).result))


def test_out_writes_into_part_of_a_larger_batch():
    gen = tracks(4)
    whole = Track.alloc(tracks(8).layout)
    TrackGenerator(gen.config, out=whole.view(2, 6))
    assert np.array_equal(bits(whole)[2:6], bits(gen.result))
    assert not whole.count.numpy()[[0, 1, 6, 7]].any()
    with pytest.raises(ValueError, match="out must have"):
        TrackGenerator(gen.config, out=whole)
