import copy
import dataclasses
import gc
import sys
import warnings
import weakref
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import warp as wp

from tests.runtime import shapes
from tests.runtime.shapes import bits_of, boxes, gate_config, on, track_config
from track_gen import GateGenerator, TrackGenerator, set_capturing, tools
from track_gen._src.runtime.testing.watch import watching
from track_gen.course import Course, CourseConfig, FixedCourses, StepResult
from track_gen.exec import (
    CaptureError,
    LaunchContext,
    NotCapturableError,
    RebindAfterCaptureWarning,
    set_num_threads,
    unconditional,
)
from track_gen.pipeline import presets
from track_gen.spawn import Spawner


@wp.kernel(enable_backward=False)
def tick(
    clock: wp.array[int], distance: wp.array[float], renew: wp.array[int], respawn: wp.array[int]
):
    e = wp.tid()
    clock[e] += 1
    renew[e] = wp.where((clock[e] + 17 * e) % 193 == 0, 1, 0)
    respawn[e] = wp.where((clock[e] + 5 * e) % 151 == 0, 1, 0)
    distance[e] = wp.where(renew[e] + respawn[e] > 0, 0.0, distance[e] + 0.07)


def bound(course, device):
    arrays = boxes(device, np.zeros((len(course.result.count), 3)), 0.3, (0.04, 0.02))
    course.bind(*arrays)
    return arrays


def everything(course):
    records = [component.result for component in course.components.values()]
    field = getattr(course.collision, "field", None)
    return [course.result, *records, *([field] if field else [])]


def full_course(device, kind, num_envs=6):
    if kind == "gates":
        collision = tools.FrameCollision(0.02, 0.01, 0.01)
        posts = tools.DiscCollision(0.01, name="posts")
        return Course.gates(gate_config(device, num_envs), collision=collision, extra=[posts])
    extra = [tools.Props(0.2), tools.HeightFieldBake(16, size_hi=None), tools.Localizer()]
    collision = tools.BandCollision(kind, sdf_resolution=40, size_hi=None)
    config = track_config(device, num_envs)
    return Course.track(config, checkpoint_spacing=0.5, collision=collision, extra=extra)


def simulation(device, kind):
    course = full_course(device, kind)
    spawner = Spawner(course.result, *bound(course, device)[:2])
    clock, distance = wp.zeros(6, int, device), wp.zeros(6, float, device)
    renew, respawn = course.inputs["regen_mask"], course.inputs["reset_mask"]
    wp.load_module(tick.module, device)

    def iteration():
        spawner.place(distance, offset=0.01)
        course.step()
        wp.launch(tick, 6, [clock, distance, renew, respawn], device=device)
        course.reset(respawn)
        course.regenerate(mask=renew, advance=True)

    return course, iteration


@pytest.mark.parametrize("kind", ["segments", "sdf", "gates"])
def test_a_captured_loop_equals_the_eager_one(device, kind):
    (eager, run), (recorded, record) = simulation(device, kind), simulation(device, kind)
    with wp.ScopedCapture(device) as capture:
        record()
    most = 0
    for step in range(1000):
        run()
        wp.capture_launch(capture.graph)
        results = [course.progress.result for course in (eager, recorded)]
        assert bits_of(results[0]) == bits_of(results[1])
        most = max(most, results[0].laps.numpy().max())
        if step % 20 == 19:
            assert bits_of(*everything(eager)) == bits_of(*everything(recorded))
    assert most >= 1
    assert eager.seeds.epoch.numpy().min() >= 5


@pytest.mark.parametrize("kind", ["segments", "sdf", "gates"])
def test_masked_regeneration_renews_only_the_masked(device, kind):
    course, whole = full_course(device, kind), full_course(device, kind)
    bound(course, device)
    before = [shapes.arrays_of(record) for record in everything(course)]
    mask = np.array([0, 3, 0, 0, 1, 0])
    course.regenerate(mask=on(device, mask, int), advance=True)
    whole.regenerate(advance=True)
    for old, mine, new in zip(before, everything(course), everything(whole), strict=True):
        for name, values in shapes.arrays_of(mine).items():
            options = [a.reshape(6, -1) for a in (shapes.arrays_of(new)[name], old[name])]
            np.testing.assert_array_equal(values.reshape(6, -1), np.where(mask[:, None], *options))


