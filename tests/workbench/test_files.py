"""Track files in the workbench: opened, compared with, and exported."""

from pathlib import Path

import numpy as np
import pytest
import shapely

from tests.io.club_maps import painted, save_map
from tests.io.shapes import bean, gap_between, table, tangle, with_widths
from tests.workbench.harness import Panels, fingerprint
from tests.workbench.test_command_line import NoOpenGL, run, share_of
from track_gen import io
from workbench import launch, palette
from workbench.model.document.picks import picks
from workbench.model.filing.exports import Exports
from workbench.model.filing.files import Files
from workbench.overlays.props import Props
from workbench.parts import make_parts
from workbench.tools.filing import Filing
from workbench.view.layer import Overlay

LOOPS = {"bean": bean(), "big": bean(size=80, centre=(500, -300)), "eight": tangle()}
GATES = [[0, 0, 1], [6, 0, 1], [6, 5, 2], [0, 5, 1]]


def lap(loop):
    return np.hypot(*(np.roll(loop, -1, 0) - loop).T).sum()


@pytest.fixture(autouse=True)
def on_disk(own_folders):
    Path("real").mkdir()
    for name, loop in LOOPS.items():
        Path(f"real/{name}.csv").write_text(table(with_widths(loop)))
    Path("real/notes.toml").write_text("scale = 2\n")
    Path("line.csv").write_text(table(bean()[:140], "x,y"))
    rows = (f"[[env.track.gates]]\npos = {gate}\n" for gate in GATES)
    Path("hall.toml").write_text("".join(rows))


@pytest.fixture
def files(bench):
    return Files(bench)


def opened(files, *names):
    files.open(map(Path, names))
    files.wait()


def test_files_are_a_batch_until_a_knob_changes_and_then_the_reference(bench, files):
    generated, knobs = fingerprint(bench.batch), bench.settings
    opened(files, "real", "real/big.csv")
    batch = bench.batch
    assert [batch.name(env) for env in range(len(batch))] == list(LOOPS)
    np.testing.assert_allclose(batch.metrics["length"][:2], [lap(bean()), lap(LOOPS["big"])], 1e-4)
    assert batch.valid.tolist() == [True, True, False] and "crosses itself" in batch.faults(2)[0]
    assert np.hypot(*batch.place_of_failure(2)[:2]) < 2
    assert (bench.settings, bench.busy, bench.reference) == (knobs, False, None)

    bench.reroll()
    bench.cancel()
    assert (bench.batch, bench.settings, bench.busy) == (batch, knobs, False)
    bench.reroll()
    bench.wait()
    assert len(bench.batch) == 9 and bench.reference is batch
    bench.undo()
    bench.show_loaded("tracks")
    bench.wait()
    assert bench.batch is batch
    files.close()
    bench.wait()
    assert fingerprint(bench.batch) == generated and bench.reference is None


def test_tools_can_take_part_of_a_loaded_batch(bench, files):
    opened(files, "real")
    part = bench.batch.part([1, 0, 1])
    part.validate()
    np.testing.assert_allclose(
        part.length.numpy(), [lap(LOOPS[n]) for n in ("big", "bean", "big")], 1e-4
    )


def test_tracks_gates_and_settings_open_together(bench, files):
    opened(files, "hall.toml", "real/notes.toml", "real/bean.csv")
    assert bench.value("scale") == 2 and bench.batch.name(0) == "bean"
    bench.switch_kind("gates")
    assert bench.settings.kind == "gates" and not bench.busy
    np.testing.assert_allclose(bench.batch.points[0], GATES)
    bench.switch_kind("tracks")
    assert bench.value("scale") == 2 and bench.batch.name(0) == "bean"


def test_a_bad_file_leaves_what_is_open(bench, files):
    opened(files, "real/bean.csv")
    Path("bad.csv").write_text(table(with_widths(bean())).replace("\n", "\n1,oops,2,2\n", 1))
    opened(files, "bad.csv")
    assert bench.notice.is_error and "bad.csv, line 2" in bench.notice.text
    opened(files, "real/big.csv")
    assert (len(bench.batch), bench.selected) == (2, 1)


