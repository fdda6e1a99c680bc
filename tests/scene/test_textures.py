"""The sampler against SciPy's interpolation, and mip maps against the mean of the light."""

import numpy as np
import pytest
import warp as wp
from scipy import ndimage

from track_gen._src.scene.models.textures import Texture, Textures, sample, store_textures

SCIPY_MODES = {"repeat": "grid-wrap", "clamp": "nearest", "mirror": "reflect"}


@wp.kernel(enable_backward=False)
def _look_up(
    store: Textures, texture: int, uv: wp.array[wp.vec2], size: wp.vec2, out: wp.array[wp.vec4]
):
    out[wp.tid()] = sample(store, texture, uv[wp.tid()], size)


def looked_up(texture, uv, footprint, device):
    other = Texture(np.zeros((3, 2, 3), np.uint8))
    store = store_textures([other, texture], wp.get_device(device))
    out = wp.zeros(len(uv), wp.vec4, device)
    places = wp.array(uv, wp.vec2, device=device)
    wp.launch(_look_up, len(uv), [store, 1, places, wp.vec2(*footprint), out], device=device)
    return out.numpy()


def light_of(pixels):
    x = pixels / 255
    light = np.where(x < 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4)
    return np.dstack([light[..., :3], x[..., 3]])


@pytest.mark.parametrize("smooth", [True, False])
@pytest.mark.parametrize("wrap", SCIPY_MODES)
def test_a_magnified_texture_is_interpolated_as_scipy_does(wrap, smooth, device):
    rng = np.random.default_rng(0)
    pixels, uv = rng.integers(0, 256, (5, 7, 4), np.uint8), rng.uniform(-3, 3, (500, 2))
    at = [uv[:, 1] * 5 - 0.5, uv[:, 0] * 7 - 0.5]
    expected = [
        ndimage.map_coordinates(plane, at, order=int(smooth), mode=SCIPY_MODES[wrap])
        for plane in light_of(pixels).transpose(2, 0, 1)
    ]
    found = looked_up(Texture(pixels, (wrap, wrap), smooth), uv, (0, 0), device)
    np.testing.assert_allclose(found.T, expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(16, 16), (13, 7), (1, 9)])
def test_a_distant_texture_has_its_mean_light_wherever_it_is_read(shape, device):
    pixels = np.random.default_rng(1).integers(0, 256, (*shape, 4), np.uint8)
    uv = [(0.3, 0.9), (np.nan, np.inf), (-1e30, 1.0)]
    for found in looked_up(Texture(pixels), uv, (np.inf, 1), device):
        np.testing.assert_allclose(found, light_of(pixels).mean((0, 1)), atol=0.004)


def test_stripes_fade_to_half_the_light_once_a_pixel_covers_two(device):
    pixels = np.zeros((4, 32, 3), np.uint8)
    pixels[:, ::2] = 255
    reds = [
        looked_up(Texture(pixels), [(0.5 / 32, 0.5)], (texels / 32, 0), device)[0, 0]
        for texels in (1, 2**0.5, 2)
    ]
    assert reds == pytest.approx([1, 0.75, 0.5], abs=0.004)
