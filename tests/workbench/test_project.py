"""Project files, the autosave, and what undo brings back."""

import json
import os
import shutil
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest

from tests.io.shapes import bean, eight, table, with_widths
from tests.workbench.harness import fingerprint
from track_gen import settings
from track_gen.settings import SettingsError
from workbench import opening
from workbench.commands import project as commands
from workbench.model.document import picks
from workbench.model.driving.drive import Driver
from workbench.model.driving.replay import RecordedBatch, Replay
from workbench.model.viewing import preferences
from workbench.overlays.probe import Probe
from workbench.project import autosave, storage
from workbench.project.session import Session
from workbench.tools.replaying import play
from workbench.view.layer import Overlay

SAMPLES = Path(__file__).parents[1] / "samples"


def make_everything(desk):
    """One of each thing that a user can make. It also runs in the real window's process."""
    bench = desk.bench
    Path("bean.csv").write_text(table(with_widths(bean())))
    bench.apply_preset("gates-3d")
    bench.set("z_max", 0.3)
    bench.wait()
    bench.select(0)
    picks.toggle_star(bench)
    desk.files.open([Path("bean.csv")])
    desk.files.wait()
    bench.select(0)
    picks.toggle_star(bench)
    bench.apply_preset("rally")
    bench.wait()
    bench.select(1)
    picks.toggle_star(bench)
    bench.reroll()
    bench.wait()
    desk.study.comparison.pin()
    bench.set("half_width", 0.05)
    bench.wait()
    bench.select(2)
    bench.look(sort_by="length", descending=True, brushes={"length": (1.0, 9.0)})
    opening.switch_on(desk.all(object), "props,probe.along=0.4,probe.scatter=3,autopilot.step=0.04")
    opening.cue(desk, None, "autopilot", 1.0, chase=False)
    desk.viewpoint.update(np.inf)
    desk.viewpoint.focus(2)
    desk.viewpoint.update(np.inf)
    desk.viewpoint.orbit(40, -60)
    desk.study.autotune.type_value(0, "0.4")


def inventory(desk):
    """What a user would see, read without the project's own code."""
    bench, camera, timeline = desk.bench, desk.viewpoint.camera, desk.timeline
    (group,) = timeline.recording.groups.values()
    target = np.subtract(camera.goal.target, bench.grid.offsets[bench.selected])
    return {
        "settings": {k: d.settings.as_record() for k, d in bench.document.designs.items()},
        "preset": (bench.preset, sorted(bench.changed)),
        "batch": fingerprint(bench.batch),
        "files": {kind: fingerprint(batch) for kind, batch in bench.loaded.items()},
        "selection": bench.selected,
        "lens": (bench.lens.sort_by, bench.lens.descending, dict(bench.lens.brushes)),
        "stars": [
            (
                s.name,
                s.env,
                s.settings and s.settings.as_record(),
                s.course.points.round(4).tolist(),
            )
            for s in bench.document.stars
        ],
        "pinned": fingerprint(bench.lens.pinned),
        "overlays": {o.name: repr(o.options.values) for o in desk.all(Overlay) if o.shown},
        "probe": desk.the(Probe).position.round(4).tolist(),
        "camera": np.round(
            [*target, camera.goal.distance, camera.goal.yaw, camera.goal.pitch], 3
        ).tolist(),
        "driver": (desk.drive.chosen.name, [repr(d.options.values) for d in desk.all(Driver)]),
        "recording": (timeline.time, group["position"].tobytes()),
        "goals": desk.study.autotune.targets,
        "workspace": desk.preferences.workspace,
    }


def opened(app, path):
    app.desk.the(Session).open(app.desk, Path(path))
    app.settle()
    return app.desk.the(Session)


@pytest.mark.window
def test_after_kill_9_the_next_window_offers_everything_back(open_window):
    module = "__import__('tests.workbench.test_project').workbench.test_project"
    first = open_window("--num-envs", 4, "--size", "1000x640")
    first.ask(f"{module}.make_everything(desk)")
    first.settle()
    before = first.ask(f"{module}.inventory(desk)")
    assert len(before["stars"]) == 3 and set(before["settings"]) == {"tracks", "gates"}
    first.until(f"{module}.is_autosaved(desk)", 30)

    second = open_window("--num-envs", 2, "--size", "1200x600")
    assert not second.ask("'recover/0' in places"), "the first window is still using its autosave"
    second.key("r")
    second.until(f"{module}.is_autosaved(desk)", 30)
    assert len(list((preferences.folder() / "autosave").iterdir())) == 2
    second.ask("press_close_button()")
    second.frames(3)
    second.click("dialog/close")
    assert second.ask("desk.dialog") is None
    second.key("ctrl+q")
    second.frames(3)
    second.leave_by("dialog/discard")
    first.close()

    third = open_window("--size", "1200x600", "--num-envs", 1)
    assert not third.ask("'recover/1' in places")
    third.click("recover/0")
    third.until("len(batch) == 4")
    third.settle()
    assert third.ask(f"{module}.inventory(desk)") == before
    assert not autosave.leftovers() and third.ask(f"{module}.is_autosaved(desk)")


