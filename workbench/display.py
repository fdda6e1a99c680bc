"""Finds out what this machine can draw with.

A display without OpenGL 3.3 crashes the process that opens it, so a child process tries first.
"""

import os
import re
import subprocess
import sys
from typing import NamedTuple

WINDOW, OFFSCREEN = "openGL3_glfw", "openGL3_egl"
_SECONDS_TO_ANSWER = 30
_TRIAL = """
import os, sys
if sys.platform != "win32":
    import resource
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
import polyscope
polyscope.set_use_prefs_file(False)
polyscope.set_window_size(64, 64)
polyscope.init(sys.argv[1])
from OpenGL import GL
print("works" if GL.glGetString(GL.GL_VERSION) else "", flush=True)
if sys.argv[1] == "openGL3_glfw":  # Polyscope cannot say how large the screen is
    import glfw
    glfw.init()
    print(*glfw.get_monitor_workarea(glfw.get_primary_monitor())[2:], flush=True)
os._exit(0)
"""


class Display(NamedTuple):
    backend: str | None
    """Polyscope's name for it, or None if there is no OpenGL at all."""
    why_no_window: str = ""
    work_area: tuple[int, int] | None = None
    """The size of the screen, less the desktop's own bars."""


class Probe:
    """Starts at once, and runs beside the app's own start-up until `result` is asked for."""

    def __init__(self) -> None:
        self._is_linux = sys.platform == "linux"
        self._first = OFFSCREEN if self._is_linux and not os.environ.get("DISPLAY") else WINDOW
        self._trial = _start(self._first)
        self._work_area: tuple[int, int] | None = None

    def result(self) -> Display:
        """Also points PyOpenGL at the backend, so call it before that is imported."""
        backend = self._first if self._succeeded() else None
        why = "" if backend == WINDOW else "there is no display"
        if backend is None and self._first == WINDOW:
            name = f"display {os.environ['DISPLAY']}" if self._is_linux else "the display"
            why = f"{name} cannot be opened with OpenGL 3.3"
            if self._is_linux:
                self._trial = _start(OFFSCREEN)
                backend = OFFSCREEN if self._succeeded() else None
        if backend is not None:
            os.environ.update(_environment(backend))
        return Display(backend, why, self._work_area)

    def close(self) -> None:
        if self._trial.returncode is None:
            self._trial.kill()
            self._trial.communicate()

    def _succeeded(self) -> bool:
        try:
            answer = self._trial.communicate(timeout=_SECONDS_TO_ANSWER)[0]
        except subprocess.TimeoutExpired:
            self.close()
            return False
        if found := re.search(rb"works\s+([1-9]\d*) ([1-9]\d*)", answer):
            self._work_area = int(found[1]), int(found[2])
        return b"works" in answer


def _environment(backend: str) -> dict[str, str]:
    """On a Wayland desktop PyOpenGL would guess EGL, while Polyscope's window is an X11 one."""
    if sys.platform != "linux":
        return {}
    return {"PYOPENGL_PLATFORM": "egl" if backend == OFFSCREEN else "glx"}


def _start(backend: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _TRIAL, backend],
        env=os.environ | _environment(backend) | {"PYGLFW_LIBRARY_VARIANT": "x11"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
