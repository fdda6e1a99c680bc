"""Entities that run into vehicles faster than their own width in a step."""

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from tests.sim.test_scenarios import scenario_of, stay
from tests.sim.test_traffic import TOLERANT, plain, poses
from track_gen import scene, sim

SPEED, THIN = 100.0, 0.01
TIP_FIRST = Rotation.from_euler("y", 90, degrees=True).as_matrix()
SHAPES = {  # what it is, how it is turned, and how far it reaches ahead and aside
    "sphere": (scene.SphereGeom([THIN]), np.eye(3), THIN, THIN),
    "plate": (scene.BoxGeom([[THIN, 0.5, 0.5]]), np.eye(3), THIN, 0.5),
    "pole": (scene.CapsuleGeom([THIN], [1.0]), np.eye(3), THIN, THIN),
    "cone": (scene.ConeGeom([THIN], [0.05]), TIP_FIRST, 0.05, THIN),
    "mesh": (scene.MeshGeom(trimesh.creation.box([2 * THIN, 1, 1])), np.eye(3), THIN, 0.5),
}
both = pytest.mark.parametrize("kind", ["car", "drone"])


class Range:
    """Two vehicles at rest that face along x, and an entity each that `pose(env, time)` moves."""

    def __init__(self, kind, geom, pose, phase="after_step", wall=None, jumps=False):
        def setup(stage):
            self.index, live = stage.add(geom, jumps=jumps)

            def move(ctx, mask):
                self.steps += mask is None
                for e in range(2):
                    turn, offset = pose(e, self.steps * stage.env.dt)
                    live.numpy()[e, 0, :3] = np.column_stack([turn, self.centre[e] + offset])

            stage.after_reset(move)
            getattr(stage, phase)(move)

        self.steps, options = 0, {"task": TOLERANT, "parts": [], "new_courses": False}
        if kind == "car":
            start, build, courses = np.array([[400.0, 0, 0]] * 2), sim.CarEnv, plain()
            self.centre, self.half = start + np.array([0, 0, 0.1]), (0.29, 0.155)
            options["vehicle"] = "f1tenth"
        else:
            build, courses = sim.DroneEnv, "drone-arena"
            gates = build(courses, 2, new_courses=False).course.result.position.numpy()
            self.centre = start = gates.reshape(2, -1, 3)[:, 0].astype(float)
            options["vehicle"], self.half = {"model": "x500", "radius": 0.2}, (0.2, 0.2)
        walls = np.tile(np.eye(4), (2, 1, 1))
        walls[:, :3, 3] = self.centre + np.array([wall or 999, 0, 0])
        options["scenery"] = [scene.BoxGeom([[THIN, 9, 9]] * 2, range(3), walls, name="wall")]
        self.env = build(courses, 2, scenario=scenario_of(setup), dt=0.02, **options)
        self.env.reset(spawn_points=poses(start, [0, 0]))
        self.start = start

    def step(self):
        crashed, now = stay(self.env).crashed.numpy().tolist(), self.env.vehicle.host_state()
        assert now["contact"].tolist() == [self.index if hit else -1 for hit in crashed]
        return crashed, now["position"] - self.start, now["velocity"]


@both
@pytest.mark.parametrize("shape", SHAPES)
def test_it_carries_off_the_vehicle_that_it_hits_and_not_the_one_that_it_grazes(kind, shape):
    geom, turn, ahead, aside = SHAPES[shape]
    past = aside + (0.155 if kind == "car" else 0.2) + 0.003
    shot = Range(kind, geom, lambda e, t: (turn, [SPEED * t - 1, e * past, 0]))
    crashed, moved, velocity = shot.step()
    assert crashed == [1, 0]
    assert moved == pytest.approx(np.diag([1 + ahead + shot.half[0], 0, 0])[:2], abs=0.01)
    assert velocity == pytest.approx(np.diag([SPEED, 0, 0])[:2], abs=0.5)


@both
def test_one_that_moves_before_the_vehicle_is_reported_too(kind):
    geom, turn, *_ = SHAPES["plate"]
    shot = Range(kind, geom, lambda e, t: (turn, [SPEED * t - 1, 2 * e, 0]), "before_step")
    crashed, moved, _ = shot.step()
    assert crashed == [1, 0] and moved[0, 0] > 1 + shot.half[0]


@both
def test_a_bar_that_spins_on_the_spot_strikes_what_is_within_its_reach(kind):
    def pose(e, time):  # its end is across the vehicle half way through the step
        turn = Rotation.from_euler("z", np.pi / 2 + SPEED * (0.01 - time)).as_matrix()
        return turn, [0, -2.0 - 1.3 * e, 0]

    crashed, moved, velocity = Range(kind, scene.BoxGeom([[3, THIN, 1]]), pose).step()
    assert crashed == [1, 0] and moved[0, 0] > 1
    assert np.linalg.norm(velocity[0]) == pytest.approx(2 * SPEED, rel=0.1)


@both
def test_it_pushes_no_vehicle_through_a_wall(kind):
    geom, turn, *_ = SHAPES["plate"]
    shot = Range(kind, geom, lambda e, t: (turn, [SPEED * t - 1, 0, 0]), wall=0.7)
    crashed, moved, _ = shot.step()
    assert crashed == [1, 1] and moved[:, 0] == pytest.approx(0.69 - shot.half[0], abs=0.005)
    stay(shot.env)
    assert (shot.env.vehicle.state.position.numpy() - shot.start)[:, 0].max() < 0.7 - shot.half[0]


def test_one_that_jumps_strikes_nothing_on_the_way():
    geom, turn, *_ = SHAPES["plate"]
    shot = Range("car", geom, lambda e, t: (turn, [SPEED * t - 1, 0, 0]), jumps=True)
    assert shot.step()[0] == [0, 0]
    with pytest.raises(ValueError, match="jumps must be True"):
        Range("car", scene.PlaneGeom(), None)
