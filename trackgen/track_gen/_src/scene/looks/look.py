"""The light and the paint of a scene, as knobs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from track_gen._src.core.knobs import KnobGroup, knob
from track_gen._src.core.knobs.held import WatchedKnobs, changed

Color = tuple[float, float, float]
Ranges = Mapping[str, tuple[Any, Any]]

FIDELITIES = ("low", "medium", "high", "veryhigh")
"""The tiers of a renderer, from the fastest to the finest."""
GROUNDS = ("auto", "grass", "floor")

_USUAL_RANGES = {
    "sun_azimuth": (0.0, 360.0),
    "sun_elevation": (15.0, 80.0),
    "sun_strength": (0.2, 1.3),
    "sun_color": ((1.0, 0.85, 0.7), (1.0, 1.0, 1.0)),
    "clouds": (0.0, 1.0),
    "haze": (0.0, 3.0),
    "ambient": (0.3, 0.8),
    "exposure": (-0.6, 0.4),
    "ground_angle": (0.0, 180.0),
    "ground_scale": (0.5, 2.0),
}
_COLOR_SPREAD, _GRAIN_RANGE = 0.22, (0.3, 2.0)


def _grain(of: str, label: str) -> float:
    return knob(
        1.0,
        f"The contrast of the texture of {of}. At 0 the paint is even.",
        label=label,
        low=0,
        high=3,
    )


@dataclass(kw_only=True)
class _Light(KnobGroup, title="Light"):
    sun_azimuth: float = knob(
        53.0,
        "Where the sun stands, from +x towards +y.",
        unit="°",
        slider=(0, 360),
        label="Sun azimuth",
    )
    sun_elevation: float = knob(
        42.0, "Its height above the horizon.", unit="°", low=0, high=90, label="Sun elevation"
    )
    sun_strength: float = knob(
        0.85,
        "At 1, it alone shows a surface that faces it in its own colour.",
        low=0,
        high=20,
        slider=(0, 2),
        label="Sun strength",
    )
    sun_color: Color = knob((1.0, 0.97, 0.91), "The colour of sunlight.", label="Sun colour")
    ambient: float = knob(
        0.55,
        "The light that comes from all round, and so fills the shadows.",
        low=0,
        high=20,
        slider=(0, 2),
        label="Ambient",
    )
    ambient_color: Color = knob(
        (0.92, 0.95, 1.0), "The colour of that light.", label="Ambient colour"
    )
    lamp_strength: float = knob(
        1.0, "A factor on the lights of models.", low=0, slider=(0, 4), label="Lamp strength"
    )
    occlusion: float = knob(
        1.0,
        "How much of the ambient light nearby surfaces keep off.",
        low=0,
        high=1,
        label="Occlusion",
    )
    occlusion_reach: float = knob(
        0.15,
        "How near those are, as a share of the distance from the camera.",
        above=0,
        high=10,
        slider=(0.01, 1),
        label="Occlusion reach",
    )
    exposure: float = knob(
        0.0,
        "Each stop doubles the light.",
        unit="stops",
        low=-20,
        high=20,
        slider=(-3, 3),
        label="Exposure",
    )


@dataclass(kw_only=True)
class _Sky(KnobGroup, title="Sky"):
    sky_color: Color = knob((0.17, 0.5, 0.86), "The sky overhead.", label="Overhead")
    horizon_color: Color = knob((0.8, 0.9, 0.96), "The sky at the horizon.", label="Horizon")
    clouds: float = knob(0.4, "From a clear sky to an overcast one.", low=0, high=1, label="Clouds")
    haze: float = knob(
        0.0,
        "Over a distance d, exp(-haze d) is left, and the horizon's colour fills in.",
        unit="1/km",
        low=0,
        slider=(0, 50),
        label="Haze",
    )


@dataclass(kw_only=True)
class _Road(KnobGroup, title="Road"):
    road_color: Color = knob((0.33, 0.335, 0.35), "The asphalt.", label="Asphalt")
    line_color: Color = knob(
        (0.93, 0.93, 0.91), "Lines, and the pale stripes of kerbs.", label="Line"
    )
    kerb_color: Color = knob((0.82, 0.13, 0.12), "The other stripes of kerbs.", label="Kerb")
    road_grain: float = _grain("the road", label="Road grain")
    barrier_color: Color = knob((0.86, 0.86, 0.84), "The walls.", label="Barrier")
    barrier_stripe_color: Color = knob(
        (0.1, 0.36, 0.7), "The pattern on the walls.", label="Barrier stripe"
    )
    barrier_grain: float = _grain("the walls", label="Barrier grain")


@dataclass(kw_only=True)
class _Ground(KnobGroup, title="Ground"):
    ground: str = knob(
        "auto",
        "What covers it. By default a track has grass, and other planes a floor.",
        choices=GROUNDS,
        label="Cover",
    )
    grass_color: Color = knob((0.37, 0.53, 0.23), "The grass.", label="Grass")
    floor_color: Color = knob((0.56, 0.58, 0.6), "The floor.", label="Floor")
    ground_grain: float = _grain("grass and floors", label="Ground grain")
    ground_scale: float = knob(
        1.0,
        "A factor on the size of its pattern.",
        low=0.001,
        high=1000,
        slider=(0.25, 4),
        log=True,
        label="Ground scale",
    )
    ground_angle: float = knob(
        0.0, "How far its pattern is turned.", unit="°", slider=(0, 180), label="Ground angle"
    )


@dataclass(kw_only=True)
class _Things(KnobGroup, title="Things"):
    left_cone_color: Color = knob((0.05, 0.27, 0.85), "The cones on the left.", label="Left cone")
    right_cone_color: Color = knob(
        (0.98, 0.82, 0.08), "The cones on the right, and flags.", label="Right cone"
    )
    start_color: Color = knob(
        (1.0, 0.45, 0.05), "The first gate, and the first pair of cones.", label="Start"
    )
    gate_color: Color = knob(
        (0.87, 0.14, 0.22), "The front and the rims of the other gates.", label="Gate"
    )
    gate_back_color: Color = knob((0.16, 0.18, 0.24), "The back of every gate.", label="Gate back")
    obstacle_color: Color = knob((1.0, 0.6, 0.08), "Obstacles.", label="Obstacle")
    print_color: Color = knob(
        (0.96, 0.96, 0.95), "The white print on cones, gates and flags.", label="Print"
    )
    prop_grain: float = _grain("cones, gates and obstacles", label="Prop grain")
    tint: Color = knob(
        (1.0, 1.0, 1.0), "A factor on all other colours: models, shapes, vehicles.", label="Tint"
    )


@dataclass(kw_only=True)
class Look(_Things, _Ground, _Road, _Sky, _Light, WatchedKnobs):
    """The sun, the sky, the exposure, and the paint of each part of a course.

    Colours are sRGB: three numbers from 0 to 1, or text such as `"#ff8000"`. A renderer holds the
    values as data, so a new look compiles nothing. `Look.declared()` lists the knobs.
    """

    def ranges(self) -> dict[str, tuple[Any, Any]]:
        """Ranges for `randomize`: any daylight, and paints that are still recognisably these.

        Of the light and the patterns, what differs from its default is left as it is.
        """
        ranges: dict[str, tuple[Any, Any]] = {}
        for name, entry in self.declared().items():
            if name in _USUAL_RANGES or name.endswith("_grain"):
                if getattr(self, name) == entry.default:
                    ranges[name] = _USUAL_RANGES.get(name, _GRAIN_RANGE)
            elif entry.kind == "color":
                color = np.array(getattr(self, name))
                # A grey stays nearly grey, for the channels are drawn one by one.
                spread = _COLOR_SPREAD * (0.2 + min(np.ptp(color), 0.5))
                low, high = np.clip([color - spread, color + spread], 0, 1).round(3).tolist()
                ranges[name] = tuple(low), tuple(high)
        return ranges


def look_of(given: object) -> Look:
    """A checked copy of a look, of the mapping of its knobs, or for None the default."""
    return changed("look", Look(), given)
