"""List the knobs that matter under these settings, with their values."""

import argparse
import itertools
import shutil
import textwrap

from track_gen import settings as stored
from track_gen._src.cli.options import add_json
from track_gen._src.cli.output import print_json
from track_gen._src.core.knobs.knob import typed
from track_gen.knobs import Knob


def add_arguments(parser: argparse.ArgumentParser) -> None:
    stored.add_arguments(parser)
    parser.add_argument("--all", action="store_true", help="also those that do not matter now")
    add_json(parser)


def run(arguments: argparse.Namespace) -> int:
    config = stored.from_arguments(arguments).config
    active = config.active_knobs()
    knobs = config.knobs() if arguments.all else active
    if arguments.json:
        print_json([_record(k, config.value(k.name), k in active) for k in knobs])
        return 0
    width = min(shutil.get_terminal_size().columns, 100)
    for group, members in itertools.groupby(knobs, lambda knob: knob.group):
        print(group)
        for knob in members:
            value = config.value(knob.name)
            notes = [f"default {typed(knob.default)}"] * (value != knob.default)
            notes += [knob.allowed] + ["no effect now"] * (knob not in active)
            unit = f" {knob.unit}" * bool(knob.unit and value is not None)
            head = f"{knob.name} = {typed(value)}{unit}  ({'; '.join(notes)})"
            for text, indent in (head, "  "), (knob.help, " " * 6):
                print(textwrap.fill(text, width, initial_indent=indent, subsequent_indent=" " * 6))
    return 0


def _record(knob: Knob, value: object, active: bool) -> dict[str, object]:
    facts = "name group kind default unit help allowed low high slider choices per_env structural"
    return {fact: getattr(knob, fact) for fact in facts.split()} | {
        "value": value,
        "active": active,
    }
