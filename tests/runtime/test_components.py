from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pytest
import warp as wp

from tests.runtime import shapes
from track_gen import GateGenerator, Layout, TrackGenerator, tools
from track_gen.exec import LaunchContext
from track_gen.results import HasBand, HasCenterline, HasValid, check_source
from track_gen.testing import ContractError, check_component

ON_TRACKS = {
    "segments": lambda: [tools.BandCollision(max_boxes=2)],
    "sdf": lambda: [tools.BandCollision("sdf")],
    "raceline": lambda: [tools.RacingLines()],
    "props": lambda: [tools.Props(0.2, mode="segments")],
    "checkpoints": lambda: [tools.Checkpoints(0.5)],
    "progress": lambda: [tools.Progress(first_target="ahead"), tools.Checkpoints(0.1)],
    "localizer": lambda: [tools.Localizer(warm_window=2)],
    "heightfield": lambda: [tools.HeightFieldBake(20, size_hi=None)],
}
ON_GATES = {
    "flight line": lambda: [tools.RacingLines()],
    "posts": lambda: [tools.DiscCollision(0.02)],
    "frames": lambda: [
        tools.FrameCollision(0.05, 0.1, 0.1),
        tools.Progress(),
        tools.GateCheckpoints(),
    ],
    "gates": lambda: [tools.GateCheckpoints()],
    "gate progress": lambda: [tools.Progress(), tools.GateCheckpoints()],
    "centerline": lambda: [tools.CenterlineFromGates()],
    "gate localizer": lambda: [tools.Localizer(source="centerline"), tools.CenterlineFromGates()],
}


@pytest.mark.parametrize("name", [*ON_TRACKS, *ON_GATES])
def test_built_in_components_keep_the_contract(device, name):
    component, *others = (ON_TRACKS | ON_GATES)[name]()
    if name in ON_TRACKS:
        producer = TrackGenerator(shapes.track_config(device))
    else:
        producer = GateGenerator(shapes.gate_config(device))
    check_component(component, producer, others=others)


def test_discs_of_ones_own_need_no_source(device):
    component = tools.DiscCollision(0.5, discs=wp.zeros(8, wp.vec3f, device))
    check_component(component, TrackGenerator(shapes.track_config(device)))


@wp.kernel(enable_backward=False)
def add(position: wp.array[wp.vec3], amount: float, total: wp.array[float]):
    e = wp.tid()
    total[e] += position[e].x + amount


@wp.kernel(enable_backward=False)
def clear(mask: wp.array[int], total: wp.array[float]):
    e = wp.tid()
    if mask[e] != 0:
        total[e] = 0.0


class Sum(tools.Component):
    name, stateful, requires = "sum", True, (HasCenterline,)
    inputs: ClassVar = {"position": tools.InputSpec(wp.vec3f)}

    def attach(self, source, cc):
        self.track, self.result, self.calls = source, wp.zeros(4, float, cc.layout.device), 0
        self.length = wp.clone(source.length)
        wp.load_module(add.module, cc.layout.device)

    def on_bind(self, position):
        self.position = position

    def on_generate(self, ctx, mask):
        ctx.copy(self.length, self.track.length)

    def step(self, ctx, amount=1.0):
        ctx.launch(add, 4, [self.position, amount], [self.result])
        return self.result

    def reset(self, ctx, mask):
        ctx.launch(clear, 4, [mask], [self.result])


def unloaded_kernel():
    @wp.kernel(enable_backward=False, module="unique")
    def late(total: wp.array[float]):
        total[wp.tid()] = 1.0

    return late


def count_in_python(self, ctx):
    self.calls += 1
    return Sum.step(self, ctx, float(self.calls))


def reset_to_the_input(self, ctx, mask):
    Sum.reset(self, ctx, mask)
    ctx.copy(self.length, self.position.view(wp.float32).flatten()[:4])