def test_hot_calls_allocate_nothing_and_memory_stays_level(device):
    course = Course.track(track_config(device, 2), checkpoint_spacing=0.5, collision="segments")
    bound(course, device)
    mask, offences = on(device, [1, 0], int), []
    course.regenerate(mask=mask, advance=True)
    with watching(offences.append):
        course.step(), course.reset(mask), course.enqueue_generate(mask=mask), course.generate(3)
    assert set(offences) <= {"waits for the device, with wp.synchronize_stream()"}
    gc.collect()
    blocks, resident = sys.getallocatedblocks(), psutil.Process().memory_info().rss
    for _ in range(10_000):
        course.regenerate(mask=mask, advance=True)
    gc.collect()
    assert course.seeds.epoch.list() == [10_000, 0]
    assert sys.getallocatedblocks() < blocks + 5_000  # any leak would add one for each call
    assert psutil.Process().memory_info().rss < resident + 2**21


def test_results_do_not_depend_on_the_threads():
    outcomes = []
    for threads in (1, 2, 5):
        set_num_threads(threads)
        try:
            course = full_course("cpu", "sdf", 300)
            Spawner(course.result, bound(course, "cpu")[0]).place(1.0, 0.07)
            course.step()
        finally:
            set_num_threads(None)
        outcomes.append(bits_of(*everything(course)))
    assert outcomes[0] == outcomes[1] == outcomes[2]


def test_a_mask_that_regeneration_rewrites(device):
    course = full_course(device, "segments")
    course.result.fail_mask.assign([0, 8, 0, 0, 0, 0])
    course.regenerate(mask=course.result.fail_mask, advance=True)
    assert course.checkpoints.generation.list() == [0, 1, 0, 0, 0, 0]


def test_reseeding_gives_a_fresh_course(device):
    def build(seeds):
        config = CourseConfig("track", track_config(device), seeds, checkpoint_spacing=0.5)
        return Course(config=config)

    course = build(0)
    assert course.checkpoint_sampler.max_checkpoints == 70
    course.regenerate(advance=True)
    for seeds in (9, on(device, [9, 10, 11, 12], int)):
        assert bits_of(course.generate(seeds), course.checkpoints) == bits_of(
            build(9).result, build(9).checkpoints
        )
    assert course.rng.seeds_warp.list() == [9, 10, 11, 12]
    borrowing = Course.track(track_config(device), checkpoint_spacing=1, seeds=seeds)
    with pytest.raises(RuntimeError, match="your own"):
        borrowing.generate(1)


def test_a_course_over_tracks_built_by_hand(device):
    track = shapes.assorted(device)
    course = Course.track(FixedCourses(track), checkpoint_spacing=0.5, collision="segments")
    assert course.components["checkpoints"].defaulted == "readback"
    Spawner(track, bound(course, device)[0]).place()
    assert course.step().contacts.oob.list() == [0] * 6
    track.view(0, 1).copy_from(track.view(5, 6))
    course.regenerate(mask=on(device, [1, 0, 0, 0, 0, 0], int), advance=True)
    assert course.checkpoints.count.list()[0] == course.checkpoints.count.list()[5]
    with pytest.raises(TypeError, match="no seeds"):
        course.generate(1)


def test_step_results(device):
    course = full_course(device, "gates")
    bound(course, device)
    result = course.step()
    assert result is course.step()
    assert list(result.keys()) == ["progress", "collision", "localizer", "posts"]
    assert dict(result)["progress"] is result.events is course.progress.result
    assert result.valid is course.result.valid
    assert "posts" in result and result.get("centerline") is None
    with pytest.raises(KeyError, match="'progress'"):
        result["centerline"]
    with pytest.raises(TypeError):
        iter(result)
    snapshot = result.clone()
    assert bits_of(snapshot["posts"]) == bits_of(result["posts"])
    assert snapshot["posts"].hit.ptr != result["posts"].hit.ptr
    assert list(dataclasses.replace(result, frame=None).keys()) == ["progress", "collision"]
    twin = copy.copy(result)
    twin.events = None
    assert "progress" in result and "progress" not in twin
    with pytest.raises(TypeError, match="'progress'"):
        StepResult("text", None, None).clone()


class Logger(tools.Component):
    def __init__(self, name, log, **declaration):
        vars(self).update(declaration, name=name, log=log)

    def on_bind(self, **arrays):
        self.arrays = arrays
        if arrays.get("speed") is not None:
            raise ValueError("refused")

    def on_generate(self, ctx, mask):
        self.log.append(f"generate {self.name}")

    def reset(self, ctx, mask):
        self.log.append(f"reset {self.name}")


def test_components_run_in_the_order_of_their_dependencies(device):
    log = []
    parts = [Logger("b", log, after=("a",)), Logger("a", log), Logger("c", log)]
    course = Course(TrackGenerator(track_config(device)), parts)
    log.clear()
    course.enqueue_generate()
    assert log == ["generate a", "generate b", "generate c", "reset c", "reset b", "reset a"]
    assert not course.step().keys()


