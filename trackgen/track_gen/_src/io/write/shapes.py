"""Which formats cannot hold a road that is open, banked or on two levels."""

import numpy as np

from track_gen._src.core.files.faults import Fault
from track_gen._src.io.courses.cone_order import sides_of_an_open_road
from track_gen._src.io.courses.records import Road
from track_gen._src.io.write.cone_layout import place_cones

_CONES = ("fsds", "eufs", "fssim", "pacsim")
_ON_THE_GROUND = ("f1tenth", "plan", *_CONES)
_OF_LINES = ("centerline", "banked", "borders")
_OTHERS = "centerline, borders, npz and the solid formats"


def is_banked(road: Road) -> bool:
    return bool((np.abs(road.bank) > 1e-4).any())


def check_shape(format: str, road: Road) -> None:
    """Refuses a road that would come out of the file as another road."""
    if format in _ON_THE_GROUND and is_banked(road):
        most = np.degrees(np.abs(road.bank).max())
        raise Fault(
            f"{format} cannot hold banking, and this road has up to {most:.3g} degrees; "
            f"{_OTHERS} can"
        )
    if format in _ON_THE_GROUND and (bridges := road.bridges):
        place = "({:z.1f}, {:z.1f})".format(*bridges[0].position)
        raise Fault(
            f"{format} cannot hold a bridge, and this road has one at {place}; {_OTHERS} can"
        )
    if format == "f1tenth" and not road.closed:
        raise Fault(f"f1tenth cannot hold an open road, as the gym joins the ends; {_OTHERS} can")
    if format in ("fsds", "eufs", "fssim") and not road.closed and not road.cones:
        blue, yellow = place_cones(road)[:2]
        if sides_of_an_open_road(blue, yellow, says_open=False) is None and not road.crossings:
            raise Fault(
                f"{format} cannot say that a road is open, and these cones would be taken for a "
                f"lap; pacsim, {_OTHERS} can"
            )
    has_own_cones = format in _CONES and road.cones and road._file_cones
    if format in (*_ON_THE_GROUND, *_OF_LINES) and road.valid and not has_own_cones:
        if not road.closed and road.crossings > len(road.bridges):
            raise Fault(
                f"{format} cannot hold a road that runs through itself on one level, as a skidpad "
                "does; npz and the solid formats can"
            )