def test_the_copied_script_loads_the_same_batch(bench, files):
    files.open([Path("real"), Path("line.csv")])
    files.assume(width=3.0, close=True)
    files.wait()
    exec(bench.as_python(), names := {})
    np.testing.assert_array_equal(
        names["tracks"].outer.numpy().ravel(), bench.batch["outer"].ravel()
    )


def test_a_pinned_batch_waits_while_files_are_shown(panels):
    bench, study = panels.bench, panels.desk.study
    study.comparison.pin()
    pinned = bench.batch
    opened(panels.desk.files, "real")
    study.wait()
    assert study.comparison.pinned is None and bench.grid.span == 1
    bench.show_generated()
    study.wait()
    assert study.comparison.pinned is pinned and bench.reference is bench.loaded["tracks"]


def test_pinned_files_stand_beside_the_generated_batch(panels):
    bench, study = panels.bench, panels.desk.study
    opened(panels.desk.files, "real")
    files = bench.batch
    panels.key("mod_ctrl", "p")
    for count in (9, 4):
        bench.set("num_envs", count)
        study.wait()
        assert study.comparison.pinned is files and not bench.shows_files and bench.grid.span == 2
        beside = bench.lens.partner(bench.batch)
        assert beside.lengths.tolist() == np.resize(files.lengths, count).tolist()
    assert panels.shows("histogram/compared")
    before = bench.settings
    panels.key("mod_ctrl", "b")
    assert bench.settings == before, "files have no knobs to swap to"
    study.export_comparison(picks(bench, "all"), Path("both.svg"))
    study.wait()
    assert files.title in Path("both.svg").read_text()


def test_opening_mending_and_exporting_through_the_menus(bench):
    panels = Panels(bench)
    try:
        panels.click("menu/File")
        panels.click("item/Open tracks...")
        panels.click("file/line.csv")
        panels.click("dialog/confirm")
        panels.desk.files.wait()
        assert not bench.batch.courses[0].closed and bench.batch.advice

        panels.key("mod_ctrl", "e")
        panels.click("dialog/confirm")
        assert "line has no width" in panels.desk.dialog.browser.message
        panels.click("dialog/close")
        panels.desk.the(Filing).advance(panels.desk, 0.0)
        panels.frames(3)
        panels.click("files/close")
        panels.desk.files.wait()
        panels.enter("files/width", "2,5")
        panels.desk.files.wait()
        assert bench.batch.valid.all() and not bench.batch.advice

        panels.key("mod_ctrl", "e")
        assert panels.desk.dialog.browser.name == "line-2.csv"
        panels.enter("dialog/name", "line")
        assert "line.csv already exists" in panels.desk.dialog.browser.message
        panels.enter("dialog/name", "mended")
        panels.desk.exports.wait()
        rows = np.loadtxt("mended.csv", delimiter=",")
        np.testing.assert_allclose(np.median(rows[:, 2:]), 1.25, 1e-3)
        assert gap_between(rows, bean()[:140]) < 0.05
    finally:
        panels.close()


def test_the_export_dialog_passes_options_and_asks_before_replacing(panels):
    import trimesh

    def export(height):
        panels.key("mod_ctrl", "e")
        panels.click("export/format")
        panels.click("export/format=obj")
        panels.enter("export/wall_height", height)
        assert panels.desk.exports.task is None
        panels.enter("dialog/name", "meshes")

    def heights():
        panels.desk.exports.wait()
        meshes = [trimesh.load(path, force="mesh") for path in Path("meshes").glob("*.obj")]
        assert len(meshes) == panels.bench.batch.valid.sum()
        return {round(mesh.bounds[1, 2], 4) for mesh in meshes}

    export("-1")
    assert "wall_height must" in panels.desk.dialog.browser.message
    panels.click("dialog/close")
    export("0.3")
    assert heights() == {0.3}
    export("0.5")
    assert "not empty" in panels.desk.dialog.browser.message and heights() == {0.3}
    panels.click("dialog/confirm")
    assert heights() == {0.5}


