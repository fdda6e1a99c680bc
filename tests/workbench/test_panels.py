"""The panels, clicked and typed into without OpenGL."""

from pathlib import Path

from track_gen import settings
from workbench.panels.knobs import KnobsPanel
from workbench.view.points import Points


def test_a_drag_is_one_undo_step_and_reset_shows_only_when_changed(panels, bench):
    assert not panels.shows("rad/reset")
    panels.drag("rad/slider", 0.5, 0.7, 1.4)
    assert bench.value("rad") == 1.0 and panels.shows("rad/reset")
    panels.key("mod_ctrl", "z")
    assert bench.value("rad") == 0.4 and not bench.history.can_undo
    panels.click("Redo")
    assert bench.value("rad") == 1.0
    panels.click("rad/reset")
    assert bench.value("rad") == 0.4


def test_a_refusal_shows_in_place_until_it_is_corrected(panels, bench):
    batch = bench.batch
    panels.enter("scale/field", "100%s ##wide")
    assert panels.shows("scale/refusal") and "scale must be" in bench.refusals["scale"].message
    assert bench.batch is batch and not bench.busy
    panels.enter("scale/field", "2")
    assert bench.value("scale") == 2 and not panels.shows("scale/refusal")


def test_automatic_values_and_ranges(panels, bench):
    panels.enter("spacing/field", "0.06")  # just what the automatic value is
    assert bench.value("spacing") == 0.06
    panels.enter("spacing/field", "")
    assert bench.value("spacing") is None

    assert not panels.shows("rad_range/slider")
    panels.click("style_sampling/switch")
    panels.drag("rad_range/slider", 0.5, 1.2)
    panels.drag("rad_range/slider", 0.4, -0.2)
    assert bench.value("rad_range") == (0.0, 1.0)


def test_only_the_chosen_generators_knobs_show(panels, bench):
    assert panels.shows("rad/label") and not panels.shows("polar_num_knots/label")
    panels.click("generator/choice")
    panels.click("generator=polar")
    assert panels.shows("polar_num_knots/label") and not panels.shows("rad/label")


def test_search_and_the_filter_of_changes(panels, bench):
    panels.key("mod_ctrl", "f")
    panels.io.add_input_characters_utf8("half wid")
    panels.frames(2)
    assert panels.shows("half_width/label") and not panels.shows("rad/label")
    assert bench.settings.seed == 0 and bench.selected is None, "typing runs no shortcut"
    panels.desk.the(KnobsPanel).search = ""
    panels.key("escape")
    bench.set("rad", 0.2)
    panels.click("knobs/changed")
    assert panels.shows("rad/label") and not panels.shows("half_width/label")


def test_saving_asks_before_it_replaces_and_opening_reports_in_place(panels, bench):
    Path("taken.toml").write_text("radd = 0.2")
    panels.key("mod_ctrl", "o")
    panels.enter("dialog/name", "taken.toml")
    assert "did you mean 'rad'" in panels.desk.dialog.browser.message
    panels.click("dialog/close")

    panels.key("mod_ctrl", "mod_alt", "s")
    panels.enter("dialog/name", "taken")
    assert Path("taken.toml").read_text() == "radd = 0.2"
    panels.click("dialog/confirm")
    assert panels.desk.dialog is None and settings.load("taken.toml") == bench.settings


def test_presets_and_modes(panels, bench):
    panels.click("preset")
    panels.click("preset=hills")
    assert bench.outline.preset == "hills" and bench.value("num_envs") == 9
    panels.click("kind/gates")
    assert panels.shows("gate_width/slider")
    panels.click("kind/tracks")
    assert bench.outline.preset == "hills"


def test_an_overlays_own_knobs_get_widgets(panels):
    panels.turn_to("Overlays")
    panels.click("overlay/points")
    panels.enter("dot_size/field", "0.3")
    assert panels.desk.the(Points).options.values.dot_size == 0.3
    panels.enter("dot_size/field", "9")
    assert panels.shows("dot_size/refusal")
