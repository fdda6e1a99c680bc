"""Recordings, against agents whose events follow from the geometry of a circle."""

import io
import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
import warp as wp

from track_gen import TrackGenConfig, TrackGenerator, recording
from track_gen import io as files
from track_gen.course import Course
from track_gen.recording import Recorder, Recording, RecordingError, Referee, trace_stages
from track_gen.settings import preset
from track_gen.spawn import Spawner

ROOT = Path(__file__).parents[2]
SAMPLE = ROOT / "tests/samples/run-v1.tgrec"
# Eight checkpoints, 45 degrees apart. Steps of 20 degrees from -5, with step 6 off the road.
ANGLES = np.radians(20 * np.arange(20) - 5.5)
RADII = np.where(np.arange(20) == 6, 11.5, 10)
POSES = np.stack([RADII * np.cos(ANGLES), RADII * np.sin(ANGLES), ANGLES + np.pi / 2], 1)
EVENTS = [
    *[(step, "checkpoint", k) for k, step in enumerate((1, 3, 5))],
    (6, "collision", 0.7),
    *[(step, "checkpoint", k) for k, step in enumerate((8, 10, 12, 14, 17), 3)],
    (17, "lap", 1),
    (19, "checkpoint", 0),
]
OPTIONS = {"checkpoint_spacing": 2 * np.pi * 10 / 8}


@pytest.fixture(scope="module")
def circle(tmp_path_factory):
    path, angles = tmp_path_factory.mktemp("circle") / "c.csv", np.radians(np.arange(0, 360, 5))
    np.savetxt(path, 10 * np.c_[np.cos(angles), np.sin(angles)], delimiter=",", header="x,y")
    return files.load_tracks(path, width=2.0)


def lap(circle):
    referee = Referee(circle, **OPTIONS)
    for step, (x, y, yaw) in enumerate(POSES):
        referee.step(step / 10, [[x, y, 0]], [[0, 0, np.sin(yaw / 2), np.cos(yaw / 2)]])
    return referee.recording


def brief(run):
    return [(event.step, event.kind, round(event.value, 1)) for event in run.events()]


def test_events_fall_on_the_steps_that_geometry_gives(circle):
    assert brief(lap(circle)) == EVENTS


def test_a_new_process_reads_the_same_events(circle, tmp_path):
    run = lap(circle)
    recording.save(run, tmp_path / "run.tgrec")
    script = "from track_gen.recording import load; print(load('run.tgrec').events())"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert output.splitlines()[-1] == str(run.events())


def test_version_1_still_opens():
    run = recording.load(SAMPLE)
    assert brief(run) == EVENTS and run.checkpoints.count.numpy().tolist() == [8]
    np.testing.assert_allclose(run.groups["agents"]["position"][:, 0, :2], POSES[:, :2], atol=1e-5)


def test_groups_keep_their_own_clocks_and_channels(circle, tmp_path):
    run = Recording(circle, notes={"gap": "auto"})
    for name, rate in (("slow", 2), ("%s/../fast", 5)):
        group = run.add_group(name, [0, 0], 0.1, "sphere")
        for step in range(rate):
            group.append(step / rate, np.full((2, 3), step), energy=[step, 0.5])
        group.mark("tunnelled", 1)
    with pytest.raises(ValueError, match="later than 0.8"):  # noqa: RUF043
        group.append(0.8, np.zeros((2, 3)), energy=[0.0, 0.0])
    with pytest.raises(ValueError, match=r"energy must be numbers of shape \[2\]"):
        group.append(1.0, np.zeros((2, 3)), energy=[0.0])
    recording.save(run, tmp_path / "run.tgrec")
    again = recording.load(tmp_path / "run.tgrec")
    assert [e[:4] for e in again.events()] == [("slow", 1, 0.5, 1), ("%s/../fast", 4, 0.8, 1)]
    assert again.groups["slow"]["energy"].tolist() == [[0, 0.5], [1, 0.5]]
    assert again.notes == {"gap": "auto"}


def test_a_recorder_follows_chosen_envs_through_a_regeneration():
    course = Course.track(TrackGenConfig(num_envs=4), checkpoint_spacing=0.5, collision="segments")
    spawner = Spawner(course.result)
    poses = spawner.place()
    course.bind(
        poses.position, poses.orientation, wp.full(4, wp.vec2f(0.02, 0.01), wp.vec2f, "cpu")
    )
    recorder, first = Recorder(course, 0.1, envs=[3, 1]), course.result.length.numpy().copy()
    for step in range(6):
        if step == 3:
            course.regenerate(mask=wp.array([0, 1, 0, 0], dtype=int, device="cpu"), advance=True)
        spawner.place(0.1 * step)
        course.step()
        recorder.capture(reward=np.arange(4.0))
    group = recorder.group
    assert group["env"].T.tolist() == [[0] * 6, [1, 1, 1, 2, 2, 2]]
    lengths = [first[3], first[1], course.result.length.numpy()[1]]
    assert (
        recorder.recording.courses.length.numpy().tolist() == lengths and lengths[1] != lengths[2]
    )
    assert [(e.step, e.body) for e in recorder.recording.events("new course")] == [(3, 1)]
    assert group["reward"][-1].tolist() == [3, 1] and group.time[-1] == pytest.approx(0.5)
    assert not group["colliding"].any()


