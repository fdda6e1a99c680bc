import tomllib

import numpy as np
import pytest
import shapely
import tomlkit
import warp as wp
import yaml
from scipy.spatial.transform import Rotation

from tests.io.shapes import read_one, trackgen, written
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
    with pytest.raises(io.FileError, match="fsds cannot hold gates; these can: raceline, togt"):
        io.save(gates, tmp_path, "fsds")
    with pytest.raises(io.FileError, match=r"line 1: orders\[0\] names 'A'"):
        read_one(tmp_path, "orders: [A]", "t.yaml")


def togt_text(passes):
    blocks = [
        f"G{i}: {{position: [{x}, {y}, 1.5], rpy: [0, {pitch}, 0], width: 1.5, height: 1.5}}\n"
        for i, (x, y, pitch) in enumerate(passes)
    ]
    return f"orders: {[f'G{i}' for i in range(len(passes))]}\n" + "".join(blocks)


@pytest.mark.parametrize("laps", [1, 2])
@pytest.mark.parametrize("back", [90, -90], ids=["turned round", "as on the way out"])
def test_a_gate_flown_the_other_way_is_another_pass(tmp_path, back, laps):
    passes = [
        (0, 0, -90),
        (8, 0, -90),
        (14, 5, -90),
        (8, 0, back),
        (0, 0, 90 if laps > 1 else back),
    ]
    course = read_one(tmp_path, togt_text(passes * laps), "t.yaml")
    assert course.valid
    assert course.position[:, 0].tolist() == [0, 8, 14, 8, 0]
    np.testing.assert_allclose(course.forward[:, 0], [1, 1, 1, -1, -1])


def test_a_lap_that_ends_on_its_first_gate_folds_however_that_is_turned(tmp_path):
    lap = [(0, 0, -90), (8, 3, -90), (0, 9, 90), (-8, 3, -90)]
    for pitch in -90, 90:
        course = read_one(tmp_path, togt_text([*lap, (0, 0, pitch), lap[1]]), "t.yaml")
        assert len(course.position) == 4


def test_there_and_back_without_headings_shares_its_frames(tmp_path):
    out = [[0, 0, 1], [8, 1, 1], [14, 5, 1], [14, -5, 1]]
    course = read_one(tmp_path, f"gates: {[*out, out[1], out[0]]}", "t.yaml")
    assert (len(course.position), course.valid) == (6, True)
    np.testing.assert_allclose(course.forward[[5, 4]], -course.forward[:2])


def test_a_guessed_opening_gives_way_to_a_known_one(tmp_path):
    text = (
        "orders: [A, B, C]\nA: {position: [0, 0, 2], rpy: [0, -90, 0], width: 3}\n"
        "B: {position: [0.3, 1, 2], rpy: [0, -90, 90]}\nC: {position: [9, 9, 2]}"
    )
    assert read_one(tmp_path, text, "t.yaml").valid
    assert not read_one(tmp_path, text, "t.yaml", width=1).valid


LEVEL = {
    "gates": [{"pos": p, "rpy": [0, 0, 1]} for p in ([1, 0, 0.7], [0, 1, 1.2], [-1, 0, 0.7])],
    "obstacles": [{"pos": [0.5, 0.5, 1.55]}, {"pos": [-1.5, 0.25, 1.0]}],
    "drones": [
        {"pos": [-2, -1, 0.01], "rpy": [0, 0, 0.5]},
        {"pos": [-2, 1, 0.01], "rpy": [0, 0, 0]},
    ],
    "safety_limits": {"pos_limit_low": [-2.5, -1.5, -0.001], "pos_limit_high": [2.5, 1.5, 2]},
}


def level(folder, **changes):
    return written(folder, tomlkit.dumps({"env": {"track": LEVEL | changes}}), "level.toml")


def as_lsy(folder, course):
    (path,) = io.save(course, folder / "out.toml", "lsy", force=True, strict=True)
    return tomllib.loads(path.read_text())["env"]["track"]


