"""Files of tracks with their racing lines, and the environments that drive them."""

import copy
import zipfile
from pathlib import Path

import numpy as np
import pytest

from track_gen import io, settings, sim
from track_gen._src.cli.main import main

SAMPLE = Path(__file__).parents[1] / "samples" / "batch-v3.npz"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    out = tmp_path_factory.mktemp("training")
    command = "generate --preset f1tenth-hall -n 5 --format npz --racing-lines --out"
    assert main([*command.split(), str(out)]) == 0
    return out / "batch.npz"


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
def test_every_reset_deals_the_files_line(file, tmp_path, device, ahead):
    env = sim.CarEnv(marked(file, tmp_path), 3, device=device, max_steps=2, courses_ahead=ahead)
    pilot, seen = env.autopilot(line=True), set()
    env.reset()
    for _ in range(12):
        env.reset(env.step(pilot.act()).done)
        ids, line = env.course_ids().numpy(), env.racing_line()
        assert (line.lap_time.numpy() == -1 - ids).all()
        seen.update(ids.tolist())
    assert len(seen) > 3


def test_it_drives_as_on_lines_that_it_solved(file):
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
    assert stored.course_files() == solved.course_files()
    np.testing.assert_array_equal(copy.deepcopy(stored).observe().numpy(), stored.observe().numpy())


def test_a_line_for_another_car_is_solved_anew(file, tmp_path):
    env = sim.CarEnv(marked(file, tmp_path), 5, vehicle={"friction": 0.5})
    with np.load(file) as arrays:
        assert (env.racing_line().lap_time.numpy() > 1.1 * arrays["line_lap_time"]).all()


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
