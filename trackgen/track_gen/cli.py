"""The `trackgen` command, and what other programs need to behave as it does."""

from track_gen._src.cli.main import main
from track_gen._src.cli.options import (
    add_force,
    check_output,
    input_files,
    positive_int,
)
from track_gen._src.cli.output import print_table, progress_bar
from track_gen._src.cli.running import Parser, run_program
from track_gen._src.core.knobs.knob import typed

__all__ = [
    "Parser",
    "add_force",
    "check_output",
    "input_files",
    "main",
    "positive_int",
    "print_table",
    "progress_bar",
    "run_program",
    "typed",
]
