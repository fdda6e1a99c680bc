"""What a car can do, as far as its line depends on it."""

from dataclasses import dataclass
from typing import Self

from track_gen._src.core.knobs import knob
from track_gen._src.core.knobs.held import WatchedKnobs


@dataclass(kw_only=True)
class CarLimits(WatchedKnobs, title="Car limits"):
    """A point whose tyres push it in any direction, up to their grip. It has no drag."""

    margin: float | None = knob(
        None,
        "From the car's centre to any border or obstacle. By default an eighth of the mean width.",
        low=0.0,
        high=1e4,
        slider=(0.0, 3.0),
        unit="m",
    )
    grip: float = knob(
        7.0,
        "The most acceleration that the tyres give, sideways and lengthways together.",
        low=1e-3,
        high=1e4,
        slider=(1.0, 40.0),
        unit="m/s²",
    )
    acceleration: float = knob(
        4.0, "The most drive.", low=1e-3, high=1e4, slider=(0.5, 20.0), unit="m/s²"
    )
    braking: float = knob(
        6.0, "The hardest braking.", low=1e-3, high=1e4, slider=(0.5, 40.0), unit="m/s²"
    )
    top_speed: float = knob(
        8.0, "The highest speed.", low=1e-3, high=1e4, slider=(1.0, 100.0), log=True, unit="m/s"
    )
    power_speed: float | None = knob(
        None,
        "Above it, drive falls as 1/speed. By default it never falls.",
        low=1e-3,
        high=1e4,
        slider=(1.0, 100.0),
        log=True,
        unit="m/s",
    )
    turning_radius: float = knob(
        0.0,
        "The tightest turn that the car can make.",
        low=0.0,
        high=1e4,
        slider=(0.0, 15.0),
        unit="m",
    )

    @classmethod
    def suiting(cls, road_width: float) -> Self:
        """Those of a car that races on roads of this width, in metres.

        Below 2.8 m they are the defaults, which are an F1TENTH car's. Below 6 m they are a Formula
        Student car's, and from there on a touring car's.
        """
        if road_width < 2.8:
            return cls()
        if road_width < 6.0:
            return cls(margin=0.8, grip=14.0, acceleration=8.0, braking=14.0, top_speed=30.0)
        return cls(margin=1.0, grip=12.0, acceleration=6.0, braking=12.0, top_speed=70.0)
