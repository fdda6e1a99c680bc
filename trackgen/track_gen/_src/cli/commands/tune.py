"""Search for settings that meet targets; the exit status is 1 if there are none."""

import argparse
import dataclasses
import math
from pathlib import Path

from track_gen import settings as stored
from track_gen import tuning
from track_gen._src.cli.options import (
    add_force,
    check_output,
    input_files,
    positive_int,
    positive_seconds,
)
from track_gen._src.cli.output import print_json, print_table, progress_bar
from track_gen._src.cli.policy_options import add_policy, aside, optional_policy, starting_point
from track_gen._src.cli.searching import add_search, search_of
from track_gen._src.core.knobs.knob import typed
from track_gen._src.study.metrics.measurements import Measurements
from track_gen._src.study.tuning.targets import count_to_tell, interval
from track_gen._src.study.tuning.tune import usual_count


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--target",
        action="append",
        required=True,
        metavar="GOAL",
        help="compactness=0.55 (the mean, within 5%%), 'yield>=0.99' or 'min_radius.p10>=0.12'; "
        "may be repeated",
    )
    parser.add_argument("--out", type=Path, metavar="F.toml", help="gets the nearest settings")
    add_force(parser)
    add_search(parser, "2048, or 1024 with a policy")
    add_policy(parser, required=False)
    parser.add_argument(
        "--budget", type=positive_int, metavar="COURSES", help="give up after so many (32 x N)"
    )
    parser.add_argument(
        "--seconds", type=positive_seconds, default=60, metavar="S", help="or after so long (60)"
    )


def run(arguments: argparse.Namespace) -> int:
    policy, out = optional_policy(arguments), arguments.out
    arguments.n = arguments.n or usual_count(policy)
    settings, ranges = search_of(arguments, arguments.target, starting_point(arguments, policy))
    if out is not None:
        others = [path for path in input_files(arguments) if path is not arguments.settings]
        check_output(out, ".toml", replace=arguments.force, inputs=others)
    elif arguments.force:
        raise stored.SettingsError("--force needs --out")
    leaders: list[tuning.Trial] = []
    try:
        with progress_bar("Tuning", "courses") as report:
            tuned = aside(
                lambda: tuning.tune(
                    settings,
                    arguments.target,
                    ranges,
                    policy=policy,
                    count=arguments.n,
                    budget=arguments.budget,
                    seconds=arguments.seconds,
                    progress=report,
                    on_best=leaders.append,
                )
            )
    except KeyboardInterrupt:
        if leaders and (changes := leaders[-1].changes):
            options = " ".join(f"--set {name}={typed(value)}" for name, value in changes.items())
            raise KeyboardInterrupt(f"the best so far, unchecked: {options}") from None
        raise
    if arguments.json:
        print_json(_record(tuned))
    else:
        _print(tuned, settings)
    if out is not None:
        check_output(out, replace=arguments.force)  # a search takes a while
        stored.save(tuned.settings, out)
        if not arguments.json:
            print(f"Saved the {'' if tuned.met else 'nearest '}settings as {out}")
    return 0 if tuned.met else 1


def _print(tuned: tuning.Tuned, start: stored.Settings) -> None:
    found = tuned.measurements
    is_unsure = all(goal.met_by(found) or count_to_tell(goal, found) for goal in tuned.targets)
    verdict = "Goal met" if tuned.met else "Goal not confirmed" if is_unsure else "Goal not met"
    print(f"{verdict} after {tuned.trials} trials. On {len(found):,} fresh seeds:\n")
    rows = [_row(goal, found) for goal in tuned.targets]
    if all(goal.metric != "yield" for goal in tuned.targets):
        rows.append(["(yield)", found.mean("yield"), "", "", ""])
    print_table(["target", "measured", "95% interval", "tolerance", ""], rows)
    print()
    if tuned.changes:
        print_table(
            ["knob", "was", "now"],
            ([n, typed(start.config.value(n)), typed(v)] for n, v in tuned.changes.items()),
        )
    else:
        print("No knob was changed.")
    if tuned.notes:
        print("", *tuned.notes, sep="\n")


def _row(goal: tuning.Target, found: Measurements) -> list[str | float]:
    low, high = interval(goal, found)
    missed = "too few to tell" if count_to_tell(goal, found) else "missed"
    return [
        str(goal),
        goal.measured(found),
        f"{low:.4g} to {high:.4g}" if math.isfinite(low) else "",
        f"+/-{goal.slack:.3g}" * (goal.relation == "="),
        "met" if goal.met_by(found) else missed,
    ]


def _record(tuned: tuning.Tuned) -> dict[str, object]:
    found = tuned.measurements
    return {
        "met": tuned.met,
        "targets": [
            {
                "target": str(goal),
                "measured": goal.measured(found),
                "met": goal.met_by(found),
                "interval": interval(goal, found),
                "tolerance": goal.slack if goal.relation == "=" else None,
            }
            for goal in tuned.targets
        ],
        "changes": tuned.changes,
        "settings": tuned.settings.values(),
        "metrics": found.summary(),
        "count": len(found),
        "trials": tuned.trials,
        "notes": tuned.notes,
    } | ({"limits": dataclasses.asdict(limits)} if (limits := tuned.settings.limits) else {})
