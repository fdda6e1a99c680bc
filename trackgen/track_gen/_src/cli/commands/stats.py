"""Measure a batch: its yield, its failures and what mends them, and each metric's spread."""

import argparse
import dataclasses
import math

from track_gen import GateSequence, Track, tuning
from track_gen._src.cli.options import add_best_lap, add_json, positive_seconds
from track_gen._src.cli.output import print_json, print_table, progress_bar
from track_gen._src.cli.sampling import add_sample, sample_of
from track_gen._src.core.checks import warn_caller
from track_gen._src.core.knobs import ConfigWarning
from track_gen._src.study.tuning.tune import lap_notes
from track_gen.metrics import METRICS, Measurements
from track_gen.settings import Settings

_PERCENTILES = {"min": 0, "p10": 10, "median": 50, "p90": 90, "max": 100}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sample(parser, "courses to measure", 1024)
    parser.add_argument(
        "--seconds",
        type=positive_seconds,
        default=20,
        metavar="S",
        help="how long to look for remedies, if something is wrong (20)",
    )
    add_best_lap(parser)
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    settings, count = sample_of(arguments)
    for sentence in settings.config.advice():
        warn_caller(sentence, ConfigWarning)
    with progress_bar("Measuring", "courses") as report:
        found = tuning.evaluate(settings, count, also=arguments.also_measured, progress=report)
    spreads = {name: _spread(found, name) for name in found.values}
    valid, generator = int(found.valid.sum()), settings.config.generator
    if arguments.json:
        about = {"kind": found.kind, "generator": generator, "seed": settings.seed}
        batch = {name: found.mean(name) for name in ("yield", "diversity")}
        counts = {"count": count, "valid": valid, "failures": found.failures()}
        if arguments.also_measured:
            about["limits"] = dataclasses.asdict(settings.limits_in_force())
        advice = _record(_advice(settings, found, arguments))
        print_json(about | counts | batch | {"metrics": spreads} | advice)
        return 0

    noun = "gate courses" if found.kind == "gates" else "tracks"
    diversity = found.mean("diversity")
    print(
        f"{valid:,} of {count:,} {generator} {noun} are valid: yield {found.mean('yield'):.4g}"
        + f", diversity {diversity:.3g}" * math.isfinite(diversity)
    )
    family = GateSequence if found.kind == "gates" else Track
    for cause, times in found.failures().items():
        reason = family.reasons(1 << family.fail_bits[cause])[0]
        print(f"  {times:,} x {cause}: {reason.text}")
    if valid:
        print()
        rows = ([_heading(name), *spread.values()] for name, spread in spreads.items())
        print_table(["metric", "mean", "sd", *_PERCENTILES], rows)
        if arguments.also_measured:
            print("", *lap_notes(settings, found), sep="\n")
    if words := str(_advice(settings, found, arguments) or ""):
        print(f"\n{words}")
    return 0


def _advice(
    settings: Settings, found: Measurements, arguments: argparse.Namespace
) -> tuning.Advice | None:
    if not tuning.needs_advice(found):
        return None
    given = {option.partition("=")[0].strip().replace("-", "_") for option in arguments.set}
    keep = [knob.name for knob in settings.config.knobs() if knob.name in given]
    with progress_bar("Trying remedies", "knobs") as report:
        return tuning.advise(settings, keep=keep, seconds=arguments.seconds, progress=report)


def _record(advice: tuning.Advice | None) -> dict[str, object]:
    lost = advice.lost_character if advice else None
    remedies = [
        {"changes": r.changes, "yield": r.measurements.mean("yield"), "makes_ovals": r.makes_ovals}
        for r in (advice.remedies if advice else ())
    ]
    return {"lost_character": lost and dataclasses.asdict(lost), "remedies": remedies}


def _spread(found: Measurements, name: str) -> dict[str, float]:
    ranks = {label: found.percentile(name, percent) for label, percent in _PERCENTILES.items()}
    return {"mean": found.mean(name), "sd": found.std(name)} | ranks


def _heading(metric: str) -> str:
    """The name that `tune` and `sweep` take, with its unit."""
    unit = METRICS[metric].unit
    return f"{metric} ({unit})" if unit else metric
