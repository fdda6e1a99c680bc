import json

import numpy as np
import pytest
import shapely

from tests.io import shapes
from tests.io.shapes import bean, table, trackgen, with_widths, written
from track_gen import TrackGenerator, io, settings
from track_gen.venue import Venue

HALF_VALID = ["--set", "relax_iters=1", "--seed", "3"]


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_generate_writes_exactly_n_valid_tracks_that_can_be_made_again(tmp_path, capsys):
    status, out, err = trackgen(
        capsys, "generate", *HALF_VALID, "-n", 20, "--format", "centerline", "--out", tmp_path
    )
    assert (status, err) == (0, "")
    assert "Wrote 20 valid tracks" in out
    path = tmp_path / "manifest.json"
    manifest, roads = json.loads(path.read_text()), io.read(tmp_path)
    assert [entry["file"] for entry in manifest["tracks"]] == [road.path.name for road in roads]
    assert [road.valid for road in roads] == [True] * 20
    last = manifest["tracks"][-1]
    assert last["env"] > 20

    config = io.load_settings(path).with_values(num_envs=1).config
    for batch in io.remake(path, 19), TrackGenerator(config, seeds=last["seed"]).result:
        np.testing.assert_allclose(io.courses_of(batch)[0].center, roads[-1].center, atol=1e-6)


@pytest.mark.parametrize("format", io.FORMATS)
def test_generate_knows_every_format(tmp_path, capsys, format):
    assert trackgen(capsys, "generate", "-n", 2, "--format", format, "--out", tmp_path)[0] == 0
    names = {
        entry["file"] for entry in json.loads((tmp_path / "manifest.json").read_text())["tracks"]
    }
    names |= {name.replace(".yaml", ".sdf") for name in names if format == "fssim"}
    names |= {name.replace(".pdf", ".svg") for name in names}
    assert {path.name for path in tmp_path.iterdir()} == {"manifest.json", *names}
    if format not in ("obj", "stl", "glb", "usd", "mjcf", "opendrive", "plan", "raceline"):
        assert [course.valid for course in io.read(tmp_path)] == [True, True]
    if size := {"f1tenth": 2.2, "eufs": 3.5, "togt": 1.5, "lsy": 0.4}.get(format):
        assert io.read(tmp_path)[0].min_width == pytest.approx(size, rel=0.05)


def test_impossible_settings_name_the_check_and_write_nothing(tmp_path, capsys):
    options = ["--set", "w_floor=0.5", "-n", 10_000, "--format", "centerline"]
    status, _, err = trackgen(capsys, "generate", *options, "--out", tmp_path / "new")
    assert status == 2
    assert "only 0 of 512 seeds were valid" in err
    assert "--set w_floor=" in err
    assert not list(tmp_path.iterdir())


def test_force_replaces_an_earlier_run_and_nothing_else(tmp_path, capsys):
    command = ["generate", "--format", "centerline", "--out", tmp_path]
    trackgen(capsys, *command, "-n", 5)
    (tmp_path / "mine.csv").write_text("mine")
    before = contents(tmp_path)
    status, _, err = trackgen(capsys, *command, "-n", 2, "--seed", 1)
    assert (status, contents(tmp_path)) == (2, before)
    assert "--force" in err
    assert trackgen(capsys, *command, "-n", 2, "--seed", 1, "--force")[0] == 0
    after = contents(tmp_path)
    assert sorted(after) == ["manifest.json", "mine.csv", "track_00000.csv", "track_00001.csv"]
    assert after["track_00000.csv"] != before["track_00000.csv"]


def test_an_interrupted_run_leaves_nothing(tmp_path):
    def interrupt(done, _):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        io.generate(settings.preset("default"), 9, "centerline", tmp_path / "a", progress=interrupt)
    assert not list(tmp_path.iterdir())


def test_a_cluster_writes_the_same_files(tmp_path, capsys):
    import distributed

    command = ["generate", *HALF_VALID, "-n", 40, "--format", "fsds", "--out"]
    trackgen(capsys, *command, tmp_path / "here")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        dashboard_address=None,
        host="127.0.0.1",
        protocol="tcp",
    ) as cluster:
        address = cluster.scheduler_address
        assert trackgen(capsys, *command, tmp_path / "there", "--scheduler", address)[0] == 0
    assert contents(tmp_path / "there") == contents(tmp_path / "here")


def test_check_reports_the_facts(tmp_path, capsys):
    path = written(tmp_path, table(with_widths(shapes.rounded_box(70, 30, 8)[::-1], 1.5, 2.0)))
    status, out, _ = trackgen(capsys, "check", path, "--json", "--rules", "formula-student")
    record = json.loads(out)
    assert (status, record["format"], record["problems"]) == (0, "centerline", [])
    assert record["direction"] == "clockwise"
    assert record["length"] == pytest.approx(200 + 2 * np.pi * 8.25, rel=1e-3)
    assert record["min_width"] == pytest.approx(3.5, rel=1e-3)


def test_check_says_no_with_the_place(tmp_path, capsys):
    path = written(tmp_path, table(with_widths(np.add(shapes.tangle(), [30, 5]))))
    status, out, _ = trackgen(capsys, "check", path)
    assert status == 1
    assert "crosses itself, at (30.00, 5.00)" in out
    bare = written(tmp_path, table(bean(), ""), "bare.txt")
    records = json.loads(trackgen(capsys, "check", path, bare, "--json")[1])
    assert records[0]["problems"][0]["position"] == pytest.approx([30, 5], abs=0.01)
    assert records[1]["min_width"] is None
    status, out, err = trackgen(capsys, "check", tmp_path / "none.csv")
    assert (status, out, err.count("\n")) == (2, "", 1)


