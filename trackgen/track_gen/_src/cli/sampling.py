"""Commands that measure some number of courses, which need not fit into memory at once."""

import argparse
import copy

from track_gen import settings as stored
from track_gen._src.cli.options import positive_int
from track_gen._src.cli.settings_options import add_options, settings_from
from track_gen.settings import Settings, SettingsError


def add_sample(
    parser: argparse.ArgumentParser, what: str, default: int, positional: bool = True
) -> None:
    """The shared settings options, and `-n`."""
    (stored.add_arguments if positional else add_options)(parser)
    parser.add_argument(
        "-n", type=positive_int, metavar="N", help=f"{what} (default: num_envs, else {default})"
    )
    parser.set_defaults(default_count=default)


def sample_of(arguments: argparse.Namespace, base: Settings | None = None) -> tuple[Settings, int]:
    """The settings, and how many of their courses to measure. `base` stands for a preset."""
    count, others = arguments.n, copy.copy(arguments)
    if arguments.num_envs is not None:
        try:
            given = positive_int(arguments.num_envs)
        except argparse.ArgumentTypeError as error:
            raise SettingsError(f"--num-envs {error}") from None
        if count not in (None, given):
            raise SettingsError(f"-n {count} and --num-envs {given} disagree; give one of them")
        count = given
    others.num_envs = None if count is None else "1"
    settings = settings_from(others, base, {"num_envs": arguments.default_count})
    return settings, count or settings.config.num_envs
