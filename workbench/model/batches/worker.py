"""Generation off the UI thread. The newest request wins."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import warp as wp

from track_gen import GateGenerator, GateSequence, Track, TrackGenerator
from track_gen.settings import Settings, env_seeds
from workbench.model.batches.batch import Batch
from workbench.model.batches.chunks import Chunks
from workbench.model.jobs.task import Report, Task

_CHUNK_SECONDS = 0.3  # how long a new request or a cancel may have to wait
_TRIAL_ENVS = 2
_CPU_CHUNK_ENVS = 256  # a larger chunk is no faster there, and its generator takes more memory


@dataclass(frozen=True)
class Progress:
    """`done` is None while the first envs are made, which may compile kernels."""

    done: int | None
    total: int
    started: float


@dataclass(frozen=True)
class Failed:
    """Settings that made no batch, and why."""

    settings: Settings
    message: str


class BatchMaker:
    """Makes batches in chunks of bounded time, and reuses its generator while it can.

    Without `wants_metrics`, a batch that is quick enough to follow a slider comes unmeasured.
    """

    def __init__(self) -> None:
        self.wants_metrics = True
        self._generator: TrackGenerator | GateGenerator | None = None
        self._seconds_per_env: dict[tuple[str, str, str], float] = {}

    def make(self, settings: Settings, go_on: Callable[[int | None], bool]) -> Batch | None:
        """`go_on(envs done)` is asked before each chunk; if it says no, the result is None."""
        total = settings.config.num_envs
        key = (settings.kind, settings.config.generator, str(settings.config.device))
        if key not in self._seconds_per_env:
            go_on(None)
            self._chunk(settings, 0, min(total, _TRIAL_ENVS))  # compiling is not to be timed
            self._timed_chunk(key, settings, 0, min(total, _TRIAL_ENVS))

        chunks, done, seconds = Chunks(), 0, 0.0
        largest = _CPU_CHUNK_ENVS if settings.config.device == "cpu" else total
        while done < total:
            if not go_on(done):
                return None
            affordable = max(int(_CHUNK_SECONDS / self._seconds_per_env[key]), _TRIAL_ENVS)
            size = min(affordable, largest, total - done)
            part, took = self._timed_chunk(key, settings, done, size)
            chunks.add(part)
            done, seconds = done + size, seconds + took
        # Threads cannot share a GPU, so there nothing is left for another one.
        is_quick = settings.config.device == "cpu" and total <= _CPU_CHUNK_ENVS
        return Batch(
            settings, chunks.joined(), seconds, measured=self.wants_metrics or not is_quick
        )

    def _timed_chunk(
        self, key: tuple[str, str, str], settings: Settings, first: int, size: int
    ) -> tuple[Track | GateSequence, float]:
        start = time.perf_counter()
        part = self._chunk(settings, first, size)
        took = time.perf_counter() - start
        self._seconds_per_env[key] = took / size
        return part, took

    def _chunk(self, settings: Settings, first: int, size: int) -> Track | GateSequence:
        chunk = (
            settings if size == settings.config.num_envs else settings.with_values(num_envs=size)
        )
        generator, self._generator = self._generator, None  # dropped if anything below raises
        if generator and _retuned(generator, chunk):
            generator.seeds.set(env_seeds(settings.seed, size, first))
            generator.enqueue()  # not generate(): chunks vary too much for a CUDA graph to pay
            wp.synchronize_device(generator.device)
        else:
            generator = chunk.build(first)
        self._generator = generator
        return generator.result


def _retuned(generator: Any, settings: Settings) -> bool:
    return type(generator.config) is type(settings.config) and generator.retune(settings.config)


class Worker:
    """Makes the batch last asked for.

    One that is already on its last chunk is finished too, so that a drag shows batches on the way.
    """

    def __init__(self) -> None:
        self.progress: Progress | None = None
        self.maker, self._turn = BatchMaker(), threading.Lock()
        self._wanted: Settings | None = None
        self._asked: list[tuple[Settings, Task[Batch | None]]] = []

    def request(self, settings: Settings) -> None:
        """Ask for a batch, in place of any that is not finished."""
        for _, task in self._asked:
            if not task.began:
                task.cancel()
        self._wanted = settings
        self._asked.append((settings, Task(partial(self._make, settings), self._turn)))

    def cancel(self) -> None:
        """Nothing that was asked for until now will be delivered."""
        for _, task in self._asked:
            task.cancel()
        self._asked = []

    def take(self, timeout: float = 0.0) -> Batch | Failed | None:
        """The newest outcome not yet taken, waiting up to `timeout` seconds for the last."""
        outcome: Batch | Failed | None = None
        if self._asked:
            self._asked[-1][1].wait(timeout)
        for settings, task in [asked for asked in self._asked if not asked[1].running]:
            self._asked = [asked for asked in self._asked if asked[1] is not task]
            if task.problem is not None:
                outcome = Failed(settings, task.problem)
            elif task.result is not None:
                outcome = task.result
        return outcome

    def close(self, timeout: float = 2.0) -> bool:
        """False if it is still busy after `timeout`: a compiler cannot be interrupted."""
        self.cancel()
        return Task(lambda _: None, self._turn).wait(timeout)

    def _make(self, settings: Settings, report: Report) -> Batch | None:
        total, started = settings.config.num_envs, time.monotonic()

        def go_on(done: int | None) -> bool:
            report(done or 0, total)
            self.progress = Progress(done, total, started)
            return self._wanted is settings

        try:
            return self.maker.make(settings, go_on)
        finally:
            self.progress = None
