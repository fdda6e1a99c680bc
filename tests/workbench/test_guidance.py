"""Remedies, resets, labels and dropdowns, used through the panels."""

import re
import threading
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from imgui_bundle import imgui
from matplotlib.colors import rgb_to_hsv, to_rgb

from track_gen import GateGenConfig, TrackGenConfig, tuning
from track_gen.knobs import KnobGroup, knob
from viz import comparison
from workbench import palette
from workbench.kit import widgets
from workbench.kit.controls import choose
from workbench.model.document.picks import picks
from workbench.model.knobs.editing import matching
from workbench.model.knobs.outline import Sliders
from workbench.theme import em
from workbench.view.rules import verdict


def advised(panels):
    advisor = panels.desk.study.advisor
    panels.bench.wait()
    advisor.refresh(at_once=True)
    advisor.task.wait()
    panels.frames(2)
    return advisor


def test_a_remedy_is_one_click_and_one_undo_step(panels, bench):
    bench.apply_preset("gates")
    bench.set("min_gates", 13)
    spoilt, advisor = bench.settings, advised(panels)
    assert bench.batch.valid.sum() < 5 and panels.shows("remedy/min_gates")
    search = advisor.task
    bench.reroll()
    assert advised(panels).task is search, "other seeds need no new search"
    panels.click("remedy/min_gates")
    assert not panels.shows("remedy/min_gates")
    bench.wait()
    assert bench.batch.valid.sum() > 7
    bench.undo()
    assert bench.settings.config == spoilt.config


def test_the_newest_settings_win_and_a_drag_starts_no_search(panels, bench, monkeypatch):
    advisor, asked, go_on = panels.desk.study.advisor, [], threading.Event()
    advise = tuning.advise

    def held(settings, **options):
        asked.append(settings.config.min_gates)
        go_on.wait(60)
        return advise(settings, **options)

    monkeypatch.setattr(tuning, "advise", held)
    monkeypatch.setattr("workbench.model.study.advising._STILL_SECONDS", 0.0)
    bench.apply_preset("gates")
    bench.set("min_gates", 12)
    bench.wait()
    panels.frames(2)
    stale = advisor.task
    panels.io.add_mouse_pos_event(*np.add(widgets.places["gate_radius/slider"][:2], 5).tolist())
    panels.frames()
    panels.io.add_mouse_button_event(0, True)
    panels.frames()
    bench.set("min_gates", 13)
    bench.wait()
    panels.frames(3)
    advisor.poll()
    assert stale.cancelled and advisor.task is None and advisor.advice is None
    panels.io.add_mouse_button_event(0, False)
    go_on.set()
    assert advised(panels).advice.remedies and asked == [12, 13] and stale.result is None


def test_ovals_are_announced(panels, bench):
    bench.set("half_width", 0.5)
    advised(panels)
    assert bench.batch.valid.all() and panels.shows("advice/character")


def test_reset_goes_to_the_presets_value_and_only_changes_have_one(panels, bench):
    bench.apply_preset("club")
    assert panels.shows("half_width/label")
    assert not [name for name in widgets.places if name.endswith("/reset")]
    panels.enter("half_width/field", "0.1")  # the library's default is a change like any other
    panels.click("half_width/reset")
    assert bench.value("half_width") == 6


def test_a_value_that_follows_by_itself_is_no_change(make_bench):
    bench = make_bench("grand-prix", num_envs=1)
    slots = bench.value("N_max")
    bench.set("spacing", 3.0)
    assert bench.value("N_max") > slots and bench.changed == {"spacing"}
    bench.set("N_max", 4000)
    assert "N_max" in bench.changed
    bench.reset("N_max")
    assert bench.changed == {"spacing"} and not bench.refusals


