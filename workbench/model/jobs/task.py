"""Slow work on a thread of its own, which can be watched and cancelled."""

import atexit
import threading
import weakref
from collections.abc import Callable
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Report = Callable[[int, int], None]

_SECONDS_TO_STOP, _SECONDS_BETWEEN_LOOKS = 10.0, 0.05
_tasks = weakref.WeakSet["Task[Any]"]()


class _Cancelled(Exception):
    pass


class Task(Generic[T]):
    """Runs ``work(report)``, which calls ``report(done, total)`` now and then.

    Tasks that share a `turn` run one at a time.
    """

    def __init__(self, work: Callable[[Report], T], turn: "threading.Lock | None" = None) -> None:
        self.result: T | None = None
        self.problem: str | None = None
        self.share = 0.0
        self.began = self.cancelled = False
        self._turn = turn or threading.Lock()
        self._thread = threading.Thread(target=self._run, args=[work], name="task", daemon=True)
        self._thread.start()
        _tasks.add(self)

    @property
    def running(self) -> bool:
        return self._thread.is_alive() and not self.cancelled

    def cancel(self) -> None:
        """It stops at its next report, and leaves no result."""
        self.cancelled = self._thread.is_alive()

    def wait(self, seconds: float | None = None) -> bool:
        """False if its thread is still busy after `seconds`: a compiler cannot be interrupted."""
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def _report(self, done: int, total: int) -> None:
        if self.cancelled:
            raise _Cancelled
        self.share = done / max(total, 1)

    def _run(self, work: Callable[[Report], T]) -> None:
        while not self._turn.acquire(timeout=_SECONDS_BETWEEN_LOOKS):
            if self.cancelled:
                return
        try:
            self.began = True
            self._report(0, 1)
            result = work(self._report)
            self._report(1, 1)
            self.result = result
        except _Cancelled:
            pass
        except (ValueError, TypeError) as refusal:
            self.problem = str(refusal)
        except Exception as error:  # a plugin can raise anything, and the app stays up
            self.problem = f"{type(error).__name__}: {error}"
        finally:
            self._turn.release()


@atexit.register
def _stop_all() -> None:
    """A kernel that is still running when Python shuts down could crash it."""
    for task in list(_tasks):
        task.cancel()
        task.wait(_SECONDS_TO_STOP)
