import numpy as np
import pytest
import warp as wp
from scipy.spatial.transform import Rotation

from track_gen._src.sim.bodies.shapes import WHITE, box
from track_gen.render import Link, Rig, RigGeom
from track_gen.scene import Model, Part, WarpScene

BRICK = box((0, -0.1, -0.05), (0.5, 0.1, 0.05), WHITE)
JOINTS = {"fixed": None, "revolute": "hinge", "prismatic": "slide", "spherical": "ball"}


def random_pose(rng):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.random(rng=rng).as_matrix(), rng.normal(size=3)
    return pose


def random_rig(rng, size=12):
    links = []
    for k in range(size):
        parent = links[rng.integers(max(k - 3, 0), k)].name if k > 1 else None
        joint, drawn = [*JOINTS][k % 4], BRICK if k % 5 else None
        links.append(Link(f"l{k}", drawn, parent, joint, rng.normal(size=3), random_pose(rng)))
    return Rig(links)


def random_coordinates(rig, rng, count):
    values = rng.normal(size=(count, len(rig.default_coordinates))) * 3
    for link in rig.links:
        if link.joint == "spherical":
            values[:, rig.coordinate_slices[link.name]] = Rotation.random(count, rng=rng).as_quat()
    return values


def by_mujoco(rig, base, coordinates):
    mujoco = pytest.importorskip("mujoco")
    spec = mujoco.MjSpec()

    def body(parent, name, pose):
        turn = Rotation.from_matrix(pose[:3, :3]).as_quat(scalar_first=True)
        added = parent.add_body(name=name, pos=pose[:3, 3], quat=turn)
        added.add_geom(size=[0.1, 0, 0])
        return added

    bodies = {None: body(spec.worldbody, "base", base)}
    for link in rig.links:
        bodies[link.name] = body(bodies[link.parent], link.name, link.origin)
        if kind := JOINTS[link.joint]:
            kind = getattr(mujoco.mjtJoint, f"mjJNT_{kind.upper()}")
            bodies[link.name].add_joint(name=link.name, type=kind, axis=link.axis)
    data = mujoco.MjData(model := spec.compile())
    for name, own in rig.coordinate_slices.items():
        if own.stop > own.start:
            data.joint(name).qpos = np.roll(coordinates[own], 1)
    mujoco.mj_kinematics(model, data)
    poses = np.tile(np.eye(4), (len(rig.links), 1, 1))
    for pose, link in zip(poses, rig.links, strict=True):
        pose[:3, :3], pose[:3, 3] = (
            data.body(link.name).xmat.reshape(3, 3),
            data.body(link.name).xpos,
        )
    return poses


def test_links_are_where_mujoco_puts_them_on_the_host_and_in_each_world(device):
    rng = np.random.default_rng(1)
    rig, offsets = random_rig(rng), [0, 3, 3, 4]
    bases, values = np.array([random_pose(rng) for _ in range(4)]), random_coordinates(rig, rng, 4)
    expected = np.array([by_mujoco(rig, *each) for each in zip(bases, values, strict=True)])
    assert np.allclose(rig.link_poses(bases, values), expected, atol=5e-5)
    assert np.allclose(rig.link_poses(bases[0], values[0]), expected[0], atol=5e-5)
    geom = RigGeom(rig, offsets)
    WarpScene(3, device).add(geom)
    geom.update(bases=bases, coordinates=values)
    for world, start in enumerate(offsets[:-1]):
        bodies = geom._bodies(world)
        assert len(bodies) == 9 * (offsets[world + 1] - start)
        wanted = expected[start:].reshape(-1, 4, 4)[bodies["element"]]
        assert np.allclose(bodies["position"], wanted[:, :3, 3], atol=5e-5)
        assert np.allclose(bodies["rotation"], wanted[:, :3, :3], atol=5e-5)


