import copy
import inspect
import json
import pickle
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
import warp as wp

from track_gen import io, scene, sim
from track_gen._src.runtime.testing.memory import Memory, arrays_in
from track_gen._src.sim.tasks.state import inventory
from track_gen.settings import preset

SAMPLES = Path(__file__).parents[1] / "samples"
SENSORS = {
    "lidar": {"rays": 8},
    "probes": {"rays": 4, "noise": 0.02},
    "imu": True,
    "camera": {"width": 6, "height": 4, "output": ("rgb", "flow", "segmentation")},
}


def car(courses="f1tenth-hall", num_envs=3, **options):
    usual = {"randomize": {"friction": (0.8, 1.1)}, "max_steps": 90, **SENSORS}
    seen = ("motion", "lane", "preview", "raceline", "lidar", "probes", "imu")
    return sim.CarEnv(courses, num_envs, **usual | {"observe": seen} | options)


def drone(courses="drone-arena", num_envs=3, **options):
    usual = {"randomize": {"drag": (0.0, 0.01)}, "gate_motion": {"twist": 0.2}, **SENSORS}
    seen = ("state", "gates", "raceline", "lidar", "probes", "imu")
    return sim.DroneEnv(courses, num_envs, **usual | {"max_steps": 90, "observe": seen} | options)


def pool_of(name):
    return io.batch_of(io.courses_of(preset(name).with_values(num_envs=5).build().result))


def boxes(**options):
    poses = np.tile(np.eye(4), (3, 1, 1))
    poses[:, 2, 3] = 2.0  # in sight, and out of the way
    return scene.BoxGeom(half_extents=np.full((3, 3), 0.2), poses=poses, **options)


def among_boxes(**options):
    own = boxes(scene_offsets=[0, 1, 2, 3], name="own")
    seen = ("lane", "lidar", "probes")
    return car(scenery=iter([scene.Ground(), boxes(), own]), observe=seen, **options)


LATE = {"action_delay": 0.07, "sensor_latency": 0.05}
WINDY = {"control": "rates", "gust_speed": 1.0}
MARKS = {"landmarks": {"count": 4}, "observe": ("state", "landmarks")}
BUILDERS = {
    "car": car,
    "drone": drone,
    "car pool": lambda **options: car(pool_of("f1tenth-hall"), **options),
    "race pool": lambda **options: drone(pool_of("lsy-race"), gate_motion=None, **options),
    "boxes": among_boxes,
    "late car": lambda **options: car(vehicle=LATE | {"control": "speed"}, **MARKS, **options),
    "windy drone": lambda **options: drone(vehicle=LATE | WINDY, **MARKS, **options),
    "curriculum": lambda **options: car(curriculum=True, observe="lane", **options),
}
every_kind = pytest.mark.parametrize("build", BUILDERS.values(), ids=BUILDERS)


def seen(env):
    """The bits of all that a user can see, in a row for each env."""
    arrays = [env.observe(), env.observe_privileged(), env.course_ids(), *vars(env.result).values()]
    arrays += env.camera.images.values() if env.camera else ()
    return np.hstack([a.numpy().reshape(env.num_envs, -1).view(np.uint8) for a in arrays])


def run(env, steps):
    pilot, frames = env.autopilot(1.2), [seen(env)]
    for _ in range(steps):
        result = env.step(pilot.act())
        frames.append(seen(env))
        env.reset(result.done)
    return np.array([*frames, seen(env)])


def meddle(env):
    """Change all that can be changed in an environment that is running."""
    run(env, 7)
    env.reset([1, 0, 0], courses=env.course_ids().numpy()[1])
    env.task.crash_penalty, env.max_steps = 3.0, 80
    env.vehicle.parameters.mass *= 1.05
    for geom in inventory.posed_geoms(env):
        geom.update(scales=np.full(3, 1.5))
    for knobs in env.course.generator.params.values() if env.settings else ():
        if "half_width" in knobs:
            knobs.set("half_width", knobs["half_width"].numpy() * [0.9, 1.0, 0.95])
    run(env, 5)
    env.reset()
    run(env, 5)
    env.reset([0, 1, 0], courses=env.course_ids().numpy()[2])
    run(env, 5)
    env.vehicle.set_instance_parameters({"mass": env.vehicle.parameters.mass * 1.1}, [0, 0, 1])
    return env