def is_autosaved(desk):
    """Whether this process's folder has the newest seed, selection and camera."""
    for index in (preferences.folder() / "autosave").glob(f"{os.getpid()}-*/project.json"):
        stored = json.loads(index.read_text())
        seed, view = stored["designs"][stored["kind"]]["settings"]["seed"], stored["view"]
        now = desk.bench.settings.seed, desk.bench.selected, desk.viewpoint.camera.goal.yaw
        return (seed, view["selected"], view["yaw"]) == now
    return False


def test_a_saved_project_opens_whole_after_its_folder_has_moved(make_app, monkeypatch):
    app = make_app()
    make_everything(app.desk)
    app.settle()
    before, session = inventory(app.desk), app.desk.the(Session)
    assert session.unsaved(app.desk)
    assert session.save(app.desk, Path("job.tgproj")) is None and not session.unsaved(app.desk)

    monkeypatch.chdir("..")
    Path("work").rename("moved")
    other = make_app("gates")
    session = opened(other, "moved/job.tgproj")
    assert inventory(other.desk) == before
    assert not session.unsaved(other.desk) and not other.bench.history.can_undo
    other.desk.viewpoint.orbit(5, 5)
    assert not session.unsaved(other.desk), "a look around is no reason to ask"


def test_the_sample_of_version_1_opens(make_app):
    app = make_app()
    shutil.copy(SAMPLES / "project-v1.tgproj", "old.tgproj")
    Path("bean.csv").write_text(table(with_widths(bean())))
    opened(app, "old.tgproj")
    found = inventory(app.desk)
    assert not app.bench.notice.is_error
    assert found["preset"] == ("rally", ["half_width"]) and found["selection"] == 2
    assert found["settings"]["gates"]["knobs"]["z_max"] == 0.3
    assert [star[0] for star in found["stars"]] == ["gates-3d-0-0", "bean", "rally-0-1"]
    assert {"props", "probe"} <= set(found["overlays"]) and found["recording"][0] == 1.0
    assert app.desk.the(Probe).options.values.along == 0.4
    assert app.bench.lens.pinned.settings.config.half_width == 0.06


def test_a_file_that_is_away_stays_in_the_project(make_app):
    app = make_app()
    for name, loop in {"a.csv": bean(), "b.csv": eight()}.items():
        Path(name).write_text(table(with_widths(loop)))
    app.desk.files.open([Path("a.csv"), Path("b.csv")])
    app.desk.files.wait()
    app.desk.the(Session).save(app.desk, Path("job.tgproj"))
    Path("b.csv").rename("away")
    session = opened(app, "job.tgproj")
    assert len(app.bench.batch) == 1 and "b.csv" in app.bench.notice.text
    session.save(app.desk, Path("job.tgproj"))
    Path("away").rename("b.csv")
    opened(app, "job.tgproj")
    assert [app.bench.batch.name(env) for env in (0, 1)] == ["a", "b"]


