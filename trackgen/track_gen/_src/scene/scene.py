"""A batch of scenes."""

from collections.abc import Iterable
from typing import Any, Self

import warp as wp

from track_gen._src.core.checks import check_count, check_room, get_device
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.queries import Queries
from track_gen._src.scene.search.data import ALL_GEOMS, MOST_GEOMS, SceneData
from track_gen._src.scene.table import GeomTable


class WarpScene(Queries):
    """`num_scenes` separate worlds on one device, each the union of its share of every geom."""

    def __init__(self, num_scenes: int = 1, device: wp.Device | str | None = None) -> None:
        count, where = check_count("num_scenes", num_scenes), get_device(device)
        check_room(f"num_scenes={num_scenes}", num_scenes, 0, where)
        refuse_capture(where, "building a WarpScene")
        self._table = GeomTable(count, where)

    @property
    def num_scenes(self) -> int:
        """The number of worlds."""
        return self._table.num_scenes

    @property
    def device(self) -> wp.Device:
        """The device that holds the geoms and answers the queries."""
        return self._table.device

    @property
    def geoms(self) -> tuple[Geom, ...]:
        """The geoms in the order in which they were added, which is how results number them."""
        return tuple(self._table.owners)

    @property
    def data(self) -> SceneData:
        """The argument for kernels of your own. It follows every later change to the scene."""
        return self._table.data

    def add(self, geom: Geom) -> Self:
        """Allocate `geom` on the device, and return the scene. Recorded queries see it too."""
        if not isinstance(geom, Geom):
            raise TypeError(f"geom must be a Geom, such as a BoxGeom; got {geom!r:.60}")
        if geom._table is not None:
            raise ValueError(f"{geom!r} is in a scene already: each scene needs its own geoms")
        if len(self.geoms) == MOST_GEOMS:
            raise ValueError(
                f"a scene holds at most {MOST_GEOMS} geoms: put elements of one kind in one geom"
            )
        refuse_capture(self.device, "WarpScene.add()")
        wp.synchronize_device(self.device)
        geom.index = self._table.append(geom, geom._allocate(self.num_scenes, self.device))
        geom._table = self._table
        self._table.changed(geom)
        return self

    def select(self, geoms: Iterable[Geom | str] | Geom | str | None = None) -> int:
        """The `geoms` argument of the kernel functions: for these geoms or names, or for all."""
        return self._table.select(geoms)

    def __getitem__(self, name: str) -> Any:
        """The first geom of that name."""
        selection = self.select(name)
        return next(geom for geom in self.geoms if selection >> geom.index & 1)

    def __repr__(self) -> str:
        return f"<WarpScene of {self.num_scenes} on {self.device}: {list(self.geoms)}>"

    def _target(self) -> tuple[GeomTable, int]:
        return self._table, ALL_GEOMS
