"""Have a policy drive each course once, and say how it did.

The courses are track files, or those of some settings; by default, those that the policy was
trained on. Each run starts from rest on the line. Its time is set against the racing line's from
the same start. The findings say at which kinds of place it fails, and which observations are new
to it.
"""

import argparse
import copy
import functools
import math
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from track_gen import io
from track_gen._src.cli.file_options import add_mending, read_courses, remark, shown
from track_gen._src.cli.options import add_json, add_scheduler, positive_int, positive_seconds
from track_gen._src.cli.output import print_json, print_table, progress_bar
from track_gen._src.cli.policy_options import add_policy, policy_from, starting_point
from track_gen._src.cli.sampling import add_sample, sample_of
from track_gen._src.core.checks import get_device
from track_gen._src.core.seeds.batches import parse_seed
from track_gen._src.study.settings.entries import blamed_on
from track_gen.settings import Settings, SettingsError

if TYPE_CHECKING:
    from track_gen.policy import Evaluation, Outcome, Policy

_LISTED, _EXPLAINED = 40, 1024
_EVERY = 4  # steps, for the observations that are kept
_OF_SETTINGS = (
    *("preset", "like", "set", "n", "num_envs", "seed"),
    *("venue", "venue_width", "venue_layers", "venue_start", "venue_ceiling"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="track files, folders of them, or a settings file"
    )
    add_policy(parser)
    add_mending(parser)
    add_sample(parser, "valid courses to generate", 64, positional=False)
    parser.add_argument(
        "--laps", type=positive_int, default=1, metavar="N", help="to drive; the last is timed (1)"
    )
    parser.add_argument(
        "--opponents",
        type=_opponents,
        metavar="N|PACES",
        help="race so many, from the back of the grid; or give their paces, such as 0.7,0.8,0.9",
    )
    parser.add_argument(
        "--time-limit",
        type=positive_seconds,
        metavar="S",
        help="in simulated seconds (default: enough at a fifth of the autopilot's pace)",
    )
    parser.add_argument("--noise-seed", default="0", metavar="S", help="of the sensors' noise (0)")
    parser.add_argument("--no-line", action="store_true", help="skip the racing line, for speed")
    parser.add_argument("--no-explain", action="store_true", help="do not look for the causes")
    add_scheduler(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    from track_gen._src.policy.races import field_for
    from track_gen.policy import evaluate, explain  # few commands need the simulation

    with blamed_on("--noise-seed"):
        seed = parse_seed(arguments.noise_seed)
    with blamed_on("--device"):
        device = arguments.device and get_device(arguments.device)
    with blamed_on("--opponents"):
        field_for({}, arguments.opponents)
    policy = policy_from(arguments)
    courses, count = _courses(arguments, policy)
    drive = functools.partial(
        evaluate,
        policy,
        laps=arguments.laps,
        opponents=arguments.opponents,
        seed=seed,
        time_limit=arguments.time_limit,
        device=device,
        scheduler=arguments.scheduler,
    )
    kept: dict[str, Any] = {"trace": True, "observations": bool(policy.trained_on) and _EVERY}
    total = len(courses) if isinstance(courses, list) else count or 0
    at_once, why = total <= _EXPLAINED and not arguments.no_explain, None
    with progress_bar("Driving", "courses") as report, redirect_stdout(sys.stderr):
        line = not arguments.no_line
        found = part = drive(
            courses, count=count, line=line, progress=report, **(kept if at_once else {})
        )
        if not arguments.no_explain:
            if not at_once:  # the traces of all would not fit into memory
                remark("note", f"the findings are about the first {_EXPLAINED:,} courses")
                first = [outcome.course for outcome in found.courses[:_EXPLAINED]]
                part = drive(first, line=False, progress=report, **kept)
            why = explain(replace(part, settings=found.settings), policy, progress=report)
    for outcome in found.courses:
        for problem in outcome.course.problems[:1]:
            remark("warning", f"{outcome.name} is not driven: {problem}")
    if arguments.json:
        print_json(found.as_record() | {"explanation": why and why.as_record()})
    else:
        _print(found)
        if why and (why.failures or why.unfamiliar):
            print("\nWhy:", *(f"  {line}" for line in why.lines()), sep="\n")
            if policy.trained_on is None and not policy.is_autopilot:
                print("  With --trained-on, its observations are compared with those of training.")
    return 0


def _opponents(text: str) -> int | list[float]:
    try:
        return int(text) if text.strip().isdecimal() else [float(pace) for pace in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(
            f"must be a number, or paces such as 0.7,0.8,0.9; got {text!r:.60}"
        ) from None


def _courses(
    arguments: argparse.Namespace, policy: "Policy"
) -> tuple[Settings | list[io.Road | io.GateCourse], int | None]:
    given = [name for name in _OF_SETTINGS if getattr(arguments, name) not in (None, [])]
    stored = [file for file in arguments.files if io.is_settings_file(file)]
    if stored and len(arguments.files) > 1:
        raise SettingsError(f"{stored[0]} holds settings, so it must be the only FILE")
    if arguments.files and not stored:
        if given:
            option = "-n" if given[0] == "n" else "--" + given[0].replace("_", "-")
            raise SettingsError(f"{option} is for generated courses, but track files are given")
        return read_courses(arguments), None
    if arguments.width is not None or arguments.close:
        raise SettingsError("--width and --close are for track files, but none is given")
    arguments = copy.copy(arguments)
    arguments.settings = Path(stored[0]) if stored else None
    return sample_of(arguments, starting_point(arguments, policy))


def _print(found: "Evaluation") -> None:
    from track_gen.policy import ENDINGS

    listed = list(found.courses)
    if len(listed) > _LISTED:
        listed = [outcome for outcome in listed if not outcome.finished][:_LISTED]
    if listed:
        raced = ["position", "overtakes", "contacts"] if found.races else []
        rows = (
            [
                shown(o.name),
                *(n or math.nan for n in (o.lap_time, o.line_time, o.pace)),
                *(math.nan if (n := getattr(o.race, name, None)) is None else n for name in raced),
                _story(o),
            ]
            for o in listed
        )
        print_table(["course", "lap (s)", "line (s)", "pace", *raced, "outcome"], rows)
        finished = int(found.finished.sum()) if len(listed) < len(found) else 0
        failed = len(found) - len(listed) - finished
        left = [f"{failed:,} more that it did not finish"] * bool(failed)
        left += [f"{finished:,} that it finished"] * bool(finished)
        print(f"Not shown: {', and '.join(left)}. --json lists all.\n" * bool(left))
    rate = f" ({found.finish_rate:.0%})" if found.valid.any() else ""
    done, valid = int(found.finished.sum()), int(found.valid.sum())
    print(shown(f"{found.policy} finished {done:,} of {valid:,} valid courses{rate}."))
    for ending, times in found.endings().items():
        if ending != "finished":
            print(f"  {times:,} x {ENDINGS[ending]}")
    if found.races:
        print(found.races)
    if np.isfinite(found.pace).any():
        print(f"Its median pace is {np.nanmedian(found.pace):.0%} of the racing line's.")
    if vehicles := sorted({outcome.vehicle for outcome in found.courses} - {""}):
        print(f"Vehicle: {', '.join(vehicles[:4])}{', ...' * (len(vehicles) > 4)}")
    for action in found.clipped:
        print(action)


def _story(outcome: "Outcome") -> str:
    from track_gen.policy import ENDINGS

    words = ENDINGS[outcome.ending]
    if outcome.ending in ("finished", "invalid", "no_room"):
        return words
    x, y, _ = np.round(outcome.position + outcome.course.shift, 1) + 0
    gate = "" if outcome.gate is None else f" with gate {outcome.gate} due"
    short = outcome.short_of_start
    where = f"{short:.1f} m before the start" if short else f"{outcome.distance:.1f} m into the lap"
    return (
        f"{words}{gate}, {where} at ({x:.1f}, {y:.1f}), "
        f"after {outcome.time:.1f} s at {outcome.speed:.1f} m/s"
    )
