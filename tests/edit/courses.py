"""Courses to edit, each in a draft with its limits."""

import tempfile
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import shapely

from track_gen import edit, io, settings
from track_gen._src.io.courses.inspection import inspected
from track_gen.venue import Venue


@cache
def generated(preset, **knobs):
    chosen = settings.preset(preset).with_values(num_envs=8, **knobs)
    courses = [course for course in io.courses_of(chosen.build().result) if course.valid]
    return [edit.Draft(course, edit.Limits.of(course, chosen)) for course in courses]


def road_through(line, left, right=None):
    """As read from a centerline file with these widths to each side."""
    widths = np.broadcast_arrays(left if right is None else right, left, line[:, 0])[:2]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "road.csv")
        rows, header = np.column_stack([line, *widths]), "x_m,y_m,w_tr_right_m,w_tr_left_m"
        np.savetxt(path, rows, delimiter=",", header=header)
        return io.read(path)[0]


def rounded(corners, radius, spacing=0.5):
    """A polygon whose convex corners are arcs, anticlockwise."""
    shape = shapely.Polygon(corners).buffer(-radius).buffer(radius, quad_segs=256)
    ring = shape.exterior.reverse()
    shares = np.linspace(0, 1, round(ring.length / spacing), endpoint=False)
    return shapely.get_coordinates(shapely.line_interpolate_point(ring, shares, normalized=True))


@cache
def rectangle():
    """100 by 40 m and 3 m wide, with corners of 8 m."""
    return road_through(rounded([(0, 0), (100, 0), (100, 40), (0, 40)], 8.0), 1.5)


def figure_of_eight():
    t = np.linspace(0, 2 * np.pi, 400, endpoint=False) + 1
    road = road_through(np.column_stack([80 * np.sin(t), 30 * np.sin(2 * t)]), 1.5)
    flat = {name: getattr(road, name) * [1, 1, 0] for name in ("center", "left", "right")}
    return inspected(replace(road, **flat, notes=(), _drawn=None))


def surveyed():
    """Unevenly sampled and a little noisy, with uneven widths, far from the origin."""
    rng = np.random.default_rng(0)
    t = (np.arange(300) + rng.uniform(-0.3, 0.3, 300)) * 2 * np.pi / 300
    line = (200 + 60 * np.cos(3 * t) + 25 * np.sin(5 * t)) * np.exp(1j * t) + 5e5 + 4e6j
    line = np.column_stack([line.real, line.imag]) + rng.normal(0, 0.03, (300, 2))
    return road_through(line, 5 + np.sin(2 * t), 5 + np.cos(7 * t))


@cache
def reloaded(preset, format):
    with tempfile.TemporaryDirectory() as folder:
        io.save(io.batch_of([generated(preset)[0].course]), folder, format)
        return io.read(folder)[0]


def in_hall():
    pillars = [shapely.Point(x, 20).buffer(2, quad_segs=1).exterior.coords for x in (25, 50, 75)]
    hall = Venue([(-10, -10), (110, -10), (110, 50), (-10, 50)], pillars, margin=0.5)
    return edit.Draft(rectangle(), edit.Limits(min_radius=4, min_gap=2, venue=hall))


def suiting(course):
    return edit.Draft(course, edit.Limits.of(course))


def every_kind():
    """For each kind of course, some drafts."""
    presets = "default", "rally", "formula-student", "f1tenth-hall", "drone-arena", "gates-3d"
    files = ("formula-student", "fssim"), ("f1tenth-hall", "f1tenth"), ("lsy", "lsy")
    low = [
        edit.Draft(d.course, replace(d.limits, venue=replace(d.limits.venue, ceiling=5.0)))
        for d in generated("drone-arena")
    ]
    return {
        **{preset: generated(preset) for preset in presets},
        "hills": generated("hills", z_valid_grade=0.9),
        "under a ceiling": low,
        **{f"{format} file": [suiting(reloaded(preset, format))] for preset, format in files},
        "surveyed": [suiting(surveyed())],
        "crossing": [suiting(figure_of_eight())],
        "pillars": [in_hall()],
    }
