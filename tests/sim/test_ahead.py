"""Courses that are made ahead change no bit, and spare a reset its serial work."""

import contextlib
import copy
import warnings

import numpy as np
import pytest
import warp as wp

from track_gen import TrackGenConfig, TrackGenerator, io, scene, sim, tools
from track_gen._src.core.execution.job import Job
from track_gen._src.runtime.shared import copies
from track_gen._src.runtime.shared.utility import run_masked
from track_gen._src.sim.tasks import ahead
from track_gen.course import Course, FixedCourses
from track_gen.exec import LaunchContext, unconditional
from track_gen.settings import preset

N = 4
HALL = preset("f1tenth-hall")
FRICTION = {"friction": (0.8, 1.1)}


def pool_of(name, size):
    return io.batch_of(io.courses_of(preset(name).with_values(num_envs=size).build().result))


def car(courses=HALL, **options):
    return sim.CarEnv(courses, N, lidar={"rays": 8}, **options)


def among_obstacles(**options):
    poses = np.tile(np.eye(4), (N, 1, 1))
    poses[:, 0, 3] = np.arange(N)
    own = scene.BoxGeom(np.full((N, 3), 0.1), poses=poses, scene_offsets=np.arange(N + 1))
    parts = [scene.Walls(), scene.Cones(2.0), scene.Obstacles(2, gap=0.6)]
    seen = {"observe": ("lane", "raceline", "lidar"), "randomize": FRICTION}
    return car(parts=parts, scenery=[scene.Ground(), own], **seen, **options)


def often_invalid(**options):
    with warnings.catch_warnings(action="ignore"):
        return drone(preset("drone-arena").with_values(gate_width=2.6, retries=1), **options)


def drone(courses="drone-arena", **options):
    return sim.DroneEnv(courses, N, randomize={"mass": (0.7, 0.8)}, **options)


TYPES = [{"friction": 0.8}, {"friction": 1.0}]
BUILDERS = {
    "obstacles": among_obstacles,
    "invalid": often_invalid,
    "curriculum": lambda **options: car(curriculum=True, **options),
    "race": lambda **options: car(opponents=1, vehicle_types=TYPES, **options),
    "pool": lambda **options: car(pool_of("f1tenth-hall", 2), observe="raceline", **options),
    "drone": lambda **options: drone(observe="raceline", gate_motion={}, **options),
}


def bits(env):
    """All that a state holds, the lidar's view of the scene included, and the solids' numbers."""
    state = env.get_state()
    counts = {geom.name: geom._data.count.numpy() for geom in env.scene.geoms}
    return {name: a.tobytes() for name, a in (state._rows | state._shared | counts).items()}


def assert_same(ours, theirs):
    ours, theirs = bits(ours), bits(theirs)
    assert ours.keys() == theirs.keys()
    assert [name for name in ours if ours[name] != theirs[name]] == []


def play(env, rng, share=0.5):
    shape = env.num_envs * env.num_learners, env.vehicle.actions.shape[1]
    env.step(rng.uniform(-1, 1, shape).astype(np.float32))
    env.reset(rng.random(env.num_envs) < share)


def meddle(env, way, rng, saved):
    """One of the things that make spares out of date."""
    mask, producer = rng.random(N) < 0.5, env.course.generator
    match way:
        case 0 if env.settings:
            knobs = [(p, n) for p in producer.params.values() for n in p if n == "size"]
            for params, name in knobs:
                params.set(name, params[name].numpy() * rng.uniform(0.98, 1.0, N))
        case 1 if env.settings:
            name = "half_width" if isinstance(env, sim.CarEnv) else "gate_width"
            change = {name: 0.999 * getattr(producer.config, name)}
            assert producer.retune(producer.config.with_values(**change))
        case 2:
            env.reset(mask, seed=int(rng.integers(3)))
        case 3:
            env.reset(
                mask, courses=wp.array(env.course_ids().numpy()[::-1].copy(), device=env.device)
            )
        case 4:
            assert not env.settings or producer.retune(env.settings.config)
            env.set_state(saved, mask)
        case 5:
            env.reset(mask)
        case 6:
            env.course.regenerate(mask=wp.array(mask, int, device=env.device), advance=True)
        case 7 if isinstance(env, sim.CarEnv) and not env.vehicle_types:
            env.vehicle.parameters.max_speed *= 0.99


