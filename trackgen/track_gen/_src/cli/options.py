"""Options that several commands have, beside those of `track_gen.settings`."""

import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from track_gen.settings import SettingsError


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def add_force(parser: argparse.ArgumentParser) -> None:
    """Add the option `--force`, which lets a program replace files."""
    parser.add_argument("--force", action="store_true", help="replace files that exist")


def add_scheduler(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler (needs the dask extra)"
    )


def positive_int(text: str) -> int:
    """An argparse type for an integer from 1 to 2**31 - 1."""
    digits = text.strip().replace("_", "")
    if not digits.isdecimal() or len(digits) > 10 or not 0 < int(digits) < 2**31:
        raise argparse.ArgumentTypeError(
            f"must be an integer from 1 to {2**31 - 1}; got {text!r:.80}"
        )
    return int(digits)


def positive_seconds(text: str) -> float:
    with suppress(ValueError):
        if 0 < float(text) < 1e9:
            return float(text)
    raise argparse.ArgumentTypeError(f"must be a number above 0; got {text!r:.80}")


def input_files(arguments: argparse.Namespace) -> list[Path]:
    """The files and folders that the options of `settings.add_arguments` name."""
    return [path for path in (arguments.settings, arguments.venue, *(arguments.like or ())) if path]


def check_output(
    path: Path,
    *suffixes: str,
    option: str = "--out",
    replace: bool = True,
    inputs: Sequence[Path] = (),
) -> None:
    """Refuse, before the work is done, a file that could not be written after it.

    Unless `replace` is set, that includes one that exists. It always includes one of `inputs`, the
    files in a folder among them, and both files of a map.
    """
    if inputs:
        from track_gen._src.io.inputs import Inputs  # few programs need the readers

        Inputs(inputs).protect(path)
    if suffixes and path.suffix.lower() not in suffixes:
        raise SettingsError(f"{option} must end in {' or '.join(suffixes)}; got {str(path)!r}")
    try:
        if path.is_dir():
            raise SettingsError(f"{option}: {path} is a folder, not a file")
        if not replace and os.path.lexists(path):
            raise SettingsError(f"{path} exists: pass --force to replace it")
        if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
            raise SettingsError(f"{option}: there is no folder {path.parent} to write in")
    except OSError as error:
        raise SettingsError(f"{option}: cannot write {path}: {error.strerror}") from None


def add_best_lap(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--best-lap",
        action="append_const",
        const="best_lap",
        default=[],
        dest="also_measured",
        help="also time a lap of each course's racing line, which is slower",
    )