@every_kind
def test_a_fresh_env_goes_on_from_a_file_with_the_same_bits(build, tmp_path, thorough):
    env = meddle(build())
    env.get_state().save(tmp_path / "saved.tgstate")
    fresh, first = build(seed=99), env.course.seeds.epoch.numpy().copy()
    fresh.set_state(tmp_path / "saved.tgstate")
    steps = 1000 if thorough else 100
    assert np.array_equal(run(env, steps), run(fresh, steps))
    assert (env.course.seeds.epoch.numpy() - first >= steps // 80).all()
    assert fresh.task == env.task and fresh.vehicle.parameters == env.vehicle.parameters


SCRATCH = [
    # Each is written before it is read, within one call.
    r"\.generator\.program\._(steps|taps|work)\b",
    r"^env\._lines(\.solver)?\._(stages|review|stale)\b",
    r"^env\.vehicle\._stages\[0\]\._args\[\d\]$",
    r"^env\.vehicle\.(_throttled|_driven_by|_travels)$",
    r"^env\._(gate_run\.due|limits|privileged\.values)$",
    r"\.(_masks\._staged|choice\._ask\._args\[1\]|past\.before|past\.depth)$",
    r"^env\.gates\._judge\._args\[[02]\]$",
    r"^env\._seeding\.(starting|_stale)$",
    r"\.(_due|_seeds\[\d\]|_surfaces)$",
    # Built again from the course, with unused slots and addresses that are each env's own.
    r"\._data\.(bodies|points|standing|tree)$|\._table\.data\.geoms$",
    # The constant addresses of the arrays that a pool deals from and to.
    r"^env\.course\.generator\._jobs\[1\]\._args\[3\]$",
    # Only tells a recorder to look again.
    r"\._regeneration\.renewals$",
]


@every_kind
def test_no_array_is_forgotten(build):
    """An array that fails here belongs in `inventory`, or else in `SCRATCH`."""
    env, other = meddle(build()), build(seed=99)
    run(other, 30)
    other.set_state(env.get_state())
    ours, theirs = (Memory(arrays_in(e, "env")).read() for e in (env, other))
    paths = [path for path in ours if not re.search("|".join(SCRATCH), path)]
    assert len(paths) > 100
    assert [path for path in paths if not np.array_equal(ours[path], theirs[path])] == []


@pytest.mark.parametrize("build", [car, drone])
def test_an_env_goes_back_under_a_recorded_graph(build, device):
    env = build(device=device)
    pilot = env.autopilot()
    with wp.ScopedCapture(device) as capture:
        env.reset(env.step(pilot.act()).done)

    def replay():
        for _ in range(100):
            wp.capture_launch(capture.graph)
        return seen(env)

    replay()
    state, expected = env.get_state(), replay()
    env.set_state(state)
    assert np.array_equal(replay(), expected)


@pytest.mark.parametrize("build", [car, drone, BUILDERS["car pool"]])
def test_a_mask_restores_some_envs_and_one_env_can_fill_others(build):
    env = build()
    run(env, 20)
    state, last, early = env.get_state(), env.get_state([0, 0, 1]), run(env, 90)
    late = run(copy.deepcopy(env), 90)
    env.set_state(state, [True, False, True])
    mixed = run(env, 90)
    assert np.array_equal(mixed[:, ::2], early[:, ::2]) and np.array_equal(mixed[:, 1], late[:, 1])
    pair = build(num_envs=2)
    pair.set_state(last)
    assert np.array_equal(run(pair, 90), early[:, [2, 2]])


@every_kind
def test_copies_go_on_alike_and_apart(build):
    env = meddle(build())
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(copy.copy(env)))
    expected = run(env, 80)
    assert all(np.array_equal(run(twin, 80), expected) for twin in copies)


def test_a_copy_is_built_with_every_argument():
    env = drone(landmarks=True, cameras={"rear": True}, pixels=True, observe="rgb")
    named = {*inspect.signature(sim.RaceEnv).parameters, "gate_motion"}
    in_the_state = {"task", "max_steps", "new_courses", "seed"}
    assert named - in_the_state == env.__getstate__()["arguments"].keys()


