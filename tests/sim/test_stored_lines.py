"""Files of tracks with their racing lines, and the environments that drive them."""

import copy
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest
import warp as wp

from track_gen import io, settings, sim
from track_gen._src.cli.main import main
from track_gen._src.core.execution import NotCapturableError
from track_gen._src.runtime.shared import packed

SAMPLE = Path(__file__).parents[1] / "samples" / "batch-v3.npz"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    out = tmp_path_factory.mktemp("training")
    command = "generate --preset f1tenth-hall -n 5 --format npz --racing-lines --out"
    assert main([*command.split(), str(out)]) == 0
    return out / "batch.npz"


@pytest.fixture(params=["held", "on disk"])
def on_disk(request, monkeypatch):
    monkeypatch.setattr(packed, "_PIECE", 100)
    if request.param == "on disk":
        monkeypatch.setattr(packed, "MOST_BYTES_HELD", 0)
    return request.param == "on disk"


def changed(file, path, **changes):
    with np.load(file) as arrays:
        np.savez(path, **{n: changes.get(n, np.asarray)(a) for n, a in arrays.items()})
    return path


def marked(file, folder):
    """No solver would give these lap times, so they show whose lines an env has."""
    return changed(
        file, folder / "marked.npz", line_lap_time=lambda a: -1 - np.arange(5, dtype="f4")
    )


@pytest.mark.parametrize("ahead", [0, 2])
def test_every_reset_deals_the_files_line(file, tmp_path, device, ahead, on_disk):
    env = sim.CarEnv(marked(file, tmp_path), 3, device=device, max_steps=2, courses_ahead=ahead)
    pilot, seen = env.autopilot(line=True), set()
    env.reset()
    for _ in range(12):
        env.reset(env.step(pilot.act()).done)
        ids, line = env.course_ids().numpy(), env.racing_line()
        assert (line.lap_time.numpy() == -1 - ids).all()
        assert env.lines_from_file().numpy().all()
        seen.update(ids.tolist())
    assert len(seen) > 3


def test_it_drives_as_on_lines_that_it_solved(file, on_disk):
    envs = [sim.CarEnv(courses, 5, max_steps=20) for courses in (file.parent, io.load_tracks(file))]
    for env in envs:
        pilot = env.autopilot(line=True)
        env.reset(seed=3)
        for _ in range(30):
            env.reset(env.step(pilot.act()).done)
    stored, solved = envs
    for name, array in solved.course.result._arrays().items():
        np.testing.assert_array_equal(getattr(stored.course.result, name).numpy(), array.numpy())
    for name, array in solved.racing_line()._arrays().items():
        ours = getattr(stored.racing_line(), name).numpy()
        np.testing.assert_allclose(ours, array.numpy(), atol=2e-3, err_msg=name)
    np.testing.assert_allclose(stored.observe().numpy(), solved.observe().numpy(), atol=0.02)
    assert not solved.lines_from_file().numpy().any()
    assert stored.course_files() == solved.course_files()
    np.testing.assert_array_equal(copy.deepcopy(stored).observe().numpy(), stored.observe().numpy())


def test_a_line_for_another_car_is_solved_anew(file, tmp_path):
    env = sim.CarEnv(marked(file, tmp_path), 5, vehicle={"friction": 0.5})
    with pytest.warns(UserWarning, match="fit none of these envs"):
        assert not env.lines_from_file().numpy().any()
    with np.load(file) as arrays:
        assert (env.racing_line().lap_time.numpy() > 1.1 * arrays["line_lap_time"]).all()


@pytest.mark.parametrize("how", ["shorter", "same size", "replaced"])
def test_a_file_that_changes_is_harmless_or_an_error(file, tmp_path, device, on_disk, how):
    path = marked(file, tmp_path)
    os.utime(path, (0, 0))
    env = sim.CarEnv(path, 2, device=device)
    env.reset(courses=3)
    before = env.course.result.center.numpy().copy()
    env.reset(courses=0)
    size = path.stat().st_size
    if how == "replaced":
        path.unlink()
    path.write_bytes(bytes(size if how == "same size" else 9))
    if on_disk and env.device.is_cpu and how != "replaced":
        with pytest.raises(io.FileError, match=r"marked\.npz: was changed"):
            env.reset(courses=3)
    else:
        env.reset(courses=3)
        np.testing.assert_array_equal(env.course.result.center.numpy(), before)


def test_a_graph_cannot_read_the_disk(file, monkeypatch):
    monkeypatch.setattr(packed, "MOST_BYTES_HELD", 0)
    env = sim.CarEnv(file, 2, device="cpu")
    refusal = pytest.raises(NotCapturableError, match="outside the graph")
    with refusal, wp.ScopedCapture("cpu", force_module_load=False):
        env.reset()


def test_lines_that_will_go_unused_get_a_note(tmp_path):
    limits = sim.CarParams().limits
    (note,) = io.generate("oval", 1, "npz", tmp_path / "a", racing_lines=limits).notes
    assert "will not use the stored lines of 1 of these 1" in note
    assert not io.generate("f1tenth", 1, "npz", tmp_path / "b", racing_lines=limits).notes
    with pytest.raises(io.FileError, match=r"grip has no effect.*parameters\.limits"):
        io.generate("f1tenth", 1, "npz", tmp_path / "c", racing_lines=limits, grip=5)
    with pytest.raises(TypeError, match="a preset's name; got 3"):
        io.generate(3, 1, "npz", tmp_path / "c")


def test_the_sample_opens():
    with np.load(SAMPLE) as arrays:
        (time,) = arrays["line_lap_time"]
    assert sim.CarEnv(SAMPLE).racing_line().lap_time.numpy()[0] == pytest.approx(time, rel=0.01)
    assert io.load_tracks(SAMPLE).valid.numpy().tolist() == [1]


@pytest.mark.parametrize(
    "name, change",
    [
        ("line_speed", lambda a: a * np.float32("nan")),
        ("line_center", lambda a: a[:-1]),
        ("line_count", lambda a: a + 1000),
        ("line_limits", lambda a: a[:, :3]),
        ("inner", lambda a: a.astype(int)),
    ],
)
def test_damage_is_named(file, tmp_path, name, change):
    with pytest.raises(io.FileError, match=rf"bad\.npz: is damaged.*{name}"):
        sim.CarEnv(changed(file, tmp_path / "bad.npz", **{name: change}))


def test_a_flipped_bit_is_found(file, tmp_path):
    data = bytearray(file.read_bytes())
    with zipfile.ZipFile(file) as archive:
        data[archive.getinfo("line_speed.npy").header_offset + 1000] ^= 1
    (tmp_path / "bad.npz").write_bytes(data)
    with pytest.raises(io.FileError, match="damaged"):
        sim.CarEnv(tmp_path / "bad.npz")


def test_only_an_npz_of_tracks_takes_lines(tmp_path):
    for preset, format in ("f1tenth", "centerline"), ("gates", "npz"):
        with pytest.raises(io.FileError, match="is for tracks in npz"):
            io.generate(
                settings.preset(preset), 1, format, tmp_path, racing_lines=sim.CarParams().limits
            )
