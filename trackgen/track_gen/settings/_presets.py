"""Named starting points."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from track_gen.knobs import unknown_name
from track_gen.settings._entries import SettingsError
from track_gen.settings._settings import CONFIGS, Settings


@dataclass(frozen=True)
class Preset:
    """Knob values for one `kind` of batch, "tracks" or "gates"."""

    kind: str
    description: str
    values: Mapping[str, Any]


def _tracks(description: str, **values: Any) -> Preset:
    return Preset("tracks", description, MappingProxyType(values))


def _gates(description: str, **values: Any) -> Preset:
    frames = {"gate_width": 0.14, "gate_fit_frames": True}
    return Preset("gates", description, MappingProxyType(frames | values))


PRESETS: Mapping[str, Preset] = MappingProxyType(
    {
        "default": _tracks("The library's defaults"),
        "circuit": _tracks("Narrow roads with straights and hairpins", half_width=0.04, rad=0.3),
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


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise SettingsError(unknown_name(name, PRESETS, "preset"))
    return PRESETS[name]


def preset(name: str) -> Settings:
    """The settings of one of :data:`PRESETS`."""
    found = find_preset(name)
    return Settings(CONFIGS[found.kind]().with_values(**found.values))
