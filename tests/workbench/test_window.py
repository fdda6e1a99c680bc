"""The real window, with a real mouse and keyboard. Each start costs seconds, so tests are tours."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.workbench.harness import assert_same_batch, start_xvfb
from workbench import palette
from workbench.app import FIRST_SIZE
from workbench.project import storage

pytestmark = pytest.mark.window


def road_pixels(window):
    window.ask("app.screenshot('shot.png')")
    return (np.abs(np.asarray(Image.open("shot.png")) / 255 - palette.ROAD) < 0.02).all(-1)


def test_dragging_and_typing_change_the_geometry(open_window):
    window = open_window("--preset", "default", "--num-envs", 9, "--size", "1200x1050")
    first = road_pixels(window)

    window.move("rad/slider", 0.4)
    window.press()
    window.move("rad/slider", 0.1)
    window.settle()
    assert (road_pixels(window) != first).sum() > 2000, "the roads follow while the button is held"
    window.release()
    dragged = window.ask("config.rad")
    assert 0.02 < dragged < 0.15

    window.move("half_width/field")
    window.xdotool("click", 1, "type", "--delay", 40, "0.0625\r")  # no pause after the click
    window.until("config.half_width == 0.0625", 10)
    window.settle()
    widths = window.ask("batch['outer'][:, 0] - batch['inner'][:, 0]")
    np.testing.assert_allclose(np.linalg.norm(widths, axis=1), 0.125, rtol=1e-4)

    window.click("half_width/field")
    window.type("-1\r")
    window.until("'half_width/refusal' in places", 10)
    assert window.ask("batch.settings.config.half_width") == 0.0625

    window.key("ctrl+z")
    window.until(f"(config.half_width, config.rad) == (0.1, {dragged})", 10)
    window.key("ctrl+z")
    window.settle()
    assert window.ask("batch.settings.config.changes()") == {"num_envs": 9}

    window.click("scale/field")
    window.type("1.5\t1.25\r", 120)
    window.until("(config.scale, config.size) == (1.5, 1.25)", 10)

    window.move(window.pixel_of(4))
    window.xdotool("keydown", "ctrl")
    window.frames()
    window.xdotool("key", "f", "keyup", "ctrl")
    window.type("bc d")
    window.key("Home")
    window.type("A")
    window.xdotool("key", "--delay", 40, "Right", "x", "Left", "y", "End", "BackSpace", "z", "z")
    search = "next(part.search for part in desk.all(object) if hasattr(part, 'search'))"
    window.until(f"{search} == 'Abyxc zz'", 10)


def test_selecting_saving_and_the_remembered_layout(open_window):
    window = open_window("--num-envs", 9, "--seed", 5)
    view, whole = window.ask("camera.viewport"), window.ask("camera.pose.distance")
    assert view.holds([window.pixel_of(env) for env in range(9)]).all()
    cells = np.array([window.pixel_of(env) for env in range(9)])
    np.testing.assert_allclose((cells.min(0) + cells.max(0)) / 2, view.centre, atol=2)

    window.click(window.pixel_of(5))
    assert window.ask("bench.selected") == 5
    # On a slow renderer the two presses reach the app further apart than they were made.
    window.ask("setattr(app, '_rest', lambda _: __import__('time').sleep(0.2))")
    window.click(window.pixel_of(1), times=2)
    window.ask("delattr(app, '_rest')")
    window.settle()
    assert window.ask("bench.selected") == 1
    assert window.ask("camera.pose.distance") < whole / 2
    np.testing.assert_allclose(window.pixel_of(1), view.centre, atol=2)

    window.key("Control_L", "r")
    window.xdotool("key", "ctrl+s", "type", "--delay", 5, "my track\r")  # before the dialog is up
    window.until("desk.preferences.recent", 30)
    assert storage.settings_in(Path("my track.tgproj")).seed == 6

    window.settle()
    window.key("ctrl+shift+c")
    paste = ["xclip", "-o", "-selection", "clipboard"]
    script = subprocess.check_output(paste, env=window.environment, text=True, timeout=20)
    exec(script, names := {})
    assert_same_batch(names["tracks"], {"center": window.ask("batch['center']")})

    window.key("F12", "r")
    assert Image.open("workbench.png").size == FIRST_SIZE
    edge = round(view.x) - 1, 500
    window.drag(edge, (edge[0] + 90, 500))
    moved = window.ask("camera.viewport")
    assert moved.x == pytest.approx(view.x + 90, abs=2)
    window.key("ctrl+q")
    window.leave_by("dialog/save")
    assert sorted(path.name for path in Path().iterdir()) == ["my track.tgproj", "workbench.png"]

    window = open_window("my track.tgproj")
    assert window.ask("camera.viewport") == moved and not window.ask("'recover/0' in places")
    assert window.ask("bench.settings.seed, config.num_envs, bench.selected") == (7, 9, 1)


def test_a_small_screen_fast_typing_and_a_fault(open_window, tmp_path):
    server, laptop = start_xvfb(screen="1366x768")
    try:
        window = open_window("--num-envs", 4, on=laptop, stderr=tmp_path / "stderr")
        size, view = window.ask("camera.window, camera.viewport")
        assert size[0] <= 1366 and size[1] <= 768
        assert view.width * view.height >= 0.55 * size[0] * size[1]
        window.key("h")
        window.until(f"camera.viewport[:3] == (0, 0, {size[0]})", 10)
        window.key("h")
        window.until(f"camera.viewport == {tuple(view)}", 10)

        text = "The quick brown fox, aa bb  AAa 0.125 -1e3 %s ##x jumps over 12 lazy dogs"
        window.xdotool("key", "ctrl+f", "type", "--delay", 0, "--", text)
        search = "next(part.search for part in desk.all(object) if hasattr(part, 'search'))"
        window.until(f"{search} == {text!r}")
        assert window.ask("bench.settings.seed, desk.drive.driver") == (0, None)

        window.ask("setattr(app.scene.layers[0], 'annotate', lambda *_: 1 / 0)")
        window.ask(f"setattr({search.replace('part.search', 'part')}, 'draw', lambda _: [][0])")
        window.key("ctrl+s")
        window.type("rescued\r")
        window.until("desk.preferences.recent", 30)
        assert (tmp_path / "stderr").read_text().count("Traceback") in (1, 2)
    finally:
        window.close()
        server.terminate()
        server.wait()
