"""The names and signatures that existing programs rely on. New parameters may only follow them."""

import dataclasses
import importlib
import inspect

import pytest

import track_gen
from tests.runtime import shapes
from track_gen.course import Course

NAMES = {
    "": "TrackGenerator TrackGenConfig Track GateGenerator GateGenConfig GateSequence "
    "PerEnvSeededRNG set_capturing __version__ collision props checkpoints progress localize "
    "course heightfield results tools Layout HasBand HasCenterline HasGates HasGateFrames "
    "HasCheckpoints",
    ".results": "Track GateSequence Centerline Layout check_source HasBand HasCenterline HasGates "
    "HasGateFrames HasCheckpoints",
    ".exec": "LaunchContext CaptureError NotCapturableError RebindAfterCaptureWarning "
    "unconditional",
    ".seeds": "SeedState effective_seed",
    ".pipeline": "PipelineSpec BatchSpec StageRef Program Producer build PlanError "
    "load_centerlines presets legacy",
    ".plugin": "registry GeneratorSpec DuplicateSpecError",
    ".testing": "check_component",
    ".interop.torch": "registered retain",
}

GENERATOR = [
    "(config_or_spec=..., rng=None, *, seeds=None, stream=None, out=None)",
    "generate(num_or_ids=None, *, stream=None, sync=True, advance=False, mask=None)",
    "enqueue(*, stream=None, advance=False, mask=None)",
]

# An entry is the signature of the object itself, that of a method, or the name of an attribute.
SURFACE = {
    "course.Course": [
        "(generator=None, components=(), *, stream=None, prepare=True, config=None)",
        "from_config(config)",
        "track(source, *, checkpoint_spacing, collision=None, max_checkpoints=None, extra=(), "
        "seeds=None, stream=None, prepare=True)",
        "gates(source, *, collision=None, samples_per_gate=8, localize_window=None, extra=(), "
        "seeds=None, stream=None, prepare=True)",
        "graph",
        "seeds",
        "inputs",
        "components",
        "bind(position=..., orientation=None, half_extents=None, box_position=None, **arrays)",
        "prepare()",
        "regenerate(*, mask=None, advance=False, stream=None, sync=True)",
        "enqueue_generate(*, stream=None, mask=None, advance=False)",
        "generate(seeds=None, *, stream=None, sync=True)",
        "step(stream=None)",
        "reset(mask=None, stream=None)",
        "set_capturing(flag)",
    ],
    "course.CourseConfig": [
        "(mode, gen, seeds=0, collision=None, sdf_resolution=None, heightfield_resolution=None,"
        " post_radius=0.0, frame_collision=False, frame_thickness=0.0, frame_depth=0.0, "
        "agent_radius=0.0, checkpoint_spacing=None, max_checkpoints=None, max_boxes=1, "
        "samples_per_gate=8, localize_window=None)",
    ],
    "course.StepResult": [
        "__getitem__(name)",
        "get(name, default=None)",
        "keys()",
        "values()",
        "items()",
        "clone()",
        "(events, contacts, frame, valid=None)",
    ],
    "course.set_capturing": [
        "(flag)",
    ],
    "tools.Component": [
        "name",
        "source",
        "requires",
        "optional",
        "topology",
        "stateful",
        "inputs",
        "after",
        "layout",
        "result",
        "attach(source, cc)",
        "bind(**arrays)",
        "on_bind(**arrays)",
        "on_generate(ctx, mask)",
        "step(ctx)",
        "reset(ctx, mask)",
    ],
    "tools.ComponentContext": [
        "(layout, capacity=None, *, ctx=None, bounds=None)",
        "layout",
        "capacity",
        "bounds",
        "ctx",
        "names",
        "component(name)",
        "add(component, source)",
        "for_producer(producer, *, ctx=None)",
    ],
    "tools.InputSpec": [
        "check(name, array, layout, *, consumer)",
        "(dtype, slots=1, required=True, default=None, doc='')",
    ],
    "tools.BandCollision": [
        "(method='segments', *, max_boxes=1, sdf_resolution=128, sdf_padding=None, "
        "size_hi='auto', reference_resolution=128, name='collision')",
    ],
    "tools.DiscCollision": [
        "(radius, *, max_boxes=1, discs=None, count=None, valid=None, name='collision')",
    ],
    "tools.FrameCollision": [
        "(radius, frame_thickness, frame_depth, *, window=4, progress='progress', "
        "name='collision')",
    ],
    "tools.Props": [
        "(spacing, *, boundary='outer', mode='points', max_props=None, name='props')",
    ],
    "tools.Checkpoints": [
        "(spacing, *, max_checkpoints=None, name='checkpoints')",
    ],
    "tools.GateCheckpoints": [
        "(*, name='checkpoints')",
    ],
    "tools.Progress": [
        "(*, source=None, checkpoints=None, name='progress')",
    ],
    "tools.Localizer": [
        "(*, warm_window=None, source=None, name='localizer')",
    ],
    "tools.HeightFieldBake": [
        "(resolution, *, padding=None, size_hi='auto', reference_resolution=128, "
        "name='heightfield')",
    ],
    "tools.CenterlineFromGates": [
        "(samples_per_gate=8, *, name='centerline')",
    ],
    "collision.CollisionChecker": [
        "topology",
        "(track, max_boxes, method='segments', sdf_resolution=128, sdf_padding=None, "
        "position=None, orientation=None, half_extents=None)",
        "method",
        "result",
        "bake(stream=None, *, ctx=None)",
        "bind_inputs(position, orientation, half_extents)",
        "query(position=None, orientation=None, half_extents=None, stream=None, *, ctx=None)",
    ],
    "collision.BoxContact": [
        "clone()",
        "(oob, distance, nearest, normal, boundary)",
    ],
    "collision.DiscChecker": [
        "(discs, radius, max_boxes, num_envs=None, count=None, position=None, orientation=None,"
        " half_extents=None, *, valid=None)",
        "bind_inputs(position, orientation, half_extents)",
        "result",
        "query(position=None, orientation=None, half_extents=None, stream=None, *, ctx=None)",
    ],
    "collision.DiscContact": [
        "clone()",
        "(hit, disc, depth, nearest)",
    ],
    "props.PropSampler": [
        "topology",
        "(track, spacing, boundary='outer', mode='points', max_props=None)",
        "max_props",
        "result",
        "sample(stream=None, *, ctx=None)",
    ],
    "props.PropSet": [
        "clone()",
        "(position, tangent, yaw, length, count, truncated, step)",
    ],
    "checkpoints.CheckpointSampler": [
        "topology",
        "(track, spacing, max_checkpoints=None)",
        "max_checkpoints",
        "result",
        "sample(stream=None, *, ctx=None)",
    ],
    "checkpoints.CheckpointSet": [
        "from_gates(seq)",
        "clone()",
        "(position, left, right, tangent, up_half, count, valid=None, generation=None)",
    ],
    "progress.ProgressTracker": [
        "(checkpoints, position=None)",
        "result",
        "next_checkpoint_state",
        "bind(position)",
        "update(position=None, stream=None, *, ctx=None)",
        "reset(mask, stream=None, *, ctx=None)",
    ],
    "progress.ProgressEvents": [
        "clone()",
        "(passed, checkpoint_passed, next_checkpoint, laps, progress, wrong_way, "
        "wrong_checkpoint, dist_to_next)",
    ],
    "localize.TrackLocalizer": [
        "topology",
        "(track, warm_window=None, position=None)",
        "bind(position)",
        "result",
        "query(position=None, stream=None, *, ctx=None)",
        "reset(mask, stream=None, *, ctx=None)",
    ],
    "localize.TrackFrame": [
        "clone()",
        "(s, n, n_up, segment)",
    ],
    "localize.curvature": [
        "(track, window=2, ctx=None, *, out=None, scratch=None)",
    ],
    "localize.speed_profile": [
        "(track, a_lat_max, a_accel, a_brake, v_cap, kappa=None, window=2, ctx=None, *, out=None)",
    ],
    "heightfield.HeightField": [
        "clone()",
        "(height, lo, hi, res)",
    ],
    "heightfield.HeightFieldBaker": [
        "topology",
        "(track, resolution, padding=None)",
        "result",
        "bake(stream=None, *, ctx=None)",
    ],
    "exec.LaunchContext": [
        "for_call(device, stream=None)",
        "launch(kernel, dim, inputs=(), outputs=())",
        "copy(dst, src)",
        "fill(arr, value)",
        "skip_unless(flag, body)",
        "scope()",
    ],
    "collision.FrameContact": ["(hit, depth)", "clone()"],
    "TrackGenerator": GENERATOR,
    "GateGenerator": GENERATOR,
}


