"""Writes ``docs/knobs.md`` from the knobs' declarations."""

import argparse
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

from track_gen import GateGenConfig, TrackGenConfig
from track_gen.cli import Parser, add_force, check_output, run_program
from track_gen.knobs import Knob
from track_gen.render import Look
from track_gen.settings import write_atomically

_HEAD = """# Knobs

<!-- Written by `python -m viz.knob_reference --force`. Edit the declarations, not this page. -->

Every knob of a course is a field of `TrackGenConfig` or `GateGenConfig`, a key in a
[settings file](settings.md) and a widget in the workbench. Lengths are in metres, so the
defaults make tracks that fit on a table, and the real-size presets make real ones.

| Note | Meaning |
|---|---|
| per env | `gen.params` holds a value for [each env](generation.md#a-value-for-each-env) |
| rebuilds | A change needs a new generator; `retune` takes all the others in place |
| tracks, gates | Only that config has it |
"""
_LOOK = """## Look

These are the fields of a camera's [`Look`](looks.md), and are no part of a settings file.
"""


def reference() -> str:
    """The whole page."""
    tracks, gates = (
        {k.name: k for k in kind().knobs()} for kind in (TrackGenConfig, GateGenConfig)
    )
    knobs = list((tracks | gates).values())
    groups = list(dict.fromkeys(entry.group for entry in knobs))
    knobs.sort(key=lambda entry: groups.index(entry.group))
    lines = [_HEAD]
    for group, members in itertools.groupby(knobs, lambda entry: entry.group):
        lines += [
            f"## {group}\n",
            "| Knob | In the workbench | Default | Meaning | Allowed | Notes |",
            "|---" * 6 + "|",
        ]
        for entry in members:
            only = {"tracks": entry.name not in gates, "gates": entry.name not in tracks}
            notes = only | {"per env": entry.per_env, "rebuilds": entry.structural}
            cells = [*_cells(entry), ", ".join(note for note, holds in notes.items() if holds)]
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    lines += [_LOOK, "| Knob | Label | Default | Meaning | Allowed |", "|---" * 5 + "|"]
    lines += [f"| {' | '.join(_cells(entry))} |" for entry in Look.declared().values()]
    return "\n".join([*lines, ""])


def _cells(entry: Knob) -> Iterator[str]:
    yield f"`{entry.name}`"
    yield entry.label
    yield f"`{entry.default!r}`"
    yield entry.help + f" In {entry.unit}." * bool(entry.unit)
    yield entry.allowed.removeprefix("a finite ").removeprefix("an ").removeprefix("one of ")


def main() -> int:
    parser = Parser("viz.knob_reference", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("docs/knobs.md"))
    add_force(parser)
    return run_program(parser, _run)


def _run(arguments: argparse.Namespace) -> int:
    check_output(arguments.out, replace=arguments.force)
    write_atomically(arguments.out, reference().encode())
    return 0


if __name__ == "__main__":
    sys.exit(main())