def test_a_bind_is_atomic_and_warns_once_after_a_capture(device):
    inputs = {
        "position": tools.InputSpec(wp.vec3f),
        "speed": tools.InputSpec(float, required=False),
    }
    picky = Logger("picky", [], inputs=inputs)
    config = track_config(device)
    course = Course.track(config, checkpoint_spacing=0.5, collision="segments", extra=[picky])
    with pytest.raises(RuntimeError, match="bind"):
        course.step()
    first, second = bound(course, device), boxes(device, np.ones((4, 3)), 0.0, 0.1)
    expected = bits_of(*course.step().values())
    with wp.ScopedCapture(device):
        course.step()
    for error, words, arrays, named in [
        (ValueError, "refused", second, {"speed": wp.zeros(4, float, device)}),
        (ValueError, "half_extents", (*second[:2], second[0]), {}),
        (TypeError, "missing 'orientation'", second[:1], {}),
        (TypeError, "'sped'", second, {"sped": second[0]}),
    ]:
        with pytest.raises(error, match=words):
            course.bind(*arrays, **named)
        assert picky.arrays == {"position": first[0], "speed": None}
        assert bits_of(*course.step().values()) == expected
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for arrays in (first, second, first):
            course.bind(*arrays)
    assert [(w.category, w.filename) for w in caught] == [(RebindAfterCaptureWarning, __file__)]


def test_binding_a_config_course(device):
    gen = track_config(device)
    course = Course(CourseConfig("track", gen, 0, "segments", checkpoint_spacing=0.5, max_boxes=2))
    position, pairs = wp.zeros(4, wp.vec3f, device), boxes(device, np.zeros((8, 3)), 0.0, 0.1)
    for error, arrays in [
        (TypeError, ()),
        (ValueError, [None]),
        (RuntimeError, [position, *pairs[1:]]),
    ]:
        with pytest.raises(error, match="position"):
            course.bind(*arrays)
    course.bind(position, *pairs[1:], pairs[0])
    assert len(course.step().contacts.oob) == 8
    external = TrackGenerator(presets.track(num_envs=1, device=device, generator="external"))
    with pytest.raises(TypeError, match=r"generator\.inputs"):
        Course(external).bind(**{"centerline.xy": position})


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("track", {"checkpoint_spacing": None}),
        ("track", {"collision": "mesh"}),
        ("track", {"sdf_resolution": 64}),
        ("track", {"heightfield_resolution": 4}),
        ("track", {"post_radius": 0.1}),
        ("track", {"samples_per_gate": 4}),
        ("track", {"max_boxes": 2}),
        ("gates", {"collision": "sdf"}),
        ("gates", {"agent_radius": 0.1}),
        ("gates", {"post_radius": 0.1, "frame_collision": True}),
        ("gates", {"frame_thickness": 0.0, "frame_collision": True}),
        ("gates", {"localize_window": 0}),
        ("gates", {"gen": gate_config("cpu", gate_width=0.0)}),
        ("gates", {"gen": track_config("cpu")}),
    ],
)
def test_a_config_refuses_what_does_not_apply(mode, options):
    track = {"gen": track_config("cpu"), "checkpoint_spacing": 0.5}
    with pytest.raises(ValueError, match=next(iter(options))):
        CourseConfig(mode, **(track if mode == "track" else {"gen": gate_config("cpu")}) | options)


def test_gate_configs_choose_their_collision(device):
    gen = gate_config(device)
    frames = {"frame_thickness": 0.01, "frame_depth": 0.01, "agent_radius": 0.01}
    for options in ({"post_radius": 0.01}, {"frame_collision": True, **frames}):
        course = Course.from_config(CourseConfig("gates", gen, **options))
        position = bound(course, device)[0]
        position.assign(course.result.right.numpy().reshape(4, -1, 3)[:, 1])
        assert course.step().contacts.hit.list() == course.result.valid.list()
    with pytest.raises(ValueError, match="> 0"):
        course.generator.params["gate_frames"].set("gate_width", 0.0)


