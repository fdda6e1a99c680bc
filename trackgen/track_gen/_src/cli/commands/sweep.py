"""Measure every combination of some knobs' values, on the same seeds."""

import argparse
import dataclasses
from contextlib import suppress
from pathlib import Path

from track_gen import tuning
from track_gen._src.cli.file_options import remark
from track_gen._src.cli.options import (
    add_best_lap,
    add_json,
    add_scheduler,
    check_output,
    input_files,
)
from track_gen._src.cli.output import print_json, print_table, progress_bar
from track_gen._src.cli.policy_options import add_policy, aside, optional_policy, starting_point
from track_gen._src.cli.sampling import add_sample, sample_of
from track_gen._src.core.knobs.knob import typed
from track_gen._src.study.metrics.driven import DRIVEN
from track_gen._src.study.settings.limits import in_words
from track_gen._src.study.tuning.targets import check_metric
from track_gen.settings import SettingsError

_SHOWN = ("yield", "length", "compactness", "min_radius", "turning", "corners", "difficulty")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sample(parser, "courses for each row", 256)
    parser.add_argument(
        "--vary",
        action="append",
        required=True,
        metavar="KNOB=VALUES",
        help="rad=0.1:0.6:6, scale=1:8:4:log, generator=hull,polar, or a name alone for its whole "
        "slider; may be repeated",
    )
    parser.add_argument(
        "--out", type=Path, metavar="F.csv", help="gets all metrics; a sweep resumes from it"
    )
    parser.add_argument(
        "--overwrite", "--force", action="store_true", help="replace --out, do not resume"
    )
    parser.add_argument(
        "--metrics", nargs="+", default=_SHOWN, metavar="NAME", help="the columns to print"
    )
    add_best_lap(parser)
    add_policy(parser, required=False)
    add_scheduler(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    policy, out = optional_policy(arguments), arguments.out
    settings, count = sample_of(arguments, starting_point(arguments, policy))
    shown = [name for entry in arguments.metrics for name in entry.split(",")]
    shown = list(dict.fromkeys([*shown, *arguments.also_measured, *(DRIVEN if policy else ())]))
    for name in shown:
        check_metric(name, settings.kind)
    if out is not None:
        check_output(out, ".csv", inputs=input_files(arguments))
    elif arguments.overwrite:
        raise SettingsError("--overwrite needs --out")
    try:
        with progress_bar("Sweeping", "courses") as report:
            rows = aside(
                lambda: tuning.sweep(
                    settings,
                    arguments.vary,
                    count,
                    also=shown,
                    policy=policy,
                    out=out,
                    overwrite=arguments.overwrite,
                    scheduler=arguments.scheduler,
                    progress=report,
                )
            )
    except KeyboardInterrupt:
        with suppress(SettingsError):
            if out is not None and (kept := len(tuning.read_table(out))):
                again = "the same command" + ", without --overwrite," * arguments.overwrite
                raise KeyboardInterrupt(f"{out} has {kept} rows, and {again} resumes") from None
        raise
    if reused := sum(row.reused for row in rows):
        remark(
            "note",
            f"{reused:,} of {len(rows):,} rows are reused from {out}; --overwrite measures anew",
        )
    if arguments.json:
        print_json([dataclasses.asdict(row) for row in rows])
        return 0
    print_table(
        [*rows[0].values, *shown],
        ([*map(typed, row.values.values()), *(row.metrics[n] for n in shown)] for row in rows),
    )
    if rows[0].limits:
        print(f"best_lap is for {in_words(rows[0].limits)}.")
    for problem in dict.fromkeys(row.problem for row in rows if row.problem):
        print(f"Left empty: {problem}")
    return 0