def test_damage_gets_a_message_and_changes_nothing(make_app):
    app = make_app()
    app.bench.reroll()
    whole = (SAMPLES / "project-v1.tgproj").read_bytes()
    Path("cut.tgproj").write_bytes(whole[: len(whole) // 2])
    assert "cut short" in opened(app, "cut.tgproj").problem and app.bench.settings.seed == 1

    with zipfile.ZipFile(SAMPLES / "project-v1.tgproj") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    index = json.loads(members["project.json"])
    changes = {
        "upgrade it": {"version": 5},
        "distance must be": {"view": index["view"] | {"distance": -1}},
        "'gates' is missing": {"kind": "gates", "designs": {}},
        "no item named": {"members": {"tracks": "../../escape.npz"}},
        "cannot open": {"stars": 7},
    }
    for words, change in changes.items():
        with zipfile.ZipFile("bad.tgproj", "w") as archive:
            for name, data in (members | {"project.json": json.dumps(index | change)}).items():
                archive.writestr(name, data)
        with pytest.raises(SettingsError, match=words):
            storage.read(Path("bad.tgproj"))


def test_quitting_asks_only_about_unsaved_work(make_app):
    app = make_app()
    desk = app.desk
    app.key("mod_ctrl", "q")
    assert desk.wants_to_quit
    desk.wants_to_quit = False
    app.key("r")
    app.key("mod_ctrl", "q")
    app.click("dialog/close")
    app.key("mod_ctrl", "q")
    app.click("dialog/save")
    app.enter("dialog/name", "new/job")
    assert not desk.wants_to_quit and "no folder" in desk.dialog.browser.message
    app.click("dialog/confirm")
    assert desk.wants_to_quit and storage.settings_in(Path("new/job.tgproj")).seed == 1

    app.key("r")
    app.click("menu/File")
    app.click("item/Open recent")
    app.click("item/job.tgproj")
    assert app.bench.settings.seed == 2
    app.click("dialog/discard")
    app.settle()
    assert app.bench.settings.seed == 1


def test_ctrl_s_in_a_text_box_saves_what_was_typed(make_app):
    app = make_app()
    app.desk.the(Session).save(app.desk, Path("job.tgproj"))
    app.click("seed")
    app.io.add_input_characters_utf8("42")
    app.frames()
    app.key("mod_ctrl", "s")
    assert storage.settings_in(Path("job.tgproj")).seed == 42


def test_an_autosave_that_fails_says_so_and_keeps_trying(make_app):
    app = make_app()
    preferences.folder().mkdir(parents=True)
    (blocker := preferences.folder() / "autosave").write_text("in the way")
    app.desk.the(Session).guard()
    app.bench.reroll()

    def until(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            app.frames()

    until(lambda: app.bench.notice and "Autosave has failed" in app.bench.notice.text)
    blocker.unlink()
    until(lambda: is_autosaved(app.desk))


def test_settings_that_an_earlier_version_left_unsaved_are_offered(make_app):
    preferences.folder().mkdir(parents=True)
    shutil.copy(SAMPLES / "settings-v1.toml", preferences.folder() / "last.toml")
    app = make_app()
    app.desk.the(Session).guard()
    app.frames(2)
    app.click("recover/0")
    device = app.bench.batch.result.layout.device.alias
    stored = settings.load(SAMPLES / "settings-v1.toml", num_envs=4, device=device)
    assert app.bench.settings.config.changes() == stored.config.changes()
    assert not autosave.leftovers() and is_autosaved(app.desk)


@pytest.mark.parametrize("still_driving", [True, False])
def test_undo_brings_back_the_recording_and_the_probe(make_app, still_driving):
    app = make_app()
    probe = app.show("probe.along=0.3", Probe)
    recording, place = app.drive(1.5), probe.position.copy()
    if not still_driving:
        app.desk.drive.stop()
    app.key("r")
    app.settle()
    assert app.timeline.recording is not recording
    app.key("mod_ctrl", "z")
    app.settle()
    assert app.timeline.recording is recording and app.timeline.time == 1.5
    assert app.desk.drive.step() == still_driving
    np.testing.assert_array_equal(probe.position, place)


def test_renaming_a_star_keeps_its_paused_drive(make_app):
    app = make_app()
    picks.add_stars(app.bench, "all")
    picks.show_stars(app.bench)
    recording = app.drive(1.5)
    picks.rename_star(app.bench, app.bench.document.stars[0].fingerprint, "best")
    app.settle()
    assert app.bench.batch.name(0) == "best"
    assert app.timeline.recording is recording and app.timeline.time == 1.5


def test_undo_returns_to_an_opened_recording(make_app):
    app = make_app()
    app.drive(1.0)
    app.timeline.save(Path("run.tgrec"))
    commands.open_paths(app.desk, [Path("run.tgrec")])
    app.settle()
    batch, recording = app.bench.batch, app.timeline.recording
    app.key("r")
    app.settle()
    app.key("mod_ctrl", "z")
    assert batch.is_loaded and (app.bench.batch, app.timeline.recording) == (batch, recording)


def test_each_kind_keeps_its_knobs_and_reset_returns_to_the_preset(bench):
    bench.apply_preset("club")
    assert not bench.changed
    bench.set("half_width", 7.0)
    bench.apply_preset("drone-arena")
    bench.switch_kind("tracks")
    assert (bench.preset, bench.changed, bench.value("half_width")) == ("club", {"half_width"}, 7)
    bench.reset("half_width")
    assert bench.value("half_width") == 6 and not bench.changed


@pytest.mark.parametrize("courses", ["generated", "file", "recorded", "edited"])
def test_a_visit_to_another_workspace_loses_no_recording(make_app, courses):
    app = make_app()
    desk, session = app.desk, app.desk.the(Session)
    away, home = ("Generate", "Edit") if courses == "edited" else ("Edit", "Debug")

    def enter(workspace):
        desk.enter(workspace)
        app.settle()

    if courses == "file":
        Path("bean.csv").write_text(table(with_widths(bean())))
        desk.files.open([Path("bean.csv")])
        desk.files.wait()
    enter(home)
    run = app.drive(0.2)
    desk.drive.stop()
    if courses == "recorded":
        play(desk, Replay(recording=run, batch=RecordedBatch(run, Path("run")), title="run"))
        desk.timeline.seek(0.1)
    (driven,) = run.groups.values()
    assert session.save(desk, Path("job.tgproj")) is None
    enter(away)
    enter(home)
    assert desk.timeline.recording is run
    assert session.unsaved(desk) == (courses == "edited")  # Edit has made a new copy

    enter(away)
    assert desk.timeline.recording is None and session.save(desk, Path("job.tgproj")) is None
    assert not opened(app, "job.tgproj").unsaved(desk) and desk.timeline.recording is None
    enter(home)
    (kept,) = desk.timeline.recording.groups.values()
    assert kept is not driven
    np.testing.assert_array_equal(kept["position"], driven["position"])
