"""A CPU's packets of rays against the plain kernel, which a GPU runs."""

import numpy as np
import pytest
import trimesh
import warp as wp
from scipy.spatial.transform import Rotation

from tests.render.stills import linear
from tests.scene.oracles import placed, random_poses, unit
from tests.scene.test_geoms import BALL, TORUS
from track_gen import sim
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.structs import filled
from track_gen._src.render.buffers import OVERLAY, Eyes, Sight, Surface
from track_gen._src.render.film import srgb
from track_gen._src.render.tracing.job import tracing_job
from track_gen._src.render.tracing.plain import trace
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen.render import Renderer, look_at
from track_gen.scene import (
    BoxGeom,
    CapsuleGeom,
    ConeGeom,
    Cones,
    Ground,
    MeshGeom,
    PlaneGeom,
    Road,
    SphereGeom,
    VolumeGeom,
    Walls,
    WarpScene,
    build_scene,
)
from track_gen.settings import preset

# No side is a multiple of a tile's, and some rays are exactly along an axis.
ACROSS, UP = np.meshgrid(np.linspace(-1.2, 1.2, 37), np.linspace(-0.6, 0.6, 23))
PINHOLE = unit(np.stack([np.ones_like(UP), ACROSS, UP], -1))
KINDS = {
    "box": lambda sizes, **poses: BoxGeom(sizes, **poses),
    "sphere": lambda sizes, **poses: SphereGeom(sizes[:, 0], **poses),
    "plane": lambda _, **poses: PlaneGeom(**poses),
    "capsule": lambda sizes, **poses: CapsuleGeom(sizes[:, 0], sizes[:, 1], **poses),
    "cone": lambda sizes, **poses: ConeGeom(sizes[:, 0], 3 * sizes[:, 1], **poses),
    "mesh": lambda _, **poses: MeshGeom(TORUS, **poses),
    "volume": lambda _, **poses: VolumeGeom(BALL, **poses),
}


def both_ways(scene, places, turns, rays=PINHOLE, limit=1e4, overlay=None, indices=None):
    indices = np.arange(len(places)) % scene.num_scenes if indices is None else indices
    eyes = filled(
        Eyes,
        positions=wp.array(places, wp.vec3, device="cpu"),
        orientations=wp.array(turns, wp.quat, device="cpu"),
        scenes=wp.array(indices, int, device="cpu"),
        rays=wp.array(rays, wp.vec3, device="cpu"),
    )
    over = {"overlay": overlay.data, "overlaid": -1} if overlay else {}
    sight = filled(Sight, scene=scene.data, geoms=-1, limit=limit, **over)
    found, plain = (wp.empty((len(places), *rays.shape[:2]), Surface, "cpu") for _ in range(2))
    tracing_job(sight, eyes, found)(LaunchContext.for_call(scene.device))
    wp.launch(trace, plain.size, [0, None, sight, eyes, plain], device="cpu")
    return found.numpy(), plain.numpy()


def assert_alike(found, plain, on_edges=1e-3):
    """A ray on an edge may get either neighbour. One that grazes an outline may pass it."""
    is_close = np.isclose(found["distance"], plain["distance"], rtol=1e-4, atol=1e-5)
    assert (~is_close).mean() < 2e-4
    assert (found["geom"] != plain["geom"]).mean() < 2e-4
    outside = plain["distance"] > 0
    for name in ("element", "slot", "face"):
        assert (found[name] != plain[name])[outside].mean() < on_edges, name
    assert (np.abs(found["normal"] - plain["normal"]).max(-1) > 0.01)[outside].mean() < on_edges


def any_turns(rng, count):
    return unit(rng.normal(size=(count, 4)))


