"""Two ways to use the app as a person does: the real window, and its panels without OpenGL.

Both find a widget by the name under which `workbench.kit.widgets.mark` recorded it.
"""

import multiprocessing
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from imgui_bundle import imgui, implot

from workbench import theme
from workbench.desk import Desk
from workbench.kit import widgets
from workbench.kit.panel import Panel
from workbench.model.viewing.preferences import Preferences
from workbench.panels.layout import draw_panels
from workbench.parts import make_parts

PATIENCE = 120  # seconds: enough to compile kernels on a busy machine


def point_in(place, across=0.5):
    return round(place.x + across * place.width), round(place.y + place.height / 2)


class Window:
    """The app in its own process, driven through X by xdotool."""

    def __init__(self, arguments, environment, folder, stderr=None):
        self.environment, self._marks = environment, 0
        self._connection, theirs = multiprocessing.Pipe()
        remote = Path(__file__).with_name("remote.py")
        self.process = subprocess.Popen(
            [sys.executable, remote, str(theirs.fileno()), *map(str, arguments)],
            env=environment | {"PYTHONPATH": os.pathsep.join(sys.path)},
            cwd=folder,
            stderr=stderr and os.open(stderr, os.O_WRONLY | os.O_CREAT),
            start_new_session=True,  # so that `close` also ends what the app has started
            pass_fds=[theirs.fileno()],
        )
        theirs.close()

    def connect(self):
        self.settle()
        self.id = self.xdotool("search", "--onlyvisible", "--name", "TrackGen").split()[-1]
        self.xdotool("windowfocus", self.id)

    def ask(self, expression):
        """Evaluates with `app`, `desk`, `bench`, `batch`, `config`, `camera` and `places`."""
        self._connection.send(expression)
        assert self._connection.poll(PATIENCE), f"the app did not answer {expression}"
        answer = self._connection.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def until(self, expression, seconds=PATIENCE):
        deadline = time.monotonic() + seconds
        while not self.ask(expression):
            assert time.monotonic() < deadline, f"never came true: {expression}"

    def frames(self, count=2):
        for _ in range(count):
            self.ask("None")

    def catch_up(self):
        """Returns once the app has taken all input so far, which it does in order."""
        self._marks += 1
        spot = 2 + self._marks % 100, 1
        self.xdotool("mousemove", "--window", self.id, *spot)
        self.until(f"tuple(__import__('imgui_bundle').imgui.get_mouse_pos()) == {spot}")

    def settle(self):
        self.frames()
        self.until("app.is_ready")

    def pixel_of(self, env, point=None):
        """Where an env's cell is on screen, or one of its own points."""
        at = f"bench.grid.centres[{env}]"
        if point is not None:
            at = f"bench.grid.offsets[{env}] + {[float(x) for x in point]}"
        return tuple(round(x) for x in self.ask(f"camera.project({at}).tolist()"))

    def move(self, target, across=0.5):
        """`target` is a widget's name or a pixel."""
        if isinstance(target, str):
            self.until(f"{target!r} in places", 10)
            target = point_in(self.ask(f"places[{target!r}]"), across)
        self.xdotool("mousemove", "--window", self.id, *target)
        self.frames()

    def click(self, target, times=1, button=1):
        self.move(target)
        self.xdotool("click", "--repeat", times, "--delay", 40, button)
        self.frames(2 * times + 1)

    def press(self, button=1):
        self.xdotool("mousedown", button)
        self.frames()

    def release(self, button=1):
        self.xdotool("mouseup", button)
        self.frames()

    def drag(self, start, end, button=1):
        self.move(start)
        self.press(button)
        self.move(end)
        self.release(button)

    def type(self, text, delay_ms=60):
        r"""Enter is "\r"."""
        self.xdotool("type", "--delay", delay_ms, "--", text)

    def key(self, *keys):
        self.xdotool("key", "--delay", 60, *keys)
        self.frames(4)

    def leave_by(self, button):
        self.move(button)
        self.xdotool("click", 1)
        assert self.process.wait(PATIENCE) == 0

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self._connection.close()

    def xdotool(self, *arguments):
        command = ["xdotool", *map(str, arguments)]
        return subprocess.check_output(command, env=self.environment, text=True, timeout=30)


