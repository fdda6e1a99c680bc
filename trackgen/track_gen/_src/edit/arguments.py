"""Checks of what callers pass, with messages that a window can show as they are."""

import numbers
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.lines import Array

Course = TypeVar("Course", bound=AnyCourse)
Point = Sequence[float] | Array
LARGEST = 1e6


class EditError(ValueError):
    """An edit that cannot be made. One that breaks a rule is made, and gives an invalid course."""


def number(name: str, value: object, least: float = -LARGEST) -> float:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and least <= (found := float(value)) <= LARGEST):  # type: ignore[arg-type]
        raise EditError(f"{name} must be a number from {least:g} to {LARGEST:g}; got {value!r:.60}")
    return found


def positive(name: str, value: object) -> float:
    return number(name, value, 1 / LARGEST)


def vector(name: str, value: object, *sizes: int) -> Array:
    values = value.tolist() if isinstance(value, np.ndarray) else value
    if not (isinstance(values, tuple | list) and len(values) in sizes):
        raise EditError(f"{name} must be {' or '.join(map(str, sizes))} numbers; got {value!r:.60}")
    return np.array([number(f"{name}[{k}]", entry) for k, entry in enumerate(values)])


def spot(name: str, value: object) -> complex:
    return complex(*vector(name, value, 2))


def index_below(name: str, value: object, count: int) -> int:
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_whole and 0 <= (found := int(value)) < count):  # type: ignore[call-overload]
        allowed = f"must be a whole number from 0 to {count - 1}" if count else "has none to name"
        raise EditError(f"{name} {allowed}; got {value!r:.60}")
    return int(found)


def check_course(course: object, kind: type[AnyCourse] | None = None) -> None:
    """Refuse what is no course of that kind, or has no shape to edit."""
    if not isinstance(course, Road | GateCourse) or not isinstance(course, kind or object):
        wanted = {Road: "a road", GateCourse: "a gate course", None: "a road or a gate course"}
        raise EditError(f"this edit is for {wanted[kind]}; got a {type(course).__name__}")
    if isinstance(course, Road):
        parts, least = [course.center, course.left, course.right, course.half_width], 3
    else:
        parts, least = [course.position, course.forward, course.half_size], 2
    if len(course.points) < least or not all(np.isfinite(part).all() for part in parts):
        raise EditError(f"{course.name} has no shape to edit: its points are missing")
    if not course.length > 0:
        raise EditError(f"{course.name} has no shape to edit: its points are all in one place")


def check_one_surface(road: Road) -> None:
    """Refuse a road whose stretches are meant to overlap, which no edit could keep so."""
    if not road.closed and road.valid and road.crossings > len(road.bridges):
        raise EditError(
            f"{road.name} cannot be edited: like a skidpad, it runs over itself on one level"
        )