@pytest.mark.parametrize("coherent", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_packets_meet_each_kind_of_body_from_outside_and_inside(kind, coherent):
    rng, count = np.random.default_rng(0), 1 if kind == "plane" else 11
    poses, scales = random_poses(rng, count, 2.0), rng.uniform(0.6, 2.0, count)
    sizes = rng.uniform(0.2, 0.6, (count, 3))
    scene = WarpScene(1, "cpu").add(KINDS[kind](sizes, poses=poses, scales=scales))
    places = rng.uniform(-2.5, 2.5, (400, 3))
    depth = scene.query_sdf(places)[0].numpy()
    places = np.vstack([places[depth < -0.01][:2], places[depth > 0.01][:14]])
    rays = PINHOLE if coherent else unit(rng.uniform((0.01, -1, -1), 1, PINHOLE.shape))
    found, plain = both_ways(scene, places, any_turns(rng, 16), rays, limit=3.0)
    assert (found["distance"][:2] == 0).all() and 0.05 < (found["geom"][2:] == 0).mean() < 0.9
    assert_alike(found, plain)


@pytest.mark.parametrize("edges", [Walls, Cones])
@pytest.mark.parametrize("courses", ["f1tenth", "hills", "figure-eight", "stage"])
def test_packets_meet_a_course_from_the_road_from_above_and_from_beneath(courses, edges, thorough):
    settings, rng = preset(courses).with_values(num_envs=3, device="cpu"), np.random.default_rng(1)
    track, width = settings.build().result, 2 * settings.config.half_width
    scene, views = build_scene(track, [Road(), edges(), Ground()]), 300 if thorough else 24
    env = np.arange(views) % 3
    places = track.center.numpy().reshape(3, -1, 3)[env, rng.integers(track.count.numpy()[env])]
    offsets = rng.uniform((-0.7, -0.7, -0.05), (0.7, 0.7, 0.3), (views, 3))
    offsets[::4] *= 10
    turns = Rotation.from_euler("ZYX", rng.uniform(-1, 1, (views, 3)) * (np.pi, 0.3, 0.2))
    found, plain = both_ways(scene, places + width * offsets, turns.as_quat())
    assert set(np.unique(found["geom"])) == {-1, 0, 1, 2}
    assert_alike(found, plain, on_edges=3e-3)


def test_no_ray_slips_between_the_triangles_of_a_mesh():
    ball = trimesh.creation.icosphere(3)
    scene = WarpScene(1, "cpu").add(MeshGeom(ball))
    targets = np.vstack([ball.vertices, ball.vertices[ball.edges_unique].mean(1)])
    rays = unit(targets[targets[:, 0] < -0.5] + (3, 0, 0))[None]
    found, _ = both_ways(scene, np.array([[-3.0, 0, 0]]), np.array([[0.0, 0, 0, 1]]), rays)
    assert found.size > 500 and (found["distance"] < 2.7).all()


def test_the_overlay_hides_and_is_hidden_and_senseless_views_see_nothing():
    scene = WarpScene(1, "cpu").add(PlaneGeom())
    overlay = WarpScene(1, "cpu").add(BoxGeom([0.5, 0.5, 0.5], poses=placed((3, 0, 0))))
    places, turns = np.tile([0.0, 0.01, 1.0], (5, 1)), np.tile([0.0, 0, 0, 1], (5, 1))
    places[1, 0], turns[2] = np.nan, np.nan
    found, plain = both_ways(scene, places, turns, overlay=overlay, indices=[0, 0, 0, -1, 1])
    assert set(np.unique(found["geom"][0])) == {-1, 0, OVERLAY}
    assert (found["geom"][1:] == -1).all() and np.isinf(found["distance"][1:]).all()
    assert_alike(found, plain)


def test_a_camera_on_a_surface_sees_out_of_it():
    scene = WarpScene(1, "cpu").add(PlaneGeom()).add(BoxGeom([1, 1, 1], poses=placed((-1, 0, 0))))
    found, plain = both_ways(scene, np.zeros((1, 3)), np.array([[0.0, 0, 0, 1]]))
    assert (found["distance"][0] == np.where(UP < -1e-6, 0, np.inf)).all()
    assert (found["distance"] == plain["distance"]).all()


@wp.kernel(enable_backward=False)
def _normals(keys: wp.array[int], out: wp.array2d[float]):
    e, k = wp.tid()
    rng = wp.rand_init(keys[e], k)
    out[e, k] = wp.randn(rng)


def test_a_lidar_draws_the_noise_that_a_gpu_draws():
    scene = WarpScene(50, "cpu").add(PlaneGeom())
    body, down = sim.Multirotor(50, device="cpu").state, sim.Mount((0, 0, 10), pitch=90)
    exact, noisy = (sim.Lidar(scene, body, 203, fov=10, noise=n, mount=down) for n in (0, 1))
    expected = wp.empty((50, 203), float, "cpu")
    wp.launch(_normals, expected.shape, [noisy._keys, expected], device="cpu")
    errors = noisy.scan().numpy() - exact.scan().numpy()
    assert errors == pytest.approx(expected.numpy(), abs=1e-5)


@pytest.mark.parametrize("fidelity", ["low", "veryhigh"])
def test_a_picture_by_tiles_is_the_picture_by_pixels(fidelity, monkeypatch):
    track = preset("f1tenth").with_values(num_envs=2, device="cpu").build().result
    scene = build_scene(track, [Walls(), Road(), Ground()])
    centres = track.center.numpy().reshape(2, -1, 3)

    def picture():
        renderer = Renderer(scene, 37, 23, fidelity=fidelity)
        places = centres[:, 0] + np.array([0.2, 0.1, 0.7])  # or whole rows would lie along seams
        renderer.set_cameras(places, look_at(places, centres[:, 30]))
        return renderer.render()["rgb"].numpy().astype(int)

    def by_pixels(plain, _, image, *args):
        return loaded_job(plain, image.size, [None, *args], image.device)

    tiled = picture()
    for module in ("renderer", "tracing.job", "shading.shader"):
        monkeypatch.setattr(f"track_gen._src.render.{module}.pixel_job", by_pixels)
    assert tiled.std() > 10 and (np.abs(picture() - tiled).max(-1) > 1).mean() < 0.005


@wp.kernel(enable_backward=False)
def _levels(lights: wp.array[float], out: wp.array[wp.uint8]):
    out[wp.tid()] = srgb(lights[wp.tid()])


def test_each_level_of_srgb_ends_where_the_standard_says():
    lights = linear(np.arange(256)[:, None] + [-0.47, 0, 0.47]).ravel()
    lights = wp.array([*lights, -1, np.nan, 7, np.inf], float, device="cpu")
    out = wp.empty(len(lights), wp.uint8, "cpu")
    wp.launch(_levels, len(lights), [lights, out], device="cpu")
    assert out.numpy().tolist() == [*np.arange(256).repeat(3), 0, 0, 255, 255]
