import numpy as np
import pytest
from scipy.interpolate import PchipInterpolator

from tests.generation.helpers import edges, first_reasons, gates, length, rows, tracks
from track_gen import ConfigWarning

HILLS = {
    "uniform": {"z_min": -0.1, "z_max": 0.3},
    "random_walk": {"z_min": -0.1, "z_max": 0.3, "z_base": 0.1, "z_max_step": 0.5},
    "noise": {"z_min": -0.1, "z_max": 0.3, "z_base": 0.1, "z_noise_amplitude": 0.5},
}


@pytest.mark.parametrize("profile", HILLS)
@pytest.mark.parametrize(("make", "field"), [(tracks, "center"), (gates, "position")])
def test_hills_stay_in_range_and_leave_the_plan_alone(profile, make, field):
    hilly = np.vstack(rows(make(z_profile=profile, **HILLS[profile]).result, field))
    flat = np.vstack(rows(make(z_base=2.0).result, field))
    assert np.array_equal(hilly[:, :2], flat[:, :2])
    assert set(flat[:, 2]) == {2.0}
    assert -0.1 - 1e-6 <= hilly[:, 2].min() < 0 < 0.2 < hilly[:, 2].max() <= 0.3 + 1e-6


def test_knots_are_joined_as_scipy_joins_them():
    track = tracks(64, z_profile="uniform", z_max=1.0, z_control_points=5).result
    on_knots = [loop[:, 2] for loop in rows(track, "center") if len(loop) % 5 == 0]
    assert on_knots
    for z in on_knots:
        spline = PchipInterpolator(np.arange(-5, 10) / 5, np.tile(z[:: len(z) // 5], 3))
        assert np.allclose(z, spline(np.arange(len(z)) / len(z)), atol=1e-5)


def test_noise_has_only_its_harmonics():
    knobs = {"z_min": -9, "z_max": 9, "z_noise_amplitude": 1.0, "z_noise_harmonics": 2}
    for loop in rows(tracks(z_profile="noise", z_base=3.0, **knobs).result, "center"):
        spectrum = np.abs(np.fft.rfft(loop[:, 2])) / len(loop)
        assert spectrum[0] == pytest.approx(3.0, abs=2e-3)
        assert (2 * spectrum[1:3] <= np.array([1, 0.5]) / 1.5 + 2e-3).all()
        assert spectrum[3:].max() < 2e-3


def test_a_walk_starts_at_the_base_and_closes_within_twice_its_slope():
    knobs = {"z_min": -9, "z_max": 9, "z_max_step": 0.2, "z_base": 1.0}
    for loop in rows(gates(z_profile="random_walk", **knobs).result, "position"):
        slopes = np.abs(edges(loop)[:, 2]) / np.linalg.norm(edges(loop)[:, :2], axis=1)
        assert loop[0, 2] == 1.0
        assert 0.05 < slopes.max() <= 0.4
        assert np.ptp(loop[:, 2]) < 0.2 * length(loop)


@pytest.mark.parametrize(
    ("make", "field", "grade"), [(tracks, "center", 0.8), (gates, "position", 2.5)]
)
def test_the_grade_check_finds_the_first_steep_edge(make, field, grade):
    result = make(64, z_profile="uniform", z_max=0.3, z_valid_grade=grade).result
    assert 0 < result.valid.numpy().sum() < 64
    for e, loop in enumerate(rows(result, field)):
        steep = np.abs(edges(loop)[:, 2]) > grade * np.linalg.norm(edges(loop)[:, :2], axis=1)
        assert first_reasons(result)[e] == (["grade"] if steep.any() else [])
        assert result.fail_index.numpy()[e] == (steep.argmax() if steep.any() else -1)


@pytest.mark.parametrize("make", [tracks, gates])
def test_a_flattened_profile_warns_once(make):
    with pytest.warns(ConfigWarning, match="z_min = z_max") as caught:
        make(z_profile="uniform")
    assert len(caught) == 1
    with pytest.warns(ConfigWarning, match="z_noise_amplitude"):
        make(z_profile="noise", z_max=1.0)
