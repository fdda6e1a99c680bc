"""What `tune` and `curriculum` share."""

import argparse
from collections.abc import Sequence

from track_gen import settings as stored
from track_gen import tuning
from track_gen._src.cli.options import add_json, positive_int
from track_gen._src.cli.settings_options import settings_from
from track_gen.knobs import unknown_name
from track_gen.settings import Settings, SettingsError

_SAVED_BATCH_SIZE = 256


def add_search(parser: argparse.ArgumentParser, count: int | str) -> None:
    """`count` is the default of `-n`, or words for one that the command settles later."""
    stored.add_arguments(parser)
    parser.add_argument(
        "--vary",
        action="append",
        metavar="KNOB[=LOW:HIGH]",
        help="search this; may be repeated (default: the generator's knobs and scale)",
    )
    parser.add_argument(
        "--also", action="append", default=[], metavar="KNOB[=LOW:HIGH]", help="search this too"
    )
    parser.add_argument(
        "--hold", action="append", default=[], metavar="KNOB", help="leave this as it is"
    )
    parser.add_argument(
        "-n",
        type=positive_int,
        default=count if isinstance(count, int) else None,
        metavar="N",
        help=f"fresh seeds to judge a result on; the effort follows it (default: {count})",
    )
    add_json(parser)


def search_of(
    arguments: argparse.Namespace, targets: Sequence[str] = (), base: Settings | None = None
) -> tuple[Settings, list[tuning.Range]]:
    """Where the search starts, and what it may move."""
    if arguments.n < 16:
        raise SettingsError(f"-n must be 16 or more; got {arguments.n}")
    settings = settings_from(arguments, base, {"num_envs": _SAVED_BATCH_SIZE})
    chosen = [] if arguments.vary else tuning.default_ranges(settings, targets)
    chosen += map(tuning.Range.parse, [*(arguments.vary or []), *arguments.also])
    ranges = {entry.name: entry for entry in chosen}
    for name in dict.fromkeys(arguments.hold):
        if ranges.pop(name.replace("-", "_"), None) is None:
            raise SettingsError(f"--hold: {unknown_name(name, ranges, 'searched knob')}")
    return settings, list(ranges.values())
