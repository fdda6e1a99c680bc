"""Rank the knobs by how far they move a metric."""

import argparse

from track_gen import tuning
from track_gen._src.cli.options import add_json, positive_int
from track_gen._src.cli.output import print_json, print_table, progress_bar
from track_gen._src.cli.policy_options import add_policy, aside, optional_policy, starting_point
from track_gen._src.cli.sampling import add_sample, sample_of
from track_gen._src.core.knobs.knob import typed
from track_gen._src.study.settings.limits import in_words
from track_gen.settings import SettingsError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sample(parser, "courses for each value", 128)
    parser.add_argument("--metric", required=True, metavar="NAME", help="such as turning or yield")
    parser.add_argument(
        "--vary", action="append", metavar="KNOB", help="default: all that matter; may be repeated"
    )
    parser.add_argument(
        "--steps", type=positive_int, default=5, metavar="K", help="across each slider (default: 5)"
    )
    add_policy(parser, required=False)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    policy, metric = optional_policy(arguments), arguments.metric
    settings, count = sample_of(arguments, starting_point(arguments, policy))
    if not 2 <= arguments.steps <= 1000:
        raise SettingsError(f"--steps must be from 2 to 1000; got {arguments.steps}")
    with progress_bar("Trying knobs", "courses") as report:
        effects = aside(
            lambda: tuning.sensitivity(
                settings,
                metric,
                arguments.vary,
                count=count,
                steps=arguments.steps,
                policy=policy,
                progress=report,
            )
        )
    if arguments.json:
        print_json([_record(effect) for effect in effects])
        return 0
    print_table(
        ["knob", "swing", f"lowest {metric}", "at", "highest", "at"],
        (
            [effect.knob, effect.swing, *_end(effect, effect.lowest), *_end(effect, effect.highest)]
            for effect in effects
            if effect.swing
        ),
    )
    if idle := [effect.knob for effect in effects if not effect.swing and effect.counted > 1]:
        print(f"No effect on {metric}: {', '.join(idle)}")
    if unknown := [effect.knob for effect in effects if effect.counted < 2]:
        print(f"Too few valid courses to tell: {', '.join(unknown)}")
    if metric == "best_lap":
        print(f"best_lap is for {in_words(settings.limits_in_force())}.")
    return 0


def _end(effect: tuning.Effect, row: tuning.Row) -> tuple[float, str]:
    return row.metrics[effect.metric], typed(row.values[effect.knob])


def _record(effect: tuning.Effect) -> dict[str, object]:
    return {
        "knob": effect.knob,
        "swing": effect.swing,
        "values": [row.values[effect.knob] for row in effect.rows],
        "means": [row.metrics[effect.metric] for row in effect.rows],
        "yields": [row.metrics["yield"] for row in effect.rows],
    } | ({"limits": limits} if (limits := effect.rows[0].limits) else {})