def test_bad_compositions_are_named(device):
    config, gates = track_config(device), GateGenerator(gate_config(device))
    generator = TrackGenerator(config)
    used = tools.Localizer()
    Course(generator, [used])
    flat = CourseConfig("track", config, checkpoint_spacing=1)
    clash = Logger("a", [], inputs={"position": tools.InputSpec(wp.vec2f)})
    cycle = [Logger("a", [], after=("b",)), Logger("b", [], source="a")]
    drawn = presets.gates(num_envs=2, device=device, randomize={"gate_frames.gate_width": (0, 1)})

    def track(source=config, **options):
        return Course.track(source, **{"checkpoint_spacing": 1} | options)

    for error, words, call in [
        (TypeError, "Course.track", lambda: Course(config)),
        (TypeError, "prepare=False", lambda: Course(flat, prepare=False)),
        (TypeError, "CourseConfig", lambda: Course.from_config(config)),
        (TypeError, "methods", lambda: Course(generator, [object()])),
        (TypeError, "after must be", lambda: Course(generator, [Logger("a", [], after="b")])),
        (TypeError, "HasBand", lambda: Course(gates, [tools.BandCollision()])),
        (TypeError, "family", lambda: track(gates)),
        (TypeError, "has its own", lambda: track(generator, seeds=1)),
        (TypeError, "sequence", lambda: track(extra=tools.Localizer())),
        (TypeError, "for_producer", lambda: tools.ComponentContext.for_producer(generator.result)),
        (ValueError, "duplicate", lambda: track(extra=[tools.Progress()])),
        (ValueError, "depends on", lambda: Course(generator, [tools.Progress()])),
        (ValueError, "cycle", lambda: Course(generator, cycle)),
        (ValueError, "already attached", lambda: Course(generator, [used])),
        (ValueError, "'position'", lambda: track(extra=[clash])),
        (ValueError, "checkpoint_spacing", lambda: track(checkpoint_spacing=0)),
        (ValueError, "named 'collision'", lambda: track(collision=tools.Localizer())),
        (ValueError, "post radius", lambda: Course.gates(gates, collision=-1.0)),
        (ValueError, "gate_width", lambda: Course.gates(gate_config(device, gate_width=0.0))),
        (ValueError, "gate_width", lambda: Course.gates(drawn)),
        (ValueError, "max_props", lambda: Course(FixedCourses(generator.result), [tools.Props(1)])),
        (ValueError, "mask", lambda: track().regenerate(mask=wp.zeros(3, int, device))),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_grids_and_capacities_that_will_not_do_warn(device):
    generator = TrackGenerator(track_config(device, size=2.0))
    with pytest.warns(UserWarning, match="resolution=256"):
        Course(generator, [tools.HeightFieldBake(128)])
    producer = FixedCourses(generator.result)
    producer.capacity = {"max_loop_length": 1.0}
    with pytest.warns(UserWarning, match="max_checkpoints=3 is too few"):
        Course.track(producer, checkpoint_spacing=0.5)


def test_the_rules_of_capture(device):
    generator = TrackGenerator(track_config(device))
    older = Course(generator)
    lazy = Course(generator, prepare=False)
    with pytest.raises(RuntimeError, match="newer Course"):
        older.step()
    fixed = FixedCourses(generator.result)
    on_host = Course(SimpleNamespace(**vars(fixed), enqueue=fixed.enqueue, capturable=False))
    with wp.ScopedCapture(device):
        for error, call in [
            (CaptureError, lambda: Course(generator)),
            (CaptureError, lazy.prepare),
            (CaptureError, lambda: lazy.generate(1)),
            (NotCapturableError, on_host.regenerate),
        ]:
            with pytest.raises(error):
                call()
    before = bits_of(lazy.result)
    lazy.prepare()
    with wp.ScopedCapture(device) as capture:
        lazy.regenerate(advance=True)
    assert bits_of(lazy.result) == before
    wp.capture_launch(capture.graph)
    assert lazy.seeds.epoch.list() == [1] * 4
    with pytest.deprecated_call():
        set_capturing(True)


def test_a_graph_skips_a_body_unless_told_not_to(device):
    ctx = LaunchContext.for_call(device)
    if ctx.stream and not wp.is_conditional_graph_supported():
        pytest.skip("needs CUDA 12.4")
    flag, skipped, always = (wp.zeros(1, int, device) for _ in range(3))
    with wp.ScopedCapture(device) as capture:
        ctx.skip_unless(flag, lambda: ctx.fill(skipped, 1))
        with unconditional():
            ctx.skip_unless(flag, lambda: ctx.fill(always, 1))
    for value in (0, 1):
        flag.fill_(value)
        wp.capture_launch(capture.graph)
        assert (skipped.list(), always.list()) == ([value], [1])


def test_a_graph_outlives_its_course(device):
    course, iteration = simulation(device, "sdf")
    with wp.ScopedCapture(device) as capture:
        iteration()
    events, alive = course.progress.result, weakref.ref(course)
    kept = iteration if wp.get_device(device).is_cuda else None  # the test's own arrays
    del course, iteration
    gc.collect()
    for _ in range(20):
        wp.capture_launch(capture.graph)
    assert events.progress.numpy().min() >= 2
    assert (alive() is None) == (kept is None)
