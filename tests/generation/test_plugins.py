import importlib.util
from pathlib import Path

import numpy as np
import pytest
import warp as wp

from tests.generation.helpers import FAST, bits, circle, first_reasons, gates, ints, tracks
from track_gen import ConfigWarning, TrackGenConfig
from track_gen.exec import NotCapturableError
from track_gen.pipeline import PlanError, build, presets
from track_gen.plugin import DuplicateSpecError, GeneratorSpec, Registry, registry

EXAMPLE = Path(__file__).parents[2] / "docs/examples/flower.py"


@pytest.fixture(autouse=True)
def scoped():
    with registry.scoped():
        yield


def load_example():
    spec = importlib.util.spec_from_file_location("flower", EXAMPLE)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def on_the_host(seeds, config, centerline, valid, scratch):
    radius = config.scale * (config.generator_params or {}).get("radius", 1.0)
    centerline.assign(np.vstack([circle(radius, config.num_points)] * config.num_envs))
    valid.assign((seeds.numpy() % 4 != 3).astype(np.int32))


HOST = GeneratorSpec("host", lambda config: None, on_the_host, capturable=False)


def test_the_worked_example():
    assert len(EXAMPLE.read_text().splitlines()) < 60
    load_example().register(registry)
    config = TrackGenConfig(generator="flower").with_values(petals=3)
    assert {"petals", "petal_depth"} <= {entry.name for entry in config.active_knobs()}
    with pytest.raises(ValueError, match="petal_depth"):
        config.with_values(petal_depth=2)

    gen = tracks(4, generator="flower", generator_params=config.generator_params)
    raw = gen.program.tap("cl.xy", after="generator")
    with wp.ScopedCapture("cpu", force_module_load=False) as capture:
        gen.generate()
    gen.params["generator"].set("petal_depth", [0.0, 0.3, 0.3, 0.3])
    wp.capture_launch(capture.graph)
    waves = np.abs(np.fft.rfft(np.linalg.norm(raw.numpy().reshape(4, 256, 2), axis=2)))[:, 1:]
    assert waves[0].max() < 1e-3
    assert (waves[1:].argmax(1) == 2).all()
    assert gen.result.valid.numpy().all()
    assert gates(generator="flower", gate_source="stations").result.valid.numpy().all()


def test_a_host_generator_runs_eagerly_and_may_give_up():
    registry.add(HOST)
    gen = tracks(4, generator="host", generator_params={"radius": 0.5}, scale=2.0, size=1.5)
    assert gen.result.length.numpy() == pytest.approx(3 * np.pi, rel=0.01)
    assert first_reasons(gen.result) == [[], [], [], ["generator"]]
    assert np.array_equal(bits(build(gen.spec).result), bits(gen.result))
    gen.params["generator"].set("size", 1.0)
    gen.generate(advance=True, mask=ints([1, 0, 0, 0]))
    assert gen.result.length.numpy()[:2] == pytest.approx([2 * np.pi, 3 * np.pi], rel=0.01)
    with wp.ScopedCapture("cpu", force_module_load=False), pytest.raises(NotCapturableError):
        gen.generate()
    with pytest.raises(PlanError, match="require_caller_capturable"):
        build(type(gen.spec)(gen.spec.batch, gen.spec.stages, True))


@pytest.mark.parametrize("name", [*FAST, "circuit"])
def test_a_plugin_can_wrap_a_built_in(name):
    built_in = registry.get("generator", name)
    registry.add(GeneratorSpec("wrapped", built_in.alloc_scratch, built_in.generate))
    wrapped = tracks(generator="wrapped", scale=1.2).result
    assert np.array_equal(bits(wrapped), bits(tracks(generator=name, scale=1.2).result))
    spec = presets.track(num_envs=16, device="cpu", generator="wrapped", scale=1.2)
    assert np.array_equal(bits(build(spec).result), bits(wrapped))


def test_a_plugin_reads_the_same_values_from_a_spec_as_from_its_config():
    seen = []
    registry.add(GeneratorSpec("nosy", seen.append, on_the_host, capturable=False))
    knobs = {"half_width": 0.05, "num_points": 99, "N_max": 500, "scale": 2.0, "relax_iters": 7}
    build(tracks(2, generator="nosy", generator_params={"radius": 0.5}, **knobs).spec)
    from_config, from_spec = map(vars, seen)
    assert from_config.keys() - from_spec.keys() == {"relax_enable"}
    assert {name: from_spec.get(name, True) for name in from_config} == from_config


def test_names():
    built_in = registry.available("generator")
    assert {*FAST, "repulsive", "external"} <= set(built_in)
    with registry.scoped():
        registry.add(HOST)
        with pytest.raises(DuplicateSpecError, match="replace=True"):
            registry.add(HOST)
        assert registry.add(HOST, replace=True) is registry.get("generator", "host")
        assert registry.describe("generator", "host")["capturable"] is False
        registry.unregister("generator", "hull")
        with pytest.raises(ValueError, match="unknown generator 'hull'"):
            TrackGenConfig(generator="hull")
    assert registry.available("generator") == built_in == sorted(built_in)


def test_entry_points_are_found_and_a_broken_one_only_warns(tmp_path, monkeypatch):
    info = tmp_path / "garden-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: garden\nVersion: 1.0\n")
    entries = "[track_gen.plugins]\nweed = no_such_module:register\nrose = garden:register\n"
    (info / "entry_points.txt").write_text(entries)
    (tmp_path / "garden.py").write_text(EXAMPLE.read_text())
    monkeypatch.syspath_prepend(tmp_path)
    own = Registry()
    with pytest.warns(ConfigWarning, match="'weed' was left out"):
        spec = presets.track(num_envs=2, device="cpu", generator="flower", registry=own)
    assert build(spec).result.valid.numpy().all()
    assert "flower" not in registry.available("generator")