BROKEN = {
    "step allocates": {"step": lambda s, ctx: (wp.zeros(1, device=ctx.device), s.result)[1]},
    "on_generate allocates": {"on_generate": lambda s, ctx, mask: wp.clone(s.length)},
    "reset reads an array back": {"reset": lambda s, ctx, mask: mask.numpy()},
    "step waits": {"step": lambda s, ctx: (wp.synchronize_device(ctx.device), s.result)[1]},
    "reset calls wp.launch": {
        "reset": lambda s, ctx, mask: wp.launch(clear, 4, [mask, s.result], device=ctx.device)
    },
    "did not load": {"reset": lambda s, ctx, mask: ctx.launch(unloaded_kernel(), 4, [s.result])},
    "reset changes an unmasked env in self.result": {
        "reset": lambda s, ctx, mask: ctx.fill(s.result, 0.0)
    },
    "on_generate changes an unmasked env": {
        "on_generate": lambda s, ctx, mask: ctx.fill(s.result, 0.0)
    },
    "on_generate writes to source.length": {
        "on_generate": lambda s, ctx, mask: ctx.copy(s.track.length, s.result)
    },
    "reset reads a bound input": {"reset": reset_to_the_input},
    "state is left": {"reset": lambda s, ctx, mask: None},
    "stateful is False": {"stateful": False},
    "does not return result": {"step": lambda s, ctx: None},
    "state is left|a replay differs": {"step": count_in_python},
}


def test_a_sound_component_of_ones_own_passes(device):
    check_component(Sum(), TrackGenerator(shapes.track_config(device)))


@pytest.mark.parametrize("offence", BROKEN)
def test_broken_components_fail(device, offence):
    component = type("Broken", (Sum,), BROKEN[offence])()
    with pytest.raises(ContractError, match=offence):
        check_component(component, TrackGenerator(shapes.track_config(device)))


def test_a_read_through_a_kept_view_shows_in_the_replay():
    class Peeking(Sum):
        def on_bind(self, position):
            self.position, self.view = position, position.numpy()

        def step(self, ctx):
            return super().step(ctx, float(self.view[0, 0]))

    with pytest.raises(ContractError, match="a replay differs"):
        check_component(Peeking(), TrackGenerator(shapes.track_config("cpu")))


def test_components_can_be_driven_by_hand(device):
    generator = TrackGenerator(shapes.track_config(device))
    cc = tools.ComponentContext.for_producer(generator)
    with pytest.raises(ValueError, match="attached first"):
        cc.add(tools.Progress(), generator.result)
    checkpoints = cc.add(tools.Checkpoints(0.5), generator.result)
    progress = cc.add(tools.Progress(), generator.result)
    assert cc.names == ("checkpoints", "progress")
    assert checkpoints.defaulted == "plan"
    with pytest.raises(TypeError, match="no input 'speed'"):
        progress.bind(speed=None)
    progress.bind(position=shapes.on(device, shapes.rows(checkpoints.result.position, 4)[:, 0]))
    assert progress.step(LaunchContext.for_call(device)).dist_to_next.list() == [0] * 4
    with pytest.raises(ValueError, match="4 envs"):
        cc.add(tools.Localizer(), shapes.assorted(device))
    with pytest.raises(KeyError, match="'progress'"):
        cc.component("props")


def test_sources_are_checked_by_their_arrays(device):
    line, count = wp.zeros(12, wp.vec3f, device), wp.zeros(2, int, device)
    band = {"outer": line, "center": line, "inner": line, "count": count}
    assert check_source(SimpleNamespace(**band), HasBand) == Layout(2, 6, device)
    for words, change in [
        ("inner", {"inner": line[:6]}),
        ("center", {"center": np.zeros((12, 3))}),
        ("valid", {"valid": wp.zeros(2, float, device)}),
        ("closed", {"layout": Layout(2, 6, device, closed=False)}),
    ]:
        with pytest.raises(ValueError, match=words):
            check_source(SimpleNamespace(**band | change), HasBand, optional=[HasValid])
