"""Poses in a CSV file, as simulators log them and spreadsheets save them."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.files.faults import Fault, faults_as
from track_gen._src.core.files.table import METRES, RADIANS, Vocabulary, has_header, parse_table
from track_gen._src.core.files.text import read_text
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.recording.offsets import offsets_of, shifted
from track_gen._src.recording.recording import Recording, RecordingError
from track_gen._src.recording.referee import Referee

_COLUMNS = Vocabulary(
    aliases={
        "time": "t timestamp stamp seconds",
        "step": "frame",
        "env": "envid agent",
        **{axis: f"p{axis} pos{axis} position{axis}" for axis in "xyz"},
        "yaw": "heading psi theta",
        **{f"q{axis}": f"quat{axis} orientation{axis}" for axis in "xyzw"},
    },
    units={
        "time": {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
        "yaw": RADIANS,
        **dict.fromkeys("xyz", METRES),
    },
    needs=[{"x", "y", "time"}, {"x", "y", "step"}],
)
_QUATERNION = ("qx", "qy", "qz", "qw")
_STEP_SECONDS = 1 / 60
_MOST_POSES = 20_000_000  # steps times envs
_ELSEWHERE = 10_000.0  # metres from a course
Columns = dict[str, NDArray[np.float64]]


def is_pose_table(path: str | os.PathLike[str]) -> bool:
    """Whether the file is text with a header that names x, y, and a time or a step."""
    try:
        return has_header(read_text(Path(path)), _COLUMNS)
    except Fault:
        return False


def from_csv(
    path: str | os.PathLike[str], courses: Track | GateSequence, **options: Any
) -> Recording:
    """Drive the poses of a CSV file over `courses`; `options` are a `Referee`'s.

    The header names `t` (or `step`), `x` and `y`, and optionally `z`, `env`, and `yaw` or
    `qx qy qz qw`. Without `z` an agent is at the height of the nearest point of its course, and
    without an orientation it faces where it goes. An agent with no row at some time is moved in a
    straight line between its rows. On loaded courses, x and y may be those of their files, such as
    UTM. Raises RecordingError, with the line.
    """
    referee = Referee(courses, **options)
    total = courses.layout.num_envs
    with faults_as(RecordingError, path):
        columns = _columns(read_text(Path(path)), total)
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
    for step, time in enumerate(times - times[0]):
        referee.step(float(time), position[step], orientation[step])
    return referee.recording


def _columns(text: str, num_envs: int) -> Columns:
    table = parse_table(text, _COLUMNS)
    if table.header is None:
        raise Fault("has no header that names the columns t, x and y, such as t,x,y,yaw")
    if 0 < len(table.columns.keys() & _QUATERNION) < 4:
        raise Fault("a quaternion needs all of the columns qx, qy, qz and qw", table.header.line)
    counters = [role for role in ("time", "step", "env") if role in table.columns]
    pose = [role for role in table.columns if role not in counters]
    columns = {"env": np.zeros(len(table.rows)), "line": np.array(table.lines())}
    columns |= zip(counters, table.numbers(*counters, most=1e19).T, strict=True)
    columns |= zip(pose, table.numbers(*pose, most=1e12, unknown=["nan"]).T, strict=True)
    if (strays := np.flatnonzero(~np.isin(columns["env"], np.arange(num_envs)))).size:
        written, line = table.words("env")[strays[0]], table.rows[strays[0]].line
        raise Fault(f"env must be an integer from 0 to {num_envs - 1}; got {written!r:.60}", line)
    if "time" not in columns:
        columns["time"] = columns["step"] * _STEP_SECONDS
    return columns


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
