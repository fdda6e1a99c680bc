"""What a command was given to read is still there afterwards, and it says what it wrote."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely

from tests.io.halls import OUTLINE, ros_map, svg
from tests.io.shapes import table, trackgen, with_widths, written
from track_gen import io
from viz import gallery

WALLS = '<polygon points="2,17 24,17 24,9 13,9 13,1 2,1"/><rect x="7" y="12" width="1" height="1"/>'
LAP = shapely.Polygon(OUTLINE).buffer(-3.1).buffer(1.5).exterior.segmentize(0.5)


def lap(name="lap.csv", shift=(0, 0)):
    line = np.array(LAP.coords)[:-1] + shift
    return written(Path(), table(with_widths(line, 0.5, 0.5)), name)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    svg(Path(), WALLS, 'width="26m" height="18m" viewBox="0 0 26 18"')
    lap()


@pytest.mark.parametrize(
    "command",
    [
        "convert lap.csv --format plan --venue hall.svg --out hall.pdf",
        "convert lap.csv --format plan --venue hall.svg --out hall.svg",
        "convert lap.csv --format plan --venue link.svg --out in/../hall.pdf",
        "convert in --format fsds --out in",
        "convert in/lap.sdf --format fssim --out in/lap.yaml",
        "generate --like in -n 1 --format centerline --out in",
        "sweep --like lap.csv --vary scale=1,2 --out lap.csv",
        "curriculum in/level-1.toml --levels 2 --out in/level.toml",
    ],
)
def test_no_command_replaces_its_input(command, capsys):
    Path("in").mkdir()
    Path("link.svg").symlink_to("hall.svg")
    lap("in/track_00000.csv"), lap("in/lap.sdf")
    Path("in/level-1.toml").write_text("version = 1\n")
    before = contents()
    status, _, err = trackgen(capsys, *command.split(), "--force")
    assert status == 2 and "is an input" in err and contents() == before


def test_nor_does_a_gallery_replace_the_picture_of_its_map(capsys):
    ros_map(Path(), pixel=0.2)
    Path("hall.yaml").write_text(Path("hall.yaml").read_text().replace(".pgm", ".png"))
    for picture in Path().glob("hall.pgm"):
        picture.rename("hall.png")
    before = contents()
    assert gallery.main(["--venue", "hall.yaml", "--out", "hall.png", "--force"]) == 2
    assert "is an input" in capsys.readouterr().err and contents() == before


def test_a_changed_venue_still_knows_its_file():
    hall = replace(io.read_venue("hall.svg"), margin=0.1)
    with pytest.raises(io.FileError, match=r"hall\.svg is an input"):
        io.save(io.read("lap.csv"), "hall.pdf", "plan", venue=hall, force=True)


@pytest.mark.parametrize(
    "command",
    [
        "convert lap.csv --format plan --venue hall.svg --out day.pdf",
        "convert lap.csv --format f1tenth --out day",
        "convert lap.csv --format fsds --out lap.csv --force",
        "generate -n 2 --format fssim --out day",
    ],
)
def test_every_file_that_is_written_is_named(command, capsys):
    before = contents()
    status, out, err = trackgen(capsys, *command.split())
    new = [path for path, data in contents().items() if before.get(path) != data]
    assert status == 0 and new and all(str(path) in out.split() for path in new)
    assert "warning" not in err


@pytest.mark.parametrize(
    ("shift", "words"),
    [
        ((100, 0), "lies wholly outside the venue: it spans (103.1, 2.1)"),
        ((0, -1.5), "goes through the venue's wall"),
        ((0, 2.9), "crosses a pillar or keep-out area, at (7.50, 5.50)"),
        ((0, -1.0), "comes within 0.10 m of a wall or pillar"),
    ],
)
def test_a_plan_of_a_track_that_does_not_fit_says_where(shift, words, capsys):
    lap("moved.csv", shift)
    command = "convert moved.csv --format plan --venue hall.svg --out day.pdf"
    status, _, err = trackgen(capsys, *command.split())
    assert status == 0 and f"warning: moved: it {words}" in err
