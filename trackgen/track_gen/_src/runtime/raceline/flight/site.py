"""The gates of a batch and all else that is solid, and one env's `Airspace` from those."""

from typing import Any

import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from track_gen._src.core.results import GateSequence, Layout
from track_gen._src.core.structs import filled
from track_gen._src.core.venue import Venue
from track_gen._src.generate.pipeline.configs import GateGenConfig
from track_gen._src.geometry.gates import Opening, floor_under, frame_bar, gate_axes, pole_bar
from track_gen._src.runtime.raceline.flight.airspace import ENDLESS, Airspace, Box, Via
from track_gen._src.runtime.shared.gates import first_pass, gates_of, has_via, pole_of
from track_gen._src.runtime.shared.records import OnDevice
from track_gen._src.runtime.shared.rows import Rows, rows_of

Hall = Venue | GateGenConfig | ArrayLike
_OPEN = np.array([[-np.inf] * 3, [np.inf] * 3])


@wp.struct
class Site:
    gates: OnDevice[GateSequence]
    rows: Rows
    bars: wp.vec2
    """The frames' thickness and depth, or 0 for the usual ones."""
    obstacles: wp.array2d[float]
    slots: int
    corners: wp.array2d[wp.vec3]
    """The lowest and the highest of each env's hall."""
    walls: wp.array2d[wp.vec2]
    wall_margin: float
    """A venue's, for all envs."""


def _corners(given: object) -> NDArray[np.float64]:
    try:
        corners = np.asarray(given, float)
    except (TypeError, ValueError):
        corners = np.empty(0)
    if corners.shape != (2, 3) or not (corners[0] < corners[1]).all():
        raise ValueError(
            "hall must be a Venue, a GateGenConfig, or the lowest and the highest corner (x, y, z) "
            f"of a box; got {given!r:.60}"
        )
    return corners


def fitted_box(config: GateGenConfig) -> NDArray[np.float64]:
    """The corners of the rectangle that its courses fit. They are infinite where it has no size."""
    half = np.array([config.fit_width or np.inf, config.fit_height or np.inf, np.inf]) / 2
    return np.array([-half, half])


def hall_of(gates: object) -> tuple[Hall | None, float | None]:
    """The hall that all of a loaded batch's courses stand in, and their frames' thickness."""
    courses: list[Any] = list(getattr(gates, "courses", ()))
    halls = [course.venue or course._config or course.limits for course in courses]
    same = (
        np.array_equal(h, halls[0]) if isinstance(h, np.ndarray) else h == halls[0] for h in halls
    )
    if not halls or len(set(map(type, halls))) > 1 or not all(same):
        return None, None
    return halls[0], getattr(courses[0]._config, "gate_frame_thickness", None) or None


def site_of(gates: Any, layout: Layout, bars: wp.vec2, hall: Hall | None) -> Site:
    if isinstance(hall, GateGenConfig):
        hall = hall.venue_in_force() or fitted_box(hall)
    corners, walls, margin = np.tile(_OPEN, (layout.num_envs, 1, 1)), np.empty((0, 2, 2)), 0.0
    if isinstance(hall, Venue):
        walls, margin = hall.walls, hall.margin
        corners[:, 1, 2] = (hall.ceiling or np.inf) - margin
    elif hall is not None:
        corners[:] = _corners(hall)
    else:
        for e, course in enumerate(getattr(gates, "courses", ())):
            corners[e] = _OPEN if course.limits is None else course.limits
    boxes = getattr(gates, "obstacles", None)
    site: Site = filled(
        Site,
        gates=gates_of(gates, layout),
        rows=rows_of(gates, layout),
        bars=bars,
        obstacles=boxes,
        slots=0 if boxes is None else len(boxes) // layout.num_envs,
        corners=wp.array(corners, dtype=wp.vec3, device=layout.device),
        walls=wp.array(walls, dtype=wp.vec2, device=layout.device) if len(walls) else None,
        wall_margin=margin,
    )
    return site


@wp.func
def _upright(middle: wp.vec3, yaw: float, half: wp.vec3, padding: float) -> Box:
    box = Box()
    box.middle = middle
    box.axes = wp.quat_to_matrix(wp.quat_from_axis_angle(wp.vec3(0.0, 0.0, 1.0), -yaw))
    box.half = half
    box.padding = padding
    box.flag = -1
    return box


@wp.func
def survey(
    site: Site, e: int, n: int, gates: wp.array[Opening], vias: wp.array[Via], boxes: wp.array[Box]
) -> Airspace:
    """It fills the three arrays. The margin is left to the caller."""
    course, base = site.gates, e * site.rows.stride
    origin, count = course.position[base], int(0)
    smallest, largest, sill = float(wp.inf), float(0.0), float(wp.inf)
    for k in range(n):
        i, gate, via, box = base + k, Opening(), Via(), Box()
        half, pole = course.half_size[i], pole_of(course, i)
        gate.middle = course.position[i] - origin
        gate.axes = gate_axes(course.forward[i], course.left[i], course.right[i])
        gate.width = 2.0 * half
        gate.half_height = half
        gates[k] = gate
        if has_via(course, i):
            via.point = course.via[i] - origin  # type: ignore[index]
            via.forward = course.via_forward[i]  # type: ignore[index]
        smallest, largest = wp.min(smallest, gate.width), wp.max(largest, gate.width)
        sill = wp.min(sill, course.position[i].z - half)
        thickness = wp.where(site.bars.x > 0.0, site.bars.x, 0.2 * half)
        bars = wp.vec2(thickness, wp.where(site.bars.y > 0.0, site.bars.y, thickness))
        via.pole = pole.x * (half + 0.5 * thickness)
        vias[k] = via
        box.flag = wp.where(pole.x != 0.0, k, -1)
        for bar in range(
            wp.where(pole.x != 0.0, 1, wp.where(first_pass(course, base, k) < k, 0, 4))
        ):
            middle, extents = frame_bar(bar, half, bars)
            if pole.x != 0.0:
                middle, extents = pole_bar(half, bars, pole)
            box.middle = gate.middle + middle @ gate.axes
            box.axes = gate.axes
            box.half = extents
            boxes[count] = box
            count += 1
    for k in range(site.slots):
        row = site.obstacles[e * site.slots + k]
        if not wp.isfinite(row[0]):
            break
        centre = wp.vec3(row[0], row[1], row[2]) - origin
        boxes[count] = _upright(centre, row[6], wp.vec3(row[3], row[4], row[5]), 0.0)
        count += 1
    for k in range(site.walls.shape[0]):
        along, foot = (
            site.walls[k, 1] - site.walls[k, 0],
            0.5 * (site.walls[k, 0] + site.walls[k, 1]),
        )
        centre = wp.vec3(foot.x - origin.x, foot.y - origin.y, 0.0)
        size = wp.vec3(0.5 * wp.length(along), 0.0, ENDLESS)
        boxes[count] = _upright(centre, wp.atan2(along.y, along.x), size, site.wall_margin)
        count += 1
    air = Airspace()
    air.gates = gates
    air.vias = vias
    air.gate_count = n
    air.boxes = boxes
    air.box_count = count
    floor = wp.vec3(-wp.inf, -wp.inf, floor_under(sill, largest))
    air.low = wp.max(site.corners[e, 0], floor) - origin
    air.high = site.corners[e, 1] - origin
    air.opening = smallest
    return air
