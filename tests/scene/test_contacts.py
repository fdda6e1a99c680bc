import numpy as np
import pytest
import shapely
import trimesh
import warp as wp
from scipy.optimize import nnls

from tests.runtime import shapes
from tests.scene import oracles
from tests.scene.oracles import placed, unit, vectors
from track_gen.scene import (
    BoxGeom,
    MeshGeom,
    PlaneGeom,
    Road,
    SdfVolume,
    VolumeGeom,
    Walls,
    WarpScene,
    build_scene,
)
from track_gen.sim import MAX_CONTACTS, SphereContacts


def fly(contacts, start, velocity, steps, dt=1 / 240, gravity=0.0):
    """Every position, and the last velocity."""
    position, moving = (vectors(contacts.scene.device, values) for values in (start, velocity))
    path = [position.numpy().astype(float)]
    for _ in range(steps):
        if gravity:
            moving.assign(moving.numpy() - np.float32([0, 0, gravity * dt]))
        contacts.step(position, moving, dt)
        path.append(position.numpy().astype(float))
    return np.array(path), moving.numpy()


def thin_wall(device, count):
    return WarpScene(count, device).add(BoxGeom([0.005, 0.25, 0.25], poses=placed((0.6, 0, 0.3))))


def planes(device, normals):
    """One scene for each row of half-spaces through the origin."""
    flat = np.reshape(normals, (-1, 3))
    poses, across = placed(*0 * flat), unit(np.cross(flat, (0.3, 0.5, 0.7)))
    poses[:, :3, :3] = np.stack([across, np.cross(flat, across), flat], 2)
    offsets = np.arange(len(normals) + 1) * len(normals[0])
    return WarpScene(len(normals), device).add(PlaneGeom(offsets, poses))


def test_a_fast_ball_and_a_thin_wall(device):
    contacts = SphereContacts(
        thin_wall(device, 6),
        0.02,
        gap=[0.005, 0.2, 0.2, 0.2, "auto", "auto"],
        speculative_scale=[1, 1, 0, 1, 1, 1],
        gap_gate=[None, None, None, 0.01, None, 0.01],
    )
    path, velocity = fly(contacts, [(-0.8, 0, 0.3)] * 6, [(40, 0, 0)] * 6, 60)
    # With a scale of 0 it freezes where a step first begins inside the gap: the eighth.
    expected = [9.2, 0.575, -0.8 + 8 / 6, 9.2, 0.575, 9.2]
    np.testing.assert_allclose(path[-1, :, 0], expected, atol=1e-5)
    np.testing.assert_allclose(velocity[:, 0], [40, 0, 0, 40, 0, 40], atol=1e-4)


def test_a_contact_is_reported_with_its_place_and_impulse(device):
    contacts = SphereContacts(thin_wall(device, 3), 0.02, gap=0.2, speculative_scale=0.5)
    start, velocity = [(0.475, 0, 0.3)] * 2 + [(0, 0, 0)], [(40, 0, 0), (1, 0, 0), (1, 0, 0)]
    _, velocity = fly(contacts, start, velocity, 1)
    found = contacts.result
    assert found.count.numpy().tolist() == [1, 1, 0] and found.blocked.numpy().tolist() == [1, 0, 0]
    assert velocity[0, 0] == pytest.approx(0.5 * 0.1 * 240)
    assert found.impulse.numpy()[::MAX_CONTACTS] == pytest.approx([28, 0, 0])
    assert found.gap.numpy()[0] == pytest.approx(0.1) and found.geom.numpy()[:2].tolist() == [0, -1]
    np.testing.assert_allclose(found.point.numpy()[0], (0.595, 0, 0.3), atol=1e-6)
    np.testing.assert_allclose(found.normal.numpy()[0], (-1, 0, 0))
    fly(contacts, np.zeros((3, 3)), np.zeros((3, 3)), 1)
    assert np.isnan(found.gap.numpy()).all()


def test_only_a_fixed_gap_stops_a_ball_through_the_middle_of_a_gate(device):
    centres, halves = oracles.frame_bars(0.1, 0.03, 0.03)
    scene = WarpScene(2, device).add(BoxGeom(halves, poses=placed(*centres)))
    contacts = SphereContacts(scene, 0.02, gap=[1.0, "auto"])
    path, _ = fly(contacts, [(-0.4, 0, 0)] * 2, [(200, 0, 0)] * 2, 1)
    assert path[1, 0, 0] < 0.05 and path[1, 1, 0] == pytest.approx(200 / 240 - 0.4)


