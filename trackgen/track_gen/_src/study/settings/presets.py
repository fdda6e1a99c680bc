"""Named starting points."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from track_gen._src.core.knobs import unknown_name
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.settings import CONFIGS, Settings


@dataclass(frozen=True)
class Preset:
    """Knob values for one `kind` of batch, "tracks" or "gates"."""

    kind: str
    description: str
    """What its courses are like, in a line."""
    values: Mapping[str, Any]
    """The knobs that differ from their defaults."""


def _tracks(description: str, **values: Any) -> Preset:
    return Preset("tracks", description, MappingProxyType(values))


def _circuits(description: str, **values: Any) -> Preset:
    return _tracks(description, generator="circuit", direction="random", **values)


def _gates(description: str, **values: Any) -> Preset:
    frames = {"gate_width": 0.14, "gate_fit_frames": True}
    return Preset("gates", description, MappingProxyType(frames | values))


PRESETS: Mapping[str, Preset] = MappingProxyType(
    {
        "default": _tracks("The library's defaults"),
        "club": _circuits(
            "Club circuits of about a kilometre",
            num_points=512,
            scale=190.0,
            half_width=6.0,
            circuit_tightest=0.01,
        ),
        "grand-prix": _circuits(
            "Full-size circuits of 3 to 7 km, 10 to 15 m wide",
            num_points=1024,
            half_width=6.25,
            width_variation=0.19,
            spacing=5.0,
            lap_length_range=(3000.0, 7000.0),
            min_corner_radius=11.0,
            min_gap=12.0,
            start_straight=250.0,
        ),
        # Tighter than the rulebook, as its limits are measured from cones up to 5 m apart.
        "formula-student": _circuits(
            "Formula Student Driverless layouts, in metres",
            num_points=512,
            circuit_tightest=0.016,
            circuit_main_straight=0.13,
            circuit_straight_share=0.3,
            half_width=1.75,
            lap_length_range=(215.0, 480.0),
            min_corner_radius=4.2,
            min_gap=2.0,
            max_straight=68.0,
            straight_radius=85.0,
            start_straight=15.0,
            max_constant_radius=21.0,
        ),
        "f1tenth": _circuits(
            "1:10 circuits, 2.2 m wide, for the F1TENTH car",
            num_points=1024,
            circuit_tightest=0.006,
            half_width=1.1,
            lap_length_range=(250.0, 550.0),
            min_corner_radius=1.5,
            min_gap=1.0,
            start_straight=15.0,
        ),
        "f1tenth-hall": _circuits(
            "The F1TENTH car in a room of 20 x 12 m",
            circuit_corners=11,
            circuit_tightest=0.016,
            circuit_elongation=1.4,
            circuit_folding=0.55,
            half_width=0.7,
            fit_width=20.0,
            fit_height=12.0,
            min_corner_radius=1.0,
            min_gap=0.35,
            start_straight=3.0,
        ),
        "oval": _tracks(
            "Banked 1:10 ovals, from paperclips to tri-ovals",
            generator="stadium",
            stadium_variety=0.7,
            scale=42.0,
            half_width=1.35,  # from 3 m of road on, the default car is a full-size one
            banking="curvature",
            bank_angle=20.0,
        ),
        "figure-eight": _circuits(
            "1:10 circuits that cross themselves on a bridge",
            num_points=512,
            circuit_corners=10,
            circuit_tightest=0.014,
            circuit_folding=0.3,
            half_width=1.1,
            lap_length_range=(200.0, 320.0),
            min_corner_radius=2.5,
            min_gap=2.0,
            start_straight=10.0,
            bridges=1,
            bridge_headroom=1.0,
            bridge_grade=0.06,
            bridge_angle=50.0,
        ),
        "stage": _circuits(
            "1:10 hill climbs, from a start to a finish",
            num_points=1024,
            scale=75.0,
            circuit_corners=22,
            circuit_tightest=0.008,
            circuit_folding=0.7,
            circuit_main_straight=0.08,
            circuit_straight_share=0.3,
            half_width=1.1,
            min_corner_radius=2.2,
            min_gap=2.5,
            closed=False,
            open_share=0.6,
            climb=6.0,
            z_profile="uniform",
            z_max=1.0,
            z_control_points=6,
            banking="curvature",
            bank_angle=5.0,
            bank_adverse=0.15,
            z_valid_grade=0.15,
        ),
        "narrow": _tracks("Narrow roads with straights and hairpins", half_width=0.04, rad=0.3),
        "karting": _tracks(
            "One corner after another",
            generator="polar",
            polar_num_knots=18,
            half_width=0.05,
            polar_radial_jitter=0.55,
        ),
        "speedway": _tracks(
            "Wide and fast, for a policy's first laps",
            generator="polar",
            polar_num_knots=6,
            polar_radial_jitter=0.25,
            half_width=0.12,
        ),
        "rally": _tracks(
            "Roads that narrow and widen, driven either way",
            generator="hull",
            half_width=0.06,
            width_variation=0.35,
            direction="random",
        ),
        "hills": _tracks(
            "Roads that climb and fall",
            half_width=0.07,
            z_profile="uniform",
            z_max=0.3,
            z_control_points=6,
        ),
        "maze": _tracks("Long, tightly folded laps; slow to make", generator="repulsive"),
        "drone-arena": _gates(
            "Gates of 1.5 m, 1.2 to 3.2 m high, in a hall of 30 x 20 m",
            generator="polar",
            polar_num_knots=8,
            gate_width=1.5,
            gate_frame_thickness=0.15,
            gate_radius=2.0,
            fit_width=30.0,
            fit_height=20.0,
            z_profile="uniform",
            z_min=1.2,
            z_max=3.2,
            direction="random",
        ),
        "drone-race": _gates(
            "Slaloms, split-Ses, ladders and dives through gates of 1.5 m, in a hall of 30 x 20 m",
            generator="race",
            gate_width=1.5,
            gate_frame_thickness=0.15,
            race_drone_radius=0.38,
            race_height=7.0,
            fit_width=30.0,
            fit_height=20.0,
        ),
        "lsy-race": _gates(
            "Such races through gates of 0.4 m, in lsy_drone_racing's arena of 6 x 6 x 2.5 m",
            generator="race",
            gate_width=0.4,
            gate_frame_thickness=0.16,
            race_size_spread=0.0,
            race_gates=8,
            race_height=2.4,
            fit_width=5.8,
            fit_height=5.8,
        ),
        "lsy": _gates(
            "Gates of 0.4 m for a Crazyflie, in lsy_drone_racing's room of 5 x 3 m",
            generator="polar",
            polar_num_knots=5,
            gate_width=0.4,
            gate_frame_thickness=0.16,
            polar_angular_jitter=0.2,
            gate_radius=0.75,
            fit_width=4.6,
            fit_height=2.8,
            z_profile="uniform",
            z_min=0.7,
            z_max=1.2,
            direction="random",
        ),
        "gates": _gates("Level gate courses whose frames never touch"),
        "gates-3d": _gates(
            "Gate courses that climb and dive",
            generator="polar",
            z_profile="uniform",
            z_min=0.1,
            z_max=0.45,
            gate_align="full_tangent",
        ),
    }
)
"""The presets by name. `preset` gives the settings of one."""


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise SettingsError(unknown_name(name, PRESETS, "preset"))
    return PRESETS[name]


def preset(name: str) -> Settings:
    """The settings of one of `PRESETS`."""
    found = find_preset(name)
    return Settings(CONFIGS[found.kind]().with_values(**found.values))
