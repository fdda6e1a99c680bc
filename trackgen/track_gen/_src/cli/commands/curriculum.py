"""Find settings of evenly rising difficulty; the exit status is 1 if it fails to rise."""

import argparse
import dataclasses
import sys
from pathlib import Path

from track_gen import settings as stored
from track_gen import tuning
from track_gen._src.cli.options import (
    add_best_lap,
    add_force,
    check_output,
    input_files,
    positive_int,
)
from track_gen._src.cli.output import print_json, print_table, progress_bar
from track_gen._src.cli.searching import add_search, search_of
from track_gen._src.core.knobs.knob import typed
from track_gen._src.study.settings.limits import in_words
from track_gen.knobs import Knob
from track_gen.settings import SettingsError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--levels", type=positive_int, default=5, metavar="K", help="default: 5")
    parser.add_argument(
        "--span", type=_span, metavar="LOW:HIGH", help="of difficulty (default: all within reach)"
    )
    parser.add_argument(
        "--min-yield", type=float, default=0.95, metavar="Y", help="of each level (default: 0.95)"
    )
    parser.add_argument(
        "--out", type=Path, metavar="F.toml", help="write F-1.toml, F-2.toml, and so on"
    )
    add_best_lap(parser)
    add_force(parser)
    add_search(parser, 1024)


def _span(text: str) -> object:
    try:
        return Knob(name="it", kind="range", low=0, high=1).parse(text)
    except (ValueError, TypeError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def run(arguments: argparse.Namespace) -> int:
    (settings, ranges), out = search_of(arguments), arguments.out
    if not 2 <= arguments.levels <= 100:
        raise SettingsError(f"--levels must be from 2 to 100; got {arguments.levels}")
    if not 0 <= arguments.min_yield <= 1:
        raise SettingsError(f"--min-yield must be from 0 to 1; got {arguments.min_yield}")
    paths = []
    if out is not None:
        check_output(out, ".toml")
        digits = len(str(arguments.levels))
        paths = [out.with_stem(f"{out.stem}-{k + 1:0{digits}}") for k in range(arguments.levels)]
    elif arguments.force:
        raise SettingsError("--force needs --out")
    for path in paths:
        check_output(path, replace=arguments.force, inputs=input_files(arguments))
    with progress_bar("Searching", "courses") as report:
        found = tuning.curriculum(
            settings,
            arguments.levels,
            ranges,
            span=arguments.span,
            min_yield=arguments.min_yield,
            count=arguments.n,
            also=arguments.also_measured,
            progress=report,
        )
    levels, limits = dict(enumerate(found.levels, 1)), settings.limits_in_force()
    if arguments.json:
        records = [
            {"changes": level.changes, "metrics": level.measurements.summary()}
            for level in found.levels
        ]
        vehicle = {"limits": dataclasses.asdict(limits)} if arguments.also_measured else {}
        print_json({"rising": found.rising, "levels": records} | vehicle)
    else:
        measured = [
            [name, *(f"{level.measurements.mean(name):.3f}" for level in found.levels)]
            for name in ("difficulty", "yield", *arguments.also_measured[:1])
        ]
        knobs = [
            [name, *(typed(level.settings.config.value(name)) for level in found.levels)]
            for name in dict.fromkeys(name for level in found.levels for name in level.changes)
        ]
        print_table(["level", *map(str, levels)], measured + knobs)
        if arguments.also_measured:
            print(f"best_lap is for {in_words(limits)}.")
        if not found.rising:
            print("On fresh seeds, difficulty does not rise at every level: raise -n.")
    for path in paths:  # a search takes a while
        check_output(path, replace=arguments.force)
    for path, level in zip(paths, found.levels, strict=False):
        stored.save(level.settings, path)
        print(f"Wrote {path}", file=sys.stderr if arguments.json else sys.stdout)
    return 0 if found.rising else 1
