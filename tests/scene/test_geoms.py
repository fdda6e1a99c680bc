import gc

import numpy as np
import pytest
import trimesh
import warp as wp

from tests.scene import oracles
from tests.scene.oracles import placed, random_poses, vectors
from track_gen.exec import CaptureError
from track_gen.scene import (
    BoxGeom,
    CapsuleGeom,
    ConeGeom,
    MeshGeom,
    PlaneGeom,
    SdfVolume,
    SphereGeom,
    VolumeGeom,
    WarpScene,
)

TORUS = oracles.torus()
NODES = np.moveaxis(np.mgrid[-1:1:81j, -1:1:81j, -1:1:81j], 0, -1)
BALL = SdfVolume(np.linalg.norm(NODES, axis=-1) - 0.5, (-1, -1, -1), 0.025)
KINDS = {
    "box": (lambda **k: BoxGeom([0.6, 0.4, 0.3], **k), lambda x: oracles.box(x, (0.6, 0.4, 0.3))),
    "sphere": (lambda **k: SphereGeom(0.5, **k), lambda x: np.linalg.norm(x, axis=-1) - 0.5),
    "plane": (PlaneGeom, lambda x: x[..., 2]),
    "capsule": (
        lambda **k: CapsuleGeom(0.3, 0.4, **k),
        lambda x: oracles.segment(x, (0, 0, -0.4), (0, 0, 0.4)) - 0.3,
    ),
    "cone": (lambda **k: ConeGeom(0.7, 0.9, **k), lambda x: oracles.cone(x, 0.7, 0.9)),
    "mesh": (lambda **k: MeshGeom(TORUS, **k), lambda x: oracles.solid(x, TORUS)),
    "volume": (lambda **k: VolumeGeom(BALL, **k), lambda x: np.linalg.norm(x, axis=-1) - 0.5),
}


def posed(kind, device, count):
    rng = np.random.default_rng(1)
    pose, scale = random_poses(rng, 1)[0], 1.7
    make, distance = KINDS[kind]
    scene = WarpScene(1, device).add(make(poses=pose, scales=scale))
    points = rng.uniform(-0.85, 0.85, (count, 3)) * scale @ pose[:3, :3].T + pose[:3, 3]
    tolerance = 2e-3 if kind == "volume" else 1e-5
    return scene, points, lambda p: scale * distance(oracles.local(p, pose, scale)), tolerance


@pytest.mark.parametrize("kind", KINDS)
def test_distances_normals_and_closest_points_agree_with_the_oracle(kind, device):
    scene, points, distance, tolerance = posed(kind, device, 500)
    sdf, normals, closest = (array.numpy() for array in scene.query_sdf(points))
    expected = distance(points)
    assert min((expected < 0).sum(), (expected > 0).sum()) > 20
    np.testing.assert_allclose(sdf, expected, atol=tolerance * (1 + 2 * (kind == "volume")))
    np.testing.assert_allclose(distance(closest.astype(float)), 0, atol=10 * tolerance)
    slopes = np.stack([distance(points + step) - expected for step in 1e-6 * np.eye(3)], 1) / 1e-6
    assert np.quantile(np.abs(normals - slopes).max(1), 0.98) < 40 * tolerance


@pytest.mark.parametrize("radius", [0.0, 0.08])
@pytest.mark.parametrize("kind", KINDS)
def test_a_cast_ends_on_the_surface_and_passes_through_nothing(kind, radius, device):
    count = 60 if kind == "mesh" else 400
    scene, points, distance, tolerance = posed(kind, device, count)
    points, targets = points[distance(points) > 0.1], points[::-1]
    directions = oracles.unit(targets[: len(points)] - points + 1e-3)
    hits = scene.cast_rays(points, 3 * directions, radius=radius, max_distance=1.2)
    travel, hit = hits.distance.numpy(), hits.geom.numpy() == 0
    assert 5 < hit.sum() < len(points) and np.isinf(travel[~hit]).all()
    ends = points[hit] + directions[hit] * travel[hit, None]
    np.testing.assert_allclose(distance(ends), radius, atol=tolerance)
    np.testing.assert_allclose(distance(hits.point.numpy()[hit].astype(float)), 0, atol=tolerance)
    lifted = ends + 1e-3 * hits.normal.numpy()[hit]
    np.testing.assert_allclose(distance(lifted) - distance(ends), 1e-3, atol=2e-5)
    for share in np.linspace(0, 1, 15):
        on_the_way = points + directions * np.minimum(travel, 1.2)[:, None] * share
        assert (distance(on_the_way) > radius - tolerance).all()


