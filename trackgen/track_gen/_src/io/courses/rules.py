"""Competition rules for the layout of a track. A rule set is a row of `RULES`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from track_gen._src.core.knobs import unknown_name
from track_gen._src.generate.rules.stretches import straights_and_turns
from track_gen._src.io import lines
from track_gen._src.io.courses.cones import LARGEST_GAP
from track_gen._src.io.courses.records import AnyCourse, Problem, Road
from track_gen._src.io.errors import FileError
from track_gen._src.io.lines import Array

_STRAIGHT_RADIUS = 100.0
_STEADY = 1.1  # the radii of a constant turn are within this factor
_HAIRPIN_ARM = 2.5  # metres to either side, of the circle that gives a corner its radius
_ROUNDING = 1e-4
_MOST_SAMPLES = 20_000


@dataclass(frozen=True)
class Rules:
    """Limits in metres. One that is None is not checked."""

    lap: tuple[float, float] | None = None
    """The shortest and the longest lap."""
    least_width: float | None = None
    """The distance between the borders, everywhere."""
    longest_straight: float | None = None
    """A straight is a run with a radius above 100 m."""
    largest_turn: float | None = None
    """The diameter of a run that turns 90 degrees or more with its radius within 10%."""
    least_hairpin: float | None = None
    """The outside diameter of any corner."""
    largest_cone_gap: float | None = None
    """Checked in files that have cones."""


RULES: Mapping[str, Rules] = MappingProxyType(
    {
        "formula-student": Rules(
            lap=(200.0, 500.0),
            least_width=3.0,
            longest_straight=80.0,
            largest_turn=50.0,
            least_hairpin=9.0,
            largest_cone_gap=LARGEST_GAP,
        ),
    }
)


def breaches(course: AnyCourse, rules: str | Rules) -> list[Problem]:
    """Where a track breaks these rules, or those of that name in `RULES`."""
    if not isinstance(rules, Rules):
        if rules not in RULES:
            raise FileError(unknown_name(str(rules), RULES, "rule set"))
        rules = RULES[rules]
    if not isinstance(course, Road):
        raise FileError(
            f"{course.path or course.name}: holds gates, and these rules are for tracks"
        )
    if not course.closed:
        return [course.problem_at("lap", "the road is open, and these rules are for a lap", 0)]
    if len(course.center) < 3 or not 0 < course.length < np.inf:
        return []  # there is no lap to measure, which is among its problems
    return [
        *_lap(course, rules),
        *_width(course, rules),
        *_cone_gaps(course, rules),
        *_curves(course, rules),
    ]


def _lap(road: Road, rules: Rules) -> Iterator[Problem]:
    if rules.lap and not rules.lap[0] <= road.length <= rules.lap[1]:
        allowed = f"{rules.lap[0]:g} to {rules.lap[1]:g} m"
        yield road.problem_at("lap", f"the lap is {road.length:.1f} m, not {allowed}", 0)


def _width(road: Road, rules: Rules) -> Iterator[Problem]:
    if rules.least_width is None:
        return
    if not road.has_width:
        yield road.problem_at("width", "the file gives no width to check; --width sets it", 0)
        return
    for run in _runs(road.clearance < rules.least_width - _ROUNDING):
        worst = run[road.clearance[run].argmin()]
        message = f"the road is {road.clearance[worst]:.3f} m wide, under {rules.least_width:g} m"
        yield road.problem_at("width", message, worst)


def _cone_gaps(road: Road, rules: Rules) -> Iterator[Problem]:
    if rules.largest_cone_gap is None or road.cones is None:
        return
    for colour, cones in zip(("blue", "yellow"), road.cones, strict=True):
        gaps, middles = lines.steps(cones), (cones + lines.following(cones)) / 2
        for k in np.flatnonzero(gaps > rules.largest_cone_gap + _ROUNDING):
            message = (
                f"two {colour} cones are {gaps[k]:.2f} m apart, over {rules.largest_cone_gap:g} m"
            )
            index = int(lines.norm(road.center - middles[k]).argmin())
            yield road.problem_at("cone_gap", message, index, middles[k])


def _curves(road: Road, rules: Rules) -> Iterator[Problem]:
    at = lines.stations(road.center)
    count = int(np.clip(at[-1] / 0.25, 64, _MOST_SAMPLES))
    step, along = at[-1] / count, np.arange(count) * (at[-1] / count)
    index = np.searchsorted(at, along, "right") - 1
    line = lines.sample(road.center, at, along)
    # Corners between straight pieces are no curves: blur over half the file's own spacing.
    spacing = np.percentile(
        np.concatenate([lines.steps(s) for s in road.cones or [road.center]]), 90
    )
    kappa = lines.smoothed(lines.turns(line) / step, max(spacing / 2, 0.5) / step)
    straights, turns = straights_and_turns(kappa, step, 1 / _STRAIGHT_RADIUS, _STEADY)

    def middle(first: float, last: float) -> int:
        return int(index[int(first + ((last - first) % count + 1) // 2) % count])

    if (longest := rules.longest_straight) is not None:
        for length, *ends in straights[straights[:, 0] > max(longest, 0)]:
            message = f"a straight is {length:.1f} m long, over {longest:g} m"
            yield road.problem_at("straight", message, middle(*ends))

    if (largest := rules.largest_turn) is not None:
        for hand in (kappa, -kappa):
            for bend in _runs((hand > 0) & (hand < 2 * _STEADY / largest)):
                radius, *ends = turns[bend[turns[bend, 0].argmax()]]
                if (size := 2 * radius) > largest:
                    message = f"a constant turn is {size:.1f} m in diameter, over {largest:g} m"
                    yield road.problem_at("turn", message, middle(*ends))

    if (least := rules.least_hairpin) is not None:
        arm = min(_HAIRPIN_ARM, at[-1] / 8)
        back, on = (lines.sample(road.center, at, along + d) - line for d in (-arm, arm))
        sides = lines.norm(back) * lines.norm(on) * lines.norm(on - back)
        across = sides / np.maximum(np.abs(lines.cross(back, on)), 1e-12)
        across += 2 * road.half_width[index] * road.has_width
        # Chords lie inside their circle, so a corner that is exactly at the limit reads lower.
        for run in _runs(across < 0.99 * least):
            worst = run[across[run].argmin()]
            message = f"a corner is {across[worst]:.1f} m in outside diameter, under {least:g} m"
            yield road.problem_at("hairpin", message, index[worst])


def _runs(flags: Array) -> list[Array]:
    """The indices of each unbroken run of set flags, round the loop."""
    order = np.roll(np.arange(len(flags)), -int(flags.argmin()))
    return [
        run for run in np.split(order, np.flatnonzero(np.diff(flags[order])) + 1) if flags[run[0]]
    ]
