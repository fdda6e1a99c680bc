"""Bodies that share a clock."""

import math
from typing import Any, NamedTuple

import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from track_gen._src.recording.offsets import shifted
from track_gen._src.runtime.shared.utility import check_choice

SHAPES = ("box", "sphere")
EVENT = np.dtype([("step", "<i4"), ("body", "<i4"), ("kind", "<i4"), ("value", "<f8")])
Values = ArrayLike | wp.array[Any]


class Event(NamedTuple):
    """Something that befell one body on one step."""

    group: str
    step: int
    time: float
    body: int
    env: int
    kind: str
    value: float
    """A number that goes with the kind, such as the checkpoint's; NaN if there is none."""


class _Column:
    """Rows that are appended in amortized constant time."""

    def __init__(self, rows: NDArray[Any]) -> None:
        self._room, self._used = rows, len(rows)

    @property
    def rows(self) -> NDArray[Any]:
        return self._room[: self._used]

    def extend(self, rows: NDArray[Any]) -> None:
        end = self._used + len(rows)
        if end > len(self._room):
            room = np.empty((max(end * 3 // 2, 16), *self._room.shape[1:]), self._room.dtype)
            room[: self._used] = self.rows
            self._room = room
        self._room[self._used : end] = rows
        self._used = end


def on_host(values: Values) -> NDArray[Any]:
    return values.numpy() if isinstance(values, wp.array) else np.asarray(values)


class Group:
    """Bodies of one shape that step together. :meth:`Recording.add_group` makes one.

    ``group[name]`` is a channel, ``[steps, bodies, ...]``. Every group has ``"position"``,
    ``"orientation"`` (xyzw) and ``"env"``, the course of the recording that the body is on.
    ``len(group)`` is the number of steps.

    Attributes:
        kinds: The kinds of event so far, which the ``kind`` column of :attr:`event_table` indexes.
    """

    def __init__(self, name: str, envs: ArrayLike, shape: str, half_extents: ArrayLike) -> None:
        if not isinstance(name, str) or not name:
            raise ValueError(f"a group's name must be text; got {name!r:.60}")
        self.name, self.shape = name, check_choice("shape", shape, *SHAPES)
        self._envs = np.atleast_1d(np.asarray(envs))
        if self._envs.ndim != 1 or self._envs.dtype.kind not in "iu" or not self._envs.size:
            raise ValueError(f"envs must be one integer for each body; got {envs!r:.60}")
        self.bodies = len(self._envs)
        sizes = np.asarray(half_extents, np.float32)
        fits = sizes.shape in ((), (3,), (self.bodies, 1), (self.bodies, 3))
        if not fits or not (np.isfinite(sizes) & (sizes >= 0)).all():
            raise ValueError(
                f"half_extents must be finite and >= 0: one number, three, or [{self.bodies}, 3]; "
                f"got {half_extents!r:.60}"
            )
        self.half_extents: NDArray[np.float32] = np.broadcast_to(sizes, (self.bodies, 3)).copy()
        """`[bodies, 3]`, in metres along the body's axes; a sphere's radius three times."""
        self.kinds: list[str] = []
        self._offsets: NDArray[np.float64] = np.zeros((1, 2))  # the recording keeps them current
        self._time, self._events = _Column(np.empty(0)), _Column(np.empty(0, EVENT))
        self._channels = {
            "position": _Column(np.empty((0, self.bodies, 3), np.float32)),
            "orientation": _Column(np.empty((0, self.bodies, 4), np.float32)),
            "env": _Column(np.empty((0, self.bodies), np.int32)),
        }

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, channel: str) -> NDArray[Any]:
        if channel not in self._channels:
            raise KeyError(f"no channel {channel!r}; there are {', '.join(self._channels)}")
        return self._channels[channel].rows

    def __contains__(self, channel: object) -> bool:
        return channel in self._channels

    @property
    def channels(self) -> tuple[str, ...]:
        """Their names."""
        return tuple(self._channels)

    @property
    def time(self) -> NDArray[np.float64]:
        """``[steps]`` seconds, rising."""
        return self._time.rows

    @property
    def event_table(self) -> NDArray[np.void]:
        """`[events]`, in order of step, with the columns step, body, kind and value."""
        return self._events.rows

    @property
    def nbytes(self) -> int:
        """The memory that its steps take."""
        return sum(column.rows.nbytes for column in (*self._channels.values(), self._events))

    def append(
        self, time: float, position: Values, orientation: Values | None = None, **channels: Values
    ) -> None:
        """Add a step, copying NumPy or Warp arrays with one row for each body.

        A NaN position is a body that is absent. `channels` are further numbers to keep; the first
        step decides which there are. ``env=`` moves bodies to other courses from this step on.
        Positions in the coordinates of a loaded course's file are shifted as that course was.
        On an error nothing is added.
        """
        last = self.time[-1] if len(self) else -math.inf
        if not last < time < math.inf:
            raise ValueError(f"time must be finite, and later than {last:g}; got {time!r:.60}")
        if orientation is None:
            orientation = np.tile([0.0, 0.0, 0.0, 1.0], (self.bodies, 1))
        given = {"position": position, "orientation": orientation, "env": self._envs} | channels
        if len(self) and given.keys() != self._channels.keys():
            raise ValueError(
                f"every step needs the channels {', '.join(self._channels)}; got {', '.join(given)}"
            )
        rows = {name: self._row(name, values) for name, values in given.items()}
        offsets = self._offsets.take(rows["env"].astype(int), 0, mode="clip")
        rows["position"] = shifted(rows["position"], offsets)
        for name, row in rows.items():
            if name not in self._channels:
                dtype = np.float32 if row.dtype.kind == "f" else np.int32
                self._channels[name] = _Column(np.empty((0, *row.shape), dtype))
            self._channels[name].extend(row[None])
        self._envs = self["env"][-1]
        self._time.extend(np.array([time]))

    def mark(self, kind: str, bodies: ArrayLike = 0, value: ArrayLike = math.nan) -> None:
        """Note an event on the latest step. `bodies` are indices, or a boolean mask."""
        if not len(self):
            raise ValueError("mark() needs a step to mark: append() one first")
        if not isinstance(kind, str) or not kind:
            raise ValueError(f"kind must be text; got {kind!r:.60}")
        chosen, values = np.atleast_1d(bodies), np.asarray(value)
        if chosen.dtype == bool and chosen.shape == (self.bodies,):
            values = values[chosen] if values.shape == chosen.shape else values
            chosen = np.flatnonzero(chosen)
        if not chosen.size:
            return
        if chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= self.bodies:
            raise ValueError(f"bodies must be from 0 to {self.bodies - 1}; got {bodies!r:.60}")
        rows = np.empty(len(chosen), EVENT)
        rows["step"], rows["body"], rows["value"] = len(self) - 1, chosen, values
        if kind not in self.kinds:
            self.kinds.append(kind)
        rows["kind"] = self.kinds.index(kind)
        self._events.extend(rows)

    def event(self, index: int) -> Event:
        """One row of :attr:`event_table`, spelled out."""
        step, body, kind, value = self.event_table[index].item()
        time, env = float(self.time[step]), int(self["env"][step, body])
        return Event(self.name, step, time, body, env, self.kinds[kind], value)

    def step_at(self, time: float) -> int:
        """The last step that is not after `time`, or else the first."""
        return max(int(self.time.searchsorted(time, "right")) - 1, 0)

    def _row(self, name: str, values: Values) -> NDArray[Any]:
        row = on_host(values)
        known = self._channels.get(name)
        shape = (self.bodies, *row.shape[1:]) if known is None else known.rows.shape[1:]
        if self.bodies == 1 and row.shape == shape[1:]:
            row = row[None]
        whole = known is not None and known.rows.dtype.kind == "i"
        if row.shape != shape or row.dtype.kind not in ("biu" if whole else "biuf"):
            raise ValueError(
                f"{name} must be {'integers' if whole else 'numbers'} of shape {list(shape)}; "
                f"got {row.dtype.name} of shape {list(row.shape)}"
            )
        return row

    def _restore(
        self, time: NDArray[Any], channels: dict[str, NDArray[Any]], events: NDArray[Any]
    ) -> None:
        self._time, self._events = _Column(time), _Column(events)
        self._channels = {name: _Column(rows) for name, rows in channels.items()}