@pytest.mark.parametrize("kind", KINDS)
def test_a_ray_from_inside_ends_at_once(kind, device):
    scene, points, distance, _ = posed(kind, device, 200)
    inside = points[distance(points) < -0.01]
    assert (scene.cast_rays(inside, inside, max_distance=1e-3).distance.numpy() == 0).all()


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "plane"])
def test_triangles_lie_on_the_surface_and_face_outward(kind, device):
    scene, _, distance, _ = posed(kind, device, 1)
    vertices, faces = scene.geoms[0].triangles()
    np.testing.assert_allclose(distance(vertices.astype(float)[:300]), 0, atol=3e-3)
    assert trimesh.Trimesh(vertices, faces, process=False).volume > 1


def test_many_scenes_of_many_elements_agree_with_brute_force(device):
    rng = np.random.default_rng(2)
    offsets = np.cumsum([0, 1, 0, 2, 3, 64, 65, 200])
    half, poses = rng.uniform(0.02, 0.4, (offsets[-1], 3)), random_poses(rng, offsets[-1], 2)
    poses[150:170] = poses[150]
    boxes = BoxGeom(half, offsets, poses)
    scene = WarpScene(7, device).add(boxes).add(SphereGeom(0.3))
    points, owner = rng.uniform(-3, 3, (2100, 3)), np.repeat(np.arange(7), 300)
    each = np.stack(
        [oracles.box(oracles.local(points, p), h) for p, h in zip(poses, half, strict=True)], 1
    )
    each[owner[:, None] != np.repeat(np.arange(7), np.diff(offsets))] = np.inf
    expected = np.minimum(each.min(1), np.linalg.norm(points, axis=1) - 0.3)

    by_offsets = scene.query_sdf(points, np.arange(8) * 300, distance_only=True).numpy()
    np.testing.assert_allclose(by_offsets, expected, atol=1e-5)
    order = rng.permutation(2100)
    hits = boxes.query_closest(points[order], scene_indices=owner[order])
    np.testing.assert_allclose(hits.distance.numpy(), each.min(1)[order], atol=1e-5)
    np.testing.assert_allclose(each[order, hits.element.numpy()], each.min(1)[order], atol=1e-5)

    ends = rng.uniform(-3, 3, points.shape)
    pierced = [
        oracles.pierces_box(oracles.local(points, p), oracles.local(ends, p), h)
        for p, h in zip(poses, half, strict=True)
    ]
    rays = scene.cast_rays(points, ends - points, scene_indices=owner, geoms="box")
    reached = rays.distance.numpy() <= np.linalg.norm(ends - points, axis=1)
    np.testing.assert_array_equal(reached, (np.stack(pierced, 1) & np.isfinite(each)).any(1))


@pytest.mark.parametrize("dtype", [wp.bool, wp.int32, None])
def test_masked_distant_and_broken_queries_are_misses(dtype, device):
    scene = WarpScene(1, device).add(SphereGeom(1.0))
    mask = [True, False, True, True]
    mask = mask if dtype is None else wp.array(mask, dtype=dtype, device=device)
    points = [(2, 0, 0), (2, 0, 0), (9, 0, 0), (np.nan, 0, 0)]
    hits = scene.query_closest(points, query_mask=mask, max_distance=5)
    assert hits.distance.numpy().tolist() == [1, np.inf, np.inf, np.inf]
    assert hits.geom.numpy().tolist() == [0, -1, -1, -1]
    rays = scene.cast_rays([(2, 0, 0)] * 2, [(0, 0, 0), (np.nan, 0, 0)])
    assert np.isinf(rays.distance.numpy()).all() and len(scene.query_sdf([])[0]) == 0