def test_a_recorded_update_reads_live_arrays_and_rays_meet_the_moved_link(device):
    rig = Rig([Link("slider", BRICK, joint="prismatic", axis=(2, 0, 0), origin=(1, 0, 0))])
    scene = WarpScene(2, device).add(geom := RigGeom(rig, [0, 1, 2], scales=[1, 2]))
    given = wp.zeros((2, 1), float, device)
    with wp.ScopedCapture(device) as capture:
        geom.update(coordinates=given)
    given.assign(np.float32([[0.5], [2.0]]))
    wp.capture_launch(capture.graph)

    def distances():
        rays = np.zeros((2, 3)), [(1, 0, 0)] * 2
        return scene.cast_rays(*rays, [0, 1, 2]).distance.numpy()

    assert np.allclose(distances(), [1.5, 6.0])
    geom.update(scales=[0, 1])
    assert np.allclose(distances(), [np.inf, 3.0])
    geom.coordinates.fill_(np.nan)
    geom.update()
    assert np.isinf(distances()).all()


def corners(model):
    return {
        part.name: mesh.vertices @ part.transform[:3, :3].T + part.transform[:3, 3]
        for part in model.parts
        for mesh in part.meshes
    }


def test_a_rig_from_a_model_rests_as_the_model_and_carries_the_parts_below_a_joint():
    rng = np.random.default_rng(2)
    frames = [random_pose(rng) for _ in range(5)]
    stretched = frames[1] @ np.diag([2, 0.5, 3, 1]), frames[3] @ np.diag([-1, 2, 1, 1])
    names, parents = ("stand", "arm", "hand", "finger", "base"), (-1, 0, 1, 2, -1)
    placed = frames[0], stretched[0], frames[2], stretched[1], frames[4]
    model = Model([Part(n, [BRICK], *at) for n, *at in zip(names, placed, parents, strict=True)])
    joints = {"finger": "spherical", "arm": ("prismatic", (0, 1, 0)), "base": "revolute"}
    rig, rest = Rig.from_model(model, joints), corners(model)
    assert all(np.allclose(v, rest[name], atol=1e-5) for name, v in corners(rig.posed()).items())
    values = rig.default_coordinates
    values[rig.coordinate_slices["arm"]] = 0.7
    moved = corners(rig.posed(None, values))
    for name in names:
        shift = 0.7 * frames[1][:3, 1] * (name in ("arm", "hand", "finger"))
        assert np.allclose(moved[name], rest[name] + shift, atol=1e-5)


BALL = Rig([Link("ball", BRICK, joint="spherical")])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Link("a", joint="hinge"), "the joint of 'a' must be 'fixed' or"),
        (lambda: Link("a", axis=(0, 0, 0)), "the axis of 'a' must be finite and not zero"),
        (lambda: Link("a", origin=2 * np.eye(4)), "the origin of 'a' must be rigid"),
        (lambda: Link("a", origin=(0, np.nan, 0)), "the origin of 'a' must be finite"),
        (lambda: Rig([Link("a", parent="b"), Link("b")]), "the parent of 'a'"),
        (lambda: Rig([Link("a"), Link("a")]), "'a' twice"),
        (lambda: Rig.from_model(Model([Part("arm")]), {"arn": "fixed"}), "'arm'"),
        (lambda: Rig.from_model(Model([Part("a")] * 2), {"a": "fixed"}), "2 parts are called"),
        (lambda: RigGeom(Rig([Link("a")])), "a link with a model"),
        (lambda: RigGeom(BALL, coordinates=[0, 0, 0, 0]), "of 'ball' must be a unit"),
        (lambda: RigGeom(BALL, coordinates=[0, 1]), r"coordinates must be .* \[n, 4\]"),
        (lambda: RigGeom(BALL, [0, 3], scales=[1, 1]), "one for each of 3; got 2"),
        (lambda: WarpScene(2).add(RigGeom(BALL, [0, 3])), "3 entries; got 2"),
    ],
)
def test_a_mistake_is_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()
