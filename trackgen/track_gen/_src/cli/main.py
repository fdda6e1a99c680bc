"""Finds the subcommand and runs it.

A subcommand is a module in `commands`, whose docstring is its help, with
`add_arguments(parser)` and `run(arguments) -> int`. It raises `SettingsError` for a mistake
of the user's.
"""

import gc
import importlib
from collections.abc import Sequence

from track_gen import __version__
from track_gen._src.cli.running import Parser, run_program
from track_gen._src.core.garbage import without_collections

_COMMANDS = [
    "generate",
    "convert",
    "check",
    "raceline",
    "render",
    "evaluate",
    "hardest",
    "knobs",
    "stats",
    "sweep",
    "sensitivity",
    "tune",
    "curriculum",
]


def main(argv: Sequence[str] | None = None) -> int:
    """Run the `trackgen` command with `argv`, or with the arguments of this process.

    Returns the exit status: 0, or 1 for a "no", 2 for a mistake and 130 after Ctrl+C.
    """
    parser = Parser("trackgen", description="Make, measure and tune race tracks and gate courses.")
    parser.add_argument("--version", action="version", version=__version__)

    def show_help(_: object) -> int:
        parser.print_help()
        return 0

    parser.set_defaults(run=show_help)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name in _COMMANDS:
        with without_collections():
            module = importlib.import_module(f"track_gen._src.cli.commands.{name}")
        about = module.__doc__ or ""
        command = commands.add_parser(name, help=about.partition("\n")[0], description=about)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    if argv is None:  # the process is ours, and searching the modules would slow its exit
        gc.freeze()
    return run_program(parser, lambda arguments: int(arguments.run(arguments)), argv)