def test_convert(tmp_path, capsys):
    path = written(tmp_path, table(bean()[:-9], "x,y"))
    command = ["convert", path, "--format", "pacsim", "--out", tmp_path / "t.yaml"]
    assert "--width" in trackgen(capsys, *command, "--close")[2]
    status, _, err = trackgen(capsys, *command, "--close", "--width", 3)
    assert status == 0
    assert "closed a gap" in err
    assert io.read(tmp_path / "t.yaml")[0].width == pytest.approx(3, abs=0.15)
    assert "no effect" in trackgen(capsys, *command, "--grip", 3)[2]


def test_raceline_writes_the_line_whose_time_it_prints(tmp_path, capsys):
    far = bean(centre=(500_000, 4_000_000))
    path, out = written(tmp_path, table(with_widths(far, 2, 4))), tmp_path / "line.csv"
    limits = "--margin", 0.6, "--grip", 8, "--acceleration", 3, "--braking", 12, "--top-speed", 20
    status, printed, err = trackgen(capsys, "raceline", path, *limits, "--out", out, "--json")
    assert (status, err) == (0, "")
    s, x, y, _, kappa, speed, push = np.loadtxt(out, delimiter=";").T
    time = (2 * np.diff(s) / (speed[1:] + speed[:-1])).sum()
    assert json.loads(printed)["lap_time"] == pytest.approx(time, rel=1e-4)
    assert np.hypot(push, speed**2 * kappa).max() == pytest.approx(8, rel=2e-3)
    assert (push.max(), speed.max()) == pytest.approx((3, 20), rel=2e-3)
    (road,) = io.read(path)
    line = shapely.LineString(np.c_[x, y] - road.offset)
    assert road.outline().contains(line)
    assert road.outline().boundary.distance(line) == pytest.approx(0.6, abs=0.01)
    assert "exists" in trackgen(capsys, "raceline", path, "--out", out)[2]


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--margin", 3.5, "no room for margin=3.5"),
        ("--turning-radius", 500, "too tight for turning_radius=500"),
        ("--grip", "1,5", "grip must be"),
    ],
)
def test_raceline_says_what_cannot_be_done(tmp_path, capsys, option, value, message):
    path, out = written(tmp_path, table(with_widths(bean() * 3, 3, 3))), tmp_path / "line.csv"
    status, _, err = trackgen(capsys, "raceline", path, option, value, "--out", out)
    assert status == 2 and message in err and not out.exists()


def test_raceline_flies_a_gate_file_in_its_own_coordinates(tmp_path, capsys):
    turn = np.arange(8) * np.pi / 4
    centres = np.c_[9 * np.cos(turn) + 50_000, 6 * np.sin(turn), 2 + np.sin(2 * turn) / 2]
    path, out = tmp_path / "track.yaml", tmp_path / "line.csv"
    path.write_text(f"gates: {centres.tolist()}\n")
    limits = "--width", 1, "--margin", 0.3, "--thrust", 2, "--body-rate", 5
    status, printed, err = trackgen(capsys, "raceline", path, *limits, "--out", out, "--json")
    assert (status, err) == (0, "")
    rows = np.loadtxt(out, delimiter=";")
    time, position, velocity, push = rows[:, 0], rows[:, 2:5], rows[:, 5:8], rows[:, 8:11]
    assert json.loads(printed)["lap_time"] == pytest.approx(time[-1], abs=1e-5)
    moved = (velocity[1:] + velocity[:-1]) / 2 * np.diff(time)[:, None]
    np.testing.assert_allclose(np.diff(position, axis=0), moved, atol=2e-3)
    assert np.linalg.norm(push + np.array([0, 0, 9.81]), axis=1).max() == pytest.approx(
        19.62, rel=3e-3
    )
    assert np.linalg.norm(position[:, None] - centres, axis=2).min(0).max() < 0.35
    for option, message in ("--margin", "no room for margin=0.6"), ("--grip", "grip has no effect"):
        status, _, err = trackgen(capsys, "raceline", path, "--width", 1, option, 0.6)
        assert status == 2 and message in err


def test_a_race_has_one_line_however_it_is_asked_for(tmp_path, capsys):
    hall = Venue([(0, 0), (30, 0), (30, 9), (13, 9), (13, 22), (0, 22)], margin=0.3, ceiling=4.5)
    races = settings.preset("drone-race").with_values(venue=hall)
    io.generate(races.with_limits(thrust=2.0), 2, "raceline", tmp_path / "direct")
    io.generate(races, 2, "npz", tmp_path / "batch")
    assert (
        trackgen(
            capsys, "raceline", tmp_path / "batch", "--thrust", 2, "--out", tmp_path / "later"
        )[0]
        == 0
    )
    for name in "course_00000.csv", "course_00001.csv":
        direct, later = (
            np.loadtxt(tmp_path / way / name, delimiter=";") for way in ("direct", "later")
        )
        np.testing.assert_allclose(later, direct, atol=1e-3)
        assert np.linalg.norm(later[:, 8:11] + [0, 0, 9.81], axis=1).max() < 2.001 * 9.81
        assert (
            shapely.Polygon(hall.outline).buffer(-0.6).contains(shapely.LineString(later[:, 2:4]))
        )


def test_raceline_guesses_no_width(tmp_path, capsys):
    status, _, err = trackgen(
        capsys, "raceline", written(tmp_path, "x,y\n" + "".join(f"{x},{y}\n" for x, y in bean()))
    )
    assert status == 2 and "--width" in err
