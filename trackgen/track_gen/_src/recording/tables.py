"""Poses in a CSV file, as simulators log them and spreadsheets save them."""

import csv
import math
import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.results import GateSequence, Track
from track_gen._src.io.errors import Fault
from track_gen._src.io.text.decoding import plain_name, read_text, to_number
from track_gen._src.io.text.table import is_comment
from track_gen._src.recording.offsets import offsets_of, shifted
from track_gen._src.recording.recording import Recording, RecordingError
from track_gen._src.recording.referee import Referee

_ALIASES = {
    "time": "t time timestamp stamp seconds",
    "step": "step frame",
    "env": "env envid agent",
    "x": "x px posx positionx",
    "y": "y py posy positiony",
    "z": "z pz posz positionz",
    "yaw": "yaw heading psi theta",
    **{f"q{axis}": f"q{axis} quat{axis} orientation{axis}" for axis in "xyzw"},
}
_ROLES = {alias: role for role, aliases in _ALIASES.items() for alias in aliases.split()}
_LENGTHS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3}
_UNITS = {
    "time": {"s": 1.0, "sec": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    "yaw": {"rad": 1.0, "deg": math.pi / 180},
    **dict.fromkeys("xyz", _LENGTHS),
}
_QUATERNION = ("qx", "qy", "qz", "qw")
_STEP_SECONDS = 1 / 60
_MOST_POSES = 20_000_000  # steps times envs
_HEADER_WITHIN = 30  # lines
_ELSEWHERE = 10_000.0  # metres from a course
Columns = dict[str, NDArray[np.float64]]


def is_pose_table(path: str | os.PathLike[str]) -> bool:
    """Whether the file is text with a header that names x, y, and a time or a step."""
    try:
        _header(read_text(Path(path)).split("\n", _HEADER_WITHIN)[:_HEADER_WITHIN])
    except Fault:
        return False
    return True


def from_csv(
    path: str | os.PathLike[str], courses: Track | GateSequence, **options: Any
) -> Recording:
    """Drive the poses of a CSV file over `courses`; `options` are a :class:`Referee`'s.

    The header names `t` (or `step`), `x` and `y`, and optionally `z`, `env`, and `yaw` or
    `qx qy qz qw`. Without `z` an agent is at the height of the nearest point of its course, and
    without an orientation it faces where it goes. An agent with no row at some time is moved in a
    straight line between its rows. On loaded courses, x and y may be those of their files, such as
    UTM. Raises RecordingError, with the line.
    """
    referee = Referee(courses, **options)
    total = courses.layout.num_envs
    try:
        columns = _columns(read_text(Path(path)).split("\n"), total)
        envs, xy = columns["env"].astype(int), np.stack([columns["x"], columns["y"]], 1)
        columns["x"], columns["y"] = shifted(xy, offsets_of(courses)[envs]).T
        times = np.unique(columns["time"])
        if len(times) * total > _MOST_POSES:
            raise Fault(f"has {len(times):,} times for {total:,} envs: over {_MOST_POSES:,} poses")
        position = np.full((len(times), total, 3), np.nan, np.float32)
        orientation = np.tile(np.array([0, 0, 0, 1], np.float32), (len(times), total, 1))
        for env in np.unique(columns["env"]).astype(int).tolist():
            own = {role: values[columns["env"] == env] for role, values in columns.items()}
            position[:, env], orientation[:, env] = _poses(own, times, courses, env)
    except Fault as fault:
        place = f", line {fault.line}" if fault.line else ""
        raise RecordingError(f"{path}{place}: {fault}") from None
    for step, time in enumerate(times - times[0]):
        referee.step(float(time), position[step], orientation[step])
    return referee.recording


def _cells(line: str, mark: str) -> list[str]:
    if mark == " ":
        return line.split()
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=mark), [])]
    except csv.Error:
        return [line]


def _role(name: str) -> tuple[str | None, float]:
    if found := re.fullmatch(r"(.*[^\W_])[\W_]+([a-z]+)\W*", name[:80].lower()):
        role = _ROLES.get(plain_name(found[1]))
        if found[2] in _UNITS.get(role or "", ()):
            return role, _UNITS[role or ""][found[2]]
    return _ROLES.get(plain_name(name)), 1.0


def _header(lines: list[str]) -> tuple[int, str, list[tuple[str | None, float]]]:
    """Its line, the delimiter, and each column's role and unit."""
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for mark in ",;\t| ":
            roles = [_role(name) for name in _cells(line.lstrip("#% "), mark)]
            found = {role for role, _ in roles}
            if {"x", "y"} <= found and found & {"time", "step"}:
                return number, mark, roles
    raise Fault("has no header that names the columns t, x and y, such as t,x,y,yaw")


