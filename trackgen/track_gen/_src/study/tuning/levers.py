"""The changes worth trying against each cause of failure. They are guesses until they are tried."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

from track_gen._src.core.knobs import Knob
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.axes import sweepable_knobs, usual_range
from track_gen._src.study.tuning.space import default_ranges

OVALS = "ovals"
"""Stands among the causes when valid tracks have lost their shape."""

_RULES = {"lap_length", "fit", "corner_radius", "straight", "start_straight", "gap"}
_UNRELAXED = {"thickness", "border", "narrow", "turning", "constant_turn"} | _RULES
_CRAMPED = _UNRELAXED | {OVALS, "venue"}
_CROWDED = {"spacing", "tangent", "crossing", "frames", "fit", "exit", "venue", "flight"}
_NO_BRIDGE = {"bridge", "headroom", "crossing_angle"}
_NEVER_RESET = ("generator", "direction", "z_profile", "closed", "banking", "bridges")

Steps = Callable[[Any], list[Any]]


@dataclass(frozen=True)
class Lever:
    """One way to move some knobs, in ever larger steps."""

    steps: list[dict[str, Any]]
    free: bool = False
    """Whether it only changes how hard the pipeline works, and nothing that was asked of it."""

    @property
    def knobs(self) -> Collection[str]:
        return self.steps[0].keys()


def _short(value: float) -> float:
    return float(f"{value:.2g}")


def _times(*factors: float, least: float = 0) -> Steps:
    return lambda value: [] if value is None else [_short(max(value, least) * f) for f in factors]


def _above(*values: int) -> Steps:
    return lambda present: [value for value in values if value > present]


def _fewer(present: int) -> list[int]:
    return list(range(present - 1, 0, -1))


def _to(value: object) -> Steps:
    return lambda _: [value]


def _laps(low: float, high: float) -> Steps:
    return lambda ends: [
        (_short(ends[0] * low**k), _short(ends[1] * high**k)) for k in (1, 2, 4, 8) if ends
    ]


_UP = _times(1.15, 1.35, 1.6, 2, 3, 5, 10, 30, 100, 300)
_DOWN = _times(0.85, 0.7, 0.5, 0.33, 0.2, 0.1, 0.03, 0.003)

# Knobs, their steps, and the causes that they may bear on. Checks of drivability are never eased.
_Row = tuple[str, Steps, Collection[str]]
_FREE: tuple[_Row, ...] = (
    ("N_max", _above(512, 1024, 2048, 4096, 8192, 16384, 32768), {"truncation"}),
    ("relax_enable", _to(True), _UNRELAXED),
    ("relax_iters", _above(50, 100, 200, 500), _UNRELAXED),
    ("relax_iters", _times(0.6, 0.4, 0.2, 0.06), _UNRELAXED),
    ("relax_margin", _times(2, 4, least=0.075), _UNRELAXED),
    ("relax_margin", _times(0.6, 0.3, 0.1), _CRAMPED),
    ("spacing", _to(None), _UNRELAXED | {"truncation"}),
    ("gate_solve_iters", _above(8, 32, 128, 512), _CROWDED),
    ("venue_effort", _above(1200, 2500, 6000), {"venue", "spacing", "lap_length", OVALS}),
    ("gate_fit_frames", _to(True), {"crossing"}),
    ("bank_ease", _to(True), {"twist"}),
)
_COSTLY: tuple[_Row, ...] = (
    ("scale", _UP, _CRAMPED | _CROWDED | _NO_BRIDGE | {"grade", "run_off", "twist"}),
    ("scale", _DOWN, {"truncation", "w_floor"}),
    ("fit_height", _UP, _CRAMPED | _CROWDED),
    ("fit_width", _UP, _CRAMPED | _CROWDED),
    ("fit_width fit_height", _UP, _CRAMPED | _CROWDED | _NO_BRIDGE | {"grade"}),
    ("venue_margin", _DOWN, _CRAMPED | {"ceiling"}),
    ("max_barrier", _UP, {"barrier", OVALS}),
    ("max_cones", _UP, {"cones", OVALS}),
    ("half_width", _DOWN, _CRAMPED | _NO_BRIDGE | {"run_off"}),
    ("half_width", _UP, {"w_floor", "truncation"}),
    ("width_variation", _DOWN, _CRAMPED | {"w_floor"}),
    ("spacing", _UP, {"truncation"}),
    ("w_floor", _DOWN, {"w_floor"}),
    ("lap_length_range", _laps(1, 1.25), _CRAMPED | _NO_BRIDGE),
    ("lap_length_range", _laps(0.8, 1), _UNRELAXED),
    ("min_corner_radius", _DOWN, _CRAMPED | {"bridge"}),
    ("min_gap", _DOWN, _CRAMPED),
    ("start_straight", _DOWN, _CRAMPED),
    ("max_straight", _UP, _UNRELAXED),
    ("straight_radius", _UP, {"straight"}),
    ("straight_radius", _DOWN, {"start_straight"}),
    ("max_constant_radius", _UP, {"constant_turn"}),
    ("z_valid_grade", _UP, {"grade"}),
    ("z_max", _DOWN, {"grade", "ceiling"}),
    ("z_min", _UP, {"floor", "exit"}),
    ("z_min z_max", _UP, {"floor"}),
    ("z_base", _UP, {"floor"}),
    ("z_max_step", _DOWN, {"grade"}),
    ("z_noise_amplitude", _DOWN, {"grade", "floor"}),
    ("z_control_points", _DOWN, {"grade"}),
    ("climb", _DOWN, {"grade"}),
    ("open_share", _DOWN, {"run_off"}),
    ("bank_angle", _DOWN, {"twist", "grade", "headroom"}),
    ("bridges", _fewer, _NO_BRIDGE | {"truncation"}),
    ("bridge_grade", _UP, {"bridge", "headroom"}),
    ("bridge_grade", _DOWN, {"grade"}),
    ("bridge_headroom", _DOWN, {"bridge", "headroom", "grade"}),
    ("bridge_angle", _DOWN, _NO_BRIDGE),
    ("min_gates", _DOWN, {"count"}),
    ("gate_count", _UP, {"count"}),
    ("gate_count", _DOWN, _CROWDED),
    ("gate_radius", _DOWN, _CROWDED),
    ("gate_radius", _UP, {"tangent", "crossing"}),
    ("gate_width", _DOWN, _CROWDED | {"floor", "ceiling"}),
    ("gate_frame_thickness", _DOWN, {"frames", "fit"}),
)
_LISTED = {"retries", *(name for row in (*_FREE, *_COSTLY) for name in row[0].split())}


def levers(settings: Settings, causes: Collection[str], failing: float) -> list[Lever]:
    """What may bear on these causes, among the knobs in use. `failing` is a share of seeds."""
    active = {knob.name: knob for knob in settings.config.active_knobs()}
    found = [] if OVALS in causes else [_retries(settings.config.retries, failing)]
    for rows in _FREE, _COSTLY:
        bearing = (row for row in rows if any(cause in row[2] for cause in causes))
        found += [_lever(settings, active, row, free=rows is _FREE) for row in bearing]
    if OVALS not in causes:
        found += _toward_defaults(settings)
    return [lever for lever in found if lever.steps]


def shape_levers(settings: Settings) -> Iterator[Lever]:
    """Each of the generator's own numbers, toward either end of its slider."""
    own = {entry.name for entry in default_ranges(settings)} - _LISTED
    for knob in sweepable_knobs(settings):
        if knob.name in own and knob.kind in ("float", "int"):
            for end in usual_range(settings, knob):
                if (lever := _toward(settings, knob, end)).steps:
                    yield lever


