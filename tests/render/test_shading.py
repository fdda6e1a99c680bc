"""Light, against its laws."""

import numpy as np
import pytest

from tests.render.stills import balls, frames, linear, poses_at
from track_gen import scene
from track_gen.render import Renderer, look_at
from track_gen.scene import Environment, Light, Material, Mesh, MeshGeom, Model, Part, WarpScene

WHITE = 1, 1, 1
SUN_ALONE = {"ambient": 0, "sun_strength": 1, "sun_color": WHITE}
DARK = {"ambient": 0, "sun_strength": 0}
SQUARE = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]), [(0, 1, 2), (0, 2, 3)]


def seen(world, eye, target, size=48, **options):
    """The linear light, the place and the normal at each pixel of the first view."""
    renderer = Renderer(world, size, size, output=("rgb", "depth", "normals"), **options)
    renderer.set_cameras(eye, look_at(eye, target))
    images = {name: image[0] for name, image in frames(renderer).items()}
    (f, _, c), (rows, columns) = renderer.lens.intrinsics[0], np.indices((size, size))
    depth = np.nan_to_num(images["depth"], posinf=np.nan)
    own = np.stack([(columns - c) / f * depth, (rows - c) / f * depth, depth], -1)
    places = own @ renderer.extrinsics()[0, :3, :3] + eye
    return linear(images["rgb"]), places, images["normals"]


def floor(*lights, device=None, **more):
    plate = Part("floor", (Mesh(20 * SQUARE[0], SQUARE[1], Material((0.8, 0.8, 0.8))),))
    return WarpScene(1, device).add(MeshGeom(Model((plate,), lights, **more), solid=False))


def box(half, centre):
    return scene.BoxGeom([half], poses=poses_at([centre]))


@pytest.mark.parametrize("fidelity", ["medium", "high", "veryhigh"])
def test_a_ball_follows_lamberts_cosine(device, fidelity):
    look = SUN_ALONE | {"sun_azimuth": 140, "sun_elevation": 30}
    options = {"fidelity": fidelity, "look": look, "colors": {"sphere": (0.8, 0.8, 0.8)}}
    light, places, _ = seen(balls([(0, 0, 0)], 1, device), (-2, 0, 0), (0, 0, 0), **options)
    sun = np.cos(np.radians(30)) * np.exp(1j * np.radians(140))
    hit = np.isfinite(places[..., 0])
    cosines = (places[hit] @ (sun.real, sun.imag, 0.5)).clip(0)
    assert cosines.max() > 0.99 and cosines.min() == 0
    np.testing.assert_allclose(light[hit][:, 1], linear(0.8 * 255) * cosines, atol=0.005)


@pytest.mark.parametrize("elevation", [20, 45, 60])
def test_a_shadow_is_as_long_as_the_height_over_the_tangent(device, elevation):
    world = floor(device=device).add(box((0.01, 5, 0.5), (0.01, 0, 0.5)))
    look = SUN_ALONE | {"sun_azimuth": 0, "sun_elevation": elevation}
    light, places, _ = seen(world, (-1.5, 0, 9), (-1.5, 0, 0), 96, fov=20, look=look)
    x, length = places[..., 0], 1 / np.tan(np.radians(elevation))
    np.testing.assert_array_equal(light[x < 0, 0] == 0, x[x < 0] > -length)
    assert light[x < -length] == pytest.approx(0.8 * np.sin(np.radians(elevation)), abs=0.005)
    unshadowed = seen(world, (-1.5, 0, 9), (-1.5, 0, 0), fov=15, look=look, fidelity="medium")[0]
    assert unshadowed.min() > 0.2


@pytest.mark.parametrize("size", [0.01, 1, 300])
@pytest.mark.parametrize("away", [0, 3000])
def test_nothing_convex_shades_itself(size, away):
    centre, look = np.array([away, -away, 0]) * min(size, 1), {"sun_elevation": 8}
    poses = poses_at([centre])
    for geom in (
        scene.SphereGeom([size], poses=poses),
        scene.BoxGeom([[size] * 3], poses=poses),
        scene.ConeGeom([size], [size], poses=poses),
        scene.PlaneGeom(poses=poses),
        MeshGeom((size * SQUARE[0], SQUARE[1]), poses=poses, solid=False),
    ):
        world, eye = WarpScene().add(geom), centre + size * np.array([2, 3, 2])
        plain, finest = (
            seen(world, eye, centre, 24, fov=50, fidelity=tier, look=look)[0]
            for tier in ("medium", "veryhigh")
        )
        np.testing.assert_allclose(finest, plain, atol=0.03, err_msg=geom.name)