def _columns(lines: list[str], num_envs: int) -> Columns:
    first, mark, roles = _header(lines)
    found = [role for role, _ in roles if role]
    if twice := next((role for role in found if found.count(role) > 1), None):
        raise Fault(f"more than one column gives {twice}; keep one", first)
    if 0 < len(set(found) & set(_QUATERNION)) < 4:
        raise Fault("a quaternion needs all of the columns qx, qy, qz and qw", first)
    values: dict[str, list[float]] = {role: [] for role in (*found, "line")}
    for number, line in enumerate(lines[first:], first + 1):
        if not line.strip(' \t,;|"') or is_comment(line):
            continue
        if line == lines[first - 1]:  # logs that were joined end to end
            continue
        cells = _cells(line, mark)
        if any(cells[len(roles) :]):
            raise Fault(f"has {len(cells)} values under {len(roles)} column names", number)
        for (role, unit), cell in zip(roles, cells + [""] * len(roles), strict=False):
            if role is not None:
                values[role].append(_number(role, cell, unit, number, num_envs))
        values["line"].append(number)
    if not values["line"]:
        raise Fault("has a header but no rows")
    columns = {role: np.array(column) for role, column in values.items()}
    if "time" not in columns:
        columns["time"] = columns["step"] * _STEP_SECONDS
    return {"env": np.zeros(len(columns["time"]))} | columns


def _number(role: str, cell: str, unit: float, line: int, num_envs: int) -> float:
    value = to_number(cell)
    if value is None and role not in ("time", "step", "env") and cell.lower() == "nan":
        return math.nan
    if value is None or not abs(value * unit) < (1e19 if role == "time" else 1e12):
        raise Fault(f"{role} must be a finite number; got {cell!r:.60}", line)
    if role == "env" and not (value.is_integer() and 0 <= value < num_envs):
        raise Fault(f"env must be an integer from 0 to {num_envs - 1}; got {cell!r:.60}", line)
    return value * unit


def _poses(
    own: Columns, times: NDArray[np.float64], courses: Track | GateSequence, env: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """One agent's positions and orientations at `times`."""
    if (stalls := np.flatnonzero(np.diff(own["time"]) <= 0)).size:
        earlier, later = own["time"][stalls[0] : stalls[0] + 2]
        line = int(own["line"][stalls[0] + 1])
        raise Fault(f"time must rise for each env; got {later:g} after {earlier:g}", line)
    xy = np.stack([own["x"], own["y"]], 1)
    one = courses.view(env, env + 1)
    loop = (one.center if isinstance(one, Track) else one.position).numpy()
    loop = loop[np.isfinite(loop).all(1)]
    _check_near(xy, loop, env)
    points = np.column_stack([xy, own["z"] if "z" in own else _heights(xy, loop)])
    if "qw" in own:
        turns = np.stack([own[name] for name in _QUATERNION], 1)
    else:
        yaw = own["yaw"] if "yaw" in own else _headings(xy)
        turns = np.stack([0 * yaw, 0 * yaw, np.sin(yaw / 2), np.cos(yaw / 2)], 1)
    position = [np.interp(times, own["time"], axis, np.nan, np.nan) for axis in points.T]
    held = np.maximum(np.searchsorted(own["time"], times, "right") - 1, 0)
    return np.stack(position, 1), turns[held]


def _headings(xy: NDArray[np.float64]) -> NDArray[np.float64]:
    """A standing agent keeps the heading that it last had."""
    moves = np.nan_to_num(np.gradient(xy, axis=0)) if len(xy) > 1 else np.zeros_like(xy)
    moving = moves.any(1)
    latest = np.maximum.accumulate(np.where(moving, np.arange(len(xy)), moving.argmax()))
    return np.asarray(np.arctan2(moves[latest, 1], moves[latest, 0]))


def _check_near(xy: NDArray[np.float64], line: NDArray[Any], env: int) -> None:
    known = xy[np.isfinite(xy).all(1)]
    if len(known) and len(line):
        nearest = np.clip(known, line[:, :2].min(0), line[:, :2].max(0))
        if (gap := np.linalg.norm(known - nearest, axis=1).min()) > _ELSEWHERE:
            raise Fault(
                f"no pose of env {env} comes within {gap / 1000:,.0f} km of its course: give the "
                "poses in the same coordinates as the course's file"
            )


def _heights(xy: NDArray[np.float64], line: NDArray[Any]) -> NDArray[Any]:
    from scipy.spatial import KDTree  # slow to import

    if not len(line):
        return np.zeros(len(xy))
    return np.asarray(line[KDTree(line[:, :2]).query(np.nan_to_num(xy))[1], 2])
