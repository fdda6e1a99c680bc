"""The racing line in the workbench: its limits, its overlay, the ghost and best laps."""

import threading
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from imgui_bundle import imgui

from track_gen import edit, io, metrics, settings, tuning
from track_gen.raceline import CarLimits, solver_for
from track_gen.venue import Venue
from workbench import launch, palette
from workbench.dialogs.exports import ExportDialog
from workbench.kit.panel import panel_named
from workbench.model.batches.loaded import Sources, load
from workbench.model.driving.timeline import Timeline
from workbench.model.policy.policies import Policies
from workbench.model.racing import live
from workbench.model.racing.limits import automatic_margin, limits_on
from workbench.model.racing.line import Line, solve
from workbench.model.racing.pursuit import Pursuit
from workbench.model.study import autotune, sweeping
from workbench.overlays.racing_line import RacingLine
from workbench.project import state, storage
from workbench.view.painter import Painter


def lap_by_the_library(bench, limits):
    batch = bench.batch
    found = solver_for(batch.part([bench.selected]), limits, batch.settings.config).result
    return pytest.approx(found.lap_time.numpy()[0], rel=1e-5)


@pytest.mark.parametrize("preset, limit", [("club", "grip"), ("drone-arena", "thrust")])
def test_the_line_follows_its_limits_which_are_undone_and_saved(make_app, preset, limit):
    app = make_app(preset, num_envs=2)
    overlay, bench = app.show("raceline", RacingLine), app.bench
    batch, usual = bench.batch, overlay.line.lap_time
    assert usual == lap_by_the_library(bench, bench.settings.limits_in_force())
    app.turn_to("Overlays")
    app.drag(f"{limit}/slider", 0.5, 0.3, 0.1)
    app.settle()
    chosen = bench.settings.limits
    assert (
        usual < overlay.line.lap_time == lap_by_the_library(bench, bench.settings.limits_in_force())
    )
    assert bench.batch is batch and f"{limit}={getattr(chosen, limit)}" in bench.as_python()
    storage.save(state.capture(app.desk), Path("p.tgproj"))
    bench.undo()
    app.settle()
    assert overlay.line.lap_time == usual and bench.batch is batch
    work = storage.read(Path("p.tgproj")).project.work
    assert work.document.settings.limits == chosen and "raceline" in work.overlays


def test_no_frame_waits_for_a_solve_and_the_selected_course_comes_first(make_app, monkeypatch):
    app, go, asked, solve = make_app("club"), threading.Event(), [], live.solve
    overlay = app.show("raceline", RacingLine)
    monkeypatch.setattr(live, "solve", lambda *a: (asked.append(a), go.wait(60), solve(*a))[2])
    overlay.options.set("whole_batch", True)
    app.bench.select(2)
    for grip in 5, 6, 7:
        app.desk.limits.set("grip", grip)
        app.frames(2)
    assert not overlay.is_ready and overlay.mesh.shape is not None
    go.set()
    app.settle()
    assert [(envs[0], limits.grip) for _, envs, limits in asked] == [(2, 5), (2, 7)]
    assert {line.limits.grip for line in overlay.lines.values()} == {7} and len(overlay.lines) == 4


def test_an_edit_moves_the_line_and_a_place_without_room_is_marked(make_app):
    app = make_app("club", num_envs=1)
    overlay, desk = app.show("raceline", RacingLine), app.desk
    desk.enter("Edit")
    app.settle()
    desk.limits.set("margin", 4.0)
    assert app.bench.batch.is_edited and not overlay.line.problem
    desk.editor.apply(edit.Edit("set_width", at=330.0, width=6.0, reach=60.0))
    app.settle()
    line, spot = overlay.line, edit.measure(desk.editor.edited.course, 330.0).position
    assert line.problem == "No room for a margin of 4 m"
    assert np.linalg.norm(line.center[line.fail_index] - spot) < 45


def _figure_of_eight(speeds):
    angles = np.linspace(0, 2 * np.pi, len(speeds))
    center = np.column_stack([50 * np.cos(angles), 20 * np.sin(2 * angles), 0 * angles])
    steps = np.linalg.norm(np.diff(center, axis=0), axis=1)
    arclen, time = (np.append(0, np.cumsum(x)) for x in (steps, steps / speeds[1:]))
    return Line(center, center, arclen, speeds, time, CarLimits(), 0, "")


@pytest.mark.parametrize("shift", [0, 60, 130, 390])
def test_braking_zones_are_found_across_the_start_line_too(shift):
    speeds = np.interp(
        np.arange(400), [0, 50, 80, 200, 210, 300, 340, 400], [9, 20, 8, 15, 14.5, 18, 6, 9]
    )
    speeds = np.roll(speeds, -shift)
    zones = _figure_of_eight(np.append(speeds, speeds[0])).braking
    assert sorted(((zones + shift) % 400).tolist()) == [[50, 80], [300, 340]]


