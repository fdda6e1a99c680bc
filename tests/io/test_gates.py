import tomllib

import numpy as np
import pytest
import warp as wp
import yaml
from scipy.spatial.transform import Rotation

from tests.io.shapes import read_one, written
from track_gen import io, settings
from track_gen.course import Course, FixedCourses

LAP = [[0, 0, 2], [10, 2, 1], [12, 12, 4], [12, 12, 1], [1, 9, 2]]


@pytest.mark.parametrize("format", ["togt", "lsy"])
def test_gates_come_back_as_the_same_batch(tmp_path, format):
    batch = settings.preset("gates-3d").with_values(num_envs=4).build().result
    again = io.load_gates(io.save(batch, tmp_path, format, keep_invalid=True))
    assert again.count.numpy().tolist() == batch.count.numpy().tolist()
    for name in "position", "tangent", "forward", "orientation", "half_size", "left", "right":
        ours, theirs = (getattr(b, name).numpy() for b in (batch, again))
        np.testing.assert_allclose(theirs[~np.isnan(theirs)], ours[~np.isnan(ours)], atol=1e-4)


def test_each_planner_sees_the_gates_facing_the_right_way(tmp_path, gates):
    course = gates[0]
    togt = yaml.safe_load(io.save(course, tmp_path / "a.yaml", "togt")[0].read_text())
    angles = [togt[name]["rpy"] for name in togt["orders"]]
    normals = Rotation.from_euler("xyz", angles, degrees=True).apply([0, 0, -1])
    np.testing.assert_allclose(normals, course.forward, atol=1e-5)
    assert (course.position[0] - togt["initState"]["pos"]) @ course.forward[0] > 0
    lsy = tomllib.loads(io.save(course, tmp_path / "a.toml", "lsy")[0].read_text())["env"]["track"]
    normals = Rotation.from_euler("xyz", [gate["rpy"] for gate in lsy["gates"]]).apply([1, 0, 0])
    np.testing.assert_allclose(normals, course.forward, atol=1e-5)
    assert (course.position > lsy["safety_limits"]["pos_limit_low"]).all()
    assert (course.position < lsy["safety_limits"]["pos_limit_high"]).all()


def test_laps_fold_gates_stack_and_headings_come_from_neighbours(tmp_path):
    course = read_one(tmp_path, f"gates: {LAP * 2 + LAP[:3]}", "t.yaml", width=2)
    assert (course.format, course.valid, course.min_width) == ("rpg", True, 2)
    assert course.position.tolist() == LAP
    way = (np.roll(LAP, -1, 0) - np.roll(LAP, 1, 0)) * [1, 1, 0]
    np.testing.assert_allclose(course.forward, way / np.linalg.norm(way, axis=1)[:, None])


def test_a_gate_flown_twice_in_a_lap_stays(tmp_path):
    course = read_one(tmp_path, f"gates: {[*LAP, LAP[0], [-9, -9, 2], [0, -9, 2]]}", "t.yaml")
    assert (len(course.position), course.valid, course.has_width) == (8, True, False)


def test_gates_that_cut_each_other_are_a_problem(tmp_path):
    poses = [([0, 0, 1], 0), ([0.1, 0.05, 1.1], 1.5), ([3, 3, 1], 3)]
    text = "".join(f"[[env.track.gates]]\npos = {p}\nrpy = [0, 0, {yaw}]\n" for p, yaw in poses)
    course = read_one(tmp_path, text, "level")
    assert (course.format, course.min_width) == ("lsy", 0.4)
    assert [problem.message for problem in course.problems] == [
        "gates 0 and 1 cut through each other"
    ]


def test_a_course_runs_on_loaded_gates(tmp_path, device):
    batch = io.load_gates(written(tmp_path, f"gates: {LAP}"), device, width=2)
    course = Course.gates(FixedCourses(batch))
    position = wp.zeros(1, wp.vec3, device)
    course.bind(position)
    (lap,) = batch.courses
    for gate in [*range(5), 0]:
        for side in -0.3, 0.3:
            position.assign(np.float32([lap.position[gate] + side * lap.forward[gate]]))
            result = course.step()
    assert result.events.laps.numpy().tolist() == [1]


def test_the_wrong_kind_is_refused(tmp_path, roads, gates):
    with pytest.raises(io.FileError, match="use load_gates"):
        io.load_tracks(written(tmp_path, f"gates: {LAP}"))
    with pytest.raises(io.FileError, match="use load_tracks"):
        io.load_gates(io.save(roads[0], tmp_path / "a.csv", "centerline"))
    with pytest.raises(io.FileError, match="fsds cannot hold gates; these can: togt"):
        io.save(gates, tmp_path, "fsds")
    with pytest.raises(io.FileError, match=r"line 1: orders\[0\] names 'A'"):
        read_one(tmp_path, "orders: [A]", "t.yaml")
