"""The ``trackgen`` command, and what other programs need to behave as it does."""

from track_gen.cli._main import main
from track_gen.cli._options import add_force, add_json, add_scheduler, check_output, positive_int
from track_gen.cli._output import print_json, print_table, progress_bar
from track_gen.cli._running import Parser, run_program
from track_gen.knobs._knob import typed

__all__ = [
    "Parser",
    "add_force",
    "add_json",
    "add_scheduler",
    "check_output",
    "main",
    "positive_int",
    "print_json",
    "print_table",
    "progress_bar",
    "run_program",
    "typed",
]
