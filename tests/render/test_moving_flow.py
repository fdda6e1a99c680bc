import numpy as np
import pytest
import warp as wp
from scipy.ndimage import map_coordinates

from tests.render.test_rigs import BRICK, random_coordinates, random_pose, random_rig
from track_gen._src.sim.bodies.shapes import at
from track_gen.render import FlowStatus, Lens, Link, Renderer, Rig, RigGeom
from track_gen.scene import BoxGeom, WarpScene

LENSES = [
    Lens.from_fov(96, 72, 70),
    Lens(96, 72, [[70, 0, 45], [0, 68, 37], [0, 0, 1]], (-0.2, 0.04, 0.002, -0.003)),
    Lens(96, 72, [[50, 0, 47], [0, 50, 36], [0, 0, 1]], (0.03, -0.01, 0, 0), "fisheye"),
]


@pytest.mark.parametrize("lens", LENSES, ids=["pinhole", "distorted", "fisheye"])
def test_flow_warps_one_frame_onto_the_next_with_rigs_in_motion(lens):
    rng = np.random.default_rng(5)
    rig = random_rig(rng, 8)
    bases = np.array([at((9, 0, 0)) @ random_pose(rng) for _ in range(3)])
    values = [random_coordinates(rig, rng, 3)]
    geom = RigGeom(rig, [0, 1, 3], bases, values[0], 1.0)
    scene = WarpScene(2).add(BoxGeom([(0.1, 50, 50)], poses=[at((30, 0, 0))]))
    views = {"scene_indices": [1, 0, 1], "output": ("flow", "segmentation", "depth")}
    renderer = Renderer(scene, lens=lens, overlay=WarpScene(2).add(geom), **views)
    renderer.set_cameras([(4, 0, 0), (4, 1, 0), (5, 0, 1)], (0, 0, 0, 1))
    old_labels, old_cameras = (
        renderer.render()["segmentation"].numpy().copy(),
        renderer.extrinsics(),
    )
    values.append(values[0] + rng.normal(size=values[0].shape) * 0.003)
    for link in rig.links:
        if link.joint in ("revolute", "prismatic"):
            values[1][:, rig.coordinate_slices[link.name]] += 0.2
    moved = at((0.1, 0.2, -0.1)) @ bases
    geom.update(bases=moved, coordinates=values[1])
    renderer.set_cameras([(4.2, 0, 0), (4, 1.1, 0), (5, 0, 1)], (0, 0, 0.02, 0.9998))
    images = {name: image.numpy() for name, image in renderer.render().items()}
    back = rig.link_poses(bases, values[0]) @ np.linalg.inv(rig.link_poses(moved, values[1]))
    pixels = np.stack(np.meshgrid(np.arange(96.0), np.arange(72.0)), -1)
    agreed = []
    for view, first in enumerate((1, 0, 1)):
        labels, flow = images["segmentation"][view], images["flow"][view]
        on = (labels >> 24 == 32) & (images["flow_status"][view] == FlowStatus.VALID)
        seen = lens.unproject(pixels[on], images["depth"][view][on])
        points = np.c_[seen, np.ones(len(seen))] @ np.linalg.inv(renderer.extrinsics()[view]).T
        earlier = back[first:].reshape(-1, 4, 4)[labels[on] & 0xFFFFFF] @ points[..., None]
        expected = lens.project(earlier[:, :3, 0], old_cameras[view]) - pixels[on]
        assert np.abs(flow[on] - expected).max() < 0.02 and np.abs(expected).max() > 2
        came_from = (pixels + flow)[on].T[::-1]
        agreed += [*(map_coordinates(old_labels[view], came_from, order=0) == labels[on])]
    assert len(agreed) > 100 and np.mean(agreed) > 0.7


@pytest.mark.parametrize("offsets", [None, [0, 1, 2]])
def test_what_was_hidden_and_comes_back_elsewhere_has_not_travelled(offsets):
    count = 1 if offsets is None else 2
    box = BoxGeom([(1, 1, 1)] * count, offsets, [at((5, 2, 0))] * count)
    rig = RigGeom(Rig([Link("brick", BRICK)]), offsets, at((2, -1, 0)))
    renderer = Renderer(WarpScene(2).add(box), overlay=WarpScene(2).add(rig), output="flow")

    def pixels_in_motion(scale, height):
        scales = wp.full(count, scale, float, "cpu")
        box.update(poses=[at((5, 2, height))] * count, scales=scales)
        rig.update(bases=at((2, -1, height)), scales=scales)
        return (np.abs(renderer.render()["flow"].numpy()).max(-1) > 0.1).sum()

    assert [pixels_in_motion(*each) for each in ((1, 0), (0, 0), (1, 0.5))] == [0, 0, 0]
    assert pixels_in_motion(1, 0.3) > 200
