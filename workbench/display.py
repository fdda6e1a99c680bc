"""Finds out what this machine can draw with.

A display without OpenGL 3.3 crashes the process that opens it, so a child process tries first.
"""

import os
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
os._exit(0 if GL.glGetString(GL.GL_VERSION) else 1)
"""


class Display(NamedTuple):
    backend: str | None
    """Polyscope's name for it, or None if there is no OpenGL at all."""
    why_no_window: str = ""


class Probe:
    """Starts at once, and runs beside the app's own start-up until `result` is asked for."""

    def __init__(self) -> None:
        self._is_linux = sys.platform == "linux"
        self._first = OFFSCREEN if self._is_linux and not os.environ.get("DISPLAY") else WINDOW
        self._trial = _start(self._first)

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
        return Display(backend, why)

    def close(self) -> None:
        self._trial.kill()
        self._trial.wait()

    def _succeeded(self) -> bool:
        try:
            return self._trial.wait(_SECONDS_TO_ANSWER) == 0
        except subprocess.TimeoutExpired:
            self.close()
            return False


def _environment(backend: str) -> dict[str, str]:
    """On a Wayland desktop PyOpenGL would guess EGL, while Polyscope's window is an X11 one."""
    if sys.platform != "linux":
        return {}
    return {"PYOPENGL_PLATFORM": "egl" if backend == OFFSCREEN else "glx"}


def _start(backend: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _TRIAL, backend],
        env=os.environ | _environment(backend),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
