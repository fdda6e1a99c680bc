"""Gate courses for TOGT-Planner and lsy_drone_racing."""

import numpy as np

from track_gen.io import _lines as lines
from track_gen.io._courses import GateCourse
from track_gen.io._lines import Array
from track_gen.io._options import ExportOptions
from track_gen.io._spelling import listed

_REST = "[0.0, 0.0, 0.0]"


def togt(course: GateCourse, _: ExportOptions) -> bytes:
    """One lap from a hover before gate 0 to a hover after the last gate."""
    names = [f"Gate{i + 1}" for i in range(len(course.position))]
    blocks = [
        f"{state}:\n  pos: [{listed(place)}]\n  vel: {_REST}\n  acc: {_REST}\n  jer: {_REST}\n"
        f"  rot: [1.0, 0.0, 0.0, 0.0]\n  cthrustmass: 9.8066\n  euler: {_REST}\n"
        for state, place in zip(("initState", "endState"), _ends(course), strict=True)
    ]
    blocks.append(f"orders: {names}\n")
    angles = np.degrees([0 * course.yaw, course.pitch - np.pi / 2, course.yaw]).T
    for name, place, rpy, side in zip(
        names, course.position + course.shift, angles, 2 * course.half_size, strict=True
    ):
        blocks.append(
            f"{name}:\n  type: 'RectanglePrisma'\n  position: [{listed(place)}]\n"
            f"  rpy: [{listed(rpy)}]\n  width: {side:.6f}\n  height: {side:.6f}\n"
            f"  marginW: {side / 3:.6f}\n  marginH: {side / 3:.6f}\n"
            "  length: 0.0\n  midpoints: 0\n  stationary: true\n"
        )
    return "\n".join(blocks).encode()


def lsy(course: GateCourse, _: ExportOptions) -> bytes:
    """The track section of a level. `opening` is for our reader: lsy's gates have one size."""
    position, yaw = course.position + course.shift, course.yaw
    blocks = ["[env.track]\nrandomize = false\nobstacles = []\n"]
    for i, place in enumerate(position):
        blocks.append(
            f"[[env.track.gates]]\npos = [{listed(place)}]\n"
            f"rpy = [{listed([0.0, course.pitch[i], yaw[i]])}]\n"
            f"opening = {2 * course.half_size[i]:.6f}\n"
        )
    start = _ends(course)[0] * [1, 1, 0] + [0, 0, 0.01]
    blocks.append(
        f"[[env.track.drones]]\npos = [{listed(start)}]\nrpy = [{listed([0.0, 0.0, yaw[0]])}]\n"
        f"vel = {_REST}\nang_vel = {_REST}\n"
    )
    inside, room = np.vstack([position, start]), max(1.0, 4 * course.half_size.max())
    low, high = inside.min(0) - room, inside.max(0) + room
    low[2] = min((position[:, 2] - course.half_size).min(), 0.0) - 1e-3
    blocks.append(
        "[env.track.safety_limits]\n"
        f"pos_limit_low = [{listed(low)}]\npos_limit_high = [{listed(high)}]\n"
    )
    return "\n".join(blocks).encode()


def _ends(course: GateCourse) -> tuple[Array, Array]:
    """Level with the first and the last gate, within the leg that would close the lap."""
    level = lines.unit(course.forward * [1, 1, 0])
    first, last = (course.position + course.shift)[[0, -1]]
    room = max(0.4 * float(np.linalg.norm(first - last)), course.half_size[0])
    return first - level[0] * room, last + level[-1] * room
