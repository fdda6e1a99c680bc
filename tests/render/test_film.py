import numpy as np
import pytest
import warp as wp

from tests.render.stills import balls, frames, linear, poses_at, still, wall
from track_gen.exec import get_num_threads, set_num_threads
from track_gen.render import CHANNELS, Lens, Renderer, SensorNoise
from track_gen.scene import BoxGeom, PlaneGeom

NOISE = SensorNoise(shot=0.05, read=0.01, depth=0.02, dropout=0.1)


def cluttered(device=None):
    places = np.random.default_rng(0).uniform([3, -4, -1], [8, 4, 3], (25, 3))
    return balls(places, 0.4, device).add(PlaneGeom(poses=poses_at([[0, 0, -1.3]])))


@pytest.mark.parametrize(
    "lens", [Lens.from_fov(40, 30, 80), Lens.from_fov(40, 30, 150, [0.02, 0, 0, 0], "fisheye")]
)
def test_samples_approach_a_larger_picture_scaled_down(lens, device):
    scene = cluttered(device)
    truth = linear(still(scene, 320, 240, lens=lens)["rgb"]).reshape(30, 8, 40, 8, 3).mean((1, 3))
    errors = [
        np.sqrt(np.mean((linear(still(scene, lens=lens, samples=n)["rgb"][0]) - truth) ** 2))
        for n in (1, 4, 16)
    ]
    assert errors[1] < errors[0] / 2
    assert errors[2] < errors[0] / 6


@pytest.mark.parametrize("samples", [3, 16])
def test_an_edge_is_shaded_by_the_share_of_the_pixel_that_it_covers(samples):
    for covered in 0.2, 0.45, 0.9:  # of column 4, whose sides are 0 and 0.25 m to the right
        edge = BoxGeom([[1e-4, 5, 5]], poses=poses_at([[1, 5 - covered / 4, 0]]))
        scene = wall(2).add(edge)
        scene.geoms[0].name = "wall"
        colors = {"wall": (0, 0, 0), "box": (1, 1, 1)}
        row = linear(still(scene, 8, 2, samples=samples, colors=colors)["rgb"])[0, 0, :, 0]
        assert row[4] / row[3] == pytest.approx(round(covered * samples) / samples, abs=0.015)


def test_samples_and_colour_noise_leave_the_other_channels_alone():
    plain = still(cluttered(), output=CHANNELS)
    for options in {"samples": 5}, {"noise": {"shot": 0.1}}:
        images = still(cluttered(), output=CHANNELS, **options)
        assert [name for name in plain if (plain[name] != images[name]).any()] == ["rgb"]


@pytest.mark.parametrize("grey", [0.35, 0.9])
def test_shot_noise_grows_with_the_root_of_the_light(grey, device):
    options = {"colors": {"box": (grey,) * 3}}
    light = linear(still(wall(2, device), **options)["rgb"]).mean()
    noisy = linear(still(wall(2, device), noise={"shot": 0.04, "read": 0.007}, **options)["rgb"])
    assert noisy.mean() == pytest.approx(light, abs=0.003)
    assert noisy.std() == pytest.approx(np.sqrt(0.04**2 * light + 0.007**2), rel=0.04)
    neighbours = [
        noisy[0, :-1, :-1, 0],
        noisy[0, :-1, :-1, 1],
        noisy[0, 1:, :-1, 0],
        noisy[0, :-1, 1:, 0],
    ]
    assert np.abs(np.corrcoef([n.ravel() for n in neighbours]) - np.eye(4)).max() < 0.07


@pytest.mark.parametrize("distance", [1, 6])
def test_stereo_noise_grows_with_the_square_of_the_depth(distance, device):
    noise = SensorNoise(depth=0.01, stereo=0.002, dropout=0.2)
    renderer = Renderer(wall(distance, device), 96, 64, output=["depth", "flow"], noise=noise)
    renderer.render()
    images = frames(renderer)
    kept = images["depth"][np.isfinite(images["depth"])]
    assert len(kept) / (96 * 64) == pytest.approx(0.8, abs=0.02)
    assert kept.mean() == pytest.approx(distance, abs=0.004)
    assert kept.std() == pytest.approx(np.hypot(0.01, 0.002 * distance**2), rel=0.04)
    assert not images["flow_status"].any()


def test_noise_follows_a_views_seed_and_nothing_else():
    def run(seeds, threads=1, skipped=False):
        set_num_threads(threads)
        seed = wp.array(seeds, dtype=int, device="cpu")
        scene = wall(2, scenes=len(seeds))
        renderer = Renderer(scene, 96, 96, output=["rgb", "depth"], noise=NOISE, seed=seed)
        if skipped:
            renderer.render(np.array(seeds) != 7)
        taken = [frames(renderer) for _ in range(2)]
        renderer.reset()
        taken.append(frames(renderer))
        return np.array([np.dstack([t["rgb"][-1], t["depth"][-1]]) for t in taken])

    usual = get_num_threads()
    try:
        alone, other = run([7]), run([8])
        np.testing.assert_array_equal(run([1, 2, 7], threads=3, skipped=True), alone)
    finally:
        set_num_threads(usual)
    np.testing.assert_array_equal(alone[2], alone[0])
    assert (alone[1] != alone[0]).mean() > 0.8 < (other != alone).mean()


def test_one_clean_sample_takes_no_pass_but_tracing_and_shading():
    def passes(**options):
        return len(Renderer(wall(1), **options)._once)

    assert passes(noise=SensorNoise()) == passes() == passes(noise={"read": 0.1}) - 2
