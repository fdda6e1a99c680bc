"""Every item of every menu, clicked, with what it must change."""

from pathlib import Path

import pytest
from imgui_bundle import imgui
from PIL import Image

from track_gen import io
from track_gen.edit import Edit, corners
from track_gen.venue import Venue
from workbench.commands import policy, shaping
from workbench.kit.command import Command
from workbench.model.document import picks
from workbench.overlays.camera import LiveCamera
from workbench.panels.knobs import KnobsPanel
from workbench.tools.contact_lab import ContactLab


class Menus:
    def __init__(self, panels):
        self.panels, self.desk = panels, panels.desk
        commands = self.desk.all(Command)
        self.commands = {command.label: command for command in commands if not command.items}
        self.untried = set(self.commands)

    def click(self, label):
        self.untried.discard(label)
        assert self.commands[label].enabled(self.desk), label
        self.panels.click(f"menu/{self.commands[label].menu}")
        self.panels.click(f"item/{label}")
        self.desk.files.wait()
        self.desk.editor.wait()
        self.desk.bench.wait()

    def sets(self, label, read, expected):
        assert read() != expected, f"{label} had nothing to do"
        self.click(label)
        assert read() == expected, label

    def changes(self, label, read):
        before = read()
        self.click(label)
        assert read() != before, label

    def opens(self, label, title):
        self.click(label)
        assert title in self.desk.dialog.title, label
        self.panels.click("dialog/close")
        assert self.desk.dialog is None


def edit(menus, desk, bench):
    seed, scale = bench.settings.seed, bench.value("scale")
    menus.changes("Reroll", lambda: bench.batch.settings.seed)
    rerolled = bench.settings.seed
    menus.sets("Undo", lambda: bench.batch.settings.seed, seed)
    menus.sets("Redo", lambda: bench.batch.settings.seed, rerolled)
    bench.set("scale", 1.5 * scale)
    menus.sets("Cancel generating", lambda: bench.value("scale"), scale)
    bench.set("scale", 1.5 * scale)
    menus.sets("Reset all knobs", lambda: bench.value("scale"), scale)
    menus.click("Find a knob")
    menus.panels.io.add_input_characters_utf8("width")
    menus.panels.frames(2)
    assert desk.the(KnobsPanel).search == "width"
    menus.panels.key("escape")


def view(menus, desk, bench):
    bench.select(3)
    menus.sets("Select next", lambda: bench.selected, 4)
    menus.sets("Select previous", lambda: bench.selected, 3)
    menus.sets("Focus on the selection", lambda: desk.viewpoint.follows, "selection")
    menus.sets("Show the whole batch", lambda: desk.viewpoint.follows, "batch")
    menus.changes("Look from above", lambda: desk.viewpoint.is_top_down)
    for shown in (True, False):
        menus.sets("Show a camera's picture", lambda: desk.the(LiveCamera).shown, shown)
    menus.sets("Hide the panels", lambda: desk.view_alone, True)
    desk.view_alone = False
    bench.set(*(("gate_width", 50) if bench.batch.is_gates else ("N_max", 16)))  # nothing fits
    bench.wait()
    menus.click("Select next invalid")
    assert not bench.batch.valid[bench.selected]
    bench.undo()
    bench.wait()
    for name in ("Tune", "Debug", "Generate"):
        menus.sets(name, lambda: desk.preferences.workspace, name)
    menus.sets("Smaller text", lambda: desk.preferences.zoom, 0.875)
    menus.sets("Reset the layout", lambda: desk.preferences.zoom, 1)
    menus.sets("Larger text", lambda: desk.preferences.zoom, 1.125)
    menus.opens("Keys and gestures", "Keys and gestures")


def stars(menus, desk, bench):
    bench.select(0)
    menus.sets("Star the selection", lambda: len(picks.stars_of_kind(bench)), 1)
    lengths = sorted(bench.batch.metrics["length"][1:][bench.batch.valid[1:]])
    bench.look(brushes={"length": (lengths[0], lengths[0])})
    menus.sets("Star the highlighted", lambda: len(picks.stars_of_kind(bench)), 2)
    menus.opens("Export the starred...", "Export")
    parents = {"this": 1, "the highlighted": 1, "the starred": 2, "all of these": 9}
    for words, count in parents.items():
        if bench.batch.is_gates:
            assert not menus.commands[f"More like {words}"].enabled(desk)
            menus.untried.remove(f"More like {words}")
            continue
        bench.select(0)
        menus.sets(f"More like {words}", lambda: bench.batch.settings.config.generator, "like")
        assert bench.value("like_tracks").count(";") + 1 == count and bench.batch.valid.all()
        bench.undo()
        bench.wait()
    menus.sets("Show the starred", lambda: len(bench.batch), 2)
    menus.sets("Show the starred", lambda: len(bench.batch), 9)


def compare(menus, desk, bench):
    scale, comparison = bench.value("scale"), desk.study.comparison
    menus.sets("Pin as A", lambda: comparison.pinned is None, False)
    bench.set("scale", 1.5 * scale)
    bench.wait()
    menus.sets("Swap A and B", lambda: bench.value("scale"), scale)
    menus.opens("Export A and B as a gallery...", "gallery")
    menus.sets("Unpin A", lambda: comparison.pinned is None, True)