def check_shots(device, make_geom, count, slack=0.0):
    rng = np.random.default_rng(0)
    centres, halves = oracles.frame_bars(0.25, 0.03, 0.02)
    centres, halves = np.r_[centres, [(0.6, 0, 0)]], np.r_[halves, [(0.005, 0.4, 0.4)]]
    pose = oracles.random_poses(rng, 1, 3.0)[0]
    scene = WarpScene(count, device).add(make_geom(halves, pose @ placed(*centres)))
    start = unit(rng.normal(size=(count, 3))) * rng.uniform(0.8, 1.2, (count, 1)) + (0.3, 0, 0)
    aim = rng.uniform((0, -0.45, -0.45), (0.6, 0.45, 0.45), (count, 3))
    velocity = unit(aim - start) * rng.uniform(1, 200, (count, 1))
    radius, dt, turn = 0.02, 1 / 120, pose[:3, :3].T
    contacts = SphereContacts(scene, radius, gap="auto", restitution=0.6, friction=0.1)
    path, final = fly(contacts, start @ turn + pose[:3, 3], velocity @ turn, 4, dt)
    path = oracles.local(path, pose)
    clearance = np.inf
    for centre, half in zip(centres, halves, strict=True):
        assert not oracles.pierces_box(path[:-1] - centre, path[1:] - centre, half).any()
        assert oracles.box(path - centre, half).min() > 0.995 * radius - slack
        free = oracles.path_to_box(start - centre, start + 4 * dt * velocity - centre, half)
        clearance = np.minimum(clearance, free)
    disturbed = (final != np.float32(velocity @ turn)).any(1)
    assert 0.3 < disturbed.mean() < 0.8
    assert not disturbed[clearance > 1.001 * radius + slack].any()
    assert disturbed[clearance < 0.995 * radius - slack].all()
    assert (np.linalg.norm(final, axis=1) <= np.linalg.norm(velocity, axis=1) * 1.00001).all()


def test_100000_shots_neither_tunnel_nor_stop_for_a_near_miss(device):
    check_shots(device, lambda halves, poses: BoxGeom(halves, poses=poses), 100_000)


def test_shots_at_a_mesh(device):
    def one_mesh(halves, poses):
        parts = [trimesh.creation.box(2 * h, pose) for h, pose in zip(halves, poses, strict=True)]
        return MeshGeom(trimesh.util.concatenate(parts))

    check_shots(device, one_mesh, 10_000)


def test_shots_at_volumes(device):
    def grids(halves, poses):
        volumes = []
        for half in halves:
            nodes = np.moveaxis(np.mgrid[[slice(-h - 0.04, h + 0.045, 0.005) for h in half]], 0, -1)
            volumes.append(SdfVolume(oracles.box(nodes, half), nodes[0, 0, 0], 0.005))
        return VolumeGeom(volumes, poses=poses)

    check_shots(device, grids, 5000, slack=1e-3)


@pytest.mark.parametrize(("size", "restitution"), [(1, 0.0), (1, 0.9), (1000, 0.0)])
def test_no_ball_leaves_a_walled_track(size, restitution, device):
    rng, count, width = np.random.default_rng(1), 100, 0.1 if size == 1 else 5
    centre = size * shapes.blob(0, 80 if size == 1 else 1000)
    track = shapes.make_track(device, [centre] * count, [width] * count)
    scene = build_scene(track, [Walls(width, 0.01)])
    contacts = SphereContacts(scene, 0.02, gap="auto", restitution=restitution)
    road = shapely.Polygon(shapes.loop(track, "outer", 0), [shapes.loop(track, "inner", 0)])
    room, hit = road.buffer(-0.0147), 0
    shapely.prepare(room)
    for _ in range(20):
        start = centre[rng.integers(len(centre), size=count)] + (0, 0, width / 2)
        velocity = unit(rng.normal(size=(count, 3)) * (1, 1, 0)) * rng.uniform(1, 200, (count, 1))
        path, final = fly(contacts, start, velocity, 12, 1 / 60)
        assert room.contains(shapely.linestrings(path.transpose(1, 0, 2)[..., :2])).all()
        hit += (final != np.float32(velocity)).any(1).sum()
    assert hit > 1000


@pytest.mark.parametrize("gap", [0.3, "auto"])
def test_a_ball_slides_over_the_seams_of_a_road(gap, device):
    track = shapes.make_track(device, [shapes.circle(10, 2000)], [1.0])
    contacts = SphereContacts(build_scene(track, [Road()]), 0.02, gap=gap)
    path, velocity = fly(contacts, [(10, -2, 0.02)], [(0, 20, 0)], 48, gravity=9.81)
    np.testing.assert_allclose(path[:, 0, 2], 0.02, atol=1e-5)
    np.testing.assert_allclose(velocity[0], (0, 20, 0), atol=1e-3)


