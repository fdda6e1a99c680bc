"""Several cameras, cameras on some agents, and the stacks of pixels that policies observe."""

import collections
import copy

import numpy as np
import pytest
import warp as wp

from track_gen import policy, render, sim

TINY = {"width": 8, "height": 6}
REAR = {"width": 5, "height": 4, "mount": sim.Mount((0, 0, 0.3), yaw=180), "output": "depth"}


def cars(num_envs=3, **options):
    return sim.CarEnv("f1tenth-hall", num_envs, **{"camera": TINY, "seed": 0} | options)


def drive(env, steps):
    pilot = env.autopilot()
    for _ in range(steps):
        env.step(pilot.act())
    return env


def host(arrays):
    return {name: array.numpy().copy() for name, array in arrays.items()}


def test_a_named_camera_sees_what_it_would_alone():
    both, front = drive(cars(cameras={"rear": REAR}), 5), drive(cars(), 5)
    rear = drive(cars(camera=REAR), 5)
    assert list(both.cameras) == ["camera", "rear"] and both.cameras["camera"] is both.camera
    assert list(both.images) == ["rgb", "rear_depth"]
    assert np.array_equal(both.images["rgb"].numpy(), front.images["rgb"].numpy())
    assert np.array_equal(both.images["rear_depth"].numpy(), rear.images["depth"].numpy())


@pytest.mark.parametrize(("agents", "rows"), [([2, 1], [1, 2, 4, 5]), ("learners", [0, 3])])
def test_a_camera_on_some_agents_has_their_rows_of_one_on_all(agents, rows):
    eye = {"width": 24, "height": 8, "fov": 150, "output": sim.CHANNELS}
    options = {"opponents": 2, "randomize": {"sensor_latency": (0, 0.15)}}
    some, every = (cars(2, camera=eye | own, **options) for own in ({"agents": agents}, {}))
    assert some.camera.rows.tolist() == rows
    for env in (some, every):
        drive(env, 6).reset([False, True])
        drive(env, 3)
    assert every.images["flow"].numpy().any()
    for name, image in host(every.images).items():
        assert np.array_equal(some.images[name].numpy(), image[rows]), name


def test_each_channel_becomes_the_documented_bytes():
    names = "depth", "rgb", "normals", "flow", "segmentation", "classes"
    env = drive(cars(observe=names, pixels={"depth_scale": 3}), 8)
    assert env.observation_dim == 0 and env.camera.output == names
    seen, pixels = host(env.images), env.pixels["pixels"].numpy()
    labels = seen["segmentation"]
    expected = {
        "depth": 255 / (1 + seen["depth"][..., None] / 3),
        "rgb": seen["rgb"],
        "normals": 127.5 * (1 + seen["normals"]),
        "flow": 127.5 * (1 + seen["flow"] / (4 + abs(seen["flow"]))),
        "segmentation": np.where(labels == sim.BACKGROUND, 0, 1 + (labels >> 24))[..., None],
        "classes": (seen["classes"] + np.uint32(1))[..., None],  # the background wraps round to 0
    }
    assert pixels.shape == (3, 11, 6, 8) and np.isinf(seen["depth"]).any()
    for name, planes in env.pixel_layout["pixels"].items():
        assert np.ptp(pixels[:, planes]) > 1
        assert np.allclose(pixels[:, planes], expected[name].transpose(0, 3, 1, 2), atol=0.501)


@pytest.mark.parametrize("late", [0.0, 0.1])
def test_the_history_holds_the_last_frames_of_this_episode_alone(late, device):
    env = cars(
        observe="rgb", pixels={"history": 3}, vehicle={"sensor_latency": late}, device=device
    )
    pilot, rng = env.autopilot(), np.random.default_rng(0)
    past = [collections.deque([frame] * 3, 3) for frame in host(env.images)["rgb"]]
    for _ in range(25):
        env.step(pilot.act())
        for frames, frame in zip(past, host(env.images)["rgb"], strict=True):
            frames.append(frame)
        env.reset(mask := rng.random(3) < 0.15)
        for e in np.flatnonzero(mask):
            past[e].extend([host(env.images)["rgb"][e]] * 3)
        expected = [np.concatenate(frames, 2).transpose(2, 0, 1) for frames in past]
        assert np.array_equal(env.host_observations(), expected)


def test_the_history_waits_for_a_slow_camera():
    scenario = sim.VisualInertial(frame_stride=4)
    env = cars(1, scenario=scenario, dt=0.05, observe="depth", pixels={"history": 3})
    frames = [env.host_observations()[0, -1]]
    for step in range(1, 14):
        env.step()
        frames += [env.host_observations()[0, -1]] * (step % 4 == 0)
    assert np.array_equal(env.host_observations()[0], frames[-3:])
    assert not np.array_equal(*frames[-2:])


def test_images_of_one_size_share_a_stack():
    cameras = {"right": TINY, "rear": REAR}
    env = cars(cameras=cameras, pixels={"history": 2})
    assert env.pixel_layout == {
        "pixels": {"rgb": slice(0, 6), "right_rgb": slice(6, 12)},
        "rear_pixels": {"rear_depth": slice(0, 2)},
    }
    shapes = {name: seen.shape for name, seen in env.host_observations([2, 0]).items()}
    assert shapes == {"vector": (2, 24), "pixels": (2, 12, 6, 8), "rear_pixels": (2, 2, 4, 5)}


