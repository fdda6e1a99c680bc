"""Driving: a `Driver` moves agents on every course of the batch, and the timeline records it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from track_gen.recording import Recording
from workbench.model.batches.batch import Batch
from workbench.model.document.bench import Bench
from workbench.model.driving.timeline import Timeline, bytes_of
from workbench.model.jobs.latest import LatestTask
from workbench.model.knobs.editing import Options
from workbench.model.named import Named

_MOST_BYTES = 512 << 20


@dataclass
class Hands:
    """The keyboard: the env that it drives, if any, and its controls from -1 to 1."""

    env: int | None = None
    throttle: float = 0.0
    steer: float = 0.0  # to the left
    climb: float = 0.0


class Guest(Protocol):
    """A policy that drives in a race. Either method may raise ValueError."""

    title: str

    def enter(self, courses: Any, agents: int) -> dict[str, Any]:
        """The arguments of an environment in which it can race so many. It may take long."""

    def act(self, observations: Any) -> NDArray[np.float32] | None:
        """None until it has answered. Ask again, with the same observations."""


class Over(Exception):  # as StopIteration, it is no error
    """A run has come to its end, which the message tells."""


class Run(Protocol):
    """One drive. The recording's courses are the batch's, in the same order."""

    @property
    def recording(self) -> Recording: ...

    def step(self, hands: Hands) -> None:
        """Moves every agent, and adds that step to the recording, unless it must wait.

        It raises `Over` at its end, and ValueError if it cannot go on.
        """


class Driver(Named):
    """A way to move agents. Listed in `parts`, it can be chosen in the Drive panel.

    Its `options` get sliders. A run may read them at each step; one that is `structural` starts
    the run again.
    """

    options: Options[Any]
    invite: Callable[[], Guest]
    """Gives the user's policy, for one run. ValueError says why it cannot."""

    @property
    def is_race(self) -> bool:
        """Whether its runs start from a grid, on which they wait for a driver by hand."""
        return False

    @property
    def all_options(self) -> tuple[Options[Any], ...]:
        """Those that the Drive panel shows."""
        return (self.options,)

    def fits(self, batch: Batch) -> bool:
        return True

    def idle_knobs(self, batch: Batch) -> dict[str, str]:
        """Those that have no effect on these courses, each with the reason."""
        return {}

    def start(self, batch: Batch) -> Run:
        """Called in the background, so it may compile kernels. ValueError says why it cannot."""
        raise NotImplementedError


@dataclass(frozen=True)
class _Underway:
    driver: Driver
    fixed: list[object]
    run: Run


def _fixed_options(driver: Driver) -> list[object]:
    """The values with which a run was built."""
    return [o.value(k.name) for o in driver.all_options for k in o.active_knobs() if k.structural]


class Drive:
    """While there is a `driver`, each new batch is driven from its start."""

    def __init__(self, bench: Bench, timeline: Timeline, invite: Callable[[], Guest]) -> None:
        self.driver: Driver | None = None
        self.chosen: Driver | None = None  # for the next start
        self.run: Run | None = None
        self.hands, self.by_hand = Hands(), False
        self._bench, self._timeline = bench, timeline
        self._starting, self._invite = LatestTask[Run](), invite

    @property
    def is_starting(self) -> bool:
        return self.driver is not None and self.run is None

    def start(self, driver: Driver) -> None:
        self.stop()
        self.driver = self.chosen = driver
        driver.invite = self._invite

    @property
    def is_on_the_grid(self) -> bool:
        """Whether a race waits for the user's first press of the throttle."""
        racing = self.by_hand and self.driver is not None and self.driver.is_race
        return racing and self.run is not None and self.run.recording.span[1] == 0

    def take_the_wheel(self, driver: Driver) -> None:
        """On the selected course. A race starts again, as nobody could take over at full speed."""
        if self.driver is not driver or driver.is_race:
            self.start(driver)
        self._bench.select(self._bench.selected or 0)
        self.by_hand = self._timeline.chasing = True
        self._timeline.agent = 0
        self._timeline.seek(self._timeline.span[1])  # the keys act on the newest step
        self._timeline.toggle()

    def stop(self) -> None:
        """The recording stays on the timeline."""
        if self._timeline.source is self:
            self._timeline.source = None
        self.driver = self.run = None
        self.by_hand = False
        self._starting.drop()

    def poll(self) -> None:
        """Call once a frame."""
        batch, driver, timeline = self._bench.batch, self.driver, self._timeline
        self.hands.env = self._bench.selected if self.by_hand else None
        if batch is None or driver is None:
            return
        if timeline.follow(batch):
            self._resume(driver, batch)
        elif self.run is not None and timeline.batch is batch and timeline.source is not self:
            self.stop()  # something else has taken the timeline
        elif not driver.fits(batch):
            self._give_up(f"{driver.name} cannot drive {batch.noun}s")
        else:
            self._keep_up(driver, batch)

    def _resume(self, driver: Driver, batch: Batch) -> None:
        """The batch has come back with its recording, which a new drive must not replace."""
        earlier, fixed = self._timeline.maker, _fixed_options(driver)
        if isinstance(earlier, _Underway) and (earlier.driver, earlier.fixed) == (driver, fixed):
            self.run, self._timeline.source = earlier.run, self
            self._starting.ask((batch, fixed), lambda: earlier.run)
        else:
            self.stop()

    def _keep_up(self, driver: Driver, batch: Batch) -> None:
        fixed = _fixed_options(driver)
        self._starting.ask((batch, fixed), self._beginning(driver, batch))
        if problem := self._starting.problem:
            self._give_up(f"Cannot drive: {problem}")
            return
        self.run = self._starting.result
        if self.run is not None and self.run.recording is not self._timeline.recording:
            self._timeline.show(self.run.recording, batch, driver.title, source=self)
            self._timeline.maker = _Underway(driver, fixed, self.run)

    def wait(self) -> None:
        """Returns once the run has begun, or cannot."""
        self.poll()
        self._starting.wait()
        self.poll()

    def step(self) -> bool:
        if self.run is None:
            return False
        if bytes_of(self.run.recording) > _MOST_BYTES:
            self._bench.tell(f"The drive has ended: its recording fills {_MOST_BYTES >> 20} MB")
            self.stop()
            return False
        try:
            self.run.step(self.hands)
        except Over as ending:
            self._bench.tell(str(ending))
            self.stop()
        except ValueError as problem:
            self._give_up(f"The drive has ended: {problem}")
        return self.run is not None

    def _beginning(self, driver: Driver, batch: Batch) -> Callable[[], Run]:
        def begin() -> Run:
            run = driver.start(batch)
            run.step(Hands())  # which loads the kernels that are left
            return run

        return begin

    def _give_up(self, why: str) -> None:
        self._bench.tell(why, is_error=True)
        self.stop()