def test_a_lamp_follows_the_inverse_square(device):
    world = floor(Light(position=(0, 0, 1.5), intensity=6, color=(1, 0.5, 0.25)), device=device)
    light, places, _ = seen(world, (0, 0, 4), (0, 0, 0), look=DARK)
    distance = np.linalg.norm(places - (0, 0, 1.5), axis=-1, keepdims=True)
    expected = 0.8 / np.pi * 6 * np.array([1, 0.5, 0.25]) * (1.5 / distance) / distance**2
    np.testing.assert_allclose(light, expected, atol=0.005)
    dimmed = seen(world, (0, 0, 4), (0, 0, 0), look=DARK | {"lamp_strength": 0.25})[0]
    np.testing.assert_allclose(dimmed, expected / 4, atol=0.003)
    assert not seen(world, (0, 0, 4), (0, 0, 0), look=DARK, fidelity="medium")[0].any()


def test_spots_ranges_and_directional_lights_end_where_they_say():
    def on_floor(**light):
        shown, places, _ = seen(floor(Light(**light)), (0, 0, 3), (0, 0, 0), look=DARK)
        return shown[..., 0], np.linalg.norm(places[..., :2], axis=-1)

    bulb, radius = on_floor(position=(0, 0, 2), intensity=12)
    spot, _ = on_floor(kind="spot", position=(0, 0, 2), intensity=12, cone=(0.4, 0.7))
    within, beyond = radius < 2 * np.tan(0.4), radius > 2 * np.tan(0.7)
    np.testing.assert_array_equal(spot[within], bulb[within])
    assert not spot[beyond].any() and (spot[~within] < bulb[~within] + 1e-9).all()
    short, _ = on_floor(position=(0, 0, 2), intensity=12, range=2.5)
    assert not short[radius > 1.5].any() and short[radius < 1.4].all()
    even, _ = on_floor(kind="directional", direction=(3, 0, -4), intensity=2)
    assert even == pytest.approx(0.8 / np.pi * 2 * 0.8, abs=0.005)


def test_a_lamp_casts_a_shadow_at_the_highest_tier():
    world = floor(Light(position=(0, 0, 2), intensity=10)).add(box((0.5, 0.5, 1e-3), (0, 0, 1)))
    for tier in "high", "veryhigh":
        light, places, _ = seen(world, (0, 0, 0.9), (0, 0, 0), fov=120, look=DARK, fidelity=tier)
        under = abs(places[..., :2]).max(-1) < 1
        np.testing.assert_array_equal(light[..., 0] == 0, under & (tier == "veryhigh"))


def test_a_wall_keeps_off_half_of_the_ambient_light_at_its_foot():
    world = floor().add(box((1, 20, 20), (1, 0, 0)))
    look = {"sun_strength": 0, "ambient": 1, "ambient_color": WHITE}

    def mean_light(x, **more):
        options = {"fov": 0.05, "fidelity": "veryhigh", "look": look | more}
        return seen(world, (x, 0, 4), (x, 0, 0), 16, **options)[0].mean() / 0.8

    assert mean_light(-0.003) == pytest.approx(0.5, abs=0.02)
    assert mean_light(-0.003, occlusion=0.5) == pytest.approx(0.75, abs=0.02)
    assert mean_light(-0.7) == pytest.approx(1, abs=0.01)
    assert mean_light(-0.7, occlusion_reach=1) < 0.8


@pytest.mark.parametrize("fidelity", ["high", "veryhigh"])
def test_a_closed_room_without_lamps_is_not_black(fidelity):
    vertices, faces = WarpScene().add(box((3, 2, 1.3), (0, 0, 0)))["box"].triangles()
    room = Model((Part("room", (Mesh(vertices, faces, Material((0.7, 0.7, 0.7))),)),))
    world = WarpScene().add(MeshGeom(room, solid=False))
    light, _, normals = seen(world, (0, 0, 0), (3, 2, 0), fidelity=fidelity)
    assert light.min() > 0.06 and light.mean() > 0.2
    walls = [np.median(light[abs(normals[..., axis]) > 0.9]) for axis in range(2)]
    assert abs(walls[0] - walls[1]) > 0.03, "its corners can be seen"