def test_a_copy_keeps_retuned_knobs_and_a_pool_whose_source_has_changed():
    generator = preset("f1tenth-hall").with_values(num_envs=4).build()
    pooled, tuned = sim.CarEnv(generator.result, max_steps=9), sim.CarEnv(num_envs=2, max_steps=9)
    generator.generate(advance=True)
    assert tuned.course.generator.retune(tuned.settings.config.with_values(width_variation=0.05))
    for env in (pooled, tuned):
        assert np.array_equal(run(copy.deepcopy(env), 30), run(env, 30))


def test_lines_that_only_one_side_has_are_kept_right():
    env, lined = (sim.CarEnv("f1tenth-hall", 2, seed=seed) for seed in (1, 2))
    lined.racing_line()
    lined.set_state(env.get_state())
    speeds = [e.racing_line().speed.numpy() for e in (env, lined)]
    assert np.array_equal(*speeds, equal_nan=True)


@pytest.mark.parametrize("vector", [True, False])
def test_gymnasium_envs_are_copied(vector):
    gymnasium = pytest.importorskip("gymnasium")
    options = {"max_episode_steps": 5, "render_mode": "rgb_array", "lidar": True}
    make = gymnasium.make_vec if vector else gymnasium.make
    env = make("track_gen.gym:TrackGen/Car-v0", **options)
    env.reset()
    action = np.full(env.action_space.shape, 0.3, np.float32)
    for _ in range(5):  # the vector env is copied while it waits for its reset
        env.step(action)

    def goes_on(env):
        return [*env.step(action)[:4], env.render(), env.reset()[0], env.step(action)[0]]

    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    expected = goes_on(env)
    assert all(all(map(np.array_equal, goes_on(twin), expected)) for twin in twins)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (drone, "environment is 'tracks', and here it is 'gates'"),
        (lambda: car("f1tenth"), r"courses\['"),
        (BUILDERS["car pool"], r"courses\['"),
        (lambda: car(num_envs=2), "must hold 2 envs or one; got 3"),
        (
            lambda: car(lidar={"rays": 8, "noise": 0.5}),
            r"lidar\['noise'\] is 0.01, and here .* 0.5",
        ),
        (lambda: car(randomize=None), r"randomize\['friction'\]"),
        (lambda: car(camera=None), "its camera is"),
        (lambda: car(dt=0.04), "dt is 0.05"),
    ],
)
def test_the_state_of_another_env_is_refused_by_name(other, message):
    env = other()
    before = seen(env)
    with pytest.raises(sim.StateError, match=message):
        env.set_state(car().get_state())
    assert np.array_equal(seen(env), before)


def test_damaged_files_are_refused_and_change_nothing(tmp_path):
    env, good, bad = car(), tmp_path / "good.tgstate", tmp_path / "bad.tgstate"
    env.get_state().save(good)
    before, data = run(env, 3)[-1], good.read_bytes()

    def refused(message, path=bad):
        with pytest.raises(sim.StateError, match=message):
            env.set_state(path)
        assert np.array_equal(seen(env), before)

    def with_header(change):
        with zipfile.ZipFile(good) as source, zipfile.ZipFile(bad, "w") as target:
            header = json.loads(source.read("state.json"))
            change(header)
            target.writestr("state.json", json.dumps(header))
            for name in source.namelist()[1:]:
                target.writestr(name, source.read(name))

    refused("bad.tgstate: cannot be read")
    refused("not the state of", SAMPLES / "run-v1.tgrec")
    for content in (b"", pickle.dumps({}), data[:-40], data[:3000] + bytes(99) + data[3099:]):
        bad.write_bytes(content)
        refused("bad.tgstate: is (not the state|cut short|damaged)")
    for change, message in [
        (lambda header: header.update(version=2), "version 2"),
        (lambda header: header.update(num_envs=4), "must have 4 rows"),
        (lambda header: header["rows"].remove("imu.bias"), "lacks imu.bias"),
        (lambda header: header["rules"]["task"].update(start="sky"), "'sky'"),
    ]:
        with_header(change)
        refused(message)


@pytest.mark.parametrize(("build", "distance"), [(car, 17.2), (drone, 4.99)])
def test_stored_states_still_open(build, distance):
    """Each was saved 40 steps into an episode, which went that far and led to this next course."""
    env = build(num_envs=1)
    env.set_state(SAMPLES / f"{build.__name__}-v1.tgstate")
    assert env.result.steps.numpy() == 40
    run(env, 50)
    assert env.course_ids().numpy()[0] == 1797666572
    assert env.result.distance.numpy()[0] == pytest.approx(distance, rel=0.05)