def _retries(present: int, failing: float) -> Lever:
    """Retries are slow to try, and the odds tell which numbers are worth it."""
    left = {n: failing ** ((n + 1) / (present + 1)) for n in (2, 4, 8, 16, 32) if n > present}
    worth = [n for n, share in left.items() if share < (0.4 if n == 32 else 0.1)]
    return Lever([{"retries": n} for n in worth], free=True)


def _lever(settings: Settings, active: dict[str, Knob], row: _Row, *, free: bool) -> Lever:
    names, steps = row[0].split(), row[1]
    if not active.keys() >= set(names):
        return Lever([])
    # An automatic spacing reads as a number here, so it can be scaled too.
    columns = [_distinct(settings, active[n], steps(getattr(settings.config, n))) for n in names]
    together = zip(*columns, strict=False)
    return Lever([dict(zip(names, values, strict=True)) for values in together], free)


def _toward_defaults(settings: Settings) -> Iterator[Lever]:
    """This covers whatever else was set badly, a plugin's knobs too. Lengths have no such home."""
    for knob in sweepable_knobs(settings):
        if knob.name not in (*_LISTED, *_NEVER_RESET) and knob.unit != "m":
            yield _toward(settings, knob, knob.default)


def _toward(settings: Settings, knob: Knob, end: Any) -> Lever:
    present, values = settings.config.value(knob.name), [end]
    if knob.kind in ("float", "int") and None not in (present, end) and present != end:
        values.insert(0, _short((present + end) / 2))
    return Lever([{knob.name: value} for value in _distinct(settings, knob, values)])


def _distinct(settings: Settings, knob: Knob, values: list[Any]) -> list[Any]:
    whole = (round(v) if knob.kind == "int" and v is not None else v for v in values)
    return [value for value in dict.fromkeys(whole) if value != settings.config.value(knob.name)]
