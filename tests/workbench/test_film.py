"""The view alone, as pictures and films."""

import os
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

from tests.workbench.test_command_line import NoOpenGL, run, share_of
from workbench import launch, palette


@pytest.mark.window
def test_a_sweep_with_no_display_widens_the_roads():
    done = run(
        "--sweep", "half_width=6:18", "--export", "a.gif", "--seconds", "0.2", "--size", "500x300"
    )
    assert (done.returncode, done.stderr) == (0, "")
    with Image.open("a.gif") as film:
        frames = [np.asarray(frame.convert("RGB")) for frame in ImageSequence.Iterator(film)]
    assert len(frames) == 4 and frames[0].shape == (300, 500, 3)
    road = [(frame[40:-40, :, 2] > 60).mean() for frame in frames]
    assert road == sorted(road) and road[-1] > 1.5 * road[0] > 0


@pytest.mark.window
def test_the_dialog_films_a_drive_and_takes_a_picture_larger_than_the_screen(
    make_app, display, monkeypatch
):
    monkeypatch.setenv("DISPLAY", display)
    app = make_app("club")
    app.drive(0.4)
    app.timeline.chasing = True
    for subject, size, name in ("run", "320x200", "drive"), ("view", "2500x333", "wide"):
        app.key("mod_ctrl", "m")
        app.click(f"film/{subject}")
        if subject == "run":
            app.enter("film/from", "0.1")
        app.enter("film/size", size)
        app.enter("dialog/name", name)
        app.desk.exports.wait()
        assert not app.bench.notice.is_error, app.bench.notice.text
    with av.open("drive.mp4") as film:
        frames = [frame.to_ndarray(format="gray").astype(int) for frame in film.decode(video=0)]
    assert len(frames) == round(30 * (app.timeline.span[1] - 0.1)) and frames[0].shape == (200, 320)
    assert np.abs(frames[0] - frames[-1]).mean() > 0.5, "it moves"
    assert Image.open("wide.png").size == (2500, 333)
    assert share_of("wide.png", palette.ROAD) > 0.02


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--export a.avi", ".png, .mp4 or .gif"),
        ("--export taken.png", "--force"),
        ("--screenshot taken.png", "--force"),
        ("--export a.png --size 9000x10", "from 16 to 8192"),
        ("--export a.mp4 --size 641x480", "even"),
        ("--export a.gif --seconds 3000", "may last"),
        ("--export a.png --seconds 2", "needs .mp4 or .gif"),
        ("--export a.gif --sweep half_widht", "did you mean 'half_width'"),
        ("--export a.gif --sweep half_width=-1:3", "half_width must be"),
        ("--export a.gif --sweep half_width=3", "two values"),
        ("--sweep half_width", "need --export"),
        ("job.tgproj --preset club", "leave out --preset"),
        ("job.tgproj", "cannot read job.tgproj"),
    ],
)
def test_a_mistake_gets_one_line(arguments, words, capsys):
    Path("taken.png").write_text("mine")
    with pytest.raises(SystemExit) as exit:
        launch.launch(arguments.split(), NoOpenGL())
    (line,) = capsys.readouterr().err.splitlines()
    assert exit.value.code == 2 and words in line
    assert os.listdir() == ["taken.png"]  # noqa: PTH208
