"""The device's table of a scene's geoms, which the scene and those geoms all put queries to."""

from collections.abc import Iterable
from typing import Any

import warp as wp

from track_gen._src.core.execution.job import Job
from track_gen._src.core.structs import filled
from track_gen._src.scene.search.data import ALL_GEOMS, MOST_GEOMS, GeomData, SceneData


class GeomTable:
    """One row for each geom. A selection is an integer with a bit for each row."""

    def __init__(self, num_scenes: int, device: wp.Device) -> None:
        self.num_scenes, self.device = num_scenes, device
        self.owners: list[Any] = []
        """The geom of each row."""
        self.jobs: dict[wp.Kernel, tuple[int, Job | None]] = {}
        """The latest launch of each query kernel, with its number of queries."""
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
