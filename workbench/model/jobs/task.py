"""Slow work on a thread of its own, which can be watched and cancelled."""

import atexit
import threading
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Report = Callable[[int, int], None]

_SECONDS_TO_STOP = 10.0
_tasks = weakref.WeakSet["Task[Any]"]()


class _Cancelled(Exception):
    pass


class Task(Generic[T]):
    """Runs ``work(report)``, which calls ``report(done, total)`` now and then."""

    def __init__(self, work: Callable[[Report], T]) -> None:
        self.result: T | None = None
        self.problem: str | None = None
        self.share = 0.0
        self.cancelled = False
        self._thread = threading.Thread(target=self._run, args=[work], name="task", daemon=True)
        self._thread.start()
        _tasks.add(self)

    @property
    def running(self) -> bool:
        return self._thread.is_alive() and not self.cancelled

    def cancel(self) -> None:
        """It stops at its next report, and leaves no result."""
        self.cancelled = self._thread.is_alive()

    def wait(self, seconds: float | None = None) -> None:
        self._thread.join(seconds)

    def _report(self, done: int, total: int) -> None:
        if self.cancelled:
            raise _Cancelled
        self.share = done / max(total, 1)

    def _run(self, work: Callable[[Report], T]) -> None:
        try:
            result = work(self._report)
            self._report(1, 1)
            self.result = result
        except _Cancelled:
            pass
        except (ValueError, TypeError) as refusal:
            self.problem = str(refusal)
        except Exception as error:  # a plugin can raise anything, and the app stays up
            self.problem = f"{type(error).__name__}: {error}"


@atexit.register
def _stop_all() -> None:
    """A kernel that is still running when Python shuts down could crash it."""
    for task in list(_tasks):
        task.cancel()
        task.wait(_SECONDS_TO_STOP)