def start_xvfb(*options, screen="1700x1100"):
    """The server's process, and its display's name."""
    read, write = os.pipe()
    command = ["Xvfb", "-displayfd", str(write), "-screen", "0", f"{screen}x24", "-noreset"]
    server = subprocess.Popen(
        [*command, "-nolisten", "tcp", *options], pass_fds=[write], stderr=subprocess.DEVNULL
    )
    os.close(write)
    with os.fdopen(read) as answer:
        number = answer.readline().strip()
    assert number, "Xvfb did not start"
    return server, f":{number}"


class Panels:
    """The panels in this process, with input put straight into ImGui."""

    def __init__(self, bench, size=(1700, 2600), stored=None):
        self.bench, self.desk = bench, Desk(bench, make_parts(), stored or Preferences())
        for panel in self.desk.all(Panel):  # those of every workspace
            panel.set_open(self.desk, panel.starts_open)
        self._contexts = imgui.create_context(), implot.create_context()
        self.io = imgui.get_io()
        self.io.set_ini_filename("")
        self.io.display_size = size  # tall, so that no knob needs scrolling to
        self.io.backend_flags |= imgui.BackendFlags_.renderer_has_textures
        self.io.config_flags |= imgui.ConfigFlags_.docking_enable
        self.io.config_mac_osx_behaviors = False
        if stored:
            imgui.load_ini_settings_from_memory(stored.docking)
        theme.load_fonts()
        theme.apply(1.0)
        self.frames(3)
        self.turn_to("Knobs")

    def frames(self, count=1):
        for _ in range(count):
            imgui.new_frame()
            draw_panels(self.desk)
            imgui.render()

    def shows(self, name):
        self.frames()
        return name in widgets.places

    def turn_to(self, title):
        self.desk.in_front.add(title)
        while self.desk.in_front:
            self.frames()
        self.frames(2)

    def click(self, name, across=0.5):
        self.drag(name, across)

    def drag(self, name, *stops):
        assert self.shows(name), f"there is no widget {name}"
        place = widgets.places[name]
        for across in stops:
            self.io.add_mouse_pos_event(*point_in(place, across))
            self.frames()
            self.io.add_mouse_button_event(0, True)
            self.frames()
        self.io.add_mouse_button_event(0, False)
        self.frames(2)

    def key(self, *keys):
        for down in (True, False):
            for key in keys:
                self.io.add_key_event(getattr(imgui.Key, key), down)
            self.frames(2)

    def enter(self, name, text):
        """Replaces a text box's contents."""
        self.click(name)
        self.key("mod_ctrl", "a")
        self.key("backspace")
        self.io.add_input_characters_utf8(text)
        self.frames()
        self.key("enter")

    def close(self):
        implot.destroy_context(self._contexts[1])
        imgui.destroy_context(self._contexts[0])


def assert_same_batch(made, shown):
    """`shown` maps fields to arrays as a `Batch` has them: a row for each env, cut short."""
    for field, expected in shown.items():
        values = getattr(made, field).numpy()
        if expected.ndim > 1:
            values = values.reshape(len(expected), -1, *expected.shape[2:])
            assert np.isnan(values[:, expected.shape[1] :]).all(), field
            values = values[:, : expected.shape[1]]
        np.testing.assert_array_equal(values, expected, field)


def fingerprint(batch):
    """Equal for two batches only if their geometry and verdicts are."""
    fields = ("position", "left", "orientation") if batch.is_gates else ("center", "outer")
    return tuple(np.nan_to_num(batch[name]).tobytes() for name in (*fields, "fail_mask"))
