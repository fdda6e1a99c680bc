"""Every declared knob has a widget, and using that widget changes the batch."""

from dataclasses import dataclass

import numpy as np
import pytest

from tests.workbench.harness import Panels, fingerprint
from track_gen.knobs import KnobGroup, knob
from track_gen.plugin import GeneratorSpec, registry
from track_gen.venue import Venue

HILLS = {"z_min": -0.3, "z_max": 0.3}
PROFILES = [
    {"z_profile": "uniform", **HILLS},
    {"z_profile": "random_walk", "z_max_step": 0.3, **HILLS},
    {"z_profile": "noise", "z_noise_amplitude": 0.2, **HILLS},
]
GENERATORS = [{"generator": name} for name in ("hull", "polar", "voronoi", "checkpoint")]
RULED = [{"start_straight": 0.5, "max_straight": 0.8}, {"generator": "voronoi", "min_gap": 0.02}]
TANGLED = {"generator": "checkpoint", "checkpoint_best_of_k": 1, "checkpoint_turn_rate": 0.05}
CROSSED = {"generator": "voronoi", "voronoi_angular_jitter": 3.0, "relax_enable": False}
COARSE = {"generator": "repulsive", "num_envs": 1, "num_points": 64, "repulsive_stages": (32, 64)}
LOOPS = [
    {"style_sampling": True, "rad_range": (0.1, 0.2)},
    *GENERATORS,
    {"generator": "circuit"},
    {"generator": "stadium"},
    {"generator": "like"},
    COARSE,
    COARSE | {"repulsive_stall_area_tol": 0.0, "repulsive_w_len": 10.0},
    {"half_width": 0.2},
    TANGLED | {"relax_enable": False, "num_envs": 32},
]
SPATIAL = [
    {"closed": False},
    {"banking": "curvature", "bank_angle": 30.0},
    {"banking": "random"},
    {"bridges": 1, "half_width": 0.05},
]
HALL = {"venue": Venue([(0, 0), (5, 0), (5, 5), (0, 5)])}
# Each knob must show and take effect in at least one of these.
SITUATIONS = {
    "default": [{}, *PROFILES, *LOOPS, CROSSED, *RULED, *SPATIAL, HALL],
    "gates": [
        {},
        *PROFILES,
        {"gate_fit_frames": False, "gate_width": 0.3},
        *GENERATORS,
        *({"gate_source": "relaxed_stations", **loop} for loop in LOOPS),
        {"generator": "race", "race_height": 0.7},
        HALL,
    ],
}
# Where a slider cannot reach a value that matters, or there is no slider.
TYPED = {"repulsive_stages": "16, 64", "like_tracks": "0" + " 1,10" * 36}
# These only limit what other knobs may be, so their effect is a refusal.
LIMITS = {"device": "no-such-device", "max_gates": "5"}


def uses_of(panels, entry):
    """Operates the knob's widget in one way after another."""
    name = entry.name
    if name in TYPED:
        yield panels.enter(f"{name}/field", TYPED[name])
    elif entry.kind == "bool":
        yield panels.click(f"{name}/switch")
    elif entry.kind == "choice":
        for choice in entry.choices:
            if panels.bench.objection(name, choice):
                continue  # it is greyed out
            panels.click(f"{name}/choice")
            yield panels.click(f"{name}={choice}")
    else:
        for across in (0.3, 0.02, 0.7, 0.98):
            yield panels.click(f"{name}/slider", across)


def has_effect(panels, entry):
    bench = panels.bench
    if entry.name in LIMITS:
        panels.enter(f"{entry.name}/field", LIMITS[entry.name])
        bench.wait()
        return entry.name in bench.refusals
    before = fingerprint(bench.batch)
    for _ in uses_of(panels, entry):
        bench.wait()
        if fingerprint(bench.batch) != before:
            return True
    return False


@pytest.mark.parametrize("preset", SITUATIONS)
def test_every_knob_has_a_widget_and_an_effect(make_bench, preset):
    bench = make_bench(preset, num_envs=6)
    base, panels = bench.settings, Panels(bench)
    panels.desk.preferences.open_panels["Batch"] = False  # its plot would double the time
    panels.desk.preferences.open_panels["Drive"] = False  # its knobs share names with these
    declared = base.config.knobs()
    # generator_params is another spelling of the generator's own knobs, and a venue has a tool.
    unproven = {entry.name for entry in declared} - {"generator_params", "venue"}
    unproven -= {"z_control_points"} if preset == "gates" else set()  # there, every gate is one
    try:
        for situation in SITUATIONS[preset]:
            settings = base.with_values(**situation)
            for entry in settings.config.active_knobs():
                if entry.name in unproven:
                    bench.adopt(settings)
                    bench.wait()
                    unproven -= {entry.name} if has_effect(panels, entry) else set()
    finally:
        panels.close()
    assert not unproven, sorted(unproven)


@dataclass(kw_only=True)
class OvalKnobs(KnobGroup, title="Oval"):
    oval_stretch: float = knob(1.5, "Length over width.", low=1.0, high=3.0)


def test_a_plugin_gets_sliders_and_may_fail_without_harm(panels, bench):
    def generate(seeds, config, out, valid, scratch):
        if config.value("oval_stretch") == 3:
            raise ZeroDivisionError("too long")
        angle = np.linspace(0, 2 * np.pi, config.num_points, endpoint=False)
        oval = np.stack([config.value("oval_stretch") * np.cos(angle), np.sin(angle)], 1)
        out.assign(np.tile(oval, (config.num_envs, 1)))
        valid.fill_(1)

    with registry.scoped():
        registry.add(GeneratorSpec("oval", lambda _: None, generate, False, knobs=OvalKnobs))
        bench.reroll()  # the list of generators is read anew with each change
        panels.click("generator/choice")
        panels.click("generator=oval")
        panels.enter("oval_stretch/field", "2")
        bench.wait()
        np.testing.assert_allclose(bench.batch.lengths, 9.688, rtol=0.01)  # the ellipse's perimeter
        exec(bench.as_python(), names := {})
        np.testing.assert_array_equal(names["tracks"].length.numpy(), bench.batch.lengths)

        panels.click("oval_stretch/slider", 0.99)
        bench.wait()
        assert "ZeroDivisionError: too long" in bench.refusals["oval_stretch"].message
        assert bench.value("oval_stretch") == 2 and panels.shows("oval_stretch/refusal")
