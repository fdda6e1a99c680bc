"""How strict the tests of a finished road are."""

from dataclasses import dataclass

from track_gen._src.core.knobs import KnobGroup, knob


@dataclass(kw_only=True)
class ValidityKnobs(KnobGroup, title="Validity"):
    relax_tol: float = knob(
        0.02,
        "How far a corner's radius, or half the gap between stretches, may fall short of the "
        "half-width. Borders may never cross. Below 0 it asks for room to spare.",
        label="Room tolerance",
        slider=(-0.5, 0.2),
        unit="half-widths",
    )
    turning_tol: float = knob(
        0.1,
        "How far a lap's turning may be from one full turn. Loops turn by whole turns, "
        "so only a value above 6.28 changes a verdict.",
        label="Turn tolerance",
        low=0.0,
        slider=(0.0, 7.0),
        unit="rad",
    )
    w_floor: float = knob(
        0.001,
        "Least valid half-width, at scale 1.",
        label="Thinnest road",
        low=0.0,
        slider=(0.0, 0.2),
    )