def run(menus, desk, bench):
    timeline, drive = desk.timeline, desk.drive
    bench.select(0)
    menus.sets("Drive", lambda: drive.driver is None, False)
    drive.wait()
    while len(timeline.log(0)) < 2:
        drive.step()
    first, second = timeline.log(0).times[:2]
    menus.sets("Play or pause", lambda: timeline.playing, False)
    menus.sets("Next event", lambda: timeline.time, first)
    menus.sets("Next event", lambda: timeline.time, second)
    menus.sets("Previous event", lambda: timeline.time, first)
    menus.sets("Step on", lambda: timeline.time > first, True)
    menus.sets("Step back", lambda: timeline.time, first)
    menus.changes("Chase camera", lambda: timeline.chasing)
    menus.sets("Drive by hand", lambda: drive.by_hand, True)
    menus.opens("Save the recording...", "Save the recording")
    menus.opens("Open a recording or poses...", "Open a recording")
    menus.sets("Drive from the start", lambda: drive.is_starting, True)
    menus.sets("Drive", lambda: drive.driver is None, True)
    menus.sets("Contact lab", lambda: desk.the(ContactLab).is_ready, False)


def shape(menus, desk, bench):
    editor = desk.editor

    def course():
        return editor.edited.course

    def draft():
        return editor.edited.draft

    bench.select(int(bench.batch.valid.argmax()))
    menus.sets("Edit the selection", lambda: desk.is_editing, True)
    menus.sets("Back to the batch", lambda: len(bench.batch), 9)
    menus.sets("Edit", lambda: desk.is_editing, True)
    for mode, command in reversed(shaping.MODES.items()):
        if mode != "lock" or editor.has_road:
            menus.sets(command.label, lambda: editor.mode, mode)
    menus.sets("Snap to grid", lambda: editor.snaps, True)
    for label in ("Reverse", "Mirror"):
        menus.sets(label, lambda: course().winding, -course().winding)
    if editor.has_road:
        menus.sets("Add handles at corners", lambda: bool(draft().handles), True)
        corner = max(corners(course()), key=lambda corner: abs(corner.angle))
        editor.select(corner.apex)
        whole = pytest.approx((corner.start, corner.end), abs=0.05 * course().width)
        menus.sets(shaping.WHOLE_PART.label, lambda: editor.stretch_on(course()), whole)
        editor.spot = None
        editor.apply(Edit("lock", start=0.0, end=course().length / 3))
        menus.changes("Reroll the unlocked", lambda: course().length)
        menus.sets("Unlock all", lambda: draft().locked, ())
        not_offered = {"Add a gate", "Remove the selected"}
    else:
        count = len(course().points)
        menus.sets("Add a gate", lambda: len(course().points), count + 1)
        menus.sets("Remove the selected", lambda: len(course().points), count)
        not_offered = {"Lock parts", "Add handles at corners", "Reroll the unlocked", "Unlock all"}
        not_offered.add(shaping.WHOLE_PART.label)
    assert not any(menus.commands[label].enabled(desk) for label in not_offered)
    menus.untried -= not_offered  # the other kind tries them
    menus.opens("Open a picture...", "picture")
    Image.new("RGB", (4, 3)).save("plan.png")
    editor.open_picture(Path("plan.png"))
    menus.sets("Remove the picture", lambda: bench.document.backdrop, None)
    menus.sets("Generate", lambda: len(bench.batch), 9)


def file(menus, desk, bench):
    for label, title in {
        "Open...": "Open a project",
        "Save the project": "Save the project",
        "Save the project as...": "Save the project",
        "Save settings...": "settings file",
        "Open tracks...": "Open tracks",
        "Open a venue...": "Open a venue",
        "Export courses...": f"Export {bench.batch.noun}s",
        "Export the selection...": f"Export {bench.batch.noun}s",
        "Export a gallery...": "gallery",
        "Export a picture or film...": "film",
    }.items():
        menus.opens(label, title)
    bench.set("venue", Venue([(0, 0), (40, 0), (40, 30), (0, 30)]))
    menus.sets("Remove the venue", lambda: bench.value("venue"), None)
    menus.sets("Copy as Python", imgui.get_clipboard_text, bench.as_python())
    menus.sets("Save a screenshot", lambda: desk.screenshot_to is None, False)

    first, path = bench.batch, Path("courses.npz")
    io.save(first.part([0]), path, "npz")
    desk.files.open([path])
    desk.files.wait()
    path.unlink()
    io.save(first.part([0, 1]), path, "npz")
    menus.sets("Reload tracks", lambda: len(bench.batch), 2)
    menus.sets("Show the open tracks", lambda: len(bench.batch), 9)
    menus.sets("Mark them in histograms", lambda: bench.reference is None, True)
    menus.sets("Close tracks", lambda: bool(bench.loaded), False)
    menus.sets("Quit", lambda: desk.wants_to_quit, True)


@pytest.mark.parametrize("preset", ["rally", "gates-3d"])
def test_every_command_does_what_its_label_says(panels, bench, preset):
    bench.apply_preset(preset)
    bench.wait()
    menus = Menus(panels)
    for menu in (edit, view, stars, compare, run, shape, file):
        menu(menus, panels.desk, bench)
    panels.desk.enter("Generate")
    menus.sets("Policy", lambda: panels.desk.preferences.workspace, "Policy")
    need_a_policy = {command.label for command in policy.COMMANDS}  # test_policy.py clicks them
    assert not any(menus.commands[label].enabled(panels.desk) for label in need_a_policy)
    assert menus.untried == need_a_policy


def test_no_two_commands_share_a_shortcut(panels):
    chords = [command.chord for command in panels.desk.all(Command) if command.keys]
    assert len(set(chords)) == len(chords)