def test_an_lsy_level_keeps_its_obstacles_starts_and_limits(tmp_path, capsys):
    path = level(tmp_path)
    for course in io.read(path), io.read(io.save(io.load_gates(path), tmp_path / "a.npz", "npz")):
        track = as_lsy(tmp_path, course)
        assert track["obstacles"] == LEVEL["obstacles"]
        assert [{k: d[k] for k in ("pos", "rpy")} for d in track["drones"]] == LEVEL["drones"]
        assert track["safety_limits"] == LEVEL["safety_limits"]
    err = trackgen(capsys, "convert", path, "--format", "togt", "--out", tmp_path / "t.yaml")[2]
    assert "togt has no obstacles: left out 2" in err
    assert io.read(tmp_path / "t.yaml")[0].starts[0, :3].tolist() == [-2, -1, 0.01]


def test_a_randomized_level_and_a_pole_in_a_gate_are_named(tmp_path):
    with pytest.raises(io.FileError, match=r"env\.track\.randomize is true.*placeholders"):
        io.read(level(tmp_path, randomize=True))
    (course,) = io.read(level(tmp_path, obstacles=[{"pos": [0, 1.02, 1.55]}]))
    assert [problem.message for problem in course.problems] == ["obstacle 0 stands in gate 1"]


def test_the_lsy_preset_makes_levels_that_lsy_can_run(tmp_path):
    io.generate(settings.preset("lsy"), 40, "lsy", tmp_path)
    for path in tmp_path.glob("*.toml"):
        track = tomllib.loads(path.read_text())["env"]["track"]
        gates, (pole,), (start,) = (
            np.array([thing["pos"] for thing in track[key]])
            for key in ("gates", "obstacles", "drones")
        )
        assert {gate["opening"] for gate in track["gates"]} == {0.4}
        assert np.abs(np.vstack([gates, start, pole])[:, :2]).max() <= 2.7
        assert 0.7 - 1e-5 <= gates[:, 2].min() <= gates[:, 2].max() <= 1.2 + 1e-5
        assert np.hypot(*(gates - start)[:, :2].T).min() > 0.3
        flight = shapely.LineString([start, *gates])
        assert flight.distance(shapely.Point(pole)) > 1


def test_a_course_is_moved_into_lsys_arena_or_refused(tmp_path):
    small = np.divide(LAP, 4)
    course = read_one(tmp_path, f"gates: {np.add(small, [40, 0, 0]).tolist()}", "t.yaml", width=0.4)
    places = np.array([gate["pos"] for gate in as_lsy(tmp_path, course)["gates"]])
    np.testing.assert_allclose(places - places[0], small - small[0], atol=1e-5)
    assert np.abs(places[:, 0]).max() < 2
    assert "into lsy's arena" in io.FORMATS["lsy"].notes_for(course)[0]
    with pytest.raises(io.FileError, match=r"takes 12.* m, and lsy ends .* 6 x 6 x 2.5 m"):
        as_lsy(tmp_path, large := read_one(tmp_path, f"gates: {LAP}", "t.yaml", width=0.4))
    with pytest.warns(UserWarning, match="6 x 6 x 2.5 m"):
        (path,) = io.save(large, tmp_path / "large.toml", "lsy")
    np.testing.assert_allclose(io.read(path)[0].position, LAP, atol=1e-5)


@pytest.mark.parametrize("laps", [1, 2])
def test_togt_keeps_where_the_flight_ends(tmp_path, laps):
    text = togt_text([(0, 0, -90), (8, 3, -90), (0, 9, 90), (-8, 3, -90)] * laps)
    course = read_one(tmp_path, f"{text}\nendState: {{pos: [4.75, -0.9, 1.2]}}", "t.yaml")
    (path,) = io.save(course, tmp_path / "again.yaml", "togt")
    assert yaml.safe_load(path.read_text())["endState"]["pos"] == [4.75, -0.9, 1.2]
