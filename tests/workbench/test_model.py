"""The app without a window."""

import json
import math
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings, strategies

from tests.workbench.harness import Panels, assert_same_batch
from track_gen import GateGenConfig, TrackGenConfig
from track_gen.settings import PRESETS, preset
from workbench.model.batches import worker
from workbench.model.knobs.editing import slider_position, slider_value
from workbench.model.viewing import grid, preferences
from workbench.model.viewing.camera import Camera, Rect
from workbench.model.viewing.preferences import Preferences

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.mark.parametrize("name", ["default", "rally", "hills", "gates-3d"])
def test_the_snippet_gives_the_batch_on_screen_even_if_that_came_in_chunks(
    make_bench, name, monkeypatch
):
    monkeypatch.setattr(worker, "_CHUNK_SECONDS", 0.0)
    bench = make_bench(name)
    bench.reroll()
    bench.set("scale", 1.2345678912)
    bench.wait()
    exec(bench.as_python(), names := {})
    made = names[bench.settings.kind]
    assert_same_batch(made, {field: bench.batch[field] for field in vars(made)})
    bench.batch.result.validate()


def test_the_newest_request_wins(bench):
    for value in np.linspace(0.1, 0.9, 40).tolist():
        bench.set("rad", value, dragging=True)
    bench.wait()
    assert bench.batch.settings.config.rad == 0.9


def test_reroll_shares_no_track_and_undo_brings_them_back(bench):
    before = bench.batch
    bench.reroll()
    bench.wait()
    assert not set(before.lengths) & set(bench.batch.lengths)
    bench.undo()
    bench.wait()
    np.testing.assert_array_equal(bench.batch.points, before.points)


def test_knobs_that_bound_each_other_change_in_either_order(bench):
    bench.type_in("min_num_points", "20")
    assert "max_num_points" in bench.refusals["min_num_points"].message
    bench.type_in("max_num_points", "24")
    assert not bench.refusals and bench.value("min_num_points") == 20


def test_a_batch_too_large_is_refused_at_once(bench):
    bench.set("num_envs", 2_000_000_000)
    assert "num_envs" in bench.refusals and not bench.busy


def test_repulsive_reports_progress_and_can_be_cancelled(bench):
    before = bench.batch
    bench.set("generator", "repulsive")
    bench.set("num_envs", 2000)
    while not (bench.progress and bench.progress.done):
        bench.poll(0.02)
        assert bench.busy and bench.batch is before
    assert 0 < bench.progress.done < bench.progress.total == 2000
    bench.cancel()
    assert not bench.busy and bench.settings == before.settings
    bench.reroll()
    bench.wait()
    assert len(bench.batch) == 9


def test_failures_have_a_reason_and_a_place(make_bench):
    bench = make_bench(relax_enable=False, half_width=0.2)
    batch = bench.batch
    assert sum(len(failure.envs) for failure in batch.failures) == (~batch.valid).sum() > 0
    bench.select_next_invalid()
    env = bench.selected
    assert env == np.flatnonzero(~batch.valid)[0] and batch.reasons(env)
    index = batch.result.fail_index.numpy()[env] + env * batch.result.layout.stride
    np.testing.assert_array_equal(batch.place_of_failure(env), batch.result.center.numpy()[index])


def test_selection_turns_pages_and_survives_a_smaller_batch(bench, monkeypatch):
    monkeypatch.setattr(grid, "PAGE", 4)
    monkeypatch.setattr("workbench.model.document.bench.PAGE", 4)
    bench.select(8)
    assert list(bench.grid.envs) == [8] and bench.grid.env_at(bench.grid.centres[8]) == 8
    bench.set("num_envs", 3)
    bench.wait()
    assert bench.selected is None and list(bench.grid.envs) == [0, 1, 2]


def test_a_failed_save_or_open_changes_nothing(bench):
    before = bench.settings
    assert "cannot write" in bench.save(Path("missing/a.toml"))
    assert "cannot read" in bench.open(Path("missing.toml"))
    assert bench.path is None and bench.settings == before and bench.notice.is_error


@pytest.mark.parametrize("name", [name for name in PRESETS if name != "maze"])
def test_presets_give_valid_batches_and_no_advice(name):
    chosen = preset(name).with_values(num_envs=128)
    assert chosen.build().result.valid.numpy().mean() >= 0.95
    assert not chosen.config.advice()


