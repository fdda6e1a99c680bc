"""How a program starts and ends: quietly, with one line for a mistake, and no traceback."""

import argparse
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn

from tqdm import tqdm

from track_gen._src.core.execution.threads import get_num_threads
from track_gen._src.study.parallel import ClusterError
from track_gen.pipeline import PlanError
from track_gen.settings import SettingsError, start_warp_quietly


class Parser(argparse.ArgumentParser):
    """An argument parser that reports a mistake in one line, without the usage."""

    def error(self, message: str) -> NoReturn:
        """Print `message` and exit with status 2."""
        self.exit(2, f"{self.prog}: error: {message}\n")


@contextmanager
def _unwinding_when_stopped() -> Iterator[None]:
    """Have `kill` and a closed terminal run the same clean-up as Ctrl+C."""

    def stop(number: int, _: object) -> NoReturn:
        raise SystemExit(128 + number)

    known = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in known if is_main and signal.getsignal(number) == signal.SIG_DFL]
    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def run_program(
    parser: argparse.ArgumentParser,
    run: Callable[[argparse.Namespace], int],
    argv: Sequence[str] | None = None,
) -> int:
    """Parse `argv` and return `run`'s exit status; 2 after a mistake, and 130 after Ctrl+C."""
    shown: set[str] = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            tqdm.write(f"{parser.prog}: warning: {message}", sys.stderr)

    try:
        arguments = parser.parse_args(argv)
        try:
            get_num_threads()
        except ValueError as error:
            parser.error(str(error))
        start_warp_quietly()
        with warnings.catch_warnings(), _unwinding_when_stopped():
            warnings.simplefilter("default", UserWarning)
            warnings.showwarning = show_warning
            status = run(arguments)
        sys.stdout.flush()
    except SystemExit as stop:  # argparse has had its say, or a signal came
        return int(stop.code or 0)
    except (SettingsError, PlanError, ClusterError, MemoryError) as error:
        print(f"{parser.prog}: error: {str(error) or 'out of memory'}", file=sys.stderr)
        return 2
    except KeyboardInterrupt as stop:
        print(f"{parser.prog}: interrupted{f'; {stop}' * bool(str(stop))}", file=sys.stderr)
        return 130
    except BrokenPipeError:  # as under `| head`; Python would complain again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return status
