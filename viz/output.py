"""The command line of the programs that write the docs' figures into a folder."""

import argparse
import io
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from track_gen.cli import Parser, add_force, check_output, run_program
from track_gen.settings import SettingsError, write_atomically


def folder_parser(program: str, description: str) -> Parser:
    parser = Parser(program, description=description)
    parser.add_argument("--out", type=Path, default=Path("assets"), metavar="DIR")
    add_force(parser)
    return parser


def claimed(
    arguments: argparse.Namespace, names: Iterable[str], suffix: str = ".png"
) -> dict[str, Path]:
    """The file for each name. Refuses, before any is drawn, those that may not be written."""
    try:
        arguments.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SettingsError(f"--out {arguments.out}: {error.strerror}") from None
    paths = {name: arguments.out / f"{name}{suffix}" for name in names}
    for path in paths.values():
        check_output(path, replace=arguments.force)
    return paths


def draw_all(
    program: str, description: str, figures: Mapping[str, Callable[[], Figure]], **options: Any
) -> int:
    """Run a program that saves each of `figures` under its name, with `savefig`'s `options`."""

    def run(arguments: argparse.Namespace) -> int:
        for name, path in claimed(arguments, figures).items():
            figures[name]().savefig(data := io.BytesIO(), format="png", **options)
            write_atomically(path, data.getvalue())
            print(path)
        return 0

    return run_program(folder_parser(program, description), run)