@pytest.mark.parametrize("kind", BUILDERS)
def test_nothing_that_happens_in_between_changes_a_bit(kind, device, thorough):
    if device != "cpu" and not thorough and kind not in ("obstacles", "invalid"):
        pytest.skip("takes --thorough")
    for depth in (1, 2, 3) if thorough else (1 + len(kind) % 3,):
        envs = [BUILDERS[kind](courses_ahead=k, device=device) for k in (0, depth)]
        assert [env.courses_ahead for env in envs] == [0, depth]
        saved, invalid = envs[0].get_state(), 0
        ways = np.random.default_rng(len(kind)).permutation(160 if thorough else 8) % 8
        for turn in range(2 * len(ways) + 2):
            for env in envs:
                play(env, rng := np.random.default_rng([depth, turn]))
                if turn % 2 and turn // 2 < len(ways):
                    meddle(env, ways[turn // 2], rng, saved)
            invalid += (envs[1]._ahead.spares.result.valid.numpy() == 0).sum()
            assert_same(*envs)
        assert invalid or kind != "invalid"


@contextlib.contextmanager
def counting(monkeypatch):
    """By kernel, how many rows the launches for the envs themselves had work for."""
    counts, launch = {}, Job.__call__

    def counted(job, ctx):
        mask = job._args[0]
        if isinstance(mask, wp.array) and len(mask) == N:
            counts[job._kernel.key] = counts.get(job._kernel.key, 0) + int(mask.numpy().sum())
        counts["refills"] = counts.get("refills", 0) + (job._kernel.key == "_order")
        launch(job, ctx)

    with monkeypatch.context() as patch:
        patch.setattr(Job, "__call__", counted)
        yield counts


@pytest.mark.parametrize("kind", [kind for kind in BUILDERS if kind != "curriculum"])
def test_a_reset_builds_nothing_for_itself(kind, monkeypatch):
    serial = "_validity", "_gate_validity", "_lay", "_scatter", "improve", "plan_lines"
    rng, built = np.random.default_rng(0), []
    for depth in (0, 4):
        env = BUILDERS[kind](courses_ahead=depth, device="cpu")
        with counting(monkeypatch) as counts:
            for _ in range(5 if depth else 1):
                play(env, rng, share=1.0)
        built.append(sum(counts.get(name, 0) for name in serial))
    assert built[0] >= N and built[1] == 0
    assert counts["refills"] == 1 or isinstance(env, sim.DroneEnv)  # an invalid spare is used up


@pytest.mark.parametrize("skipping", [contextlib.nullcontext, unconditional])
def test_a_graph_on_a_stream_of_ones_own_and_lines_that_come_later(skipping, device):
    envs, replays = [car(max_steps=2, courses_ahead=k, device=device) for k in (0, 2)], []
    stream = wp.Stream(device) if wp.get_device(device).is_cuda else None
    for env in envs:
        with skipping(), wp.ScopedCapture(device, stream) as capture:
            env.reset(env.step(stream=stream).done, stream=stream)
        replays.append(capture.graph)
    for turn in range(16):
        for env, graph in zip(envs, replays, strict=True):
            if turn == 6:
                env.racing_line()
                env.course.generator.params["generator"].set("circuit_esses", 0.9)
            wp.capture_launch(graph, stream)
            wp.synchronize_device(device)
            if turn % 5 == 4:
                play(env, np.random.default_rng(turn))
        assert_same(*envs)
    assert envs[1].course.seeds.epoch.numpy().min() >= 6


def test_states_and_copies_pass_between_any_depths():
    plain, ready = car(courses_ahead=0), car(courses_ahead=2, seed=7)
    play(ready, np.random.default_rng(0))
    plain.set_state(ready.get_state())
    twin = copy.deepcopy(ready)
    for env in (plain, twin):
        play(env, np.random.default_rng(1), share=1.0)
    assert_same(plain, twin)
    assert twin.courses_ahead == 2


def test_the_usual_depth(device, monkeypatch):
    gpu = wp.get_device(device).is_cuda
    assert car(device=device).courses_ahead == 2 * gpu
    assert sim.DroneEnv(None, 128, device=device).courses_ahead == 4 * gpu
    assert car(device=device, curriculum=True).courses_ahead == 0
    assert car(device=device, new_courses=False).courses_ahead == 0
    monkeypatch.setattr(ahead, "free_bytes", lambda device: 1000)
    assert car(device=device).courses_ahead == 0


@pytest.mark.parametrize(
    "build",
    [
        lambda: car(courses_ahead=-1),
        lambda: car(courses_ahead=True),
        lambda: car(courses_ahead="many"),
        lambda: car(courses_ahead=10**8),
        lambda: car(pool_of("f1tenth-hall", 2), courses_ahead=10**8),
        lambda: car(courses_ahead=2, new_courses=False),
        lambda: sim.SceneEnv("room.obj", courses_ahead=2),
        lambda: Course(FixedCourses(pool_of("f1tenth-hall", 2)), courses_ahead=1),
    ],
)
def test_what_cannot_be_is_refused(build):
    with pytest.raises((TypeError, ValueError), match="courses_ahead"):
        build()


class Witness(tools.Component):
    """A user's own, which keeps what it was shown."""

    name = "witness"

    def attach(self, source, cc):
        self.source, self.seen = source, []

    def on_generate(self, ctx, mask):
        self.seen.append((self.source.center.numpy().tobytes(), mask and mask.numpy().tolist()))


def test_a_course_with_components(device):
    def seen(course):
        results = course.result, course.checkpoints, course.components["raceline"].result
        arrays = [a for result in results for a in vars(result).values() if isinstance(a, wp.array)]
        walls = course.components["scene"].result["walls"]
        meshes = [part.tobytes() for e in range(N) for part in walls.triangles(e)]
        return [array.numpy().tobytes() for array in arrays] + meshes

    courses = []
    for depth in (0, 2):
        generator = HALL.with_values(num_envs=N, device=device).build()
        boxes = wp.array([[0, 0, 0, 0.1, 0.1, 0.1, 0]] * N, float, device=device)
        extra = [scene.CourseScene(), tools.RacingLines(obstacles=boxes)]
        extra += [Witness()] if device == "cpu" else []
        courses.append(
            Course.track(generator, checkpoint_spacing=1.0, extra=extra, courses_ahead=depth)
        )
    for turn in range(10):
        for course in courses:
            lines, mask = course.components["raceline"], course.inputs["regen_mask"]
            mask.assign(np.random.default_rng(turn).integers(2, size=N).astype(np.int32))
            if turn == 3:
                lines.utility.limits.grip *= 1.1
            if turn == 6:
                lines._obstacles[:, 3:6].fill_(0.3)
            course.regenerate(mask=mask, advance=turn != 8)
        assert seen(courses[0]) == seen(courses[1])
    if device == "cpu":
        assert courses[0].components["witness"].seen == courses[1].components["witness"].seen


def test_a_tap_that_is_added_later_stays_current():
    taps = []
    for depth in (0, 2):
        course = Course(TrackGenerator(TrackGenConfig(num_envs=N, retries=2)), courses_ahead=depth)
        everyone = wp.ones(N, int, course.generator.device)
        course.regenerate(mask=everyone, advance=True)
        tap = course.generator.program.tap("cl.xy", after="generator")
        first = tap.numpy().tobytes()
        course.regenerate(mask=everyone, advance=True)
        taps.append((first, tap.numpy().tobytes()))
    assert taps[0] == taps[1] and taps[0][0] != taps[0][1]


@pytest.mark.parametrize("words", [1, 33, 2500])
def test_many_threads_copy_and_compare_every_word(words, device):
    rng = np.random.default_rng(words)
    theirs, rows = rng.integers(1, 99, (5, words), np.int32), np.array([4, 0, 2], np.int32)
    ours, other, picks, mask = (
        wp.array(values, int, device=device) for values in (0 * theirs[:3], theirs, rows, [1, 0, 1])
    )
    differs, ctx = wp.zeros(3, int, device), LaunchContext.for_call(device)
    run_masked(copies.row_copy([(ours, other)], picks, 5), ctx, mask)
    assert np.array_equal(ours.numpy(), theirs[rows] * [[1], [0], [1]])
    ours[2:, words - 1 :].fill_(-1)
    run_masked(copies.row_comparison([(ours, other)], picks, 5, differs), ctx, mask)
    assert differs.numpy().tolist() == [0, 0, 1]