@pytest.mark.parametrize("module", NAMES)
def test_names(module):
    found = importlib.import_module(f"track_gen{module}")
    assert set(NAMES[module].split()) <= set(found.__all__)
    assert all(hasattr(found, name) for name in found.__all__)


@pytest.mark.parametrize(("path", "entry"), [(p, e) for p in SURFACE for e in SURFACE[p]])
def test_signatures(path, entry):
    module, _, name = f"track_gen.{path}".rpartition(".")
    assert name in importlib.import_module(module).__all__
    target = getattr(importlib.import_module(module), name)
    member, bracket, parameters = entry.partition("(")
    if member:
        target = getattr(target, member)
    if not bracket:
        return
    wanted = inspect.signature(eval(f"lambda {parameters[:-1]}: None")).parameters
    actual = {n: p for n, p in inspect.signature(target).parameters.items() if n != "self"}
    positional = [n for n, p in wanted.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
    assert list(actual)[: len(positional)] == positional
    for key, parameter in wanted.items():
        if parameter.kind is not parameter.KEYWORD_ONLY:
            assert actual[key].kind is parameter.kind
        assert parameter.default in (..., actual[key].default)
    assert all(p.default is not p.empty for key, p in actual.items() if key not in wanted)


def test_attributes_of_instances():
    track = Course.track(shapes.track_config("cpu"), checkpoint_spacing=0.5)
    gates = Course.gates(shapes.gate_config("cpu"), collision=0.01)
    common = "config rng seeds params inputs program graph num_envs device"
    for instance, names in [
        (track.generator, f"{common} n_max"),
        (gates.generator, f"{common} max_gates"),
        (track, "generator rng result progress checkpoints checkpoint_sampler collision"),
        (track, "heightfield course_line localizer"),
        (track.checkpoint_sampler, "truncated step"),
        (track.components["checkpoints"], "utility result defaulted"),
        (gates.components["collision"], "posts post_count"),
    ]:
        assert all(hasattr(instance, name) for name in names.split())
    fields = [field.name for field in dataclasses.fields(track_gen.course.StepResult)]
    assert fields == ["events", "contacts", "frame", "valid"]


def test_the_families_of_errors():
    assert issubclass(track_gen.exec.NotCapturableError, track_gen.exec.CaptureError)
    assert issubclass(track_gen.exec.CaptureError, RuntimeError)
    assert issubclass(track_gen.exec.RebindAfterCaptureWarning, UserWarning)
    assert issubclass(track_gen.pipeline.PlanError, ValueError)
