import argparse
import os
from pathlib import Path

import numpy as np
import pytest

from track_gen import GateGenConfig, TrackGenConfig, settings
from track_gen.settings import Settings, SettingsError, env_seeds

SAMPLES = Path(__file__).parent / "samples"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "settings.toml"


def from_options(*options):
    parser = argparse.ArgumentParser()
    settings.add_arguments(parser)
    return settings.from_arguments(parser.parse_args(list(map(str, options))))


def test_files_of_version_1_still_open():
    tracks = {"half_width": 0.05, "polar_num_knots": 14, "relax_enable": False}
    config = TrackGenConfig(generator="polar", num_envs=16, direction="random", **tracks)
    assert settings.load(SAMPLES / "settings-v1.toml") == Settings(config, 7)
    config = GateGenConfig(generator="hull", num_envs=8, gate_width=0.15, gate_fit_frames=True)
    assert settings.load(SAMPLES / "settings-v1-gates.toml") == Settings(config, 3)


@pytest.mark.parametrize("name", settings.PRESETS)
def test_what_is_saved_comes_back(name, path):
    saved = Settings(settings.preset(name).with_values(z_base=1 / 3).config, 2**63 - 1)
    settings.save(saved, path)
    assert settings.load(path) == saved


def test_ranges_and_automatic_spacing_come_back(path):
    saved = Settings(TrackGenConfig(style_sampling=True, rad_range=(0.1, 0.3), spacing=0.02))
    settings.save(saved, path)
    assert settings.load(path) == saved
    settings.save(saved.with_values(spacing=None), path)
    wider = settings.load(path).with_values(half_width=0.2)
    assert wider.config.spacing == pytest.approx(0.12)


def test_hand_editing_is_tolerated_and_its_comments_are_kept(path):
    text = '\ufeff# mine\r\nHalf-Width = "0.05"  # narrow\r\n[shape]\r\ngenerator = "Hull"\r\n'
    path.write_bytes((text + "num_envs = 8.0\r\n").encode())
    opened = settings.load(path)
    assert opened == Settings(TrackGenConfig(half_width=0.05, generator="hull", num_envs=8))
    settings.save(changed := opened.with_values(half_width=0.06, scale=2), path)
    assert settings.load(path) == changed
    assert "# mine" in path.read_text() and "0.06  # narrow" in path.read_text()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\nhalf_widht = 0.1", "line 2: unknown setting 'half_widht'; did you mean 'half_width'"),
        ("rad = nan", "line 1: rad must be a finite number"),
        ("scale = 1\nrad = 0,5", "line 2: not valid TOML"),
        ("version = 2", "needs a later TrackGen"),
        ("kind = 'gate'", "did you mean 'gates'"),
        ("seed = -1", "line 1: seed must be"),
        ("gate_width = 0.1", "gate_width is a setting of gates"),
        ("rad = 0.1\n[more]\nrad = 0.2", "rad is set twice"),
        ("min_num_points = 30", "line 1: min_num_points must be <= max_num_points"),
        ("\udc89PNG", "not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_line(text, words, path):
    path.write_text(text, errors="surrogateescape")
    with pytest.raises(SettingsError) as error:
        settings.load(path)
    assert str(path) in str(error.value) and words in str(error.value)


def test_a_write_that_fails_leaves_the_old_file_alone(path, monkeypatch):
    settings.save(old := settings.preset("hills"), path)

    def disk_full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(SettingsError, match="No space left"):
        settings.save(settings.preset("rally"), path)
    assert settings.load(path) == old and list(path.parent.iterdir()) == [path]


def test_options_override_the_file_which_overrides_the_preset(path):
    path.write_text("z_max = 0.5\nscale = 2\nseed = 1")
    made = from_options(path, "--preset", "hills", "--set", "scale=3", "--seed", 9)
    config = made.config
    assert (config.z_profile, config.z_max, config.scale, made.seed) == ("uniform", 0.5, 3, 9)


def test_the_order_of_options_cannot_break_a_rule_between_knobs():
    made = from_options("--set", "min_num_points=20", "--set", "max_num_points=25")
    assert (made.config.min_num_points, made.config.max_num_points) == (20, 25)


def test_neighbouring_seeds_give_unrelated_batches():
    first, second = env_seeds(0, 4096), env_seeds(1, 4096)
    assert len({*first, *second}) == 8192 and first.min() >= 0
    np.testing.assert_array_equal(env_seeds(0, 10, first=100), first[100:110])


def test_env_seeds_never_change():
    assert env_seeds(7, 3).tolist() == [294925666, 669255427, 1577233351]
