import dataclasses
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.generation.helpers import bits, gates, tracks
from track_gen import ConfigWarning, GateGenConfig, PerEnvSeededRNG, TrackGenConfig, TrackGenerator
from track_gen._src.generate.pipeline.facades import memory_needed
from track_gen.pipeline import check_memory, legacy, presets


@pytest.mark.parametrize(
    ("field", "value", "error"),
    [
        ("rad", float("nan"), ValueError),
        ("scale", -1, ValueError),
        ("relax_enable", "false", TypeError),
        ("half_width", "0.1", TypeError),
        ("half_width", 0, ValueError),
        ("spacing", float("inf"), ValueError),
        ("num_envs", 2.5, TypeError),
        ("num_envs", True, TypeError),
        ("min_num_points", 14, ValueError),
        ("polar_radial_jitter", 0.9, ValueError),
        ("voronoi_control_points", 5, ValueError),
        ("repulsive_stages", (64, 62), ValueError),
        ("repulsive_ratchet_rate", 1e-9, ValueError),
        ("rad_range", (0.5, 0.1), ValueError),
        ("z_profile", "bumpy", ValueError),
        ("device", "gpu", ValueError),
        ("generator", "bezir", ValueError),
        ("generator_params", {"radd": 0.1}, ValueError),
    ],
)
def test_a_bad_value_is_named_when_made_and_again_when_built(field, value, error):
    with pytest.raises(error, match=field):
        TrackGenConfig(**{field: value})
    config = TrackGenConfig()
    setattr(config, field, value)
    with pytest.raises(error, match=field):
        TrackGenerator(config)


@pytest.mark.filterwarnings("ignore::track_gen.ConfigWarning")
@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from([(c, name) for c in (TrackGenConfig, GateGenConfig) for name in c.declared()]),
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=3)
    | st.lists(st.floats(), max_size=3),
)
def test_any_value_is_taken_or_refused_by_name(field, value):
    config_type, name = field
    try:
        config = config_type(**{name: value})
    except (ValueError, TypeError) as error:
        assert name in str(error)
    else:
        assert config_type(**config.changes()) == config


def test_automatic_spacing_reads_as_a_number_and_follows_the_width():
    config = TrackGenConfig()
    assert config.spacing == pytest.approx(0.06)
    assert dataclasses.replace(config, half_width=0.5).spacing == pytest.approx(0.3)
    assert pickle.loads(pickle.dumps(config)).with_values(half_width=1).spacing == 0.6
    config.half_width = 0.2
    assert (config.spacing, config.value("spacing")) == (pytest.approx(0.12), None)
    assert dataclasses.replace(TrackGenConfig(spacing=0.06), half_width=0.5).spacing == 0.06


def test_a_mistyped_attribute_is_refused():
    with pytest.raises(AttributeError, match="did you mean 'half_width'"):
        TrackGenConfig().halfwidth = 0.2
    with pytest.raises(TypeError, match="did you mean 'half_width'"):
        TrackGenConfig(halfwidth=0.2)


def test_generator_params_win_over_fields():
    given = tracks(rad=0.9, generator_params={"rad": 0.1, "size": 2.0}).result
    assert np.array_equal(bits(given), bits(tracks(rad=0.1, size=2.0).result))


def test_the_generator_keeps_its_own_copy():
    config = TrackGenConfig(num_envs=np.int64(4))
    gen = TrackGenerator(config, PerEnvSeededRNG(np.int64(3), 4, "cpu"))
    before = bits(gen.result)
    config.rad = 0.0
    assert gen.generate() is gen.result
    assert np.array_equal(bits(gen.result), before)
    assert gen.config.rad == 0.4


def test_active_knobs_follow_the_choices():
    def active(config):
        return {entry.name for entry in config.active_knobs()}

    assert {"rad", "half_width", "relax_iters"} <= active(TrackGenConfig())
    assert not {"polar_num_knots", "z_max", "rad_range"} & active(TrackGenConfig())
    assert "relax_iters" not in active(TrackGenConfig(relax_enable=False))
    assert not {"rad", "half_width", "gate_count"} & active(GateGenConfig())
    assert {"rad", "half_width", "gate_count"} <= active(
        GateGenConfig(gate_source="relaxed_stations")
    )


def test_default_presets_equal_default_configs():
    assert presets.track(num_envs=1, device="cpu") == legacy.to_pipeline_spec(TrackGenConfig())
    assert presets.gates(num_envs=1, device="cpu") == legacy.to_gate_pipeline_spec(GateGenConfig())


def test_a_huge_batch_is_refused_with_its_size():
    config = TrackGenConfig(num_envs=2_000_000_000)
    for attempt in (check_memory, TrackGenerator):
        with pytest.raises(ValueError, match=r"num_envs=2000000000 .* needs [\d,.]+ GB"):
            attempt(config)


