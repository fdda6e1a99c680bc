"""Edits of a whole course, road or gates."""

from dataclasses import replace
from typing import Any

import numpy as np

from track_gen._src.edit import plane
from track_gen._src.edit.arguments import Course, EditError, Point, number, positive, spot, vector
from track_gen._src.edit.places import is_loop, point_at
from track_gen._src.edit.rules.limits import Limits, limits_for, revised
from track_gen._src.io.courses.records import RACE_FIELDS, AnyCourse, GateCourse, Road
from track_gen._src.io.lines import Array


def reverse(course: Course, *, limits: Limits | None = None) -> Course:
    """The same lap, driven the other way from the same start. An open road swaps its ends."""
    limits, kept = limits_for(course, limits), int(is_loop(course))
    changes = _reordered(course, kept - 1 - np.arange(len(course.points)))
    if isinstance(course, Road):
        cones = course.cones and tuple(np.roll(side[::-1], kept, 0) for side in course.cones[::-1])
        changes |= {"left": changes["right"], "right": changes["left"], "cones": cones}
    else:
        via, onward = course.via[::-1], -course.via_forward[::-1]
        changes |= {"forward": -changes["forward"], "flag": -changes["flag"]}
        changes |= {"via": via, "via_forward": onward}
    return revised(course, limits, **changes)


def move_start(course: Course, at: float, *, limits: Limits | None = None) -> Course:
    """The same lap, started at the point or gate that is nearest to `at` metres along it."""
    limits = limits_for(course, limits)
    if not is_loop(course):
        raise EditError("an open road starts at its end: drag that end, or reverse the road")
    first = point_at(course, at)
    changes = _reordered(course, np.roll(np.arange(len(course.points)), -first))
    if isinstance(course, Road) and course.cones:
        changes["cones"] = tuple(
            np.roll(side, -np.abs(plane.flat(side - border[first])).argmin(), 0)
            for side, border in zip(course.cones, (course.left, course.right), strict=True)
        )
    return revised(course, limits, **changes)


def shift(course: Course, by: Point, *, limits: Limits | None = None) -> Course:
    """Move it by (x, y) or (x, y, z) metres."""
    limits = limits_for(course, limits)
    return _mapped(course, limits, np.eye(3), np.append(vector("by", by, 2, 3), 0.0)[:3])


def turn(
    course: Course, angle: float, about: Point | None = None, *, limits: Limits | None = None
) -> Course:
    """Turn it `angle` radians anticlockwise about an (x, y), by default its bounds' middle."""
    limits = limits_for(course, limits)
    cos, sin = np.cos(number("angle", angle)), np.sin(angle)
    return _about(course, limits, np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]), about)


def mirror(
    course: Course,
    angle: float = np.pi / 2,
    about: Point | None = None,
    *,
    limits: Limits | None = None,
) -> Course:
    """Mirror it in the line through `about`, as in `turn`, that is `angle` radians from +x."""
    limits = limits_for(course, limits)
    cos, sin = np.cos(2 * number("angle", angle)), np.sin(2 * angle)
    return _about(course, limits, np.array([[cos, sin, 0], [sin, -cos, 0], [0, 0, 1]]), about)


def scale(
    course: Course,
    factor: float,
    about: Point | None = None,
    widths: bool = True,
    *,
    limits: Limits | None = None,
) -> Course:
    """Enlarge it by `factor` from `about`, as in `turn`, and its heights from z = 0.

    Without `widths`, the road, the gates and the obstacles keep their sizes. `limits` stay as
    they are. If none are given, those that suit the course are scaled with the widths.
    """
    given, limits = limits, limits_for(course, limits)
    if not isinstance(widths, bool):
        raise EditError(f"widths must be True or False; got {widths!r:.60}")
    factor = positive("factor", factor)
    size = factor if widths else 1.0
    if given is None:
        lengths: dict[str, Any] = {
            name: size * getattr(limits, name)
            for name in ("min_radius", "min_gap", "bar", "drone_radius")
        }
        lengths["min_headroom"] = limits.min_headroom and factor * limits.min_headroom
        limits = replace(limits, **lengths, max_twist=limits.max_twist / factor)
    return _about(course, limits, factor * np.eye(3), about, factor, size)


def _reordered(course: AnyCourse, order: Array) -> dict[str, Any]:
    if isinstance(course, Road):
        return {n: getattr(course, n)[order] for n in ("center", "left", "right", "half_width")}
    changes = {
        n: getattr(course, n)[order] for n in ("position", "forward", "half_size", *RACE_FIELDS)
    }
    # A file's start and finish were laid out for its own first and last gates.
    return changes | {"starts": course.starts[:0], "finish": None}


def _about(
    course: Course, limits: Limits, matrix: Array, about: Point | None, *sizes: float
) -> Course:
    x, y, _ = (course.points.min(0) + course.points.max(0)) / 2
    pivot = complex(x, y) if about is None else spot("about", about)
    fixed = np.array([pivot.real, pivot.imag, 0.0])
    return _mapped(course, limits, matrix, fixed - matrix @ fixed, *sizes)


def _mapped(
    course: Course,
    limits: Limits,
    matrix: Array,
    offset: Array,
    factor: float = 1.0,
    size: float = 1.0,
) -> Course:
    """`matrix` enlarges by `factor`, while widths grow by `size`."""

    def moved(points: Array) -> Array:
        return np.asarray(points @ matrix.T + offset)

    def turned(yaw: Array) -> Array:
        return np.asarray(np.angle(plane.flat(plane.xy(np.exp(1j * yaw)) @ matrix[:2, :2].T)))

    boxes = course.obstacles
    middles = moved(boxes[:, :3])
    middles[:, 2] += (size - factor) * boxes[:, 5]  # each stays on the ground that it stood on
    changes: dict[str, Any] = {
        "obstacles": np.column_stack([middles, size * boxes[:, 3:6], turned(boxes[:, 6])])
    }
    if isinstance(course, GateCourse):
        starts, box = course.starts, course.limits
        if box is not None:
            corners = moved(np.array(np.meshgrid(*box.T)).reshape(3, 8).T)
            box = np.array([corners.min(0), corners.max(0)])
        changes |= {
            "position": moved(course.position),
            "forward": course.forward @ matrix.T / factor,
            "half_size": size * course.half_size,
            "flag": course.flag * np.sign(np.linalg.det(matrix)),
            "via": moved(course.via) * course.guided[:, None],
            "via_forward": course.via_forward @ matrix.T / factor,
            "starts": np.column_stack([moved(starts[:, :3]), starts[:, 3:5], turned(starts[:, 5])]),
            "finish": None if course.finish is None else moved(course.finish),
            "limits": box,
        }
    elif isinstance(course, Road):
        center, hand = moved(course.center), 1 if np.linalg.det(matrix) > 0 else -1
        left, right = (
            center + (moved(side) - center) * (size / factor)
            for side in (course.left, course.right)[::hand]
        )
        cones = course.cones if size == factor else None
        changes |= {
            "center": center,
            "left": left,
            "right": right,
            "half_width": size * course.half_width,
            "cones": cones and tuple(map(moved, cones[::hand])),
        }
    return revised(course, limits, **changes)
