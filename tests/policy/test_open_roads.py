"""Explaining a policy on roads that are open or banked."""

import numpy as np
import pytest

from tests import roads3d
from track_gen import cli, policy
from track_gen._src.policy.explain.places import places_of
from track_gen._src.policy.explain.visits import visits_by_kind


def test_the_places_of_an_open_road_run_from_its_start_to_its_finish():
    turn = np.linspace(0, np.pi / 2, 30)[1:-1]
    run = np.linspace(0, 30, 100)
    plan = [
        np.column_stack([run - 30, 0 * run]),
        5 * np.column_stack([np.sin(turn), 1 - np.cos(turn)]),
        np.column_stack([0 * run + 5, run + 5]),
    ]
    center = np.pad(np.vstack(plan), ((0, 0), (0, 1)))
    first, corner, last = places_of(roads3d.ribbon(center, 1.0, np.radians(5), closed=False))
    assert [place.kind for place in (first, corner, last)] == ["straights", "corners", "straights"]
    assert first.start == 0 and corner.start == pytest.approx(30, abs=1)
    assert corner.values["straight_before"] == corner.start
    assert corner.values["bank"] == pytest.approx(-5)  # a left-hander whose left side is higher
    assert last.values["length"] == pytest.approx(30, abs=1)


def test_an_open_road_does_not_turn_back_to_its_start():
    line = np.linspace([0, 0, 0], [50, 0, 0], 100)
    assert policy.severity([roads3d.ribbon(line, 1.0, closed=False)]) == pytest.approx([0])


def test_failures_on_a_stage_are_laid_at_the_place_where_they_happen():
    def straight_on(seen):
        return np.tile([0.3, 0.0], (len(seen), 1))

    found = policy.evaluate(straight_on, "stage", count=8, line=False, trace=True)
    assert not found.finished.any()
    visits = visits_by_kind(found.courses)
    assert sum(kind.failed.sum() for kind in visits.values()) == 8
    assert all((kind.entered >= 0).all() for kind in visits.values())


def test_the_command_explains_a_finished_stage(capsys):
    assert cli.main(["evaluate", "--preset", "stage", "-n", "4", "--policy", "autopilot"]) == 0
    assert "4 of 4" in capsys.readouterr().out
