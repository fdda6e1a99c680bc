"""The knobs of a race, and the sizes that follow from them."""

from dataclasses import dataclass

import warp as wp

from track_gen._src.core.knobs import KnobGroup, Values, knob
from track_gen._src.generate.rules.knobs import given
from track_gen._src.generate.stages.gate_frames import FrameKnobs

RACE = "race"
MOST_IN_ELEMENTS = 17
"""The passes of a lap that has every element at its longest, and two plain gates."""
LARGEST_DRONE = 0.35  # in openings


def _share(default: float, what: str, label: str) -> float:
    help = f"Share of the courses that have {what}."
    return knob(default, help, label=label, low=0.0, high=1.0, per_env=True)


@dataclass(kw_only=True)
class RaceKnobs(KnobGroup, title="Race"):
    race_slalom: float = _share(0.4, "a slalom of three flags", "Slalom")
    race_hairpin: float = _share(0.5, "a hairpin round a flag", "Hairpin")
    race_split_s: float = _share(0.55, "a split-S, down through two stacked gates", "Split-S")
    race_ladder: float = _share(0.35, "a ladder, a spiral up through stacked gates", "Ladder")
    race_dive: float = _share(0.4, "a dive gate, which lies flat", "Dive gate")
    race_tunnel: float = _share(0.3, "a tunnel of three or four gates", "Tunnel")
    race_crossover: float = _share(0.65, "a crossover, where one leg crosses another", "Crossover")
    race_twice: float = _share(0.35, "a gate that is flown twice in a lap", "Gate flown twice")
    race_gates: int = knob(
        12,
        "Plain gates are added until a lap has this many gates and flags, if the hall has room.",
        label="Gates in a lap",
        low=4,
        high=128,
        slider=(4, 32),
    )
    race_spacing: float = knob(
        7.0,
        "Usual distance from one element to the next, in openings. A small hall shortens it.",
        label="Spacing",
        low=2.0,
        high=100.0,
        slider=(2.0, 12.0),
        per_env=True,
    )
    race_size_spread: float = knob(
        0.4,
        "Some gates are larger than gate_width, by up to this share of it.",
        label="Size spread",
        low=0.0,
        high=1.0,
        per_env=True,
    )
    race_tilt: float = knob(
        0.5,
        "Most that a raised gate leans forward or back.",
        label="Most tilt",
        low=0.0,
        high=0.8,
        unit="rad",
        per_env=True,
    )
    race_height: float | None = knob(
        None,
        "Height that the frames and the drone stay under. Automatic is that of four frames. "
        "An element that needs more is left out.",
        label="Headroom",
        above=0.0,
        high=1e4,
        slider=(0.2, 1.0),
        unit="m",
    )
    race_drone_radius: float | None = knob(
        None,
        "Radius of the drone for which a course must be clear. Automatic is a quarter of "
        "gate_width.",
        label="Drone radius",
        above=0.0,
        high=1e4,
        slider=(0.01, 0.1),
        unit="m",
    )


@wp.struct
class Sizes:
    width: float
    """Of the smallest opening."""
    bar: float
    radius: float
    """The drone's."""
    top: float
    """Nothing reaches higher."""


@wp.func
def bar_of(sizes: Sizes, half: float) -> float:
    """No thinner than the bars that a scene gives a gate by default."""
    return wp.max(sizes.bar, 0.2 * half)


@wp.func
def outer_half(sizes: Sizes, half: float) -> float:
    return half + bar_of(sizes, half)


@wp.func
def sizes_of(race: Values[RaceKnobs], frames: Values[FrameKnobs], ceiling: float) -> Sizes:
    sizes = Sizes()
    sizes.width = frames.gate_width
    sizes.bar = wp.where(frames.gate_fit_frames, frames.gate_frame_thickness, 0.0)
    sizes.radius = given(race.race_drone_radius, 0.25 * frames.gate_width)
    sizes.top = wp.min(given(race.race_height, 8.0 * outer_half(sizes, 0.5 * sizes.width)), ceiling)
    return sizes