class _Run(dict):
    def __len__(self):
        return len(self.time)


def test_at_four_fifths_of_the_pace_a_fifth_of_the_time_is_lost_through_a_crossing():
    line = _figure_of_eight(15 + 5 * np.cos(np.linspace(0, 4 * np.pi, 401)))
    time = np.arange(0, 2.2 * line.lap_time, 0.02)
    ideal = 3 + 0.8 * time
    points = np.array([line.at(line.center, t) for t in ideal])
    points[:, 2] = 0.5
    points[-60:-50] = np.nan
    run = _Run(position=points[:, None], env=np.zeros((len(time), 1), int))
    run.time = time
    pursuit = Pursuit(line, run, 0, 0, 6.0)
    while not pursuit.has_caught_up:
        pursuit.catch_up()
    lap = int(np.searchsorted(ideal, line.lap_time))
    for step, first in (lap - 1, 0), (len(time) - 61, lap), (len(time) - 1, len(time) - 50):
        stint = pursuit.stint(step)
        assert (stint.steps[0], stint.steps[-1]) == (first, step)
        np.testing.assert_allclose(stint.lost, 0.2 * (time[stint.steps] - time[first]), atol=1e-6)
        assert pursuit.lost(step) == pytest.approx(stint.lost[-1])
    assert pursuit.lost(len(time) - 55) is None


def test_the_ghost_runs_at_the_lines_speed_and_the_plot_seeks(make_app):
    app = make_app("club", num_envs=1)
    app.drive(4.0)
    overlay = app.show("raceline", RacingLine)
    line, ghost = overlay.line, overlay.ghost
    start = ghost.pursuit.group["position"][0, 0]
    began = line.time[np.linalg.norm(line.center - start, axis=1).argmin()]
    expected = line.at(line.center, began + 4.0) + app.bench.grid.offsets[0]
    assert np.linalg.norm(ghost.position - expected) < 5 and ghost.mesh.shape is not None
    app.turn_to("Racing line")
    app.click("racing/lost", 0.07)
    assert app.timeline.time < 3.9
    app.show("raceline.ghost=false")
    assert ghost.mesh.shape is None and app.shows("racing/lost")


def test_panels_time_laps_only_while_they_show_them(make_app):
    app = make_app("club")
    bench, study = app.bench, app.desk.study
    assert "best_lap" not in bench.batch.means
    study.plotted["x"] = "best_lap"
    bench.look(sort_by="best_lap", colour_by="best_lap")
    app.turn_to("Metrics")
    for top_speed in 70, 9:
        app.desk.limits.set("top_speed", top_speed)
        app.settle()
        expected = tuning.evaluate(bench.settings, also=["best_lap"])["best_lap"]
        np.testing.assert_allclose(bench.batch.metrics["best_lap"], expected, rtol=1e-5)
    assert app.shows("histogram/x")
    assert (
        np.lexsort((bench.grid.centres[:, 0], -bench.grid.centres[:, 1])).tolist()
        == expected.argsort().tolist()
    )
    study.autotune.set_metric(0, "best_lap")
    assert study.autotune.targets.pop(0).value == pytest.approx(expected.mean(), rel=0.01)
    study.plotted["x"] = "length"
    bench.look(sort_by=None, colour_by=None)
    app.settle()
    assert "best_lap" not in bench.batch.means


def test_a_sweep_in_the_window_keeps_its_car_for_the_row_that_is_taken(make_bench, monkeypatch):
    monkeypatch.setattr(sweeping, "SEEDS", 2)
    bench = make_bench(generator="polar", scale=30.0, half_width=1.2, num_envs=2)
    swept = sweeping.Sweeping(bench, Policies(bench, Timeline()))
    swept.show("best_lap")
    swept.sweep("half_width")
    swept.task.wait()
    row = swept.swept.rows[0]
    swept.adopt(row)
    assert tuning.evaluate(bench.settings, also=["best_lap"]).summary() == pytest.approx(
        row.metrics, nan_ok=True
    )
    assert bench.settings.limits == CarLimits(margin=0.3)


def test_exports_start_from_the_documents_limits(make_app):
    app = make_app("club", num_envs=1)
    app.desk.limits.set("top_speed", 11.0)
    app.desk.dialog = ExportDialog(app.desk, "selected")
    app.frames(3)
    app.click("export/format")
    app.click("export/format=raceline")
    app.key("enter")
    app.desk.exports.wait()
    assert np.loadtxt("track_0.csv", delimiter=";")[:, 5].max() == 11
    assert io.load_settings("track_0.csv.manifest.json") == app.bench.settings


