"""The loop's end of the spy.

The window is another process: it stays alive while the learner is busy, takes no turns at the GIL,
and cannot harm the loop by crashing. Glimpses go down its standard input, and it answers each with
one byte once it has taken it. So a slow window is sent fewer, and nothing queues up.
"""

import contextlib
import math
import pickle
import queue
import subprocess
import sys
import threading
import weakref
from time import perf_counter
from typing import Self

from numpy.typing import ArrayLike

from track_gen.knobs import Knob
from workbench._spy.glimpse import Glimpse, Watched

_MOST_SHARE = 0.05  # of the loop's time


class Spy:
    """A window on a training loop. :func:`spy` opens one."""

    def __init__(self, source: object, envs: ArrayLike | None, rate: float, show: str) -> None:
        self._watched = Watched(source, envs)
        self._period = 1 / Knob(name="rate", low=0, low_excluded=True, high=60).check(rate)
        if not isinstance(show, str):
            raise TypeError(f"show must be text, such as 'lidar,checkpoints'; got {show!r:.60}")
        self._line = _Line(show)
        self._hang_up = weakref.finalize(self, self._line.close)
        self._opened, self._due, self._updates = perf_counter(), -math.inf, 0

    @property
    def is_open(self) -> bool:
        """False once the window is closed, or has turned out to be impossible."""
        return self._line.is_open

    @property
    def shown(self) -> int:
        """How many updates have reached the window."""
        return self._line.delivered

    def update(self) -> bool:
        """Show the present state, if the window is ready for more, and return :attr:`is_open`.

        It never waits for the window. Most calls return at once, so call it on every step.
        """
        self._updates += 1
        start = perf_counter()
        if start >= self._due and self._line.is_idle and not self._watched.device.is_capturing:
            glimpse = self._watched.glimpse()
            glimpse.updates, glimpse.time = self._updates, start - self._opened
            self._line.send(glimpse)
            self._due = start + max(self._period, (perf_counter() - start) / _MOST_SHARE)
        return self._line.is_open

    def close(self) -> None:
        """Close the window. Later calls of :meth:`update` do nothing."""
        self._hang_up()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def spy(
    source: object, *, envs: ArrayLike | None = None, rate: float = 20.0, show: str = ""
) -> Spy:
    """Open a live window on `source`. It only reads, so no result changes.

    Args:
        source: A `CarEnv` or `DroneEnv`, its Gymnasium form in any wrappers, or a `Course`.
        envs: Those to show; by default the first 16.
        rate: The most updates in a second.
        show: Overlays to switch on, as for the workbench's ``--show``.
    """
    return Spy(source, envs, rate, show)


class _Line:
    """The window's process, and a thread that does all the waiting for it."""

    def __init__(self, show: str) -> None:
        self.is_open, self.is_idle, self.delivered = True, True, 0
        self._waiting = queue.SimpleQueue[Glimpse | None]()
        command = [sys.executable, "-P", "-m", "workbench._spy", show]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._thread = threading.Thread(target=self._deliver, name="spy", daemon=True)
        self._thread.start()

    def send(self, glimpse: Glimpse) -> None:
        self.is_idle = False
        self._waiting.put(glimpse)

    def close(self) -> None:
        self._process.kill()  # it keeps nothing, and may be deep in a compiler
        self._waiting.put(None)
        self._thread.join()

    def _deliver(self) -> None:
        down, up = self._process.stdin, self._process.stdout
        assert down is not None and up is not None
        try:
            with contextlib.suppress(OSError), down, up:
                while (glimpse := self._waiting.get()) is not None:
                    pickle.dump(glimpse, down, pickle.HIGHEST_PROTOCOL)
                    down.flush()
                    if not up.read(1):
                        break
                    self.delivered, self.is_idle = self.delivered + 1, True
        finally:
            self.is_open = self.is_idle = False
            self._process.kill()
            self._process.wait()
