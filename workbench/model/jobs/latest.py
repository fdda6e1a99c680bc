"""Work that is usually quick, but may compile kernels, and so stays off the UI thread."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from workbench.model.jobs.task import Task

T = TypeVar("T")

_PATIENCE = 0.03  # seconds: what is done by then appears in the same frame, and does not flicker
_one_at_a_time = threading.Lock()  # or two of them would compile the same kernels


class LatestTask(Generic[T]):
    """The outcome of the work last asked for."""

    def __init__(self, patience: float = _PATIENCE) -> None:
        self._patience = patience
        self._task: Task[T] | None = None
        self._key: object = None

    def ask(self, key: object, work: Callable[[], T]) -> None:
        """Starts `work`, unless `key` equals the last one."""
        if self._task is None or key != self._key:
            self.drop()
            self._key, self._task = key, Task(lambda _: work(), _one_at_a_time)
            self._task.wait(self._patience)

    def drop(self) -> None:
        if self._task is not None:
            self._task.cancel()
        self._task = self._key = None

    def wait(self, seconds: float | None = None) -> None:
        if self._task is not None:
            self._task.wait(seconds)

    @property
    def pending(self) -> bool:
        return self._task is not None and self._task.running

    @property
    def result(self) -> T | None:
        return self._task.result if self._task else None

    @property
    def problem(self) -> str | None:
        return self._task.problem if self._task else None
