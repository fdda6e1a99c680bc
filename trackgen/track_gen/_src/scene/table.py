"""The device's table of a scene's geoms, which the scene and those geoms all put queries to."""

import weakref
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from typing import Any

import warp as wp

from track_gen._src.core.execution.job import Job
from track_gen._src.core.structs import filled
from track_gen._src.scene.search.data import ALL_GEOMS, MOST_GEOMS, GeomData, SceneData


class _Follower:
    """Fills an array's row for each geom, by a function of the geom and the device."""

    def __init__(self, array: Any, struct: type, row_of: Callable[[Any, wp.Device], Any]) -> None:
        self._struct, self._row_of, self._rows = struct, row_of, dict[int, Any]()
        self._array = weakref.ref(array)
        array.follower = self  # whatever keeps the array keeps what its rows point at

    def refresh(self, geom: Any) -> None:
        if (array := self._array()) is None:
            return
        device, row = array.device, self._struct()
        try:
            row = self._row_of(geom, device)
        finally:  # after an error too, as the old row does not fit the new shapes
            wp.synchronize_device(device)
            wp.copy(array, wp.array([row], self._struct, device=device), dest_offset=geom.index)
            wp.synchronize_device(device)
            self._rows[geom.index] = row


class GeomTable:
    """One row for each geom. A selection is an integer with a bit for each row."""

    def __init__(self, num_scenes: int, device: wp.Device) -> None:
        self.num_scenes, self.device = num_scenes, device
        self.owners: list[Any] = []
        """The geom of each row."""
        self.jobs: dict[wp.Kernel, tuple[int, Job | None]] = {}
        """The latest launch of each query kernel, with its number of queries."""
        self.kept: dict[str, Any] = {}
        """Results of `rows` that all users of the scene share."""
        self._followers: weakref.WeakSet[_Follower] = weakref.WeakSet()
        rows: Any = wp.zeros(MOST_GEOMS, GeomData, device)
        # The rows hold bare pointers, so a graph that keeps them must keep what they point at.
        rows.owners = self.owners
        count = wp.zeros(1, int, device)
        self.data: SceneData = filled(SceneData, geoms=rows, count=count, num_scenes=num_scenes)

    def append(self, owner: object, row: GeomData) -> int:
        """Returns the new row's index."""
        index = len(self.owners)
        wp.copy(self.data.geoms, wp.array([row], GeomData, device=self.device), dest_offset=index)
        self.data.count.fill_(index + 1)
        wp.synchronize_device(self.device)
        self.owners.append(owner)
        return index

    def rows(self, struct: type, row_of: Callable[[Any, wp.Device], Any]) -> Any:
        """A further array with a row for each geom. It is kept up to date while it lives."""
        array = wp.zeros(MOST_GEOMS, struct, self.device)
        follower = _Follower(array, struct, row_of)
        for geom in self.owners:
            follower.refresh(geom)
        self._followers.add(follower)
        return array

    def changed(self, geom: Any) -> None:
        """After `geom` was added, or given other shapes."""
        with ExitStack() as each:  # one's error must not leave the others stale
            for follower in self._followers:
                each.callback(follower.refresh, geom)

    def select(self, geoms: object) -> int:
        """The selection of a geom, a name or several of either; of all for None."""
        if geoms is None:
            return ALL_GEOMS
        selection = 0
        for wanted in (
            geoms if isinstance(geoms, Iterable) and not isinstance(geoms, str) else [geoms]
        ):
            found = [k for k, geom in enumerate(self.owners) if wanted in (geom, geom.name)]
            if not found:
                names = ", ".join(repr(geom.name) for geom in self.owners) or "none"
                raise ValueError(f"geoms must be among this scene's ({names}); got {wanted!r:.60}")
            selection |= sum(1 << index for index in found)
        return selection
