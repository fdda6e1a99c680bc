"""A policy that drives the opponents of a race, from a process of its own."""

import weakref
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen import io
from workbench.model.jobs.task import Task
from workbench.model.policy import work
from workbench.model.policy.contender import Contender

_PATIENCE = 0.01  # seconds that a frame waits for an answer


class Rival:
    """The window never waits long for it: a slow policy only slows the race."""

    def __init__(self, contender: Contender) -> None:
        self.title, self._process = contender.title, contender.another_process()
        self._asking: Task[NDArray[np.float32]] | None = None
        weakref.finalize(self, contender.dismiss, self._process)

    def enter(self, courses: Any, agents: int) -> dict[str, Any]:
        course = io.courses_of(courses, [0])[0]
        return self._process.call(work.enter_race, lambda *_: None, course, agents)

    def act(self, observations: Any) -> NDArray[np.float32] | None:
        process = self._process
        task = self._asking or Task(lambda report: process.call(work.act, report, observations))
        self._asking = None if task.wait(_PATIENCE) else task
        if self._asking is None and task.result is None:
            raise ValueError(task.problem)
        return None if self._asking else task.result
