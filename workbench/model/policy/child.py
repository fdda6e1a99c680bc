"""The other end of a `PolicyProcess`: ``python -m workbench.model.policy.child NAME SECONDS``."""

import contextlib
import faulthandler
import functools
import math
import os
import pickle
import queue
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from track_gen import ConfigWarning, LowYieldWarning
from track_gen.policy import Policy, load_policy, policy_files
from track_gen.settings import start_warp_quietly
from workbench.model.policy.stamps import stamps_of

_LOADING_FACTOR = 6  # a framework's import takes far longer than a step


class _Cancelled(BaseException):
    """No `except Exception` in a policy can swallow it."""


class _Line:
    """It takes standard input and output for itself, so a policy may print what it likes."""

    def __init__(self) -> None:
        self._in, self._out = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        self.requests = queue.SimpleQueue[Any]()
        self._is_cancelled = False
        threading.Thread(target=self._listen, daemon=True).start()

    def send(self, kind: str, content: object) -> None:
        message = pickle.dumps((kind, content))
        try:
            self._out.write(message)
            self._out.flush()
        except OSError:
            os._exit(0)

    def report(self, done: int, total: int) -> None:
        if self._is_cancelled:
            raise _Cancelled
        self.send("progress", (done, total))

    def _listen(self) -> None:
        """The input ends when the app does, however that ends."""
        try:
            while True:
                request = pickle.load(self._in)
                self._is_cancelled = request is None
                if request is not None:
                    self.requests.put(request)
        finally:
            os._exit(0)


@contextlib.contextmanager
def _within(seconds: float) -> Iterator[None]:
    """This watchdog is a thread in C, so it also ends code that holds the interpreter."""
    faulthandler.dump_traceback_later(seconds, exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


@dataclass(frozen=True, eq=False)
class _Timed(Policy):
    """It ends the process rather than take more than so many `seconds` over a step."""

    seconds: float = math.inf

    def actor(self, env: Any) -> Callable[..., Any]:
        return _within(self.seconds)(super().actor(env))


@contextlib.contextmanager
def _noting_files(name: str, line: _Line) -> Iterator[None]:
    """Has the app watch the policy's files, and those near them that it reads, such as weights."""
    own = [path.absolute() for path in policy_files(name)]
    line.send("stamps", stamps_of(map(str, own)))
    folders, installed = {Path.cwd(), *(path.parent for path in own)}, Path(sys.prefix)
    known, modules, is_loading = set(own), set(sys.modules), True

    def note(path: Path) -> None:
        is_near = any(map(path.is_relative_to, folders)) and not path.is_relative_to(installed)
        if is_near and path not in known and path.suffix != ".pyc":
            known.add(path)
            line.send("stamps", stamps_of([str(path)]))

    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if is_loading and event == "open" and isinstance(arguments[0], str | os.PathLike):
            if not arguments[2] & (os.O_WRONLY | os.O_RDWR):
                note(Path(arguments[0]).absolute())

    sys.addaudithook(audit)
    try:
        yield
    finally:
        is_loading = False
        for module in set(sys.modules) - modules:  # those that came from bytecode
            if isinstance(
                file := getattr(sys.modules[module], "__dict__", {}).get("__file__"), str
            ):
                note(Path(file).absolute())


def _load(name: str, seconds: float, line: _Line) -> Policy:
    with _noting_files(name, line), _within(_LOADING_FACTOR * seconds):
        policy = load_policy(name)
    return _Timed(**vars(policy), seconds=seconds)


def main(name: str, seconds: float) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the app, which ends this
    line, policy = _Line(), None
    start_warp_quietly()
    for shown_in_panels in (ConfigWarning, LowYieldWarning):
        warnings.filterwarnings("ignore", category=shown_in_panels)
    while True:
        work, arguments, options, relayed = line.requests.get()
        options |= {option: functools.partial(line.send, option) for option in relayed}
        try:
            policy = policy or _load(name, seconds, line)
            line.send("done", work(*arguments, policy=policy, progress=line.report, **options))
        except _Cancelled:
            line.send("problem", "Cancelled.")
        except SystemExit as leaving:
            line.send("problem", f"{name} called exit({leaving.code!r:.80}).")
        except (ValueError, TypeError) as refusal:
            line.send("problem", str(refusal))
        except Exception as error:
            line.send("problem", f"{name} failed: {error!r:.300}")


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]))