def test_a_recorded_query_follows_updates_growth_and_new_geoms(device):
    geom = BoxGeom([[0.5] * 3], [0, 1, 1], capacity=3)
    scene = WarpScene(2, device).add(geom)
    points, offsets = vectors(device, [(2, 0, 0)] * 2), wp.array([0, 1, 2], int, device=device)
    scene.query_sdf(points, offsets)
    with wp.ScopedCapture(device, force_module_load=False) as capture:
        sdf, _, _ = scene.query_sdf(points, offsets)

    def replayed():
        wp.capture_launch(capture.graph)
        return sdf.numpy().tolist()

    assert replayed() == [1.5, np.inf]
    geom.update(poses=placed((1, 0, 0)))
    assert replayed() == [0.5, np.inf]
    geom.update(half_extents=[[0.25] * 3] * 3, scene_offsets=[0, 1, 3], scales=[1, 2, 4])
    assert replayed() == [0.75, 1.0]
    geom.update(scene_offsets=[0, 0, 1])
    scene.add(PlaneGeom(poses=placed((0, 0, -3))))
    del scene, geom
    gc.collect()
    assert replayed() == [3.0, 0.75]


def test_an_update_can_be_recorded(device):
    geom = SphereGeom([1.0, 1.0], poses=placed((0, 0, 0), (9, 0, 0)))
    scene, points = WarpScene(1, device).add(geom), vectors(device, [(4, 0, 0)])
    poses, out = wp.clone(geom.poses), scene.query_sdf(points, distance_only=True)
    with wp.ScopedCapture(device, force_module_load=False) as capture:
        geom.update(poses=poses)
        scene.query_sdf(points, distance_only=True, out=out)
        with pytest.raises(CaptureError, match="poses from the host"):
            geom.update(poses=placed((0, 0, 0), (1, 0, 0)))
    poses.assign(placed((np.nan, 0, 0), (10, 0, 0)).astype(np.float32))
    wp.capture_launch(capture.graph)
    assert out.numpy().tolist() == [5.0]


def test_meshes_can_be_replaced_and_added(device):
    cube = trimesh.creation.box((2, 2, 2))
    geom = MeshGeom([cube], [0, 1, 1], capacity=2)
    scene = WarpScene(2, device).add(geom)
    geom.update(meshes=[(cube.vertices * 2, cube.faces), cube], scene_offsets=[0, 1, 2])
    assert scene.query_sdf([(3, 0, 0)] * 2, [0, 1, 2])[0].numpy().tolist() == [1, 2]


