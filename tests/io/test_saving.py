import dataclasses
import errno
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.io.shapes import bean, gap_between, read_one, table, with_widths
from track_gen import Track, io, settings

SAMPLES = Path(__file__).parents[1] / "samples"


def test_centerlines_come_back_within_a_hundredth_of_a_width(tmp_path, roads, hilly):
    swing = np.sin(np.arange(160) * np.pi / 16)
    lopsided = read_one(tmp_path, table(with_widths(bean(), 3 + swing, 3 - swing)))
    (from_cones,) = io.read(io.save(roads[0], tmp_path / "cones.csv", "fsds"))
    (through_npz,) = io.read(io.save(lopsided, tmp_path / "a.npz", "npz"))
    every = [*roads, hilly, lopsided, through_npz, from_cones]
    for road, again in zip(
        every, io.read(io.save(every, tmp_path / "out", "centerline")), strict=True
    ):
        assert (again.valid, again.winding) == (True, road.winding)
        assert np.ptp(again.center[:, 2]) == pytest.approx(np.ptp(road.center[:, 2]), abs=1e-5)
        allowed = 0.01 * road.width
        assert (
            max(gap_between(again.left, road.left), gap_between(again.right, road.right)) < allowed
        )


@pytest.mark.filterwarnings("ignore::track_gen.LowYieldWarning")
@pytest.mark.parametrize("name", ["hills", "gates-3d"])
def test_npz_keeps_every_bit_of_a_batch_and_its_settings(tmp_path, name):
    spoil = {"relax_iters": 1} if name == "hills" else {"z_valid_grade": 0.6}
    chosen = dataclasses.replace(settings.preset(name).with_values(num_envs=12, **spoil), seed=5)
    batch = chosen.build().result
    assert not batch.valid.numpy().all()
    (path,) = io.save(batch, tmp_path / "b.npz", "npz", settings=chosen)
    again = io.batch_of(io.read(path))
    assert io.load_settings(path) == chosen
    for field in dataclasses.fields(batch):
        ours, theirs = (getattr(b, field.name).numpy() for b in (batch, again))
        np.testing.assert_array_equal(theirs[~np.isnan(theirs)], ours[~np.isnan(ours)])
    with np.load(path, allow_pickle=False) as plain:
        assert plain["count"].sum() == len(plain["tangent"])


def test_version_1_files_still_open():
    (road, _) = io.load_tracks(SAMPLES / "batch-v1.npz").courses
    assert (road.name, road.valid, road.width) == ("track_00000", True, pytest.approx(0.24))
    assert io.load_settings(SAMPLES / "batch-v1.npz").config.generator == "polar"
    assert io.remake(SAMPLES / "manifest-v1.json", 1).valid.numpy().tolist() == [1]


def test_a_later_version_and_pickles_are_refused(tmp_path):
    with np.load(SAMPLES / "batch-v1.npz") as sample:
        arrays = dict(sample)
    later = str(arrays["about"]).replace('"version": 1', '"version": 4')
    for change, message in [
        ({"about": later}, "has version 4"),
        ({"name": np.array([{}, {}])}, "is damaged: .*allow_pickle"),
        ({"count": arrays["count"] + 1}, "'outer' must be real numbers of shape"),
        ({"center": arrays["center"] * np.nan}, "marked valid"),
    ]:
        np.savez(tmp_path / "b.npz", **arrays | change)
        with pytest.raises(io.FileError, match=message):
            io.read(tmp_path / "b.npz")


def test_a_loaded_batch_is_saved_as_it_is_now(tmp_path, roads):
    tracks = io.batch_of(roads[:1])
    plain = Track.alloc(tracks.layout)
    plain.copy_from(tracks)
    for line in tracks.center, tracks.inner, tracks.outer:
        line.numpy()[:, 0] += 7
    (moved,) = io.read(io.save(tracks, tmp_path / "a.csv", "centerline"))
    np.testing.assert_allclose(moved.center, np.add(roads[0].center, [7, 0, 0]), atol=1e-4)
    tracks.copy_from(plain)
    np.testing.assert_array_equal(io.courses_of(tracks)[0].center, roads[0].center)


def test_nothing_is_overwritten_without_force(tmp_path, roads):
    theirs = tmp_path / f"{roads[2].name}.csv"
    theirs.write_text("mine")
    with pytest.raises(io.FileError, match="exists: pass --force"):
        io.save(roads[:4], tmp_path, "centerline")
    assert (list(tmp_path.iterdir()), theirs.read_text()) == ([theirs], "mine")
    assert io.save(roads[:4], tmp_path, "centerline", force=True) == sorted(tmp_path.iterdir())


def test_force_keeps_other_files_in_an_f1tenth_folder(tmp_path, roads):
    (folder,) = io.save(roads[0], tmp_path / "T", "f1tenth")
    (folder / "notes.md").write_text("mine")
    io.save(roads[1], folder, "f1tenth", force=True)
    assert len(list(folder.iterdir())) == 5
    assert io.read(folder)[0].length == pytest.approx(roads[1].length)


def test_a_full_disk_leaves_nothing(tmp_path, roads, monkeypatch):
    write, calls = Path.write_bytes, []

    def filling(path, data):
        calls.append(path)
        if len(calls) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, data)

    monkeypatch.setattr(Path, "write_bytes", filling)
    with pytest.raises(io.FileError, match="No space left"):
        io.save(roads, tmp_path / "a/b", "centerline")
    assert not list(tmp_path.iterdir())


def test_invalid_courses_are_left_out_unless_asked_for(tmp_path, roads):
    bad = dataclasses.replace(roads[1], problems=(roads[1].problem_at("border", "it crosses", 3),))
    assert len(io.save([roads[0], bad], tmp_path / "a", "centerline")) == 1
    assert len(io.save([roads[0], bad], tmp_path / "b", "centerline", keep_invalid=True)) == 2
    with pytest.raises(io.FileError, match=r"nothing valid.*it crosses"):
        io.save(bad, tmp_path / "c.csv", "centerline")


@pytest.mark.parametrize(
    ("format", "options", "message"),
    [
        ("centreline", {}, "did you mean 'centerline'"),
        ("fsds", {"resolution": 0.1}, "resolution has no effect"),
        ("obj", {"edges": "cones", "wall_height": 1}, "wall_height has no effect"),
        ("obj", {"frame_thickness": 1}, "frame_thickness has no effect"),
        ("obj", {"wall_height": -1}, "wall_height must be"),
        ("usd", {}, r"pip install 'trackgen-workbench\[usd\]'"),
    ],
)
def test_a_bad_request_is_refused(tmp_path, roads, monkeypatch, format, options, message):
    monkeypatch.setitem(sys.modules, "pxr", None)
    with pytest.raises(io.FileError, match=message):
        io.save(roads[0], tmp_path / "out", format, **options)