def rewritten(name, change):
    packed = io.BytesIO()
    with zipfile.ZipFile(SAMPLE) as source, zipfile.ZipFile(packed, "w") as archive:
        for member in source.namelist():
            if data := change(source.read(member)) if member == name else source.read(member):
                archive.writestr(member, data)
    return packed.getvalue()


def array(values):
    packed = io.BytesIO()
    np.save(packed, values)
    return packed.getvalue()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (lambda: b"", "is not a TrackGen recording"),
        (lambda: SAMPLE.read_bytes()[:-30], "is cut short or damaged"),
        (lambda: (SAMPLE.parent / "batch-v1.npz").read_bytes(), "zip archive, but not a TrackGen"),
        (
            lambda: rewritten(
                "recording.json", lambda t: json.dumps(json.loads(t) | {"version": 3})
            ),
            "version 3",
        ),
        (lambda: rewritten("group0/time.npy", lambda _: None), "'time' is missing"),
        (lambda: rewritten("group0/time.npy", lambda _: array(np.array([{}]))), "allow_pickle"),
        (
            lambda: rewritten("courses/count.npy", lambda _: array(np.int32([9999]))),
            "count must be",
        ),
    ],
)
def test_a_foreign_or_damaged_file_gets_a_clear_message(tmp_path, contents, message):
    (path := tmp_path / "run.tgrec").write_bytes(contents())
    with pytest.raises(RecordingError, match=rf"run\.tgrec.*{message}"):
        recording.load(path)


def test_no_cut_or_changed_byte_gives_another_error_or_other_events(tmp_path):
    random, whole, path = np.random.default_rng(0), SAMPLE.read_bytes(), tmp_path / "run.tgrec"
    refused = 0
    for at in random.integers(len(whole), size=150).tolist():
        for damaged in (whole[:at], whole[:at] + random.bytes(1) + whole[at + 1 :]):
            path.write_bytes(damaged)
            try:
                assert brief(recording.load(path)) == EVENTS
            except RecordingError:
                refused += 1
    assert refused > 220


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("t,x,y,yaw", lambda t, x, y, yaw: f"{t},{x},{y},{yaw}"),
        ("x y step", lambda t, x, y, yaw: f"{x} {y} {round(10 * t)}"),
        (
            "\ufeffMy run\r\nTime (ms);Yaw [deg];X_cm;Y_cm",
            lambda t, x, y, yaw: f"{1e3 * t};{np.degrees(yaw)};{100 * x};{100 * y}\r".replace(
                ".", ","
            ),
        ),
        (
            "# stamp,env,p_x,p_y,p_z,q_w,q_x,q_y,q_z,note",
            lambda t, x, y, yaw: (
                f"{1.7e9 + t},0,{x},{y},0,{np.cos(yaw / 2)},0,0,{np.sin(yaw / 2)},ok"
            ),
        ),
    ],
)
def test_tables_of_poses_give_the_same_events(circle, tmp_path, header, row):
    lines = [header, *(row(step / 10, *pose) for step, pose in enumerate(POSES))]
    (path := tmp_path / "poses.csv").write_bytes("\n".join(lines).encode())
    assert recording.is_pose_table(path)
    assert brief(recording.from_csv(path, circle, **OPTIONS)) == EVENTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y\n1,2", "has no header"),
        ("t,x,y", "no rows"),
        ("t,x,y\n0,1,2\n1,far,2", "line 3: x must be a number; got 'far'"),
        ("t,x,y\n# a note\n#DIV/0!,1,2", "line 3: time must be a number; got '#DIV/0!'"),
        ("t,x,y\n1,1,2\n1,1,3", "line 3: time must rise"),
        ("t,x,y,env\n0,1,2,1", "line 2: env must be an integer from 0 to 0"),
        ("t,x,y,qw\n0,1,2,1", "line 1: a quaternion needs all"),
    ],
)
def test_a_bad_table_is_refused_with_its_line(circle, tmp_path, text, message):
    (path := tmp_path / "poses.csv").write_text(text)
    with pytest.raises(RecordingError, match=message):
        recording.from_csv(path, circle)