def test_a_models_environment_replaces_the_sky_and_the_ambient_light():
    world = floor(environment=Environment((0.6, 0.3, 0.1), (0.0, 0.2, 0.0)))
    for factor in 1, 0.5:
        look = {"sun_strength": 0, "ambient": factor * Renderer(world).look.ambient}
        light = seen(world, (0, 0, 1), (1, 0, 1), look=look)[0]
        assert light[0, 0] == pytest.approx((0, 0.2, 0), abs=0.005)
        assert light[-1, 0] == pytest.approx(0.8 * factor * np.array([0.6, 0.3, 0.1]), abs=0.005)


def test_normals_and_colours_of_vertices_are_interpolated():
    corners = SQUARE[0].astype(float)
    normals, colors = corners * (0.6, 0, 0) + (0, 0, 0.8), 0.5 + 0.4 * corners[:, [1, 1, 1]]
    plate = Model((Part("plate", (Mesh(*SQUARE, normals=normals, colors=colors),)),))
    look = SUN_ALONE | {"sun_azimuth": 0, "sun_elevation": 45}
    world = WarpScene().add(MeshGeom(plate, solid=False))
    light, places, _ = seen(world, (0, 0, 1), (0, 0, 0), fov=85, look=look)
    x, y, _ = places.transpose(2, 0, 1)
    cosines = (0.6 * x + 0.8) / np.hypot(0.6 * x, 0.8) * np.sqrt(0.5)
    np.testing.assert_allclose(light[..., 0], (0.5 + 0.4 * y) * cosines, atol=0.006)


def test_a_stop_of_exposure_doubles_the_light():
    world = balls([(3, 0, 0)], 1)
    dim, bright = (seen(world, (0, 0, 0), (1, 0, 0), look={"exposure": e})[0] for e in (-2, -1))
    np.testing.assert_allclose(bright, 2 * dim, atol=0.01)


def test_haze_follows_the_law_of_beer_and_lambert():
    look = DARK | {"haze": 100, "horizon_color": WHITE}
    light, places, _ = seen(floor(), (0, 0, 3), (3, 0, 0), fov=60, look=look, fidelity="medium")
    distance = np.linalg.norm(places - (0, 0, 3), axis=-1)
    np.testing.assert_allclose(light[..., 0], 1 - np.exp(-0.1 * distance), atol=0.005)


def test_a_models_floor_stays_sharp_at_a_flat_angle_and_does_not_flicker():
    """Stripes that lead away keep their contrast, and finer ones across them average out."""
    rows, columns = np.indices((64, 64, 3))[:2]
    pixels = np.where(np.arange(3) == 0, rows < 32, columns % 16 < 8).astype(np.uint8) * 255
    plate = Mesh(
        50 * SQUARE[0],
        SQUARE[1],
        Material(texture=scene.Texture(pixels), unlit=True),
        50 * SQUARE[0][:, :2],
    )
    world = WarpScene().add(MeshGeom(Model((Part("floor", (plate,)),)), solid=False))
    light, places, _ = seen(world, (0, 0, 1), (1, 0, 1), 96, fidelity="medium")
    far = light[(places[..., 0] > 4) & (places[..., 0] < 7)]
    assert far[:, 0].min() < 0.05 and far[:, 0].max() > 0.95
    assert abs(far[:, 1] - 0.5).max() < 0.15


def test_a_geom_that_is_added_later_is_shaded_as_if_it_had_been_there():
    def furnished(world):
        lamp = Model((Part("plate", (Mesh(*SQUARE),)),), (Light(position=(2, 0, 1)),))
        return world.add(scene.PlaneGeom(poses=poses_at([(0, 0, -1)]))).add(MeshGeom(lamp))

    world, eye = balls([(3, 0, 1)], 1), (0, 0, 2)
    early = Renderer(world)
    late = Renderer(furnished(world))
    for renderer in early, late:
        renderer.set_cameras(eye, look_at(eye, (3, 0, 0)))
    np.testing.assert_array_equal(frames(early)["rgb"], frames(late)["rgb"])
