"""A run as a whole."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from track_gen._src.core.results import GateSequence, Track
from track_gen._src.recording.group import Event, Group
from track_gen._src.recording.offsets import offsets_of
from track_gen._src.recording.shelf import Shelf
from track_gen._src.runtime.samplers.checkpoints import CheckpointSet


class RecordingError(ValueError):
    """A file that cannot be read or written. The message names it, and says why."""


class Recording:
    """Courses, and named groups of bodies that move on them. It keeps copies, on the host.

    Args:
        courses: What the bodies move on.
        checkpoints: Those that the events speak of, for the same envs.
        notes: Anything that JSON can hold. It is saved, and stays yours to change.
        envs: Keep only these of the courses, numbered from 0 in this order.
    """

    def __init__(
        self,
        courses: Track | GateSequence,
        checkpoints: CheckpointSet | None = None,
        notes: Mapping[str, Any] | None = None,
        *,
        envs: ArrayLike | None = None,
    ) -> None:
        if not isinstance(courses, Track | GateSequence):
            kind = type(courses).__name__
            raise TypeError(f"courses must be a Track or a GateSequence; got {kind}")
        self.notes: dict[str, Any] = dict(notes or {})
        self._courses: Shelf[Any] = Shelf(Track if isinstance(courses, Track) else GateSequence)
        self._checkpoints = None if checkpoints is None else Shelf(CheckpointSet)
        self._groups: dict[str, Group] = {}
        self._offsets: NDArray[np.float64] = np.zeros((0, 2))
        self.add_courses(courses, checkpoints, envs)

    @property
    def courses(self) -> Track | GateSequence:
        """Every course of the run, on the CPU, in the order in which they were added."""
        return self._courses.batch()  # type: ignore[no-any-return]

    @property
    def offsets(self) -> NDArray[np.float64]:
        """``[courses, 2]``: add a course's to its x and y, or a body's, for those of its file."""
        return self._offsets

    @property
    def checkpoints(self) -> CheckpointSet | None:
        """Theirs, if any were given."""
        return None if self._checkpoints is None else self._checkpoints.batch()

    @property
    def groups(self) -> Mapping[str, Group]:
        """By name, in the order in which they were added."""
        return MappingProxyType(self._groups)

    @property
    def span(self) -> tuple[float, float]:
        """The times of the first and the last step of any group."""
        times = [group.time for group in self._groups.values() if len(group)] or [np.zeros(1)]
        return min(float(t[0]) for t in times), max(float(t[-1]) for t in times)

    def add_courses(
        self,
        courses: Track | GateSequence,
        checkpoints: CheckpointSet | None = None,
        envs: ArrayLike | None = None,
    ) -> NDArray[np.intp]:
        """Copy in all of a batch, or those `envs`, and return their numbers in this recording."""
        if not isinstance(courses, self._courses.kind):
            wanted, found = self._courses.kind.__name__, type(courses).__name__
            raise TypeError(f"courses must be a {wanted}, as the first were; got {found}")
        if (checkpoints is None) != (self._checkpoints is None):
            raise ValueError("checkpoints must be given with all of a recording's courses, or none")
        if checkpoints is not None and checkpoints.layout.num_envs != courses.layout.num_envs:
            wanted, found = (str(batch.layout.num_envs) for batch in (courses, checkpoints))
            raise ValueError(f"checkpoints must be for {wanted} envs; got {found}")
        chosen = slice(None) if envs is None else np.atleast_1d(np.asarray(envs))
        first = len(self._courses)
        self._courses.add(courses, chosen)
        self._offsets = np.concatenate([self._offsets, offsets_of(courses)[chosen]])
        for group in self._groups.values():
            group._offsets = self._offsets
        if self._checkpoints is not None and checkpoints is not None:
            self._checkpoints.add(checkpoints, chosen)
        return np.arange(first, len(self._courses))

    def add_group(
        self, name: str, envs: ArrayLike, half_extents: ArrayLike, shape: str = "box"
    ) -> Group:
        """Add bodies, one on each course of `envs`, which may repeat.

        `shape` is ``"box"`` or ``"sphere"``. `half_extents` is a radius, three numbers (forward,
        left, up), or such a row for each body.
        """
        if name in self._groups:
            raise ValueError(f"there is a group named {name!r} already")
        group = Group(name, envs, shape, half_extents)
        group._offsets = self._offsets
        if group._envs.min() < 0 or group._envs.max() >= len(self._courses):
            raise ValueError(f"envs must be from 0 to {len(self._courses) - 1}; got {envs!r:.60}")
        self._groups[name] = group
        return group

    def events(self, kind: str | None = None) -> list[Event]:
        """All events, or those of one kind, in order of time."""
        found = [g.event(i) for g in self._groups.values() for i in range(len(g.event_table))]
        return sorted((e for e in found if kind in (None, e.kind)), key=lambda event: event.time)