def test_a_limit_on_the_command_line_changes_the_car_that_suits_a_file(monkeypatch, capsys):
    club = settings.preset("club").with_values(num_envs=1).build().result
    io.save(io.courses_of(club), "club.csv", "centerline")
    shown, probe = [], SimpleNamespace(result=lambda: None)
    monkeypatch.setattr(launch, "_show", lambda bench, *_: shown.append(bench) or 0)
    assert launch.launch(["club.csv", "--set", "grip=15"], probe) == 0
    assert shown[0].shows_files
    assert shown[0].settings.limits == replace(CarLimits.suiting(12), grip=15)
    for option, words in ("grip=0", "grip must be"), ("thrust=2", "unknown limit 'thrust'"):
        assert launch.launch(["club.csv", "--set", option], probe) == 2
        assert words in capsys.readouterr().err


def test_a_and_b_are_timed_in_one_car_and_a_search_aims_at_a_lap_time(make_app, monkeypatch):
    monkeypatch.setattr(autotune, "_SEEDS", 4)
    app = make_app(generator="polar", scale=30.0, half_width=1.2, polar_radial_jitter=0.05)
    bench, study, a = app.bench, app.desk.study, app.bench.batch
    study.comparison.pin()
    bench.set("half_width", 1.6)  # at which a faster car suits
    app.settle()
    app.turn_to("Compare")
    assert app.shows("compare/best_lap")  # at the foot of the table, so a click would need a scroll
    study.plotted["compared"] = "best_lap"
    app.settle()
    car = bench.settings.limits_in_force()
    assert app.shows("histogram/compared") and car.top_speed == 30
    assert a.means["best_lap"] == pytest.approx(metrics.measure(a.result, car).mean("best_lap"))
    goal = 1.08 * bench.batch.means["best_lap"]
    study.autotune.targets = [tuning.Target("best_lap", ">=", goal)]
    study.autotune.searched = {name: name == "scale" for name in study.autotune.knobs()}
    study.autotune.start()
    study.wait()
    assert study.autotune.tuned.met, study.autotune.tuned.notes
    study.autotune.apply()
    app.settle()
    assert bench.batch.means["best_lap"] >= goal and bench.settings.limits == car


def test_an_overlays_panel_is_in_every_workspace_while_it_is_on(make_app):
    app = make_app("club", num_envs=1)
    desk, overlay = app.desk, app.show("raceline", RacingLine)
    panel = panel_named(desk, "Racing line")
    for shown in True, False:
        overlay.shown = shown
        for workspace in "Debug", "Tune", "Generate":
            desk.enter(workspace)
            app.settle()
            assert panel.is_open(desk) == shown


def test_a_race_keeps_its_margin_and_its_hall_when_it_is_edited_or_saved(make_app):
    hall = Venue([(0, 0), (34, 0), (34, 12), (24, 12), (24, 22), (0, 22)], ceiling=4.5)
    app = make_app("drone-race", num_envs=2, venue=hall)
    overlay, bench = app.show("raceline", RacingLine), app.bench
    made, env, lap = bench.batch, bench.selected, overlay.line.lap_time
    io.generate(bench.settings, 2, "npz", "saved")
    loaded = load(Sources((Path("saved/batch.npz"),)), "cpu")["gates"]
    line = solve(loaded, [env], None)[env]
    assert loaded.venue == made.venue and hall.clearance(line.center).min() > 0.375
    assert line.lap_time == pytest.approx(lap, rel=0.01)
    app.desk.enter("Edit")
    app.settle()
    for batch, own in (made, env), (loaded, env), (bench.batch, 0):
        assert automatic_margin(batch, own) == limits_on(batch, own, None).margin == 0.375


def test_the_export_dialog_has_its_size_from_its_first_frame(make_app):
    app, sizes = make_app("club", num_envs=1), []
    app.desk.dialog = ExportDialog(app.desk, "selected")
    for _ in range(5):
        app.frames()
        if not (window := imgui.internal.find_window_by_name("###dialog")).hidden:
            sizes.append(window.size.y)
    assert len(sizes) > 2 and max(sizes) < 1.05 * sizes[-1]


def test_a_flag_is_marked_at_its_pole(make_app, monkeypatch):
    app, dots = make_app("drone-race", num_envs=1, race_slalom=1.0), []
    monkeypatch.setattr(Painter, "dots", lambda _, at, colour, *a: dots.append((at, colour)))
    app.frames()
    (course,) = io.courses_of(app.bench.batch.result)
    flags = course.flag != 0
    poles = np.c_[course.poles[flags, :2], course.position[flags, 2]] + app.bench.grid.offsets[0]
    marked = [at for at, colour in dots if colour == palette.CONE]
    assert len(marked) >= 3
    np.testing.assert_allclose(marked, app.camera.project(poles), atol=3)
