import numpy as np
import pytest
import warp as wp
from scipy import stats

from tests.generation.helpers import bits, ints, tracks
from track_gen import PerEnvSeededRNG, TrackGenerator
from track_gen.exec import CaptureError
from track_gen.seeds import SeedState, effective_seed


def test_effective_seed():
    def finalise(word):
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):
            word = (word ^ word >> shift) * factor % 2**32
        return word

    assert finalise(1) == 0x514E28B7  # MurmurHash3 of no bytes, with the seed 1
    assert effective_seed(-5, 0) == -5
    assert effective_seed(9, 3) == finalise(9 ^ finalise(3 * 0x9E3779B9 % 2**32)) % 2**31


def test_epochs(device):
    state = SeedState(10, 3, device)
    state.advance()
    state.advance(ints([0, 1, 1], device))
    state.reset_epoch(ints([0, 0, 1], device))
    assert state.epoch.numpy().tolist() == [1, 2, 0]
    state.set([77], ids=[1])
    assert (state.seeds.numpy().tolist(), state.epoch.numpy().tolist()) == ([10, 77, 12], [1, 0, 0])


def test_generators_read_the_rngs_seeds_and_not_its_streams():
    rng = PerEnvSeededRNG(0, 4, "cpu")
    gen = TrackGenerator(tracks(4).config, rng)
    rng.sample_uniform_warp(0.0, 1.0, 5)
    rng.set_seeds_warp(ints([9]), ints([2]))
    assert np.array_equal(bits(gen.generate()), bits(tracks(4, seeds=[0, 1, 9, 3]).result))


@pytest.mark.parametrize(
    ("sampler", "arguments", "law"),
    [
        ("uniform", (-1.0, 3.0), stats.uniform(-1, 4)),
        ("normal", (2.0, 0.5), stats.norm(2, 0.5)),
        ("integer", (-2, 5), stats.randint(-2, 5)),
        ("poisson", (3.0,), stats.poisson(3)),
        ("sign", ("int",), stats.rv_discrete(values=([-1, 1], [0.5, 0.5]))),
    ],
)
def test_samplers_follow_their_laws(sampler, arguments, law, device):
    draw = getattr(PerEnvSeededRNG(0, 200, device), f"sample_{sampler}_warp")
    values = draw(*arguments, (5, 10)).numpy()
    assert (values.shape, draw(*arguments, 1).shape) == ((200, 5, 10), (200,))
    at = np.unique(values)
    assert (
        np.abs(np.searchsorted(np.sort(values, None), at, "right") / 1e4 - law.cdf(at)).max() < 0.02
    )


def test_streams_are_per_env_and_restart_with_their_seed():
    rng = PerEnvSeededRNG(0, 4, "cpu")
    first = rng.sample_quaternion_warp(3).numpy()
    rng.set_seeds_warp([0], [3])
    again = rng.sample_quaternion_warp(3, ids=[3, 1]).numpy()
    assert np.allclose(np.linalg.norm(first, axis=-1), 1)
    assert np.array_equal(again[0], first[0])
    assert not np.array_equal(again[1], first[1])


@pytest.mark.parametrize(("seeds", "ids"), [([1, 2], None), ([1], [4]), (2**40, None), (1.5, None)])
def test_bad_seeds_write_nothing(seeds, ids):
    rng = PerEnvSeededRNG(0, 4, "cpu")
    with pytest.raises((ValueError, TypeError), match=r"seeds|ids"):
        rng.set_seeds_warp(seeds, ids)
    assert rng.seeds_warp.numpy().tolist() == [0, 1, 2, 3]


def test_a_graph_keeps_the_numbers_that_a_sampler_was_given(device):
    rng = PerEnvSeededRNG(0, 4, device)
    rng.sample_uniform_warp(0.0, 1.0, 1)
    with wp.ScopedCapture(device, force_module_load=False) as capture:
        drawn = rng.sample_uniform_warp(5.0, 6.0, 1)
    overwriting_freed_memory = [np.full(1, 99.0) for _ in range(1000)]
    wp.capture_launch(capture.graph)
    assert overwriting_freed_memory and (abs(drawn.numpy() - 5.5) <= 0.5).all()


def test_a_graph_refuses_seeds_that_it_could_not_keep(device):
    rng = PerEnvSeededRNG(0, 2, device)
    on_device = ints([7, 8], device)
    with wp.ScopedCapture(device, force_module_load=False) as capture:
        for name, arguments in (("seeds", ([7, 8],)), ("ids", (3, np.array([1])))):
            with pytest.raises(CaptureError, match=f"copying {name} from the host"):
                rng.set_seeds_warp(*arguments)
        rng.set_seeds_warp(on_device)
    wp.capture_launch(capture.graph)
    assert rng.seeds_warp.list() == [7, 8]


def test_the_limits_of_the_samplers():
    rng = PerEnvSeededRNG(0, 4, "cpu")
    np.testing.assert_allclose(rng.sample_poisson_warp(1e9, 1).numpy(), 1e9, rtol=1e-3)
    with pytest.raises(ValueError, match="lam"):
        rng.sample_poisson_warp(1e10, 1)
    with pytest.raises(ValueError, match="shape"):
        rng.sample_uniform_warp(0, 1, (2, 2, 2, 2))