def test_the_memory_estimate_is_what_gets_allocated(monkeypatch):
    import warp as wp

    allocator, sizes = type(wp.get_device("cpu").get_allocator()), []
    allocate = allocator.allocate
    monkeypatch.setattr(allocator, "allocate", lambda s, n: sizes.append(n) or allocate(s, n))
    config = tracks(64).config
    assert sum(sizes) == pytest.approx(memory_needed(config), rel=0.01)


def test_bad_calls():
    gen = tracks(4)
    with pytest.raises(ValueError, match=r"rng's seeds must be .*\[4\].*\[3\]"):
        TrackGenerator(gen.config, PerEnvSeededRNG(0, 3, "cpu"))
    with pytest.raises(ValueError, match="not both"):
        TrackGenerator(gen.config, PerEnvSeededRNG(0, 4, "cpu"), seeds=1)
    with pytest.raises(TypeError, match="TrackGenConfig"):
        TrackGenerator(GateGenConfig())
    with pytest.raises(ValueError, match="present here"):
        tracks(device="cuda:99")
    with pytest.raises(ValueError, match="None or 4; got 3"):
        gen.generate(3)
    with pytest.raises(TypeError, match="mask"):
        gen.generate([0, 1])
    assert gen.generate(4) is gen.result


def test_a_config_holds_only_its_settings():
    with pytest.warns(ConfigWarning):
        config = TrackGenConfig(scale=2.0, fit_width=3.0)
    assert vars(config).keys() == config.declared().keys()


def test_a_numpy_width_moves_the_automatic_spacing_at_once():
    config = TrackGenConfig()
    config.half_width = np.float32(0.5)
    assert config.spacing == pytest.approx(0.3)


def another_value(entry):
    if entry.kind in ("bool", "choice"):
        return next(c for c in entry.choices or (False, True) if c != entry.default)
    low, high = entry.slider
    if entry.kind == "range":
        return low + 0.2 * (high - low), low + 0.4 * (high - low)
    if entry.kind == "ints":
        return (32, *entry.default)
    if entry.name == "like_tracks":
        return "0" + " 1,10" * 36
    if entry.default is None:
        return (low + high) / 2
    return entry.default + 1 if entry.kind == "int" else 1.05 * entry.default + 0.01


@pytest.mark.parametrize(
    ("make", "situation"),
    [
        (tracks, {}),
        (tracks, {"generator": "polar", "relax_enable": False, "half_width": 0.03}),
        (tracks, {"style_sampling": True, "rad_range": (0.1, 0.3), "z_profile": "uniform"}),
        (gates, {"generator": "voronoi"}),
        (gates, {"gate_source": "stations", "z_profile": "noise", "z_noise_amplitude": 0.1}),
    ],
)
def test_every_idle_knob_warns_and_changes_nothing(make, situation):
    situation = situation | ({"z_max": 0.3} if "z_profile" in situation else {})
    base = make(2, **situation)
    active = {entry.name for entry in base.config.active_knobs()} | {"generator_params"}
    active.add("straight_radius")  # it warns too, but as any rule does, it picks the solver
    active.add("venue")  # it is hidden while there is none, but any venue takes effect
    idle = [k for k in base.config.knobs() if k.name not in active]
    tried = 0
    for entry in idle:
        changes = {entry.name: another_value(entry)}
        if entry.at_most and entry.default == base.config.value(entry.at_most):
            changes = {entry.name: entry.default - 0.1}
        with pytest.warns(ConfigWarning, match=rf"{entry.name}\b.*no effect") as caught:
            changed = make(2, **situation | changes)
        assert len(caught) == 1, [str(warning.message) for warning in caught]
        assert np.array_equal(bits(changed.result), bits(base.result)), entry.name
        tried += 1
    assert tried > 40


def test_an_idle_knob_is_named_with_its_cause_wherever_it_is_set():
    gen = tracks(2)
    with pytest.warns(ConfigWarning, match="z_max has no effect with z_profile='flat'"):
        assert gen.retune(gen.config.with_values(z_max=0.5))
    assert gen.retune(gen.config.with_values(rad=0.2))  # said once
    assert gen.config.advice() == ["setting z_max has no effect with z_profile='flat'"]
    with pytest.warns(ConfigWarning, match="circuit_corners has no effect with generator='hull'"):
        TrackGenerator(TrackGenConfig(circuit_corners=5).with_values(generator="hull"))
    for options in (
        {"elevation": ("flat", {"z_max": 1})},
        {"randomize": {"elevation.z_max": (0, 1)}},
    ):
        with pytest.warns(ConfigWarning, match="z_max has no effect with z_profile='flat'"):
            TrackGenerator(presets.track(num_envs=1, device="cpu", **options))
    assert "retired" in TrackGenConfig(generator="repulsive", repulsive_w_len=1).advice()[0]


def test_knobs_that_a_switch_leaves_behind_do_not_warn():
    polar = TrackGenConfig(generator="polar", polar_num_knots=8)
    hull = polar.with_values(generator="hull").with_values(num_envs=2)
    assert TrackGenerator(hull).config.advice() == []
    assert "polar_num_knots" in hull.with_values(polar_num_knots=8).advice()[0]
