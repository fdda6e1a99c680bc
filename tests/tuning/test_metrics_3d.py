"""The metrics of open, banked and crossing roads, against closed forms."""

import math

import numpy as np
import pytest

from tests import roads3d
from track_gen import io
from track_gen.metrics import measure


def scores(road, *names):
    found = measure(io.batch_of([road]))
    return [float(found[name][0]) for name in names]


def test_a_banked_circle():
    road = roads3d.banked_circle(20.0, 2.0, 0.3)
    level = scores(roads3d.banked_circle(20.0, 2.0, 0.0), "clearance", "difficulty")
    found = scores(road, "max_bank", "max_twist", "clearance", "difficulty")
    assert found == pytest.approx([math.degrees(0.3), 0, *level], abs=1e-3)


def test_a_figure_of_eight():
    road = roads3d.figure_eight(20.0, headroom=1.0)
    lobes = 4 / 3 * 20.0**2
    found = scores(road, "crossings", "headroom", "compactness")
    assert found == pytest.approx([1, 1, 4 * math.pi * lobes / road.length**2], rel=0.02)
    assert scores(road, "clearance")[0] > 5  # across a lobe, and not at the bridge


def test_a_straight_that_climbs_and_twists():
    t = np.linspace(0, 1, 101)
    road = roads3d.ribbon(np.column_stack([50 * t, 0 * t, 5 * t]), 1.0, 0.2 * t, closed=False)
    expected = {"length": math.hypot(50, 5), "max_grade": 0.1, "turning": 0, "corners": 0}
    expected |= {"straight_frac": 1, "longest_straight": 50, "clearance": math.nan}
    expected |= {"max_bank": math.degrees(0.2), "max_twist": math.degrees(0.2) / 50}
    assert scores(road, *expected) == pytest.approx(list(expected.values()), rel=0.01, nan_ok=True)


def test_a_hairpin_between_two_straights():
    x, turn = np.arange(0, 30, 0.5), np.linspace(-np.pi / 2, np.pi / 2, 32)
    line = np.r_[x - 5j, 30 + 5 * np.exp(1j * turn), x[::-1] + 5j]
    road = roads3d.ribbon(np.column_stack([line.real, line.imag, 0 * line.real]), 1.0, closed=False)
    lap, area = 60 + 5 * math.pi, 300 + 12.5 * math.pi
    expected = {"length": lap, "turning": 0.5, "corners": 1, "min_radius": 5, "clearance": 8}
    expected |= {"longest_straight": 30, "compactness": 4 * math.pi * area / (lap + 10) ** 2}
    assert scores(road, *expected) == pytest.approx(list(expected.values()), rel=0.02)
