"""A task of the user's own, for cars and drones."""

import copy

import numpy as np
import pytest
import warp as wp

from track_gen import scene, sim

RADIUS = 0.3
pytestmark = pytest.mark.filterwarnings("ignore:the scenario's reward")  # a Ball's second is NaN


@wp.kernel(enable_backward=False)
def approach(
    now: sim.Moment,
    speed: float,
    way: wp.array2d[wp.vec3],
    poses: wp.array2d[wp.mat44],
    gap: wp.array2d[float],
):
    """A ball that comes at the vehicle's start from 1 m ahead, and pays for each step."""
    i = wp.tid()
    if now.selected[i] == 0:
        return
    if now.steps[i] == 0:
        way[i, 0] = now.position[i]
        way[i, 1] = wp.quat_rotate(now.orientation[i], wp.vec3(1.0, 0.0, 0.0))
    gap[i, 0] = 1.0 - speed * float(now.steps[i]) * now.dt
    if i % now.num_agents == 0:
        ball = wp.transform(way[i, 0] + way[i, 1] * gap[i, 0], wp.quat_identity())
        poses[i // now.num_agents, 0] = wp.transform_to_matrix(ball)
    now.reward[i] = wp.where(now.steps[i] == 2, wp.nan, 0.5)
    if now.steps[i] == 60:
        now.terminated[i] = 1


@wp.kernel(enable_backward=False)
def careless(now: sim.Moment, count: wp.array[int]):
    count[wp.tid()] += 1


@wp.kernel(enable_backward=False)
def home(now: sim.Moment, scale: float, seen: wp.array2d[float]):
    seen[wp.tid(), 0] = scale * now.position[wp.tid()].x


class Ball(sim.Scenario):
    blocks = {"gap": 1}  # noqa: RUF012

    def __init__(self, speed=0.5):
        self.speed = speed

    def setup(self, stage):
        far = np.eye(4)[None] + np.eye(4, k=3) * 1000
        self.ball, poses = stage.add(scene.SphereGeom([RADIUS], poses=far, name="ball"))
        args = self.speed, stage.array("way", wp.vec3, 2), poses, stage.blocks["gap"]
        stage.after_reset(approach, *args)
        stage.after_step(approach, *args)


def scenario_of(setup, **declared):
    return type("Own", (sim.Scenario,), {"setup": staticmethod(setup), **declared})()


def car(**options):
    return sim.CarEnv("f1tenth", 3, **{"scenario": Ball()} | options)


def drone(**options):
    return sim.DroneEnv("drone-arena", 3, **{"scenario": Ball()} | options)


def stay(env):
    hold = getattr(env.vehicle.parameters, "hover_action", 0.0)
    return env.step(np.full(env.vehicle.actions.shape, hold))


both = pytest.mark.parametrize("build", [car, drone])


@both
def test_an_entity_is_seen_where_it_is_and_hit_when_it_arrives(build):
    eye = {"rays": 1, "noise": 0, "mount": sim.Mount(), "geoms": "ball"}
    env = build(lidar=eye, camera={"width": 5, "height": 5, "output": "segmentation"})
    body = env.vehicle.parameters
    reach = RADIUS + (body.radius if build is drone else body.length / 2)
    assert (env.camera.images["segmentation"].numpy() >> 24 == env.scenario.ball).any((1, 2)).all()
    while not stay(env).crashed.numpy().any():
        gap = env.observe().numpy()[:, env.observation_layout["gap"]]
        assert np.allclose(env.lidar.ranges.numpy(), gap - RADIUS, atol=1e-3)
    assert (env.vehicle.state.contact.numpy() == env.scenario.ball).all()
    assert np.allclose(gap, reach, atol=0.04) and env.result.terminated.numpy().all()


@both
def test_its_reward_and_ending_join_the_races(build):
    env, plain = build(scenario=Ball(-50.0), max_steps=60), build(scenario=None, max_steps=60)
    for step in range(1, 61):
        ours, theirs = stay(env), stay(plain)
        assert np.allclose(ours.reward.numpy() - theirs.reward.numpy(), 0.5 * (step != 2))
        assert (ours.terminated.numpy() == (step == 60)).all() and not ours.truncated.numpy().any()
    assert np.allclose(ours.episode_return.numpy() - theirs.episode_return.numpy(), 29.5)
    assert ours.done.numpy().all() and theirs.truncated.numpy().all()


@both
def test_entities_are_part_of_each_envs_state(build):
    options = {"lidar": {"rays": 8}, "camera": {"width": 6, "height": 4, "output": "flow"}}

    def run(env, steps):
        rows = []
        for _ in range(steps):
            seen = [a.numpy().reshape(3, -1).copy() for a in (env.observe(), *env.images.values())]
            rows.append(np.hstack(seen))
            env.reset(stay(env).done)
        return np.array(rows)

    env, other = build(**options), build(seed=5, **options)
    run(env, 5)
    run(other, 9)
    others = run(copy.deepcopy(other), 40)
    other.set_state(env.get_state(), [1, 0, 1])
    mixed = run(other, 40)
    assert np.array_equal(mixed[:, ::2], run(env, 40)[:, ::2])
    assert np.array_equal(mixed[:, 1], others[:, 1])
    with pytest.raises(sim.StateError, match=r"scenario\['speed'\]"):
        build(scenario=Ball(0.4), **options).set_state(env.get_state())


@both
def test_rivals_share_their_envs_entities_and_have_their_own_rewards(build):
    sensors = {"lidar": {"rays": 1, "noise": 0, "mount": sim.Mount(), "geoms": "ball"}}
    sensors["camera"] = {"width": 6, "height": 4, "output": "flow"}
    env = build(num_agents=2, scenario=Ball(-0.5), **sensors)
    plain = build(num_agents=2, scenario=None)
    env.reset([0, 1, 0]), plain.reset([0, 1, 0])
    state = env.get_state()
    for _ in range(3):
        ours, theirs = stay(env), stay(plain)
    assert np.allclose(ours.episode_return.numpy() - theirs.episode_return.numpy(), [1.0] * 6)
    assert np.allclose(env.lidar.ranges.numpy()[::2], 1 + 1.5 * env.dt - RADIUS, atol=1e-3)
    assert env.scene["ball"].count == 3
    expected = [a.numpy().copy() for a in (env.observe(), env.images["flow"])]
    for mask in ([1, 0, 0], [0, 1, 1]):
        env.set_state(state, mask)
    for _ in range(3):
        stay(env)
    assert np.array_equal(env.observe().numpy(), expected[0])
    assert np.array_equal(env.images["flow"].numpy(), expected[1])


def test_a_nan_is_named_once():
    def setup(stage):
        Ball().setup(stage)
        stage.after_step(home, np.nan, stage.blocks["x"])

    env = car(scenario=scenario_of(setup, blocks={"gap": 1, "x": 1}))
    with pytest.warns(RuntimeWarning) as caught:
        for _ in range(3):
            stay(env)
    assert [str(warning.message).partition(". ")[0] for warning in caught] == [
        f"the scenario's {name} must be a number; got NaN in row 0"
        for name in ("block 'x'", "reward")
    ]


def test_a_reset_clears_arrays_only_where_it_selects():
    def setup(stage):
        stage.after_step(careless, counts.setdefault("steps", stage.array("steps", int)))

    counts = {}
    env = car(scenario=scenario_of(setup))
    stay(env), stay(env)
    env.reset([0, 1, 0])
    assert counts["steps"].numpy().tolist() == [2, 0, 2]


def test_a_scenario_is_copied_and_then_fixed():
    given = Ball()
    env = car(scenario=given)
    given.speed = 3.0
    assert env.scenario.speed == 0.5
    with pytest.raises(AttributeError, match="speed is fixed"):
        env.scenario.speed = 3.0


@pytest.mark.parametrize(
    ("words", "scenario"),
    [
        (r"call it, as in Ball\(\)", Ball),
        ("now.selected", scenario_of(lambda s: s.after_reset(home, 1.0, s.array("x", float, 1)))),
        ("now.selected", scenario_of(lambda s: s.after_reset(careless, s.array("count", int)))),
        ("careless", scenario_of(lambda s: s.after_step(careless, s.array("count", float)))),
        ("careless", scenario_of(lambda s: s.after_step(careless))),
        ("wp.kernel", scenario_of(lambda s: s.after_step(print, 1))),
        ("one env", scenario_of(lambda s: s.add(scene.SphereGeom([1], [0, 1, 1, 1])))),
        ("poses", scenario_of(lambda s: s.add(scene.Walls()))),
        ("other than", scenario_of(lambda s: [s.array("twice") for _ in range(2)])),
        ("'lane'", scenario_of(id, blocks={"lane": 1})),
        ("'empty'", scenario_of(id, blocks={"empty": 0})),
        ("defaults", scenario_of(id, defaults={"seed": 1})),
    ],
)
def test_a_mistake_is_named(words, scenario):
    with pytest.raises((TypeError, ValueError, RuntimeError), match=words):
        car(scenario=scenario)