def test_typing_stretches_a_slider_and_dragging_never_moves_its_ends(make_bench):
    bench, sliders = make_bench("f1tenth-hall", num_envs=1), Sliders()

    def ends(held=False):
        knobs = sliders.knobs(bench.outline, bench.document.design.base, held=held)
        return next(knob.slider for knob in knobs if knob.name == "half_width")

    first = ends()
    bench.set("half_width", 2.8)
    stretched = ends()
    assert stretched[0] == first[0] < 0.7 and stretched[1] > 2.8
    bench.set("half_width", 1.0, dragging=True)
    assert ends(held=True) == stretched and ends() == first


@pytest.mark.parametrize("preset", ["club", "gates", "drone-arena"])
def test_a_dropdown_offers_nothing_that_is_then_refused(make_bench, preset):
    bench = make_bench(preset, num_envs=1)
    start, objections = bench.settings, 0
    for entry in [k for k in bench.outline.knobs if k.kind == "choice"]:
        for choice in entry.choices:
            objection = bench.objection(entry.name, choice)
            bench.set(entry.name, choice)
            bench.wait()
            assert bool(objection) == bool(bench.refusals), (entry.name, choice)
            objections += bool(objection)
            bench.adopt(start)
    assert objections


def test_a_greyed_choice_does_nothing_and_esc_closes_only_the_list(panels, bench):
    bench.apply_preset("gates")
    panels.click("generator/choice")
    panels.click("generator=circuit")
    assert not bench.refusals and panels.shows("generator=polar")
    panels.key("escape")
    assert not panels.shows("generator=polar")

    class Dialog:
        title = "Choose"

        def draw(self, desk):
            choose("letter", "a", "ab", em(8))

    panels.desk.dialog = Dialog()
    panels.frames(3)
    panels.click("letter")
    assert panels.shows("letter=b")
    panels.key("escape")
    assert panels.shows("letter") and not panels.shows("letter=b")
    panels.key("escape")
    assert panels.desk.dialog is None


@pytest.mark.parametrize("config", [TrackGenConfig, GateGenConfig])
def test_labels_are_short_distinct_and_searchable(panels, config):
    knobs = config().knobs()
    imgui.new_frame()
    assert [k.label for k in knobs if imgui.calc_text_size(k.label).x > em(7.9)] == []
    imgui.render()
    assert len({(knob.group, knob.label) for knob in knobs}) == len(knobs)
    for k in knobs:
        assert re.fullmatch(r"[A-Z][a-z -]+|Split-S", k.label)
        assert k in matching(knobs, k.label) and k in matching(knobs, k.name)


def test_a_plugins_knob_gets_a_label_from_its_name():
    @dataclass(kw_only=True)
    class FlowerKnobs(KnobGroup):
        flower_petal_count: int = knob(5, "")
        stem_length: float = knob(1.0, "")

    assert [k.label for k in FlowerKnobs.declared().values()] == ["Petal count", "Stem length"]


def test_no_reading_of_an_invalid_track_is_green(make_bench):
    batch = make_bench("f1tenth-hall", half_width=2.4, num_envs=16).batch
    assert 0 < batch.valid.sum() < 16
    for env, valid in enumerate(batch.valid):
        words, colour = verdict(batch, env, "corner_radius")
        assert colour == (palette.GOOD if valid else palette.BAD)
        assert valid or "under the half-width of 2.4 m" in words


def test_a_and_b_have_the_screens_hues_in_the_gallery(panels, bench):
    study = panels.desk.study
    study.comparison.pin()
    bench.set("rad", 0.1)
    study.wait()
    study.export_comparison(picks(bench, "all"), Path("both.svg"))
    study.wait()
    drawn = Path("both.svg").read_text()
    a, b = (drawn.index(colour.lower()) for colour in comparison.A_AND_B)
    assert a < b
    for paper, screen in zip(comparison.A_AND_B, (palette.PINNED, palette.ACCENT), strict=True):
        assert rgb_to_hsv(to_rgb(paper))[0] == pytest.approx(rgb_to_hsv(screen)[0], abs=0.03)
