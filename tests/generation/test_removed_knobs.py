"""Release 0.2.0 wrote the files in `samples/removed-knobs`, with the knobs that are now gone."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from tests.generation.helpers import rows
from track_gen import ConfigWarning, GateGenConfig, TrackGenConfig, io, settings
from track_gen.cli import main
from track_gen.knobs import KnobGroup, knob
from track_gen.pipeline import PipelineSpec, presets
from track_gen.plugin import GeneratorSpec, registry
from track_gen.settings import Settings

SAMPLES = Path(__file__).parents[1] / "samples/removed-knobs"


@pytest.mark.parametrize(
    ("name", "load", "num_envs"),
    [
        ("settings.toml", settings.load, 2),
        ("manifest.json", io.load_settings, 1),
        ("batch.npz", io.load_settings, 1),
    ],
)
def test_stored_settings_open_and_say_what_was_left_out(name, load, num_envs):
    with pytest.warns(ConfigWarning, match="never had an effect: relax_band, ") as caught:
        opened = load(SAMPLES / name)
    assert opened == Settings(TrackGenConfig(num_envs=num_envs, rad=0.3), 7)
    assert [str(warning.message).count(",") + 1 for warning in caught] == [33]


@pytest.mark.filterwarnings("ignore:left out knobs")
def test_a_manifest_still_gives_the_course_that_was_stored_beside_it():
    (stored,) = io.read(SAMPLES / "batch.npz")
    (remade,) = rows(io.remake(SAMPLES / "manifest.json", 0), "center")
    np.testing.assert_allclose(remade[:, :2], stored.center[:, :2], atol=1e-4)


@pytest.mark.filterwarnings("ignore:left out knobs")
def test_a_stored_pipeline_opens():
    spec = PipelineSpec.from_dict(json.loads((SAMPLES / "pipeline.json").read_text()))
    assert spec == presets.track(num_envs=2, device="cpu", relax=("xpbd", {"relax_iters": 30}))


def test_saving_over_a_file_takes_them_out(tmp_path):
    path = shutil.copy(SAMPLES / "settings.toml", tmp_path)
    with pytest.warns(ConfigWarning):
        settings.save(opened := settings.load(path), path)
    assert settings.load(path) == opened


def test_new_input_is_refused(capsys):
    message = "relax_band never had an effect, and was removed: leave it out"
    for attempt in (
        lambda: TrackGenConfig(relax_band=3),
        lambda: GateGenConfig().with_values(relax_band=3),
        lambda: setattr(TrackGenConfig(), "relax_band", 3),
        lambda: presets.track(num_envs=1, device="cpu", relax=("xpbd", {"relax_band": 3})),
    ):
        with pytest.raises((TypeError, ValueError, AttributeError), match=message):
            attempt()
    assert main(["knobs", "--set", "relax_band=3"]) == 2
    assert f"--set relax_band=3: {message}" in capsys.readouterr().err


def test_a_plugin_may_use_such_a_name(tmp_path):
    @dataclass(kw_only=True)
    class WaveKnobs(KnobGroup):
        amplitude: float = knob(0.1, "Height of the waves.")

    with registry.scoped():
        registry.add(GeneratorSpec("waves", lambda config: None, print, knobs=WaveKnobs))
        saved = Settings(TrackGenConfig().with_values(generator="waves", amplitude=0.3))
        settings.save(saved, tmp_path / "waves.toml")
        assert saved.config.value("amplitude") == 0.3
        assert settings.load(tmp_path / "waves.toml") == saved
        assert Settings.from_record(saved.as_record()) == saved
