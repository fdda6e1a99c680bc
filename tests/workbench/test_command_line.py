import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.workbench.harness import PATIENCE, start_xvfb
from workbench import launch, palette
from workbench.display import Display
from workbench.model.viewing import preferences


class NoOpenGL:
    def result(self):
        return Display(None, "there is no display")


def run(*arguments, **environment):
    environment = {k: v for k, v in os.environ.items() if k != "DISPLAY"} | environment
    command = [sys.executable, "-m", "workbench", "--num-envs", "4", *arguments]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=PATIENCE
    )


def share_of(path, colour):
    pixels = np.asarray(Image.open(path).convert("RGB")) / 255
    return (np.abs(pixels - colour).max(-1) < 0.03).mean()


@pytest.mark.window
def test_a_damaged_layout_does_not_stop_a_screenshot(display):
    preferences.folder().mkdir(parents=True)
    (preferences.folder() / "layout.json").write_bytes(b'{"version": 1, "lay\xff\0')
    options = "--frames", "2", "--select", "2", "--show", "points", "--screenshot", "shot.png"
    done = run(*options, "--no-focus", DISPLAY=display)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert share_of("shot.png", palette.ROAD) > 0.005
    assert share_of("shot.png", palette.SELECTED) > 0.0002
    assert share_of("shot.png", palette.PANEL) > 0.1


@pytest.mark.window
def test_a_display_without_opengl_gives_a_picture(display):
    server, bare = start_xvfb("-extension", "GLX")
    try:
        done = run("--preset", "gates-3d", DISPLAY=bare)
    finally:
        server.terminate()
        server.wait()
    assert (done.returncode, done.stderr) == (0, "")
    (line,) = done.stdout.splitlines()
    assert line.startswith(f"No window: display {bare} cannot") and "workbench.png" in line
    assert os.listdir() == ["workbench.png"] and not preferences.folder().exists()  # noqa: PTH208
    assert np.asarray(Image.open("workbench.png")).std() > 10


@pytest.mark.parametrize("preset", ["default", "gates"])
def test_without_opengl_matplotlib_draws_and_overwrites_nothing(preset, capsys):
    Path("workbench.png").write_text("mine")
    assert launch.launch(["--preset", preset, "--num-envs", "4"], NoOpenGL()) == 0
    (line,) = capsys.readouterr().out.splitlines()
    assert line.startswith("No window: there is no display") and "workbench-2.png" in line
    assert Path("workbench.png").read_text() == "mine"
    assert share_of("workbench-2.png", (0, 0.447, 0.698)) > 0.0005


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--set half_widht=0.1", "did you mean 'half_width'"),
        ("--set rad=nan", "rad must be"),
        ("--preset hils", "did you mean 'hills'"),
        ("--num-envs 0", "num_envs must be"),
        ("--num-envs 2000000000", "num_envs"),
        ("--seed -1", "seed must be"),
        ("--device tpu", "device"),
        ("--select 64", "from 0 to 63"),
        ("--frames many", "--frames"),
        ("--screenshot missing/shot.png", "no folder missing"),
        ("--screenshot shot.jpg", ".png"),
        ("missing.toml", "cannot read missing.toml"),
    ],
)
def test_a_mistake_gets_one_line(arguments, words, capsys):
    with pytest.raises(SystemExit) as exit:
        launch.launch(arguments.split(), NoOpenGL())
    (line,) = capsys.readouterr().err.splitlines()
    assert exit.value.code == 2 and words in line
    assert not list(Path().iterdir())


AGREEMENT = """
import numpy as np, polyscope as ps
from workbench.model.viewing.camera import TOP_DOWN, Camera, Pose, Rect
from workbench.view.mesh import Mesh, polygons
from workbench.view.scene import Scene

ps.set_use_prefs_file(False)
ps.set_window_size(400, 300)
ps.init()
scene, camera = Scene([]), Camera()
camera.window, camera.viewport = (400, 300), Rect(120, 20, 260, 200)
for size in (1e-3, 1e4):
    spot = size * np.array([1.0, -0.5, 0.8])
    corners = spot + 0.15 * size * np.array([(1, 1, 0), (-1, 1, 0), (-1, -1, 0), (1, -1, 0)])
    Mesh("spot").show(polygons(corners, (1, 1, 1)))
    for pitch in (TOP_DOWN, TOP_DOWN - 0.01, 0.9, 0.4):
        camera.pose = Pose((0, 0, 0), 12 * size, 0.3, pitch)
        scene.look_through(camera)
        lit = np.argwhere(ps.screenshot_to_buffer(transparent_bg=False)[..., 0] > 128)
        np.testing.assert_allclose(lit.mean(0)[::-1] + 0.5, camera.project(spot), atol=0.6)
"""


@pytest.mark.window
def test_polyscope_draws_a_point_where_the_camera_projects_it(display):
    environment = os.environ | {"DISPLAY": display}
    subprocess.run([sys.executable, "-c", AGREEMENT], env=environment, check=True, timeout=PATIENCE)
