"""What a user may choose about the files that are written."""

from dataclasses import dataclass, field, replace
from typing import Any

from track_gen._src.core.knobs import KnobGroup, knob
from track_gen._src.runtime.raceline.flight.limits import DroneLimits
from track_gen._src.runtime.raceline.road.limits import CarLimits


def _limit(name: str) -> Any:
    """One of a car's or a drone's limits, which by default is left to the format."""
    entry = {**DroneLimits.declared(), **CarLimits.declared()}[name]
    about = entry.help.partition(" By default")[0].replace("the car's centre", "the line")
    return field(default=None, metadata={"knob": replace(entry, default=None, help=about)})


@dataclass(kw_only=True)
class ExportOptions(KnobGroup, title="Export"):
    """What may be chosen about written files. `Format.options` lists those that a format takes."""

    edges: str = knob("walls", "What stands along the borders.", choices=("walls", "cones", "none"))
    wall_height: float = knob(
        0.0,
        "Height of the walls; 0 for a quarter of the road's mean width.",
        low=0.0,
        high=1e4,
        unit="m",
    )
    ground: str = knob(
        "auto",
        "Ground under the road; auto for hills and banks only.",
        choices=("auto", "on", "off"),
    )
    frame_thickness: float = knob(
        0.0,
        "Of a gate's bars; 0 for the settings' own, or without settings a tenth of the opening.",
        low=0.0,
        high=1e4,
        unit="m",
    )
    resolution: float = knob(
        0.0, "Size of a map's pixel; 0 for about a 40th of the width.", low=0.0, high=1e4, unit="m"
    )
    margin: float | None = _limit("margin")
    grip: float | None = _limit("grip")
    acceleration: float | None = _limit("acceleration")
    braking: float | None = _limit("braking")
    top_speed: float | None = _limit("top_speed")
    power_speed: float | None = _limit("power_speed")
    turning_radius: float | None = _limit("turning_radius")
    thrust: float | None = _limit("thrust")
    body_rate: float | None = _limit("body_rate")
    paper: str = knob("A4", "The size of a plan's sheets.", choices=("A4", "A3"))
    point_spacing: float = knob(
        0.0,
        "Between a plan's points or cones; 0 for 1.6 widths, and less in bends.",
        low=0.0,
        high=1e4,
        unit="m",
    )
