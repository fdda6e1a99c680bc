"""What a user may choose about the files that are written."""

from dataclasses import dataclass

from track_gen._src.core.knobs import KnobGroup, knob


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
    top_speed: float = knob(8.0, "Of the raceline.", low=1e-3, high=1e4, unit="m/s")
    grip: float = knob(
        7.0, "The raceline's most sideways acceleration.", low=1e-3, high=1e4, unit="m/s²"
    )
    acceleration: float = knob(
        4.0, "The raceline's most acceleration.", low=1e-3, high=1e4, unit="m/s²"
    )
    braking: float = knob(6.0, "The raceline's hardest braking.", low=1e-3, high=1e4, unit="m/s²")
    paper: str = knob("A4", "The size of a plan's sheets.", choices=("A4", "A3"))
    point_spacing: float = knob(
        0.0,
        "Between a plan's points or cones; 0 for 1.6 widths, and less in bends.",
        low=0.0,
        high=1e4,
        unit="m",
    )
