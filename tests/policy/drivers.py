"""Scripted policies and round tracks, about which mechanics says what must happen."""

from pathlib import Path

import numpy as np

from track_gen.settings import preset

SOURCE = """
import numpy as np

def drive(seen):
    x, y = seen[:, 14], seen[:, 15]
    steering = np.arctan(0.66 * y / (x * x + y * y)) / 0.4189
    return np.stack([steering, {speed} - seen[:, 0]], 1)
"""


def cruiser(speed):
    """Steers for the centerline, at one speed."""
    names = {}
    exec(SOURCE.format(speed=speed), names)
    return names["drive"]


def constant(*action):
    return lambda seen: np.tile(action, (len(seen), 1))


def ring(radius, width=2.0, name="ring"):
    """A file of a counter-clockwise circle that starts on the x axis."""
    angle = np.linspace(0, 2 * np.pi, 120, endpoint=False)
    rows = np.c_[radius * np.cos(angle), radius * np.sin(angle), np.full((120, 2), width / 2)]
    np.savetxt(f"{name}.csv", rows, delimiter=",", header="x_m,y_m,w_tr_right_m,w_tr_left_m")
    return Path(f"{name}.csv")


def short_laps(count):
    """Tracks for an F1TENTH car that take a few seconds. About a third are invalid."""
    return preset("f1tenth").with_values(lap_length_range=(50, 70), num_envs=count)
