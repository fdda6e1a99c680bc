"""The knobs of open roads, bridges and banking."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import warp as wp

from track_gen._src.core.knobs import KnobGroup, Values, knob
from track_gen._src.generate.rules.knobs import given

MOST_BRIDGES = 8
BANKINGS = ("none", "curvature", "random")
BY_CURVATURE = BANKINGS.index("curvature")
_AUTO_BORDER_GRADE = 0.05  # against the centerline, as the bank builds up


@dataclass(kw_only=True)
class ClosedKnobs(KnobGroup, title="Open road"):
    closed: bool = knob(
        True,
        "Whether the road is a loop. If not, it runs from a start to a finish.",
        label="Closed loop",
        structural=True,
    )


def _open(knobs: Any) -> bool:
    return not getattr(knobs, "closed", False)


@dataclass(kw_only=True)
class OpenKnobs(KnobGroup, title="Open road"):
    open_share: float = knob(
        0.7,
        "Share of the generator's loop that the road follows.",
        label="Share of the loop",
        low=0.1,
        high=0.95,
        per_env=True,
        when=_open,
    )
    climb: float = knob(
        0.0,
        "How far the road climbs from start to finish, on top of any hills. Below 0 it descends.",
        label="Climb",
        slider=(-1.0, 1.0),
        unit="m",
        per_env=True,
        when=_open,
    )


def _bridged(knobs: Any) -> bool:
    return bool(knobs.bridges)


@dataclass(kw_only=True)
class BridgeKnobs(KnobGroup, title="Bridges"):
    bridges: int = knob(
        0,
        "Places where the road crosses itself. A track with no room for them all is invalid.",
        label="Bridges",
        low=0,
        high=MOST_BRIDGES,
        slider=(0, 4),
        structural=True,
    )
    bridge_headroom: float | None = knob(
        None,
        "Least height from the lower road's surface to the upper road's. "
        "Automatic is one half-width.",
        label="Headroom",
        above=0.0,
        high=1e9,
        slider=(0.02, 0.4),
        log=True,
        unit="m",
        when=_bridged,
    )
    bridge_grade: float = knob(
        0.2,
        "Steepest slope that a ramp adds to the centerline or a border, as rise over run.",
        label="Ramp slope",
        above=0.0,
        high=2.0,
        slider=(0.03, 0.5),
        log=True,
        per_env=True,
        when=_bridged,
    )
    bridge_angle: float = knob(
        45.0,
        "Least angle at which the two roads cross.",
        label="Least angle",
        low=20.0,
        high=85.0,
        unit="degrees",
        per_env=True,
        when=_bridged,
    )


def _for(*bankings: str) -> Callable[[Any], bool]:
    return lambda knobs: knobs.banking in bankings


_banked = _for("curvature", "random")


@dataclass(kw_only=True)
class BankKnobs(KnobGroup, title="Banking"):
    banking: str = knob(
        "none",
        "How the road leans: not at all, into its corners by their curvature, or at random.",
        label="Banking",
        choices=BANKINGS,
        structural=True,
    )
    bank_angle: float = knob(
        10.0,
        "Steepest bank. A corner that is too short to build it up gets less.",
        label="Bank angle",
        low=0.0,
        high=45.0,
        unit="degrees",
        per_env=True,
        when=_banked,
    )
    bank_radius: float | None = knob(
        None,
        "Corners of this radius or less get the whole bank angle, and wider ones get less in "
        "proportion. Automatic is the typical radius of each track's corners.",
        label="Full bank below",
        above=0.0,
        high=1e9,
        slider=(0.1, 3.0),
        log=True,
        unit="m",
        when=_for("curvature"),
    )
    bank_adverse: float = knob(
        0.0,
        "Chance that a corner leans outward instead.",
        label="Adverse corners",
        low=0.0,
        high=1.0,
        per_env=True,
        when=_for("curvature"),
    )
    bank_points: int = knob(
        8,
        "Bank angles drawn along the road, which a smooth curve joins.",
        label="Bank points",
        low=2,
        high=1 << 16,
        slider=(2, 30),
        per_env=True,
        when=_for("random"),
    )
    bank_twist: float | None = knob(
        None,
        "Fastest change of the bank along the road. Automatic lets a border climb 5% against "
        "the centerline.",
        label="Twist limit",
        above=0.0,
        high=1e9,
        slider=(0.1, 100.0),
        log=True,
        unit="degrees/m",
        when=_banked,
    )
    bank_ease: bool = knob(
        True,
        "Lessen the bank where it would break the twist limit. Otherwise that track is invalid.",
        label="Ease to the limit",
        when=_banked,
    )

    def advice(self) -> list[str]:
        if self.banking != "none" and self.bank_angle == 0:
            return [*super().advice(), f"banking={self.banking!r} is level while bank_angle is 0"]
        return super().advice()


@wp.func
def headroom_of(knobs: Values[BridgeKnobs], half_width: float) -> float:
    return given(knobs.bridge_headroom, half_width)


@wp.func
def twist_limit(knobs: Values[BankKnobs], half_width: float) -> float:
    """In radians for each metre."""
    return wp.radians(given(knobs.bank_twist, wp.degrees(_AUTO_BORDER_GRADE / half_width)))
