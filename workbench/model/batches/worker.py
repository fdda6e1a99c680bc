"""Generation off the UI thread. The newest request wins."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import warp as wp

from track_gen import GateGenerator, GateSequence, Track, TrackGenerator
from track_gen.settings import Settings, env_seeds
from workbench.model.batches.batch import Batch
from workbench.model.batches.chunks import Chunks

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
    """Makes batches in chunks of bounded time, and reuses its generator while it can."""

    def __init__(self) -> None:
        self._generator: TrackGenerator | GateGenerator | None = None
        self._seconds_per_env: dict[tuple[str, str, str], float] = {}

    def make(self, settings: Settings, go_on: Callable[[int | None], bool]) -> Batch | None:
        """`go_on(envs done)` is asked before each chunk; if it says no, the result is None."""
        total = settings.config.num_envs
        key = (settings.kind, settings.config.generator, str(settings.config.device))
        if key not in self._seconds_per_env:
            go_on(None)
            self._chunk(settings, 0, min(total, _TRIAL_ENVS))  # compiles, so it is not timed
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
        return Batch(settings, chunks.joined(), seconds)

    def _timed_chunk(
        self, key: tuple[str, str, str], settings: Settings, first: int, size: int
    ) -> tuple[Track | GateSequence, float]:
        start = time.perf_counter()
        part = self._chunk(settings, first, size)
        took = time.perf_counter() - start
        self._seconds_per_env[key] = took / size
        return part, took

    def _chunk(self, settings: Settings, first: int, size: int) -> Track | GateSequence:
        chunk = settings.with_values(num_envs=size)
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
    """A thread that makes the batch last asked for."""

    def __init__(self) -> None:
        self.progress: Progress | None = None
        self._changed = threading.Condition()
        self._wanted: Settings | None = None
        self._outcome: Batch | Failed | None = None
        self._cancelled = self._closed = False
        self._thread = threading.Thread(target=self._run, name="generation", daemon=True)
        self._thread.start()

    def request(self, settings: Settings) -> None:
        """Ask for a batch, in place of any that is not finished."""
        with self._changed:
            self._wanted = settings
            self._changed.notify_all()

    def cancel(self) -> None:
        """Nothing that was asked for until now will be delivered."""
        with self._changed:
            self._wanted, self._outcome, self._cancelled = None, None, True

    def take(self, timeout: float = 0.0) -> Batch | Failed | None:
        """The newest outcome not yet taken, waiting up to `timeout` seconds for one."""
        with self._changed:
            self._changed.wait_for(lambda: self._outcome is not None, timeout)
            outcome, self._outcome = self._outcome, None
            return outcome

    def close(self, timeout: float = 2.0) -> bool:
        """False if the thread is still busy after `timeout`: a compiler cannot be interrupted."""
        with self._changed:
            self._closed = self._cancelled = True
            self._changed.notify_all()
        self._thread.join(timeout)
        return not self._thread.is_alive()

    def _run(self) -> None:
        maker = BatchMaker()
        while (settings := self._next_request()) is not None:
            outcome: Batch | Failed | None
            try:
                outcome = maker.make(settings, self._go_on)
            except (ValueError, TypeError) as refusal:
                outcome = Failed(settings, str(refusal))
            except Exception as error:  # a plugin can raise anything, and the app stays up
                outcome = Failed(settings, f"{type(error).__name__}: {error}")
            with self._changed:
                self.progress = None
                if outcome is not None and not self._cancelled:
                    self._outcome = outcome
                    self._changed.notify_all()

    def _next_request(self) -> Settings | None:
        with self._changed:
            self._changed.wait_for(lambda: self._closed or self._wanted is not None)
            if self._closed or self._wanted is None:
                return None
            settings, self._wanted, self._cancelled = self._wanted, None, False
            self.progress = Progress(0, settings.config.num_envs, time.monotonic())
            return settings

    def _go_on(self, done: int | None) -> bool:
        assert self.progress is not None
        self.progress = replace(self.progress, done=done)
        return not self._cancelled and self._wanted is None