def test_an_overlay_suits_the_selected_file_whatever_else_is_open(make_app):
    Path("wide").mkdir()
    for name in "ab":
        Path(f"wide/{name}.csv").write_text(table(with_widths(bean()) * 5))
    app, widths = make_app(), []
    for name in "real/bean.csv", "wide":
        opened(app.desk.files, name)
        app.bench.select(0)
        props = app.show("props", Props)
        widths.append(props.scope.width)
    assert widths[0] == widths[1] < app.bench.batch.width / 2


def test_an_exported_batch_opens_as_it_was(make_bench):
    bench = make_bench(half_width=0.1, relax_enable=False, generator="polar", scale=3.0)
    files, made = Files(bench), bench.batch
    assert 0 < made.valid.sum() < len(made)
    exports, everything = Exports(bench), picks(bench, "all")
    assert exports.courses(everything, Path("lines"), "centerline") is None
    exports.wait()
    names = sorted(path.name for path in Path("lines").glob("*.csv"))
    assert names == [f"track_{env:05d}.csv" for env in np.flatnonzero(made.valid)]
    assert f"left out {(~made.valid).sum()} invalid" in bench.notice.text

    exports.courses(everything, Path("all.npz"), "npz")
    exports.wait()
    opened(files, "all.npz")
    assert bench.shows_files and io.load_settings("all.npz") == made.settings
    np.testing.assert_array_equal(bench.batch.seeds, made.seeds)
    np.testing.assert_array_equal(bench.batch["fail_mask"], made["fail_mask"])
    np.testing.assert_array_equal(bench.batch.lengths, made.lengths)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("real --select 3", "from 0 to 2"),
        ("missing.csv", "missing.csv: cannot be read"),
        ("line.csv --width -1", "width must be"),
        ("--width 3", "are for track files"),
        ("real/notes.toml real/notes.toml", "one settings file"),
        ("hall.toml --preset club --reference", "no file has any"),
    ],
)
def test_a_mistake_gets_one_line(arguments, words, capsys):
    with pytest.raises(SystemExit) as exit:
        launch.launch(arguments.split(), NoOpenGL())
    (line,) = capsys.readouterr().err.splitlines()
    assert exit.value.code == 2 and words in line


def test_without_opengl_files_are_drawn_whatever_their_name():
    Path("real/bean.csv").rename(name := r"$\frac$.csv")
    assert launch.launch([name], NoOpenGL()) == 0
    assert share_of("workbench.png", (0, 0.447, 0.698)) > 0.0005


@pytest.mark.window
def test_the_window_draws_a_maps_obstacles(display):
    road = shapely.box(2, 2, 14, 10) - shapely.box(5, 5, 11, 7) - shapely.box(7, 2.5, 8, 3.5)
    path = save_map(Path(), painted(road) * 254)
    shot = "--no-focus", "--frames", "2", "--screenshot", "shot.png"
    for overlays in ("--show", "solids"), ():
        done = run(str(path), *overlays, *shot, DISPLAY=display)
        assert (done.returncode, done.stderr) == (0, "")
    assert share_of("shot.png", palette.OBSTACLE) > 0.0005


@pytest.mark.window
def test_the_window_draws_files_under_every_overlay(display):
    overlays = ",".join(part.name for part in make_parts() if isinstance(part, Overlay))
    shot = "--no-focus", "--frames", "2", "--screenshot", "shot.png"
    done = run("real", "--select", "0", "hall.toml", "--show", overlays, *shot, DISPLAY=display)
    assert (done.returncode, done.stderr) == (0, "")
    assert share_of("shot.png", palette.TILE_INVALID) > 0.003  # the eight, under the overlays