def test_a_slider_only_gives_values_that_its_knob_takes():
    knobs = [*TrackGenConfig().knobs(), *GateGenConfig().knobs()]
    for knob in (knob for knob in knobs if knob.kind in ("float", "int")):
        values = [knob.check(slider_value(knob, at)) for at in np.linspace(-0.1, 1.1, 25).tolist()]
        assert values == sorted(values) and values[0] < values[-1], knob.name
        if knob.kind == "float":
            assert slider_position(knob, values[12]) == pytest.approx(0.5, abs=0.02), knob.name


@settings(derandomize=True, deadline=None, database=None)
@given(
    yaw=strategies.floats(-math.pi, math.pi),
    pitch=strategies.floats(0.3, math.pi / 2),
    size=strategies.sampled_from([1e-3, 1.0, 5e3]),
    left=strategies.floats(0, 600),
)
def test_the_camera_frames_a_box_between_the_panels(yaw, pitch, size, left):
    camera = Camera()
    camera.viewport = Rect(left, 60, 500, 600)
    camera.turn_to(yaw, pitch)
    camera.frame((0, 0, 0), (2 * size, size, 0), fill=0.9)
    camera.glide(math.inf)
    corners = size * np.array([[0, 0, 0], [2, 0, 0], [2, 1, 0], [0, 1, 0]])
    pixels = camera.project(corners)
    assert (np.abs(pixels - camera.viewport.centre) / (250, 300)).max() == pytest.approx(0.9)
    np.testing.assert_allclose(camera.point_under(pixels[2]), corners[2], atol=1e-6 * size)


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_layout_keeps_its_docks(bench, version):
    preferences.folder().mkdir(parents=True)
    shutil.copy(SAMPLES / f"layout-v{version}.json", preferences.folder() / "layout.json")
    stored = Preferences.load()
    assert stored.window == [1440, 860] and "Knobs" in stored.docked
    if version == 2:
        assert (stored.workspace, stored.recent) == ("Tune", ["/tracks/job.tgproj"])
    panels = Panels(bench, (1440, 860), stored)
    assert panels.desk.viewpoint.camera.viewport.x == pytest.approx(398, abs=2)
    panels.close()


def test_two_windows_share_their_recent_files():
    first, second = Preferences(), Preferences()
    for window, name in (first, "a"), (second, "b"), (first, "c"):
        window.note_recent(Path(name))
        window.save()
    assert [Path(name).name for name in Preferences.load().recent] == ["c", "b", "a"]


def test_a_layout_file_is_used_only_if_it_is_intact():
    text = (SAMPLES / "layout-v1.json").read_text()
    path = preferences.folder() / "layout.json"
    path.parent.mkdir(parents=True)
    path.write_text(text)
    assert Preferences.load().window == [1440, 860] and "Knobs" in Preferences.load().docking
    later = json.dumps(json.loads(text) | {"version": 3})
    for damaged in ("", "[]", "null", "[" * 10**5, text[:300], text.replace("Knobs", "K"), later):
        path.write_text(damaged)
        assert Preferences.load() == Preferences()


def test_from_above_heights_do_not_move_a_point():
    camera = Camera()
    camera.viewport = Rect(400, 60, 500, 600)
    camera.frame((0, 0, 0), (30, 20, 9))
    camera.glide(math.inf)
    points = np.array([(3, 4, 0), (3, 4, 500), (13, 4, -70)])
    low, high, aside = camera.project(points)
    np.testing.assert_allclose(low, high)
    np.testing.assert_allclose(aside - low, (10 * camera.pixels_per_unit, 0), atol=1e-9)
    np.testing.assert_allclose(camera.point_under(low, 500), points[1])
    camera.zoom(0.3, low, (1e-3, 1e3))
    camera.glide(math.inf)
    np.testing.assert_allclose(camera.project(points[1]), low)


def test_metrics_follow_the_picture_while_nothing_shows_them(bench):
    bench.want_metrics(False)
    bench.reroll()
    bench.wait()
    batch = bench.batch
    assert batch.is_measured == (bench.settings.config.device != "cpu")  # a GPU's come at once
    deadline = time.monotonic() + 120
    while not batch.is_measured and time.monotonic() < deadline:
        bench.poll()
        time.sleep(0.01)
    assert batch.is_measured
    np.testing.assert_allclose(batch.metrics["length"], batch.lengths, rtol=1e-4)

    bench.look(colour_by="length")
    bench.want_metrics(False)
    bench.reroll()
    bench.wait()
    assert bench.batch.is_measured, "the lens needs them for the picture"
