import numpy as np
import pytest
import shapely
import warp as wp
from scipy.ndimage import binary_opening

from tests.generation import rulebook
from tests.generation.helpers import area, bits, edges, length, tracks
from track_gen import TrackGenConfig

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


def straight_share(loop):
    return binary_opening(np.tile(bend_per_lap(loop) < 5, 3), np.ones(20)).mean()


def main_straight(loop):
    return rulebook.longest_run(bend_per_lap(loop) < 5) / len(loop)


def elongation(loop):
    return np.divide(*np.linalg.eigvalsh(np.cov(loop.T))[::-1]) ** 0.5


def folding(loop):
    return length(loop) / shapely.LinearRing(loop).convex_hull.length - 1


def tightest(loop):
    return 1 / bend_per_lap(loop).max()


def typical(measure, **knobs):
    return np.median([measure(loop) for loop in raw_loops(circuit_variety=0.0, **knobs)])


@pytest.mark.parametrize(
    ("measure", "tolerances"),
    [
        (corners, {8: 0.07, 20: 0.16}),
        (straight_share, {0.42: 0.09, 0.5: 0.07, 0.65: 0.03, 0.75: 0.03}),
        (main_straight, {0.1: 0.09, 0.2: 0.03}),
        (elongation, {1.5: 0.07, 3.5: 0.23}),
        (folding, {0.2: 0.06, 0.55: 0.3}),  # the infield has no room for all of those folds
        (tightest, {0.003: 0.12, 0.008: 0.14}),
    ],
)
def test_a_knob_gives_about_what_it_names(measure, tolerances):
    for value, rel in tolerances.items():
        found = typical(measure, **{f"circuit_{measure.__name__}": value})
        assert found == pytest.approx(value, rel=rel)


def test_the_straight_share_reaches_what_its_help_and_slider_say():
    knob = TrackGenConfig.declared()["circuit_straight_share"]

    def reach(shares, **knobs):
        return [typical(straight_share, circuit_straight_share=s, **knobs) for s in shares]

    least, most = reach((0.0, 1.0))
    assert f"{least:.2f} to {most:.2f}" in knob.help
    assert reach(knob.slider) == pytest.approx([least, most], abs=0.01)
    assert reach((0.0, 1.0), circuit_corners=25) == pytest.approx([0.22, 0.51], abs=0.01)
    assert reach((0.0, 1.0), circuit_tightest=0.016) == pytest.approx([0.21, 0.375], abs=0.01)


def test_loops_are_simple_counter_clockwise_and_start_on_a_straight():
    loops = raw_loops(200)
    assert shapely.is_simple(shapely.linearrings(loops)).all()
    assert all(area(loop) > 0 for loop in loops)
    assert all(bend_per_lap(loop)[np.arange(-20, 20)].max() < 1 for loop in loops)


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
    assert gen.result.valid.numpy().all()
    assert np.array_equal(bits(gen.generate()), replayed)
