"""Settings as people keep them: TOML files, named presets and command-line options."""

from track_gen._src.cli.settings_options import (
    add_arguments,
    from_arguments,
    start_warp_quietly,
)
from track_gen._src.core.seeds.batches import SEED_LIMIT, env_seeds, parse_seed
from track_gen._src.study.settings.entries import SettingsError, parse_value
from track_gen._src.study.settings.files import dumps, load, save, write_atomically
from track_gen._src.study.settings.presets import PRESETS, Preset, preset
from track_gen._src.study.settings.settings import Settings

__all__ = [
    "PRESETS",
    "SEED_LIMIT",
    "Preset",
    "Settings",
    "SettingsError",
    "add_arguments",
    "dumps",
    "env_seeds",
    "from_arguments",
    "load",
    "parse_seed",
    "parse_value",
    "preset",
    "save",
    "start_warp_quietly",
    "write_atomically",
]
