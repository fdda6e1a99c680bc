"""Metrics, A against B, sweeps and auto-tune, used through their panels."""

import math
import threading
from pathlib import Path

import numpy as np
import pytest
from imgui_bundle import imgui
from PIL import Image

from tests.workbench.harness import assert_same_batch, point_in
from track_gen import tuning
from workbench import palette
from workbench.kit import widgets
from workbench.kit.plots import round_ticks
from workbench.model.study import autotune


def turn_to(panels, title):
    imgui.set_window_focus(title)
    settle(panels)


def settle(panels):
    for _ in range(2):  # a frame may start more work
        panels.frames(2)
        panels.desk.study.wait()
    panels.frames(2)


def pick(panels, name, option):
    panels.click(name)
    panels.click(f"{name}={option}")


def test_sorting_and_brushing(panels, bench):
    lengths = bench.batch["length"]
    turn_to(panels, "Metrics")
    pick(panels, "sort", "length")
    x, y, _ = bench.grid.centres.T
    assert np.lexsort((x, -y)).tolist() == np.argsort(lengths).tolist()
    panels.click("sort/reverse")
    assert bench.grid.env_at((0, 0)) == lengths.argmax()
    pick(panels, "colour", "length")
    assert bench.lens.colour_range(bench.batch) == pytest.approx((lengths.min(), lengths.max()))

    panels.drag("histogram/y", 0.5, 1.2)
    longer = lengths > (lengths.min() + lengths.max()) / 2
    assert bench.lens.brushed(bench.batch).tolist() == longer.tolist()
    panels.click("brush/next")
    assert bench.selected == longer.argmax()
    panels.click("histogram/y")
    assert bench.lens.brushed(bench.batch) is None


def test_every_axis_has_a_scale_to_read():
    assert round_ticks((0.9, 8.9), 3) == [2, 4, 6, 8]
    rng = np.random.default_rng(0)
    for low, span, most in zip(*rng.uniform((-9, -4, 3), (9, 4, 12), (500, 3)).T, strict=True):
        ticks = round_ticks((low, low + 10**span), most)
        assert 2 <= len(ticks) <= most + 2 and low <= ticks[0] and ticks[-1] <= low + 10**span


def test_a_follows_b_to_other_seeds_and_swaps_with_it(panels, bench):
    comparison = panels.desk.study.comparison
    panels.key("mod_ctrl", "p")
    bench.set("rad", 0.1)
    bench.set("num_envs", 4)
    bench.reroll()
    settle(panels)
    assert comparison.differences() == [("rad", "0.4", "0.1")] and panels.shows("difference/rad")
    a = bench.settings.with_values(rad=0.4)
    assert_same_batch(a.build().result, {"center": comparison.pinned["center"]})
    assert bench.grid.span == 2
    panels.click("compare/Ghosts")
    assert bench.grid.span == 1

    panels.click("Swap A and B")
    settle(panels)
    assert bench.settings == a and comparison.differences() == [("rad", "0.1", "0.4")]
    panels.click("compare/export")
    panels.enter("dialog/name", "both.svg")
    settle(panels)
    assert all(f"rad = {rad}" in Path("both.svg").read_text() for rad in (0.1, 0.4))
    panels.click("Unpin A")
    assert comparison.pinned is None


def test_a_sweep_starts_at_a_slider_and_a_click_adopts_a_value(panels, bench):
    sweeping = panels.desk.study.sweeping

    def sweep(knob):
        panels.io.add_mouse_pos_event(*point_in(widgets.places[f"{knob}/label"]))
        panels.frames(2)
        panels.click(f"{knob}/sweep")
        settle(panels)
        return sweeping.swept

    strip = sweep("rad")
    values = strip.axes[0].values
    assert 0.4 in values and sorted(values) == list(values)
    assert len(strip.thumbnails) == len(values) and all(strip.thumbnails)
    panels.click("sweep/1")
    settle(panels)
    assert bench.value("rad") == values[1] and sweeping.swept is strip
    expected = tuning.evaluate(bench.settings, 64).summary()
    assert math.isnan(expected.pop("headroom"))  # with no bridge
    assert {name: strip.rows[1].metrics[name] for name in expected} == pytest.approx(expected)

    panels.io.add_key_event(imgui.Key.mod_shift, True)
    grid = sweep("style_sampling")
    panels.io.add_key_event(imgui.Key.mod_shift, False)
    assert [axis.name for axis in grid.axes] == ["rad", "style_sampling"]
    panels.click("sweep/8")
    assert (bench.value("rad"), bench.value("style_sampling")) == (grid.axes[0].values[4], False)

    bench.set("generator", "polar")
    settle(panels)
    assert "rad" not in sweeping.knobs