def test_a_recorded_graph_and_a_restored_state_stack_the_same(device, tmp_path):
    options = {"cameras": {"rear": REAR | {"agents": 0, "output": "flow"}}, "opponents": 1}
    options |= {"observe": ("rgb", "rear_flow"), "pixels": {"history": 3}, "max_steps": 7}
    env, other = (cars(2, **options, device=device, seed=seed) for seed in (0, 1))
    drive(env, 2).get_state().save(tmp_path / "seen.tgstate")
    other.set_state(tmp_path / "seen.tgstate")
    twin, actions = copy.deepcopy(env), wp.full((2, 2), 0.3, device=device)
    with wp.ScopedCapture(device) as capture:
        other.reset(other.step(actions).done)
    for _ in range(8):
        wp.capture_launch(capture.graph)
        for each in (env, twin):
            each.reset(each.step(actions).done)
        for each in (other, twin):
            assert all(map(np.array_equal, host(each.pixels).values(), host(env.pixels).values()))
    with pytest.raises(sim.StateError, match=r"pixels\['history'\] is 3, and here it is 2"):
        cars(2, **options | {"pixels": {"history": 2}}).set_state(env.get_state())


SKY = TINY | {"fidelity": "medium", "randomize": True, "mount": {"pitch": -90}, "fov": 1}


def skies(env, image="rgb"):
    return env.images[image].numpy().mean((1, 2))


def test_a_look_follows_from_the_seed_and_the_episode_alone():
    env, other = cars(camera=SKY), cars(1, camera=SKY)
    env.reset(seed=[7, 8, 9])
    other.reset(seed=8)
    first = skies(env)
    assert np.allclose(skies(drive(env, 3)), first, atol=1), "it holds for the episode"
    for mask in ([1, 0, 0], [1, 1, 0]):
        env.reset(mask)
    other.reset()
    second = skies(env)
    assert np.allclose(second[1], skies(other)[0], atol=1)
    assert (abs(second - first).max(1) > 2).tolist() == [True, True, False]


def test_the_cameras_of_a_race_share_a_look_but_not_their_noise():
    noisy = SKY | {"noise": {"read": 0.01}}
    env = cars(2, camera=noisy, cameras={"twin": noisy}, opponents=1)
    colors = np.stack([skies(env), skies(env, "twin_rgb")], 1).reshape(2, 4, 3)
    assert np.ptp(colors, axis=1).max() < 3 < abs(colors[0, 0] - colors[1, 0]).max()
    assert len(np.unique(np.concatenate([*host(env.images).values()]), axis=0)) == 8


def test_states_copies_and_cards_hold_every_kind_of_option(tmp_path):
    camera = {
        "lens": render.Lens.from_fov(8, 6, 150, model="fisheye"),
        "output": ("rgb", "depth", "classes"),
        "samples": 2,
        "motion_blur_samples": 2,
        "noise": render.SensorNoise(shot=0.02, depth=0.01),
        "fidelity": "medium",
        "look": render.Look(sun_azimuth=10),
        "randomize": {"exposure": (-1, 1)},
        "classes": {"geoms": {"walls": "obstacle"}},
    }
    options = {"camera": None, "cameras": {"wide": camera}, "pixels": {"history": 2}}
    env, other = cars(**options), cars(**options, seed=1)
    env.cameras["wide"].renderer.look.sun_strength *= 0.5
    env.cameras["wide"].renderer.randomize = {"exposure": (-2, 0)}
    (model := tmp_path / "net.py").write_text("def act(seen): ...")
    policy.describe_policy(model, env)
    described = policy.load_policy(f"{model}:act").make_env(env.settings, seed=0)
    for each in (env, described):
        each.reset(seed=3)
        drive(each, 4)
    env.get_state().save(tmp_path / "looks.tgstate")
    other.set_state(tmp_path / "looks.tgstate")
    every = [env, other, copy.deepcopy(env), described]
    for each in every:
        drive(each, 1).reset([1, 0, 0])
    seen = [drive(each, 1).pixels["pixels"].numpy() for each in every]
    assert [np.array_equal(each, seen[0]) for each in seen[1:]] == [True] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cameras": {"rear": {"widht": 3}}}, r"cameras\['rear'\]: .*did you mean 'width'"),
        ({"cameras": {"rear": {"fov": 0}}}, r"cameras\['rear'\]: fov must be"),
        ({"cameras": {"my eye": True}}, "must be an identifier.*'my eye'"),
        ({"cameras": [TINY]}, "cameras must be a dict"),
        ({"cameras": TINY}, r"cameras\['width'\] must be a dict"),
        ({"camera": {"agents": [2]}, "opponents": 1}, "agents must be.*1.*got 2"),
        ({"camera": {"agents": []}}, "at least one agent"),
        ({"camera": {"mount": {"pich": 3}}}, "did you mean 'pitch'"),
        ({"camera": {"output": "rgb"}, "observe": "depth"}, "unknown image 'depth'"),
        ({"cameras": {"rear": TINY}, "observe": "raer_rgb"}, "did you mean 'rear_rgb'"),
        ({"camera": False, "observe": "rgb"}, "needs a camera"),
        ({"pixels": True, "observe": "motion"}, "pixels needs observe to name an image"),
        ({"pixels": {"depth_scale": 3}}, "depth_scale needs observe to name a depth"),
        ({"pixels": {"history": 0}}, "history must be"),
        ({"pixels": {"history": 10**9}}, "history=1,000,000,000"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        cars(**options)
