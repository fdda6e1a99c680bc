"""Arguments that would otherwise be misread, or end the process."""

import dataclasses

import numpy as np
import pytest
import warp as wp

from track_gen import GateGenConfig, GateGenerator, TrackGenConfig, TrackGenerator, tools
from track_gen._src.core import checks as _checks
from track_gen._src.core.execution import context as _context
from track_gen.checkpoints import CheckpointSampler
from track_gen.collision import CollisionChecker
from track_gen.course import Course, CourseConfig
from track_gen.exec import CaptureError, LaunchContext
from track_gen.heightfield import HeightFieldBaker
from track_gen.localize import CourseLine
from track_gen.pipeline import PipelineSpec, PlanError, load_centerlines
from track_gen.plugin import registry
from track_gen.props import PropSampler

GATES = GateGenConfig(num_envs=2, gate_width=0.05)


@pytest.fixture(scope="module")
def course():
    return Course.track(TrackGenConfig(num_envs=2), checkpoint_spacing=0.5)


@pytest.mark.parametrize("value", ["false", 2, -1, None, np.array([0, 1])])
def test_a_flag_is_true_or_false(course, value):
    gen = course.generator
    calls = [
        ("advance", gen.generate),
        ("advance", gen.enqueue),
        ("advance", course.regenerate),
        ("advance", course.enqueue_generate),
        ("required", lambda **flag: tools.InputSpec(wp.float32, **flag)),
        ("frame_collision", lambda **flag: CourseConfig("gates", GATES, **flag)),
        ("require_caller_capturable", lambda **flag: dataclasses.replace(gen.spec, **flag)),
    ]
    for name, call in calls:
        with pytest.raises(TypeError, match=f"{name} must be True or False"):
            call(**{name: value})
    assert course.seeds.epoch.list() == [0, 0]


def test_what_the_memory_cannot_hold_is_refused_with_its_size(course, monkeypatch):
    track, gates = course.result, GateGenerator(GATES).result
    monkeypatch.setattr(_checks, "free_bytes", lambda device: 10**6)
    builders = {
        "resolution of 1000": lambda: CollisionChecker(track, 1, "sdf", 1000),
        "resolution of 900": lambda: HeightFieldBaker(track, 900),
        "max_boxes=100000": lambda: CollisionChecker(track, 100_000),
        "max_checkpoints=": lambda: CheckpointSampler(track, 1e-4),
        "max_props=": lambda: PropSampler(track, 1e-4),
        "samples_per_gate=1000": lambda: CourseLine(gates, 1000),
    }
    for words, build in builders.items():
        with pytest.raises(ValueError, match=f"{words}.* GB are free"):
            build()


def test_retuning_cannot_close_the_gates_of_a_course():
    gen = Course.gates(GATES).generator
    with pytest.raises(ValueError, match="gate_width must be > 0"):
        gen.retune(GATES.with_values(gate_width=0.0, gate_radius=0.2))
    assert gen.config == GATES and gen.generate().half_size.numpy()[0] == pytest.approx(0.025)
    assert gen.retune(GATES.with_values(gate_width=0.02))


def test_names_and_indices_are_not_guessed_at(course):
    with pytest.raises(PlanError, match="did you mean 'generator'"):
        registry.available("generators")
    with pytest.raises(TypeError, match="e0"):
        course.result.view(0.5, 2)
    external = TrackGenerator(TrackGenConfig(generator="external", num_envs=2))
    square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    with pytest.raises(ValueError, match="each env once; got 1"):
        load_centerlines(external, [square, 2 * square], envs=[1, 1])


@pytest.mark.parametrize("default", ["torch", "a stream"])
def test_a_default_stream_never_runs_beside_another_ones_capture(default, monkeypatch):
    """With stand-ins for a GPU and its streams."""
    device = type("Gpu", (), {"is_cpu": False, "is_capturing": True})()
    own = type("Stream", (), {"is_capturing": False})()
    monkeypatch.setattr(_context, "get_device", lambda given: given)
    monkeypatch.setattr(_context, "resolve_stream", lambda device, stream: own)
    with pytest.raises(CaptureError, match="another stream"):
        LaunchContext.for_call(device, default=default)
    assert LaunchContext.for_call(device, "torch", default=default).stream is own
    own.is_capturing = True
    assert LaunchContext.for_call(device, default=default).capturing


@pytest.mark.skipif(not wp.is_cuda_available(), reason="needs a GPU")
def test_knobs_and_seeds_are_written_on_the_generators_stream():
    stream = wp.Stream("cuda:0")
    gen = TrackGenerator(TrackGenConfig(num_envs=2, device="cuda:0"), stream=stream)
    with wp.ScopedCapture(stream=stream) as capture:
        gen.params["generator"].set("rad", 0.25)
        gen.seeds.advance()
    assert gen.seeds.epoch.list() == [0, 0]
    wp.capture_launch(capture.graph, stream)
    wp.synchronize_stream(stream)
    assert gen.seeds.epoch.list() == [1, 1] and gen.params["generator"]["rad"].list() == [0.25] * 2


def test_a_bad_value_in_a_stored_spec_is_placed(course):
    stored = course.generator.spec.to_dict()
    stored["stages"][3]["name"] = None
    with pytest.raises(PlanError, match=r"stages\[3\]: name must be text; got None"):
        PipelineSpec.from_dict(stored)
