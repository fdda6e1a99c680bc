"""A size that cannot fit is refused by name, before anything is allocated."""

import pytest

from track_gen import Layout, PerEnvSeededRNG, Track, io, scene, settings, tuning
from track_gen._src.core import checks as _checks
from track_gen.collision import CollisionChecker
from track_gen.seeds import SeedState

MANY = 10**8
DEFAULT = settings.preset("default")


def track():
    return DEFAULT.with_values(num_envs=1).build().result


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("num_envs", lambda: PerEnvSeededRNG(0, MANY, "cpu")),
        ("num_envs", lambda: SeedState(0, MANY**2, "cpu")),
        ("shape", lambda: PerEnvSeededRNG(0, 2, "cpu").sample_uniform_warp(0, 1, MANY)),
        ("stride", lambda: Track.alloc(Layout(1000, 100_000, "cpu"))),
        ("max_boxes", lambda: CollisionChecker(track(), 3_000_000, swept=True)),
        ("num_scenes", lambda: scene.WarpScene(MANY**2)),
        ("capacity", lambda: scene.WarpScene().add(scene.SphereGeom([1], capacity=MANY // 50))),
        ("obstacles", lambda: scene.build_scene(track(), [scene.Obstacles(MANY, gap=0.1)])),
        ("count", lambda: settings.env_seeds(0, MANY)),
        ("num_envs", lambda: DEFAULT.with_values(num_envs=MANY).build()),
        ("count", lambda: tuning.evaluate(DEFAULT, MANY)),
        ("count", lambda: tuning.sweep(DEFAULT, ["rad=0.1,0.2"], MANY)),
        ("count", lambda: tuning.tune(DEFAULT, ["length>=3"], count=MANY)),
        ("count", lambda: tuning.sensitivity(DEFAULT, "length", count=MANY)),
        ("steps", lambda: tuning.sensitivity(DEFAULT, "length", steps=MANY)),
        ("levels", lambda: tuning.curriculum(DEFAULT, MANY)),
    ],
)
def test_memory(name, call, monkeypatch):
    monkeypatch.setattr(_checks, "free_bytes", lambda device: 200_000_000)
    with pytest.raises(ValueError, match=name):
        call()


def test_disk(tmp_path):
    with pytest.raises(io.FileError, match=r"count of 2,000,000,000 needs about [\d,.]+ GB"):
        io.generate(settings.preset("club"), 2_000_000_000, "centerline", tmp_path / "out")
    assert not list(tmp_path.iterdir())
