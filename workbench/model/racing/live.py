"""The lines of the courses on screen, which follow sliders and edits a few frames behind."""

from collections.abc import Sequence

from workbench.model.batches.batch import Batch
from workbench.model.batches.edited import EditedBatch
from workbench.model.jobs.task import Task
from workbench.model.racing.limits import Limits
from workbench.model.racing.line import Line, courses_at_once, solve

_Question = tuple[Batch, Limits | None]


class LiveLines:
    """A solve that has begun is finished and shown, so that a drag shows lines on the way."""

    def __init__(self) -> None:
        self.lines: dict[int, Line] = {}
        self.batch: Batch | None = None  # that they were found on
        self.problem: str | None = None
        self._answered: dict[int, _Question] = {}  # the oldest first
        self._asked: tuple[_Question, list[int], Task[dict[int, Line | None]]] | None = None

    @property
    def pending(self) -> bool:
        return self._asked is not None

    def wait(self, seconds: float) -> None:
        if self._asked is not None:
            self._asked[2].wait(seconds)

    def follow(self, batch: Batch, limits: Limits | None, envs: Sequence[int]) -> bool:
        """Never waits. `envs[0]` matters most. True if `lines` has changed."""
        before = self.lines
        if self._asked is not None and not self._asked[2].running:
            self._take(*self._asked)
        if self.batch is not None and not _is_revision(self.batch, batch):
            self.lines, self.batch, self._answered = {}, None, {}
        if self._asked is None and (stale := self._stale((batch, limits), envs)):
            self._asked = (batch, limits), stale, Task(lambda _: solve(batch, stale, limits))
        return self.lines is not before

    def _stale(self, question: _Question, envs: Sequence[int]) -> list[int]:
        """The first course, and those that have waited longest."""
        stale = [env for env in envs if self._answered.get(env) != question]
        ages = {env: age for age, env in enumerate(self._answered)}
        stale.sort(key=lambda env: (env != envs[0], ages.get(env, -1)))
        return stale[: courses_at_once(question[0])]

    def _take(
        self, question: _Question, envs: list[int], task: Task[dict[int, Line | None]]
    ) -> None:
        if question[0] is not self.batch:
            self.lines, self.batch, self._answered = {}, question[0], {}
        self._asked, self.problem = None, task.problem
        lines = self.lines | (task.result or dict.fromkeys(envs))
        self.lines = {env: line for env, line in lines.items() if line is not None}
        for env in envs:
            self._answered.pop(env, None)
            self._answered[env] = question


def _is_revision(old: Batch, new: Batch) -> bool:
    """Whether the old courses are near enough to the new for their lines to stand in a moment."""
    if isinstance(old, EditedBatch) and isinstance(new, EditedBatch):
        return old.edited.key == new.edited.key
    if old.is_loaded or new.is_loaded:
        return old is new
    a, b = ((x.is_gates, x.settings.seed, x.settings.config.generator, len(x)) for x in (old, new))
    return a == b
