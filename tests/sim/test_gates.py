import numpy as np
import pytest
import warp as wp
from scipy.spatial.transform import Rotation

from track_gen import sim
from track_gen.settings import preset

ENVS = 200


@pytest.fixture
def home(device):
    gen = preset("drone-arena").with_values(num_envs=ENVS, device=device).build()
    while not gen.result.valid.numpy().all():
        gen.generate(advance=True, mask=wp.clone(gen.result.fail_mask))
    return gen.result


def first_gates(gates):
    position, orientation = (
        a.numpy().reshape(ENVS, 32, -1) for a in (gates.position, gates.orientation)
    )
    return position[:, 0].copy(), Rotation.from_quat(orientation[:, 0])


def points(values, like):
    return wp.array(values, dtype=wp.vec3, device=like.position.device)


def test_gates_swing_as_asked(home):
    gates = sim.MovingGates(home, {"sway": 0.4, "bob": 0.2, "twist": 0.3, "period": (2, 2)})
    centre, axes = first_gates(home)
    offsets, twists, speeds = [], [], []
    for _ in range(101):
        position, turn = first_gates(gates.step(0.02))
        offsets.append(axes.inv().apply(position - centre))
        twists.append((turn * axes.inv()).magnitude())
        speeds.append(axes.inv().apply(gates.velocity.numpy()[::32]))
    assert np.abs(np.max(offsets, 0) - [0, 0.6, 0.3]).max() < 1e-3
    assert np.max(twists, 0) == pytest.approx(0.3, abs=1e-3)
    assert offsets[0] == pytest.approx(offsets[100], abs=1e-4)
    assert np.gradient(offsets, 0.02, axis=0)[1:-1] == pytest.approx(
        np.array(speeds)[1:-1], abs=5e-3
    )
    assert offsets[0][:, 1].std() > 0.3


def test_a_gate_that_sweeps_over_a_hovering_agent_is_passed_or_hits_it(home):
    gates = sim.MovingGates(home, {"sway": 0, "surge": 0.5, "period": (2, 2)})
    centre, axes = first_gates(home)
    aside = np.linspace(0, 1.4, ENVS)
    agent = points(centre + axes.apply(np.outer(aside, [0, 1, 0])), home)
    passed, hit = np.zeros((2, ENVS), bool)
    for _ in range(2):  # from one side to the other in a single step, and back
        gates.step(1.0)
        events = gates.judge(agent, agent, 0.1)
        passed, hit = passed | (events.passed.numpy() == 0), hit | (events.hit.numpy() == 0)
    assert np.array_equal(passed, aside <= 0.75)
    assert np.array_equal(hit, (aside > 0.65) & (aside < 1.0))
    assert np.array_equal(gates.events.target.numpy(), passed)


def test_hits_agree_with_sampling_the_four_bars(home):
    gates, rng = sim.MovingGates(home, {"bob": 0.3, "twist": 0.5}), np.random.default_rng(0)
    local = rng.uniform(-1.2, 1.2, (2, ENVS, 3))
    (was, turned), (now, turn) = first_gates(gates.result), first_gates(gates.step(0.7))
    ends = points(was + turned.apply(local[0]), home), points(now + turn.apply(local[1]), home)
    hit = gates.judge(*ends, 0.1).hit.numpy() == 0
    path = np.linspace(*local, 1000)
    bars = [((0, s * 0.825, 0), (0.075, 0.075, 0.9)) for s in (1, -1)]
    bars += [((0, 0, s * 0.825), (0.075, 0.9, 0.075)) for s in (1, -1)]
    gaps = [np.linalg.norm(np.maximum(np.abs(path - c) - half, 0), axis=2) for c, half in bars]
    room = np.min(gaps, axis=(0, 1)) - 0.1
    clear = np.abs(room) > 2e-3
    assert 40 < hit.sum() < 160 and np.array_equal(hit[clear], room[clear] < 0)


def test_the_scene_and_the_camera_follow_the_gates(device):
    options = {"camera": {"output": ("flow", "segmentation")}, "device": device}
    env = sim.DroneEnv(None, 8, gate_motion={"period": (1, 1)}, **options)
    for _ in range(10):
        env.step(np.full((8, 4), env.vehicle.parameters.hover_action))
    posts = env.gates.result.left.numpy()[::32]
    assert env.scene.query_closest(posts, np.arange(9)).distance.numpy() == pytest.approx(
        0, abs=1e-4
    )
    flow, labels = (env.camera.images[name].numpy() for name in ("flow", "segmentation"))
    frames = labels >> 24 == env.scene["frames"].index
    assert np.abs(flow[frames]).mean() > 0.05 and np.abs(flow[~frames]).max() < 1e-2
