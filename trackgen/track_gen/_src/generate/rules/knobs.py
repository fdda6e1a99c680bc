"""The rules, and what follows from them before any track is made."""

import math
from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.knobs import KnobGroup, Values, knob

STRAIGHT_LAPS = 0.2
"""The automatic `straight_radius`."""
ROOMY_LAP = 30.0
"""The lap that leaves a loop some shape, in radii of its tightest corner."""
LAP_PER_START = 5.0
LAP_PER_ROOM = 2.5
"""The longest lap that is put into a rectangle, over the sum of its two sides."""


def _rule(label: str, help: str, slider: tuple[float, float], when: Any = None) -> Any:
    return knob(
        None, help, label=label, above=0.0, high=1e9, slider=slider, log=True, unit="m", when=when
    )


@dataclass(kw_only=True)
class FitKnobs(KnobGroup, title="Rules"):
    fit_width: float | None = _rule(
        "Area width",
        "Size in x of a rectangle about the origin that the whole course must fit. "
        "With no lap_length_range, the course fills it. A venue takes its place.",
        (0.6, 6.0),
    )
    fit_height: float | None = _rule("Area depth", "Size in y of that rectangle.", (0.6, 6.0))


def _about_straights(rules: Any) -> bool:
    return rules.max_straight is not None or rules.start_straight is not None


@dataclass(kw_only=True)
class RuleKnobs(KnobGroup, title="Rules"):
    lap_length_range: tuple[float, float] | None = knob(
        None,
        "Shortest and longest lap. A loop outside the range is resized to a length inside it.",
        label="Lap length",
        low=0.0,
        high=1e9,
        slider=(1.0, 100.0),
        log=True,
        unit="m",
    )
    min_corner_radius: float | None = _rule(
        "Least radius", "Least radius of the centerline.", (0.1, 0.6)
    )
    max_straight: float | None = _rule("Longest straight", "Longest straight.", (0.3, 15.0))
    start_straight: float | None = _rule(
        "Start straight", "Length of a straight that has the start line at its middle.", (0.2, 6.0)
    )
    straight_radius: float | None = _rule(
        "Straight above",
        "A straight is a stretch whose radius is above this. Automatic is a fifth of the lap.",
        (0.5, 15.0),
        _about_straights,
    )
    min_gap: float | None = _rule(
        "Least gap", "Least space between the borders of two different stretches.", (0.02, 0.6)
    )
    max_constant_radius: float | None = _rule(
        "Widest arc",
        "Largest radius of a constant turn: 90 degrees or more, with the radius within 10%. "
        "This rule only rejects.",
        (0.2, 4.0),
    )

    def advice(self) -> list[str]:
        if self.straight_radius is not None and not _about_straights(self):
            unused = "straight_radius has no effect without max_straight or start_straight"
            return [*super().advice(), unused]
        return super().advice()


def room_sides(fit: FitKnobs) -> tuple[float, float]:
    return fit.fit_width or math.inf, fit.fit_height or math.inf


def tightest_turn(rules: RuleKnobs, half_width: float) -> float:
    """The radius of the smallest circle that the rules allow."""
    return max(rules.min_corner_radius or 0.0, half_width + 0.5 * (rules.min_gap or 0.0))


def longest_lap(rules: RuleKnobs, fit: FitKnobs, half_width: float) -> float:
    """The longest lap that the rules themselves can ask for."""
    if rules.lap_length_range:
        return rules.lap_length_range[1]
    if sides := [side for side in room_sides(fit) if side < math.inf]:
        return LAP_PER_ROOM * 2.0 * sum(sides) / len(sides)
    roomy = ROOMY_LAP * tightest_turn(rules, half_width)
    return 1.3 * max(roomy, LAP_PER_START * (rules.start_straight or 0.0))


def refuse_contradictions(rules: RuleKnobs, fit: FitKnobs, half_width: float) -> None:
    """`half_width` is that of the road's narrowest part."""
    radius, start = tightest_turn(rules, half_width), rules.start_straight or 0.0
    cause = "min_corner_radius" if radius == rules.min_corner_radius else "half_width"
    cause += " and min_gap" * (cause == "half_width" and rules.min_gap is not None)
    turns = f"turns of radius {radius:g} (by {cause})"
    shortest, longest = rules.lap_length_range or (0.0, math.inf)
    width, height = room_sides(fit)
    least_lap, circle = 2.0 * (math.pi * radius + start), 2.0 * (radius + half_width)
    strip = 2.0 * half_width + (rules.min_gap or 0.0)
    area = (width + strip) * (height + strip)
    flat = rules.straight_radius if rules.max_straight else None
    room, lap_needs = "fit_width and fit_height", turns + " and start_straight" * bool(start)
    needs = [
        ("max_straight", rules.max_straight, start, "start_straight"),
        ("the end of lap_length_range", longest, least_lap, lap_needs),
        ("fit_width", width, circle, turns),
        ("fit_height", height, circle, turns),
        (f"the diagonal of {room}", math.hypot(width, height), start + circle, lap_needs),
        (f"the area of {room}", area, shortest * strip, "the road of lap_length_range"),
        ("straight_radius", flat, radius, f"{turns} not to count toward max_straight"),
    ]
    for name, value, least, why in needs:
        if value is not None and value < least:
            raise ValueError(f"{name} must be at least {least:g} for {why}; got {value:g}")
    if longest < 1.001 * shortest:
        raise ValueError(
            f"lap_length_range must be at least 0.1% wide; got {rules.lap_length_range}"
        )


@wp.func
def given(rule: Any, otherwise: float) -> float:
    """A rule that is off is NaN on the device."""
    return wp.where(wp.isnan(rule), otherwise, rule)


@wp.func
def half_room(fit: Values[FitKnobs]) -> wp.vec2:
    return 0.5 * wp.vec2(given(fit.fit_width, wp.inf), given(fit.fit_height, wp.inf))


@wp.func
def lap_limits(rules: Values[RuleKnobs]) -> wp.vec2:
    limits = wp.vec2(rules.lap_length_range)
    return wp.vec2(given(limits.x, 0.0), given(limits.y, wp.inf))


@wp.func
def flat_curvature(rules: Values[RuleKnobs], lap: float) -> float:
    return 1.0 / given(rules.straight_radius, STRAIGHT_LAPS * lap)
