"""What a drone can do, as far as its line depends on it."""

from dataclasses import dataclass

from track_gen._src.core.knobs import knob
from track_gen._src.core.knobs.held import WatchedKnobs


@dataclass(kw_only=True)
class DroneLimits(WatchedKnobs, title="Drone limits"):
    """A sphere that is pushed along one axis, under gravity and without drag."""

    margin: float | None = knob(
        None,
        "From the drone's centre to anything solid. By default a quarter of the smallest opening.",
        low=0.0,
        high=1e4,
        slider=(0.05, 1.0),
        unit="m",
    )
    thrust: float = knob(
        3.0, "The most thrust, over the drone's weight.", low=1.01, high=100.0, slider=(1.1, 8.0)
    )
    body_rate: float = knob(
        8.0,
        "How fast the thrust can turn. Its size changes no faster, in proportion.",
        low=0.01,
        high=1e4,
        slider=(1.0, 20.0),
        unit="rad/s",
    )
    top_speed: float = knob(
        30.0, "The highest speed.", low=0.01, high=1e4, slider=(1.0, 50.0), unit="m/s"
    )