def test_each_traced_sweep_is_the_track_that_so_many_sweeps_make():
    config = TrackGenConfig(num_envs=1, half_width=0.08, relax_iters=6)

    def line(**changes):
        track = TrackGenerator(
            config.with_values(**changes), seeds=wp.array([5], dtype=int, device="cpu")
        ).result
        return track.center.numpy()[: track.count.numpy()[0], :2]

    snapshots = trace_stages(config, 5)
    assert [s.stage for s in snapshots[:4]] == ["control", "generator", "resample", "sweep"]
    np.testing.assert_array_equal(snapshots[5].points, line(relax_iters=2))
    np.testing.assert_array_equal(snapshots[-1].points, line())

    raw = snapshots[3]
    z = raw.points @ (1, 1j)
    legs = np.roll(z, -1) - z
    radii = np.abs(legs) / np.abs(np.angle(legs / np.roll(legs, 1)))
    tight = set(raw.violations["corner too tight"])
    assert set() < set(np.flatnonzero(radii < 0.07)) <= tight <= set(np.flatnonzero(radii < 0.09))


def test_a_repulsive_track_grows():
    snapshots = trace_stages(preset("maze").config.with_values(repulsive_stop_after=12), 1)
    loops = [s.points for s in snapshots if s.stage == "growth"]
    raw = next(s.points for s in snapshots if s.stage == "generator")
    assert len(loops) >= 3 and len({loop.tobytes() for loop in loops}) == len(loops)
    lengths = [
        np.linalg.norm(p - np.roll(p, 1, 0), axis=1).sum() for p in (loops[0], loops[-1], raw)
    ]
    assert lengths[0] < lengths[1] <= 1.001 * lengths[2]


def test_the_examples_in_the_docs_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/recordings.md").read_text(), re.S
    ):
        exec(block, names)
    assert recording.load("run.tgrec").events("checkpoint")


UTM = np.array([521_000.25, 5_051_000.5])


@pytest.fixture(scope="module")
def circles(tmp_path_factory):
    """The same circle at the origin, and at two places in UTM."""
    folder, angles = tmp_path_factory.mktemp("utm"), np.radians(np.arange(0, 360, 5))
    for k in range(3):
        xy = 10 * np.c_[np.cos(angles), np.sin(angles)] + k * UTM
        np.savetxt(folder / f"{k}.csv", xy, delimiter=",", header="x,y")
    return files.load_tracks([folder / f"{k}.csv" for k in range(3)], width=2.0)


def test_poses_follow_their_tracks_offset_wherever_they_enter(circles, tmp_path):
    world = np.zeros((20, 3, 3))
    world[..., :2] = POSES[:, None, :2] + np.arange(3)[:, None] * UTM
    local = recording.local_positions(circles, world)
    offsets = np.array([course.offset for course in circles.courses])
    np.testing.assert_allclose(local[..., :2], world[..., :2] - offsets, atol=1e-5)
    rows = [(step, *world[step, e, :2], e) for step in range(20) for e in range(3)]
    np.savetxt(tmp_path / "poses.csv", rows, delimiter=",", header="t,x,y,env")
    runs = [recording.from_csv(tmp_path / "poses.csv", circles, **OPTIONS)]
    for poses in (world, local):
        referee = Referee(circles, **OPTIONS)
        for step in range(20):
            referee.step(step, poses[step])
        runs.append(referee.recording)
    for run in runs:
        agents = run.groups["agents"]
        assert agents["laps"][-1].tolist() == [1, 1, 1]
        assert np.argwhere(agents["colliding"]).tolist() == [[6, 0], [6, 1], [6, 2]]
        np.testing.assert_allclose(agents["position"], local, atol=1e-5)

    recording.save(runs[0], tmp_path / "run.tgrec")
    again = recording.load(tmp_path / "run.tgrec")
    np.testing.assert_array_equal(again.offsets, offsets)
    ghosts = again.add_group("ghosts", [2, 0], 0.1)
    ghosts.append(0.0, world[4, [2, 0]])
    np.testing.assert_allclose(ghosts["position"][0], local[4, [2, 0]], atol=1e-5)


def test_poses_in_other_coordinates_than_their_course_are_refused(circle, tmp_path):
    rows = np.c_[np.arange(20), POSES[:, :2] + UTM]
    np.savetxt(tmp_path / "poses.csv", rows, delimiter=",", header="t,x,y")
    with pytest.raises(RecordingError, match=r"poses.csv: no pose of env 0 comes within 5,078 km"):
        recording.from_csv(tmp_path / "poses.csv", circle)


def test_an_edit_anywhere_on_a_course_joins_the_recording(circle):
    track = circle.clone()
    referee = Referee(track)
    for step in range(4):
        if step == 2:
            track.outer.numpy()[40] *= 1.1
        referee.course.regenerate()
        referee.step(step, [[10, 0, 0]])
    assert referee.recording.groups["agents"]["env"][:, 0].tolist() == [0, 0, 1, 1]