def test_auto_tune_is_applied_as_one_undo_step(panels, bench, monkeypatch):
    monkeypatch.setattr(autotune, "_SEEDS", 64)
    tuner, before = panels.desk.study.autotune, bench.settings
    turn_to(panels, "Auto-tune")
    panels.click("goal/1/remove")
    panels.enter("goal/0/value", "half")
    assert "must be a finite number" in bench.notice.text
    panels.enter("goal/0/value", "0.52")
    panels.click("tune/start")
    settle(panels)
    assert tuner.tuned.met and bench.settings == before
    panels.click("tune/apply")
    assert tuning.evaluate(bench.settings, 256).mean("compactness") == pytest.approx(0.52, rel=0.05)
    bench.undo()
    assert bench.settings == before


def test_a_cancelled_search_keeps_its_best(panels, bench, monkeypatch):
    tuner, tune = panels.desk.study.autotune, tuning.tune
    has_best, cancelled = threading.Event(), threading.Event()

    def held_at_its_first_gain(*arguments, on_best, **options):
        def hold(trial):
            on_best(trial)
            if trial.changes:
                has_best.set()
                cancelled.wait(60)

        return tune(*arguments, on_best=hold, **options)

    monkeypatch.setattr(tuning, "tune", held_at_its_first_gain)
    turn_to(panels, "Auto-tune")
    panels.click("tune/start")
    assert has_best.wait(60)
    panels.click("tune/cancel")
    cancelled.set()
    tuner.task.wait()
    assert tuner.tuned is None and panels.shows("tune/start")
    panels.click("tune/apply")
    assert bench.settings == tuner.best.settings != tuner.started_from


@pytest.mark.window
def test_pinning_changing_and_brushing_in_the_real_window(open_window):
    window = open_window("--num-envs", 9)

    def pixels(colour, env=None):
        """How many of the scene's have this colour; only in that env's cell, if one is given."""
        window.settle()
        window.ask("app.screenshot('shot.png')")
        left, top, width, height = map(round, window.ask("camera.viewport"))
        if env is not None:
            x, y = window.pixel_of(env)
            reach = int(window.ask("bench.grid.pitch * camera.pixels_per_unit")) // 2
            left, top, width, height = x - reach, y - reach, 2 * reach, 2 * reach
        picture = np.asarray(Image.open("shot.png"))[top : top + height, left : left + width]
        return (np.abs(picture / 255 - colour) < 0.05).all(-1).sum()

    window.click("menu/Compare")
    window.click("item/Pin as A")
    window.click("half_width/field")
    window.type("9\r")
    window.until("'difference/half_width' in places")
    assert window.ask("bench.lens.pinned.settings.config.half_width, config.half_width") == (6, 9)
    assert window.ask("bench.lens.pinned.seeds.tolist() == batch.seeds.tolist()")
    assert pixels(np.multiply(0.7, palette.PINNED)) > 300

    b = np.multiply(0.7, palette.ACCENT)  # its asphalt
    turning = window.ask("batch.metrics['turning']")
    plot = window.ask("places['histogram/compared']")
    window.drag(point_in(plot, 0.01), point_in(plot, 0.5))
    low, high = window.ask("bench.lens.brushes['turning']")
    assert low <= turning.min() < high < turning.max()
    assert window.ask("bench.lens.brushed(batch).tolist()") == (turning <= high).tolist()
    assert pixels(b, turning.argmin()) > 30
    assert pixels(b, turning.argmax()) == 0
