import numpy as np
import pytest
import shapely
import warp as wp
from scipy.ndimage import binary_opening

from tests.generation import rulebook
from tests.generation.helpers import area, bits, edges, length, tracks

THIN = {"generator": "circuit", "num_points": 1024, "half_width": 0.01}


def raw_loops(num_envs=64, **knobs):
    gen = tracks(num_envs, N_max=2048, **THIN | knobs)
    return (
        gen.program.tap("cl.xy", after="generator").numpy().reshape(num_envs, -1, 2).astype(float)
    )


def bend_per_lap(loop):
    return np.abs(rulebook.curvature(loop)) * length(loop)


def corners(loop):
    turn = rulebook.curvature(loop) * length(loop) / len(loop)
    hand = np.sign(turn) * (bend_per_lap(loop) > 12.5)
    runs = np.split(turn * (hand != 0), np.flatnonzero(np.diff(hand)) + 1)
    return sum(abs(run.sum()) > np.radians(20) for run in runs)


MEASURES = {
    "circuit_corners": (corners, 8, 20),
    "circuit_straight_share": (
        lambda p: binary_opening(np.tile(bend_per_lap(p) < 5, 3), np.ones(20)).mean(),
        0.3,
        0.65,
    ),
    "circuit_main_straight": (
        lambda p: rulebook.longest_run(bend_per_lap(p) < 5) / len(p),
        0.1,
        0.2,
    ),
    "circuit_elongation": (
        lambda p: np.divide(*np.linalg.eigvalsh(np.cov(p.T))[::-1]) ** 0.5,
        1.5,
        3.5,
    ),
    "circuit_folding": (
        lambda p: length(p) / shapely.LinearRing(p).convex_hull.length - 1,
        0.2,
        0.55,
    ),
    "circuit_tightest": (lambda p: 1 / bend_per_lap(p).max(), 0.003, 0.008),
}


@pytest.mark.parametrize("name", MEASURES)
def test_a_knob_gives_about_what_it_names(name):
    measure, *values = MEASURES[name]
    for value in values:
        loops = raw_loops(circuit_variety=0.0, **{name: value})
        assert np.median([measure(loop) for loop in loops]) == pytest.approx(value, rel=0.3)


def test_loops_are_simple_counter_clockwise_and_start_on_a_straight():
    loops = raw_loops(200)
    assert shapely.is_simple(shapely.linearrings(loops)).mean() >= 0.99
    assert all(area(loop) > 0 for loop in loops)
    assert np.mean([bend_per_lap(loop)[np.arange(-20, 20)].max() < 1 for loop in loops]) > 0.95


def test_curvature_is_continuous():
    """A jump would keep its size as the points get closer. These steps shrink with them."""

    def largest_step(num_points):
        loops = raw_loops(8, num_points=num_points, circuit_tightest=0.012)
        return np.median([np.abs(edges(bend_per_lap(loop))).max() for loop in loops])

    assert largest_step(2048) < 0.5 * largest_step(512)


@pytest.mark.filterwarnings("ignore::track_gen.LowYieldWarning")
def test_any_knob_values_give_finite_loops(device):
    gen, rng = tracks(400, generator="circuit", device=device), np.random.default_rng(0)
    raw, params = gen.program.tap("cl.xy", after="generator"), gen.params["generator"]
    for name in params:
        low, high = params.bounds(name)
        values = np.clip(
            rng.uniform(1.2 * low - 0.2 * high, 1.2 * high - 0.2 * low, 400), low, high
        )
        params.set(name, values.astype(params[name].numpy().dtype))
    params.set("size", 1.0)
    with wp.ScopedCapture(device, force_module_load=False) as capture:
        gen.generate()
    wp.capture_launch(capture.graph)
    replayed = bits(gen.result)
    assert np.isfinite(raw.numpy()).all()
    assert gen.result.valid.numpy().mean() > 0.95
    assert np.array_equal(bits(gen.generate()), replayed)
