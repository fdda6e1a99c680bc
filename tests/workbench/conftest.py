import os
import shutil
import sys

import pytest

from tests.workbench.harness import Panels, Window, start_xvfb
from tests.workbench.headless import Headless
from track_gen.settings import preset
from workbench.model.document.bench import Bench


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """An empty working folder, and preferences that are not the user's."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def make_bench():
    benches = []

    def make(name="default", **values):
        benches.append(Bench(preset(name).with_values(**{"num_envs": 9} | values)))
        benches[-1].wait()
        return benches[-1]

    yield make
    assert all([bench.close() for bench in benches])  # noqa: C419  # close every one


@pytest.fixture
def bench(make_bench):
    return make_bench()


@pytest.fixture
def panels(bench):
    made = Panels(bench)
    yield made
    made.close()


@pytest.fixture(scope="session")
def display():
    missing = [tool for tool in ("Xvfb", "xdotool", "xclip") if not shutil.which(tool)]
    if missing or sys.platform != "linux":
        give_up = pytest.fail if os.environ.get("TRACKGEN_REQUIRE_WINDOW") == "1" else pytest.skip
        give_up(f"window tests need Linux with Xvfb, xdotool and xclip; missing: {missing}")
    server, name = start_xvfb()
    yield name
    server.terminate()
    server.wait()


@pytest.fixture
def open_window(display):
    """Starts the app with these command-line arguments, and returns once it shows its batch."""
    windows = []

    def start(*arguments, stderr=None, on=display):
        windows.append(Window(arguments, os.environ | {"DISPLAY": on}, os.curdir, stderr))
        windows[-1].connect()
        return windows[-1]

    yield start
    for window in windows:
        window.close()


@pytest.fixture
def make_app(make_bench):
    """The whole app without a window, zoomed to its first valid course."""
    apps = []

    def make(name="default", **values):
        apps.append(Headless(make_bench(name, **{"num_envs": 4} | values)))
        apps[-1].desk.viewpoint.focus(int(apps[-1].bench.batch.valid.argmax()))
        apps[-1].settle()
        return apps[-1]

    yield make
    for app in reversed(apps):
        app.close()
