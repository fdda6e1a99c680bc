"""Gate courses for TOGT-Planner and lsy_drone_racing."""

from typing import Any

import numpy as np
import tomlkit

from track_gen._src.io import lines
from track_gen._src.io.courses.records import GateCourse
from track_gen._src.io.lines import Array
from track_gen._src.io.read.gates import LSY_OPENING, LSY_POLE
from track_gen._src.io.text.spelling import Quoted, listed, rounded, yaml_bytes
from track_gen._src.io.write.options import ExportOptions

_REST = [0.0, 0.0, 0.0]
_ARENA = np.array([[-3.0, -3.0, 0.0], [3.0, 3.0, 2.5]])
"""lsy ends an episode outside it, whatever the level says."""
_REACH = 2.7  # from the arena's middle, of what we place
_POLE_TOP = 1.55


def _race_keys(course: GateCourse, gate: int, move: Array) -> dict[str, Any]:
    """Keys for our own reader, which neither program knows."""
    keys: dict[str, Any] = {"flag": int(course.flag[gate])} if course.flag[gate] else {}
    if course.guided[gate]:
        keys["via"] = rounded(course.via[gate] + move)
        keys["via_forward"] = rounded(course.via_forward[gate])
    return keys


def togt(course: GateCourse, _: ExportOptions) -> bytes:
    """One lap from a hover to a hover."""
    names = [f"Gate{i + 1}" for i in range(len(course.position))]
    start, end = (
        {"pos": place, "vel": _REST, "acc": _REST, "jer": _REST, "rot": [1.0, 0.0, 0.0, 0.0]}
        | {"cthrustmass": 9.8066, "euler": _REST}
        for place in rounded(_ends(course) + course.shift)
    )
    angles = np.degrees([0 * course.yaw, course.pitch - np.pi / 2, course.yaw]).T
    gates = {
        name: {"type": Quoted("RectanglePrisma"), "position": rounded(place), "rpy": rounded(rpy)}
        | dict.fromkeys(["width", "height"], rounded(side))
        | dict.fromkeys(["marginW", "marginH"], rounded(side / 3))
        | {"length": 0.0, "midpoints": 0, "stationary": True}
        | _race_keys(course, k, course.shift)
        for k, (name, place, rpy, side) in enumerate(
            zip(names, course.position + course.shift, angles, 2 * course.half_size, strict=True)
        )
    }
    return yaml_bytes(
        {"initState": start, "endState": end, "orders": tuple(map(Quoted, names)), **gates}
    )


def lsy(course: GateCourse, _: ExportOptions) -> bytes:
    """The track section of a level. `opening` is for our reader: lsy's gates have one size.

    A flag becomes one of lsy's poles, which also holds the flag's opening and number for us.
    """
    move = _into_arena(course)
    position, yaw = course.position + move, course.yaw
    starts = course.starts + np.r_[move, 0, 0, 0]
    if not len(starts):
        ahead = (_ends(course)[0] + move).clip(-_REACH, _REACH)
        starts = np.array([[*ahead[:2], 0.01, 0.0, 0.0, yaw[0]]])
    tops = course.obstacles[:, :3] + course.obstacles[:, 3:6] * [0, 0, 1] + move
    if not len(tops) and not course.flag.any():
        tops = _out_of_the_way(position, starts[0, :3])[None]
    limits = _ARENA - [[0, 0, 1e-3], [0, 0, 0]] if course.limits is None else course.limits + move
    low, high = rounded(limits)
    angles = np.column_stack([0 * yaw, course.pitch, yaw])
    gates = [
        {"pos": rounded(position[k]), "rpy": rounded(angles[k]), "opening": rounded(2 * half)}
        | _race_keys(course, k, move)
        for k, half in enumerate(course.half_size)
    ]
    aside = course.flag[:, None] * course.axes[:, 1]
    poles = course.poles + move + aside * LSY_POLE[0] + np.outer(course.half_size, [0, 0, 1])
    flags = [
        {"pos": rounded(poles[k]), "number": k, "gate": gates[k]}
        for k in np.flatnonzero(course.flag).tolist()
    ]
    track = {
        "randomize": False,
        "gates": [gate for gate in gates if "flag" not in gate],
        "obstacles": [{"pos": top} for top in rounded(tops)] + flags,
        "drones": [
            {"pos": start[:3], "rpy": start[3:], "vel": _REST, "ang_vel": _REST}
            for start in rounded(starts)
        ],
        "safety_limits": {"pos_limit_low": low, "pos_limit_high": high},
    }
    return tomlkit.dumps({"env": {"track": track}}).encode()


