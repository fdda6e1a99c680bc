"""Whatever writes files replaces none unasked, and leaves nothing hidden behind."""

import importlib
import os
import stat
import subprocess
import sys
import time

import pytest

from track_gen import io, settings
from track_gen.cli import main

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and file modes")
MINE = "seed = 7\n"


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("tune --target length>=1 --vary scale -n 16 --out F.toml", "F.toml"),
        ("curriculum --levels 2 --vary rad -n 16 --out F.toml", "F-2.toml"),
        ("sweep --vary rad=0.2,0.3 -n 4 --out F.csv", "F.csv"),
        ("generate -n 2 --format centerline --out .", "track_00001.csv"),
    ],
)
def test_a_command_replaces_a_file_only_with_force(command, name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text(MINE)
    assert main(command.split()) == 2
    assert name in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, MINE)]
    assert main([*command.split(), "--force"]) in (0, 1)
    assert (tmp_path / name).read_text() != MINE and not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("program", "out", "name"),
    [
        ("viz.gallery", "g.png", "g.png"),
        ("viz.knob_reference", "k.md", "k.md"),
        ("viz.contact_figure", ".", "contacts-thin-wall.png"),
        ("viz.generator_figures", ".", "presets.png"),
        ("viz.render_utility_assets", ".", "utilities-speed.png"),
        ("docs.pictures.screenshots", ".", "workbench.png"),
        ("docs.pictures.tuning", ".", "gallery.png"),
    ],
)
def test_no_program_that_draws_replaces_a_file(program, out, name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [program, "--out", out])
    (tmp_path / name).write_text(MINE)
    assert importlib.import_module(program).main() == 2
    assert f"{name} exists: pass --force" in capsys.readouterr().err
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, MINE)]


def test_a_file_that_appears_during_a_run_is_kept(tmp_path):
    def meanwhile(done, total):
        if done == total:
            (tmp_path / "track_00001.csv").write_text(MINE)

    with pytest.raises(io.FileError, match=r"track_00001\.csv exists"):
        io.generate(settings.preset("default"), 3, "centerline", tmp_path, progress=meanwhile)
    assert [path.read_text() for path in tmp_path.iterdir()] == [MINE]


@posix
@pytest.mark.parametrize("how", ["terminate", "kill"])
def test_the_draft_of_a_stopped_run_goes_and_that_of_a_live_one_stays(how, tmp_path):
    command = ["-m", "track_gen", "generate", "-n", "50000", "--format", "centerline"]
    (tmp_path / ".trackgen-notes").write_text(MINE)
    with subprocess.Popen([sys.executable, *command, "--out", tmp_path]) as run:
        try:
            while not (drafted := next(tmp_path.glob(".*/track_*"), None)):
                assert run.poll() is None
                time.sleep(0.05)
            settings.save(settings.preset("default"), tmp_path / "beside.toml")
            assert drafted.exists()
        finally:
            getattr(run, how)()
    if how == "kill":
        assert drafted.exists()
        settings.save(settings.preset("default"), tmp_path / "beside.toml")
    else:
        assert run.returncode == 143
    assert sorted(path.name for path in tmp_path.iterdir()) == [".trackgen-notes", "beside.toml"]


@posix
def test_drafts_and_exports_get_the_usual_permissions(tmp_path):
    def modes():
        paths = (path for path in tmp_path.rglob("*") if not path.name.endswith("-lock"))
        return {(path.is_dir(), stat.S_IMODE(path.stat().st_mode)) for path in paths}

    seen, umask = set(), os.umask(0o002)
    try:
        default = settings.preset("default")
        io.generate(default, 2, "f1tenth", tmp_path, progress=lambda *_: seen.update(modes()))
        settings.save(default, tmp_path / "s.toml")
    finally:
        os.umask(umask)
    assert seen == modes() == {(True, 0o775), (False, 0o664)}


@pytest.mark.parametrize(("format", "least"), [("f1tenth", 1.0), ("fsds", 3.0)])
def test_generate_suits_the_simulators_car_by_default(format, least, tmp_path, capsys):
    assert main(["generate", "-n", "1", "--format", format, "--out", str(tmp_path)]) == 0
    assert 2 * io.load_settings(tmp_path / "manifest.json").config.half_width >= least
    assert not capsys.readouterr().err
