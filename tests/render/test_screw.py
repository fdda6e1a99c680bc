import numpy as np
import warp as wp
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from track_gen._src.render.screw import screw


@wp.kernel(enable_backward=False)
def _between(poses: wp.array2d[wp.transform], t: float, out: wp.array[wp.mat44]):
    i = wp.tid()
    out[i] = wp.transform_to_matrix(screw(poses[i, 0], poses[i, 1], t))


def test_a_screw_is_the_exponential_of_its_twist():
    rng = np.random.default_rng(0)

    def twist(angle):
        matrix, axis = np.zeros((4, 4)), rng.normal(size=3)
        matrix[:3, :3] = np.cross(np.eye(3), axis / np.linalg.norm(axis) * angle)
        matrix[:3, 3] = rng.normal(size=3)
        return matrix

    def packed(matrix):
        turn = Rotation.from_matrix(matrix[:3, :3]).as_quat() * rng.choice([-1, 1])
        return [*matrix[:3, 3], *turn]

    twists = np.array([twist(angle) for angle in (0, 1e-7, 1e-4, 0.01, 0.5, 2, 3.1)])
    starts = expm(np.array([twist(2.0) for _ in twists]))
    poses = [[packed(a), packed(b)] for a, b in zip(starts, starts @ expm(twists), strict=True)]
    out = wp.empty(len(poses), wp.mat44, "cpu")
    for t in (0.0, 0.3, 1.0):
        given = wp.array(np.array(poses), wp.transform, device="cpu")
        wp.launch(_between, len(poses), [given, t, out], device="cpu")
        assert np.allclose(out.numpy(), starts @ expm(twists * t), atol=1e-5)
