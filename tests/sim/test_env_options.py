"""An option changes what it names and no more, and arguments can be used again."""

import copy
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
import trimesh

import track_gen.gym  # noqa: F401
from track_gen import sim
from track_gen.policy import evaluate, load_policy
from track_gen.scene import Mesh, Model, Part, SphereGeom

HALL, TINY = "f1tenth-hall", {"width": 8, "height": 6}


@pytest.mark.parametrize("sensor", ["camera", "lidar", "probes", "landmarks"])
def test_a_mounts_dict_changes_only_what_it_names(sensor):
    def mount(options):
        return getattr(sim.CarEnv(HALL, 1, **{sensor: options}), sensor).mount

    usual = mount(True)
    assert usual.position[2] > 0
    assert mount({"mount": {"pitch": 10}}) == replace(usual, pitch=10)
    assert mount({"mount": sim.Mount(pitch=10)}).position == (0, 0, 0)


def test_geoms_survive_a_refusal_and_build_further_envs():
    pose = np.eye(4)[None].copy()
    pose[0, 2, 3] = 50
    ball = SphereGeom(1.0, poses=pose)
    arguments = {"scenery": [ball], "lidar": {"geoms": [ball]}}
    with pytest.raises(ValueError, match="images that can be observed are rgb, depth"):
        sim.CarEnv(HALL, 1, observe="instances", **arguments)
    first = sim.CarEnv(HALL, 1, **arguments)
    assert first.scene["sphere"] is ball
    ball.update(radii=[2.0])
    second = sim.CarEnv(HALL, 1, **arguments)
    third = gymnasium.make("TrackGen/Car-v0", courses=HALL, scenery=[ball]).unwrapped.native
    envs = first, second, third, copy.deepcopy(second)
    gaps = [env.scene["sphere"].query_sdf([(0, 0, 45)])[0].numpy()[0] for env in envs]
    assert gaps == pytest.approx([3, 4, 4, 4])


def test_a_look_chooses_the_lowest_tier_that_shows_it():
    env = sim.CarEnv(HALL, 1, camera=TINY | {"randomize": True}, cameras={"plain": {"look": {}}})
    assert [camera.renderer.fidelity for camera in env.cameras.values()] == ["medium", "low"]
    assert copy.deepcopy(env).camera.renderer.fidelity == "medium"
    with pytest.raises(ValueError, match=r"^randomize has no effect with fidelity='low'"):
        sim.CarEnv(HALL, 1, camera={"randomize": True, "fidelity": "low"})


def test_a_vision_env_keeps_its_history_beside_other_options():
    def channels(pixels):
        env = gymnasium.make("TrackGen/CarVision-v0", courses=HALL, observe="depth", pixels=pixels)
        return env.observation_space.shape[0]

    assert (channels({"depth_scale": 5}), channels({"history": 2})) == (3, 2)


def test_a_body_in_millimetres_is_refused():
    box = trimesh.creation.box((500, 300, 100))
    with pytest.raises(ValueError, match=r"500 m across.*in metres"):
        sim.CarEnv(HALL, 1, bodies=Model([Part("body", [Mesh(box.vertices, box.faces)])]))


def test_the_target_camera_follows_a_change_of_look():
    room = trimesh.creation.box((6, 6, 3))
    room.invert()
    env = sim.SceneEnv([room], 1, scenario=sim.TargetFrame(), camera=TINY | {"fidelity": "medium"})
    assert env.images["target_rgb"].numpy().max() > 50
    env.camera.renderer.look.exposure = -20
    env.reset()
    assert env.images["target_rgb"].numpy().max() == 0


def test_in_an_evaluation_each_course_has_its_own_look_in_any_batch():
    def skies(count):
        seen = []

        def policy(pixels):
            seen.append(pixels[:, :, 0, 0].tolist())
            return np.zeros((len(pixels), 2))

        colours = dict.fromkeys(("sky_color", "horizon_color"), ("#000000", "#ffffff"))
        camera = TINY | {"randomize": colours, "mount": {"pitch": -90}}
        loaded = load_policy(policy, env={"observe": "rgb", "camera": camera})
        evaluate(loaded, HALL, count=count, line=False, time_limit=0.05)
        return {*map(tuple, seen[-1])}

    two, three = skies(2), skies(3)
    assert (len(two), len(three)) == (2, 3) and two < three
