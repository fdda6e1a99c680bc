"""Races in files."""

import re
import tomllib

import numpy as np
import pytest

from tests.generation.races import EVERYTHING, races
from track_gen import io

FIELDS = "position", "forward", "half_size", "flag", "via", "via_forward", "frame", "axes"


def saved(course, path, format):
    return io.save(course, path, format)[0]


@pytest.mark.parametrize("format", ["npz", "togt", "lsy"])
def test_a_race_comes_back_whole(format, tmp_path):
    for k, course in enumerate(races(6, "lsy-race", **EVERYTHING)[2]):
        (again,) = io.read(saved(course, tmp_path / f"{k}{io.FORMATS[format].suffix}", format))
        assert again.valid and not again.notes and not len(again.obstacles)
        for name in FIELDS:
            np.testing.assert_allclose(getattr(again, name), getattr(course, name), atol=1e-5)


def test_lsy_gets_poles_for_flags(tmp_path):
    course = races(6, "lsy-race", **EVERYTHING)[2][0]
    track = tomllib.loads(saved(course, tmp_path / "a.toml", "lsy").read_text())["env"]["track"]
    flags = course.flag != 0
    assert len(track["gates"]) == (~flags).sum()
    poles = np.array([pole["pos"] for pole in track["obstacles"]]) - course.position[flags]
    left = (poles * np.cross([0, 0, 1], course.forward[flags])).sum(1)
    np.testing.assert_allclose(left, 0.215 * course.flag[flags], atol=1e-5)


def test_a_mesh_has_each_frame_once(tmp_path):
    course = races(6, "lsy-race", **EVERYTHING)[2][0]
    text = saved(course, tmp_path / "a.obj", "obj").read_text()
    _, firsts = np.unique(course.position, axis=0, return_index=True)
    names = [f"{'flag' if course.flag[k] else 'gate'}_{k}" for k in sorted(firsts)]
    assert re.findall(r"^o (\w+)", text, re.M) == names and len(names) == len(course.position) - 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (r"flag = -?1", "flag = 2", "flag must be 1 for a pole on the left"),
        (r"flag = -?1", "", "flag"),
        (r"number = \d+", "number = 99", "number must be a whole number from 0 to"),
        (r"via_forward = .*", "via_forward = [0, 0, 0]", "must be a direction"),
    ],
)
def test_bad_keys_of_a_race_are_named(old, new, message, tmp_path):
    path = saved(races(6, "lsy-race", **EVERYTHING)[2][0], tmp_path / "a.toml", "lsy")
    path.write_text(re.sub(old, new, path.read_text(), count=1))
    with pytest.raises(io.FileError, match=message):
        io.read(path)


def test_a_guide_that_runs_into_a_frame_is_left_out(tmp_path):
    course = races(6, "lsy-race", **EVERYTHING)[2][0]
    path, post = (
        saved(course, tmp_path / "a.toml", "lsy"),
        course.position[0] + 0.2 * course.axes[0, 1],
    )
    path.write_text(re.sub(r"via = .*", f"via = {post.tolist()}", path.read_text(), count=1))
    (again,) = io.read(path)
    assert not again.guided.any() and "left out the guide" in again.notes[0]


def test_a_flat_gate_in_a_togt_file_keeps_its_yaw(tmp_path):
    gates = [([0, 0, 3], [0, 0, 30]), ([5, 0, 1], [0, -90, 45]), ([0, 5, 4], [0, -90, 200])]
    blocks = (
        f"G{k}: {{position: {at}, rpy: {rpy}, width: 1}}\n" for k, (at, rpy) in enumerate(gates)
    )
    (tmp_path / "a.yaml").write_text("orders: [G0, G1, G2]\n" + "".join(blocks))
    (course,) = io.read(tmp_path / "a.yaml")
    np.testing.assert_allclose(np.degrees([course.yaw[0], course.pitch[0]]), [30, 90], atol=1e-3)
