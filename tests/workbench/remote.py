"""Runs the real app, and answers a test's questions between its frames."""

import ctypes
import sys
from multiprocessing.connection import Connection

from workbench.__main__ import main


def press_close_button():
    """As a window manager would."""
    glfw = ctypes.CDLL(sys.modules["polyscope_bindings"].__file__)
    glfw.glfwGetCurrentContext.restype = ctypes.c_void_p
    glfw.glfwSetWindowShouldClose(ctypes.c_void_p(glfw.glfwGetCurrentContext()), 1)


def answer_between_frames(connection):
    from workbench.app import App
    from workbench.kit import widgets

    plain_tick = App.tick

    def tick(app):
        plain_tick(app)
        if connection.poll():
            desk = app.desk
            names = {"app": app, "desk": desk, "bench": desk.bench, "places": widgets.places}
            names |= {"batch": desk.bench.batch, "config": desk.bench.settings.config}
            names |= {"camera": desk.viewpoint.camera, "press_close_button": press_close_button}
            try:
                connection.send(eval(connection.recv(), names))
            except Exception as error:
                connection.send(error)

    App.tick = tick


if __name__ == "__main__":
    answer_between_frames(Connection(int(sys.argv[1])))
    sys.exit(main(sys.argv[2:]))
