import numpy as np
import pytest
import warp as wp

from tests.generation.helpers import circle, edges, length, tracks
from track_gen._src.core.structs import filled
from track_gen._src.generate.generators.repulsion import Field, energy_gradient, prepare_filter

N = 24


@wp.kernel(enable_backward=False)
def evaluate(field: Field, x: wp.array[wp.vec2], powers: wp.vec2):
    prepare_filter(field, 0, x.shape[0], powers)
    energy_gradient(field, 0, x, x.shape[0], field.charges.shape[1], powers, 0.0)


def energy(x, charges, alpha, beta):
    chord = np.roll(x, -1, 0) - np.roll(x, 1, 0)
    tangent = chord / np.linalg.norm(chord, axis=1, keepdims=True)
    steps = np.linalg.norm(edges(x), axis=1)
    weight = 0.5 * (steps + np.roll(steps, 1))
    lag = np.abs(np.arange(N)[:, None] - np.arange(N))
    i, j = np.nonzero(np.minimum(lag, N - lag) > 2)
    d = x[j] - x[i]
    wedge = np.abs(tangent[i, 0] * d[:, 1] - tangent[i, 1] * d[:, 0])
    pairs = weight[i] * weight[j] * wedge**alpha / np.linalg.norm(d, axis=1) ** beta
    reach = np.linalg.norm(x[:, None] - charges[:, :2], axis=2)
    return pairs.sum() + (charges[:, 2] * reach ** (alpha - beta)).sum()


@pytest.mark.parametrize(("alpha", "beta"), [(3.0, 6.0), (2.4, 5.1)])
def test_gradient_and_filter_agree_with_numpy(alpha, beta, device):
    x = circle(1.0, N) * [1.0, 0.5] + np.random.default_rng(0).normal(0, 0.03, (N, 2))
    charges = np.array([[1.6, 0.2, 0.3], [0.0, 0.0, 0.1]])
    buffers = {n: wp.zeros((1, N), wp.vec4, device) for n in ("frames", "sums", "gradients")}
    field = filled(
        Field,
        charges=wp.array(charges[None], wp.vec3, device=device),
        filter=wp.zeros((1, 2 * N), float, device),
        **buffers,
    )
    points = wp.array(x, wp.vec2, device=device)
    wp.launch(evaluate, 1, [field, points, wp.vec2(alpha, beta)], device=device)

    nudges = 1e-6 * np.eye(2 * N).reshape(-1, N, 2)
    slopes = [
        energy(x + h, charges, alpha, beta) - energy(x - h, charges, alpha, beta) for h in nudges
    ]
    expected = np.reshape(slopes, (N, 2)) / 2e-6
    assert np.allclose(field.gradients.numpy()[0, :, :2], expected, atol=1e-4 * abs(expected).max())
    multiplier = 1 / (
        (2 - 2 * np.cos(2 * np.pi * np.arange(N) / N)) ** ((beta - 1) / (2 * alpha)) + 1e-3
    )
    multiplier[0] = 0
    assert np.allclose(np.fft.fft(field.filter.numpy()[0, :N]), multiplier, atol=1e-3)


def test_the_curve_grows_at_its_rate_and_stays_inside_the_wall():
    gen = tracks(3, seeds=[5, 5, 5], generator="repulsive", repulsive_stop_after=1)
    raw = gen.program.tap("cl.xy", after="generator")
    gen.params["generator"].set("repulsive_stop_after", [20, 80, 0])
    gen.generate()
    loops, wall = raw.numpy().reshape(3, 256, 2), 0.35 * 4.9029
    growth = [length(loop) / (2 * np.pi * wall / 4) for loop in loops]
    assert growth[:2] == pytest.approx([1.012**20, 1.012**80], rel=0.01)
    assert 4.45 < growth[2] < 5.5
    assert np.linalg.norm(loops, axis=2).max() < wall


def test_stages_must_end_at_num_points():
    with pytest.raises(ValueError, match=r"repulsive_stages must end with num_points \(128\)"):
        tracks(1, generator="repulsive", num_points=128)
