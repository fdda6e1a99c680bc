"""A process that holds one policy, so that nothing the policy does can harm the window."""

import contextlib
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from workbench.model.jobs.task import Report
from workbench.model.policy.stamps import Stamps

T = TypeVar("T")

HANG_SECONDS = 20.0
"""That a policy may take over one batch of observations."""

_LOOK_SECONDS, _SECONDS_TO_CANCEL = 0.05, 15.0


@dataclass(frozen=True)
class Relay:
    """A callback of one argument that stays in this process."""

    to: Callable[[Any], object]


class PolicyProcess:
    """One call at a time, from any thread but the window's. It starts with the first."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.stamps: Stamps = {}
        """The files that the policy was read from, as they were then."""
        self._process: subprocess.Popen[bytes] | None = None
        self._answers = queue.SimpleQueue[tuple[str, Any]]()
        self._relays: dict[str, Relay] = {}
        self._lock, self._is_closed = threading.Lock(), False

    @property
    def is_alive(self) -> bool:
        return not self._is_closed and (self._process is None or self._process.poll() is None)

    def call(
        self, work: Callable[..., T], report: Report, *arguments: object, **options: object
    ) -> T:
        """Runs `work` there, with the options `policy` and `progress` added.

        An option that is a `Relay` calls back here. If `report` raises, the work is cancelled.
        Raises ValueError, with a message for the user.
        """
        process = self._started()
        self._relays = {name: each for name, each in options.items() if isinstance(each, Relay)}
        plain = {name: each for name, each in options.items() if name not in self._relays}
        self._send((work, arguments, plain, list(self._relays)))
        try:
            kind, answer = self._answer(process, report)
        except BaseException:
            self._cancel(process)
            raise
        if kind == "done":
            return answer  # type: ignore[no-any-return]
        raise ValueError(answer)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._process is not None:
                self._process.kill()

    def _started(self) -> "subprocess.Popen[bytes]":
        with self._lock:
            if self._is_closed:
                raise ValueError(f"{self.name} was stopped")
            if self._process is None:
                # Without -B, a module saved twice in a second could run from stale bytecode.
                child = [sys.executable, "-B", "-P", "-m", "workbench.model.policy.child"]
                self._process = subprocess.Popen(
                    [*child, self.name, str(HANG_SECONDS)],
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                )
                threading.Thread(target=self._listen, args=[self._process], daemon=True).start()
            return self._process

    def _send(self, message: object) -> None:
        assert self._process is not None
        assert self._process.stdin is not None
        with contextlib.suppress(OSError, ValueError):  # it has ended, which `_answer` reports
            self._process.stdin.write(pickle.dumps(message))
            self._process.stdin.flush()

    def _listen(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdout is not None
        with contextlib.suppress(EOFError, OSError, pickle.UnpicklingError), process:
            while True:
                self._answers.put(pickle.load(process.stdout))

    def _answer(self, process: "subprocess.Popen[bytes]", report: Report) -> tuple[str, Any]:
        progress, heard = (0, 1), time.monotonic()
        while True:
            status = process.poll()
            try:
                kind, content = self._answers.get(timeout=_LOOK_SECONDS)
            except queue.Empty:
                if status is not None:
                    return "problem", _ending(self.name, status, time.monotonic() - heard)
            else:
                heard = time.monotonic()
                if kind == "stamps":
                    self.stamps = self.stamps | content
                elif kind == "progress":
                    progress = content
                elif kind in self._relays:
                    self._relays[kind].to(content)
                else:
                    return kind, content
            report(*progress)

    def _cancel(self, process: "subprocess.Popen[bytes]") -> None:
        """It is asked first, as a new process would have to load everything again."""
        deadline = time.monotonic() + _SECONDS_TO_CANCEL

        def wait(*_: int) -> None:
            if time.monotonic() > deadline:
                self.close()

        self._send(None)
        self._answer(process, wait)


def _ending(name: str, status: int, silent: float) -> str:
    if status == 1 and silent >= 0.9 * HANG_SECONDS:  # as the child's watchdog leaves
        return (
            f"{name} hung, and was stopped after {silent:.0f} s without an answer. "
            "The terminal shows where it was."
        )
    if status < 0:
        return f"{name} crashed its process: {signal.strsignal(-status)}."
    return f"{name} ended its process, with exit status {status}."