def lsy_notes(course: GateCourse) -> list[str]:
    notes = []
    if (move := _into_arena(course) - course.shift).any():
        notes.append(f"moved it by ({listed(move, decimals=2)}), into lsy's arena")
    if flags := np.count_nonzero(course.flag):
        notes.append(f"lsy has no flags: wrote {flags} as poles, which it lets a drone pass anyhow")
    elif not len(course.obstacles):
        notes.append("lsy needs an obstacle, so a pole stands out of the way")
    if (course.frame != np.arange(len(course.frame))).any():
        notes.append("lsy flies each gate once, so a gate that is flown twice is two in one place")
    if np.abs(2 * course.half_size - LSY_OPENING).max() > 1e-4:
        notes.append(f"lsy's gates open {LSY_OPENING:g} m, whatever the size of these")
    return notes


def _extent(course: GateCourse) -> tuple[Array, Array]:
    reach = np.abs(course.axes[:, 1:]).sum(1) * course.half_size[:, None]
    places = np.vstack([course.position - reach, course.position + reach, course.starts[:, :3]])
    return places.min(0) + course.shift, places.max(0) + course.shift


def lsy_misfit(course: GateCourse) -> str:
    """Why lsy cannot fly it, or nothing."""
    low, high = _extent(course)
    if not (high - low > _ARENA[1] - _ARENA[0]).any():
        return ""
    size = " x ".join(f"{side:.3g}" for side in high - low)
    return (
        f"the course takes {size} m, and lsy ends an episode outside its arena of "
        "6 x 6 x 2.5 m. The presets lsy and lsy-race make courses that fit"
    )


def _into_arena(course: GateCourse) -> Array:
    """What to add for the course to lie in lsy's arena. Where it can, it keeps its coordinates."""
    if lsy_misfit(course):
        return np.asarray(course.shift)
    low, high = _extent(course)
    is_out = (low < _ARENA[0] - 1e-6) | (high > _ARENA[1] + 1e-6)
    return np.asarray(course.shift + is_out * (_ARENA.mean(0) - (low + high) / 2))


def _out_of_the_way(gates: Array, start: Array) -> Array:
    """The top of a pole, where the arena is furthest from the flight."""
    across = np.linspace(-_REACH, _REACH, 7)
    places = np.stack(np.meshgrid(across, across), -1).reshape(-1, 2)
    room = np.minimum(
        *(lines.nearest(way, places)[1] for way in (gates, np.vstack([start, gates])))
    )
    return np.array([*places[room.argmax()], _POLE_TOP])


def _ends(course: GateCourse) -> Array:
    """The file's; or else level with the first and the last gate, within the closing leg."""
    level = lines.unit(course.forward * [1, 1, 0])
    first, last = course.position[[0, -1]]
    room = max(0.4 * float(np.linalg.norm(first - last)), course.half_size[0])
    start, finish = first - level[0] * room, last + level[-1] * room
    if course.guided[-1]:  # which is known to be clear
        finish, start = course.guide(10)[-1, [4, 6]]
    start = course.starts[0, :3] if len(course.starts) else start
    return np.array([start, finish if course.finish is None else course.finish])