@pytest.mark.parametrize("gap", [5.0, "auto"])
def test_contacts_in_a_corner_are_solved_together(gap, device):
    rng = np.random.default_rng(2)
    normals = unit(rng.normal(size=(400, 5, 3)) + np.array([0, 0, 0.2]))
    normals[..., 2] = np.abs(normals[..., 2]) + 0.02
    normals, start = unit(normals), np.array([0, 0, 1.0])
    free = rng.normal(size=(400, 3)) * 2 - (0, 0, 2)
    contacts = SphereContacts(planes(device, normals), 0.01, gap=gap)
    _, velocity = fly(contacts, [start] * 400, free, 1, dt=1.0)
    for rows, given, found in zip(normals, free, velocity, strict=True):
        # The nearest allowed velocity is allowed, and differs by pushes from the planes it is on.
        room = rows @ (start + found) - 0.01
        assert room.min() > -1e-4
        touched = np.r_[rows[room < 1e-4], np.zeros((1, 3))]
        assert nnls(touched.T, found - given)[1] < 1e-3
    result = contacts.result
    pushes = np.nan_to_num(result.normal.numpy()) * result.impulse.numpy()[:, None]
    np.testing.assert_allclose(pushes.reshape(400, -1, 3).sum(1), velocity - free, atol=2e-3)
    assert ((result.impulse.numpy().reshape(400, -1) > 0).sum(1) == 3).sum() > 50


@pytest.mark.parametrize("gap", [0.5, "auto"])
def test_restitution_and_friction_follow_their_laws(gap, device):
    ground = WarpScene(3, device).add(PlaneGeom())
    contacts = SphereContacts(
        ground, 0.02, gap=gap, restitution=[0.5, 0, 1], friction=[0, 0.1, 0.1]
    )
    _, velocity = fly(contacts, [(0, 0, 1)] * 3, [(10, 0, -30)] * 3, 20)
    np.testing.assert_allclose(velocity, [(10, 0, 15), (7, 0, 0), (4, 0, 30)], atol=1e-3)


def test_friction_holds_on_a_slope_up_to_its_angle(device):
    normal = np.array([np.sin(0.4), 0, np.cos(0.4)])
    contacts = SphereContacts(planes(device, [[normal]] * 2), 0.1, gap="auto", friction=[0.45, 0.2])
    path, velocity = fly(contacts, [0.1 * normal] * 2, np.zeros((2, 3)), 120, gravity=10)
    np.testing.assert_allclose(path[-1, 0], path[0, 0], atol=1e-5)
    assert np.linalg.norm(velocity[1]) == pytest.approx(5 * (normal[0] - 0.2 * normal[2]), 1e-3)


@pytest.mark.parametrize("mesh", [False, True])
def test_an_overlap_is_undone_without_a_kick(mesh, device):
    cube = MeshGeom(trimesh.creation.box((2, 2, 2))) if mesh else BoxGeom([1, 1, 1])
    contacts = SphereContacts(WarpScene(2, device).add(cube), 0.1, gap="auto")
    path, velocity = fly(contacts, [(0, 0.1, 1.05), (0, 0.1, 0.7)], np.zeros((2, 3)), 2)
    np.testing.assert_allclose(path[1:, :, 2], 1.1, atol=1e-5)
    assert not velocity.any()


def test_a_recorded_and_masked_step(device):
    contacts = SphereContacts(thin_wall(device, 3), 0.02, gap="auto")
    position = vectors(device, [(0, 0, 0.3), (0, 0, 0.3), (np.nan, 0, 0)])
    velocity, mask = vectors(device, [(40, 0, 0)] * 3), wp.array([1, 0, 1], int, device=device)
    with wp.ScopedCapture(device, force_module_load=False) as capture:
        contacts.step(position, velocity, 0.01, mask=mask)
    for _ in range(3):
        wp.capture_launch(capture.graph)
    np.testing.assert_allclose(position.numpy()[:, 0], [0.575, 0, np.nan], atol=1e-5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gap": "big"}, "gap must be a finite number >= 0, or 'auto'"),
        ({"gap": -1}, "gap must be a finite number >= 0"),
        ({"gap": [1, 2, 3]}, "one for each of 2 scenes"),
        ({"gap": 1, "speculative_scale": 2}, "speculative_scale must be"),
        ({"gap": 1, "restitution": [0, 1.5]}, "restitution must be"),
        ({"gap": 1, "geoms": "roof"}, "geoms must be among"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        SphereContacts(thin_wall("cpu", 2), 0.02, **options)