def test_a_mesh_that_is_not_solid_has_no_inside(device):
    room = WarpScene(1, device).add(MeshGeom(trimesh.creation.box((2, 2, 2)), solid=False))
    assert room.query_sdf([(0.5, 0, 0)])[0].numpy() == pytest.approx(0.5)
    ray = room.cast_rays([(0.5, 0.1, 0)], [(-1, 0, 0)])
    assert ray.distance.numpy() == pytest.approx(1.5) and ray.normal.numpy()[0, 0] == 1


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda s: BoxGeom([[1, 1]]), r"half_extents must be an array of shape \[n, 3\]"),
        (lambda s: BoxGeom([[1, -1, 1]]), "half_extents must be > 0.*index 0"),
        (lambda s: SphereGeom([1, np.nan]), "radii must be finite.*index 1"),
        (lambda s: SphereGeom("big"), "radii must be .* of numbers"),
        (lambda s: SphereGeom([1, 2], [0, 1]), "rise from 0 to the number of elements, 2"),
        (lambda s: SphereGeom([1, 2], capacity=1), "capacity must be an integer >= 2"),
        (lambda s: SphereGeom([1, 2], scales=[1]), "2 radii and 1 scales"),
        (lambda s: SphereGeom(1, poses=np.diag([2, 2, 2, 1])), "poses must be rigid"),
        (lambda s: SphereGeom(1, poses=placed((1, 2, 3))[0].T), "last column"),
        (lambda s: SphereGeom(1).query_sdf([(0, 0, 0)]), "in no scene yet"),
        (lambda s: MeshGeom(([(0, 0, 0)] * 3, [(0, 1, 3)])), "faces must be vertex indices"),
        (lambda s: MeshGeom([TORUS, 3]), r"meshes\[1\] must be a path"),
        (lambda s: VolumeGeom(np.zeros((2, 2, 2))), "must be an SdfVolume"),
        (lambda s: SdfVolume(np.zeros((2, 2)), (0, 0, 0), 1), "values must be a 3D array"),
        (lambda s: SdfVolume.from_mesh(TORUS, 1e-5), "use larger voxels"),
        (lambda s: s.add(SphereGeom(1, [0, 1])), r"num_scenes \+ 1 = 3"),
        (lambda s: s.add(s["sphere"]), "in a scene already"),
        (lambda s: s["sphere"].update(radii=[1, 1, 1]), "capacity of 2"),
        (lambda s: s["sphere"].update(radii=[2, 2]), "needs scene_offsets"),
        (lambda s: s["sphere"].update(scene_offsets=[0, 1, 2]), "needs radii"),
        (lambda s: s["sphere"].update(radii=[2], scales=[0]), "scales must be > 0"),
        (lambda s: s["sphere"].update(radius=[1]), "no 'radius' to update"),
        (lambda s: s.query_sdf([(0, 0, 0)]), "need scene_offsets or scene_indices"),
        (lambda s: s.query_sdf([(0, 0, 0)], [0, 1, 2]), "number of points, 1"),
        (lambda s: s.query_sdf([(0, 0, 0)], scene_indices=[2]), "from 0 to 1; got 2"),
        (lambda s: s.query_sdf([(0, 0, 0)], [0, 1, 1], query_mask=[1, 1]), "as many as points"),
        (lambda s: s.query_sdf([(0, 0, 0)], [0, 1, 1], geoms="wall"), r"\('sphere'\)"),
        (lambda s: s.query_sdf([(0, 0, 0)], [0, 1, 1], mask=[1]), "no option 'mask'"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(mistake, message):
    scene = WarpScene(2, "cpu").add(SphereGeom(1, [0, 1, 1], capacity=2))
    with pytest.raises((TypeError, ValueError, RuntimeError), match=message):
        mistake(scene)
    scene["sphere"].update()
    assert scene.query_sdf([(3, 0, 0)] * 2, [0, 1, 2])[0].numpy().tolist() == [2, np.inf]


@pytest.mark.parametrize("kind", KINDS)
def test_gradients_agree_with_finite_differences(kind):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(3)
    geom = KINDS[kind][0]()
    scene = WarpScene(1, "cpu").add(SphereGeom(0.4, poses=placed((1, 1, 1)))).add(geom)
    given = [rng.uniform(-1.3, 1.3, (100, 3)), random_poses(rng, 1, 0.2), [1.3]]
    given = [torch.tensor(values, dtype=torch.float64) for values in given]
    before = scene.query_sdf(given[0], distance_only=True).numpy()

    def sdf(points, pose, scale):
        return scene.query_sdf_torch(points, poses={geom: pose}, scales={geom: scale})[0]

    jacobians = torch.autograd.functional.jacobian(sdf, tuple(given), vectorize=True)
    for index, jacobian in enumerate(jacobians):
        for _ in range(3):
            step = 2e-4 * torch.tensor(rng.normal(size=given[index].shape))
            moved = [
                [v + s * step if i == index else v for i, v in enumerate(given)] for s in (1, -1)
            ]
            measured = (sdf(*moved[0]) - sdf(*moved[1])) / 2
            error = (jacobian.reshape(100, -1) @ step.reshape(-1) - measured).abs() / 2e-4
            # A few points straddle a crease of the field.
            assert error.quantile(0.9) < 3e-3
            assert (measured.abs().max() > 1e-6) == ((kind, index) != ("plane", 2))  # no size
    np.testing.assert_array_equal(scene.query_sdf(given[0], distance_only=True).numpy(), before)


def test_masked_points_get_no_gradient():
    torch = pytest.importorskip("torch")
    scene = WarpScene(2, "cpu").add(SphereGeom([1, 2], [0, 1, 2]))
    points = torch.tensor([[[3.0, 0, 0], [0, 3, 0]]] * 2, requires_grad=True)
    mask = torch.tensor([[True, False], [True, True]])
    sdf = scene.query_sdf_torch(
        points, torch.tensor([0, 2, 4]), query_mask=mask, distance_only=True
    )
    assert sdf.tolist() == [[2, np.inf], [1, 1]]
    sdf.sum().backward()
    assert points.grad.tolist() == [[[1, 0, 0], [0, 0, 0]], [[1, 0, 0], [0, 1, 0]]]
