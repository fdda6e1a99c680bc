"""A batch of scenes."""

from collections.abc import Iterable
from typing import Any, Self

import warp as wp

from track_gen._src.core.checks import check_count, check_room, get_device
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.job import Job
from track_gen._src.core.structs import filled
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.queries import Queries
from track_gen._src.scene.search.data import ALL_GEOMS, MOST_GEOMS, GeomData, SceneData


class WarpScene(Queries):
    """`num_scenes` separate worlds on one device, each the union of its share of every geom."""

    def __init__(self, num_scenes: int = 1, device: wp.Device | str | None = None) -> None:
        self._num_scenes, self._device = check_count("num_scenes", num_scenes), get_device(device)
        check_room(f"num_scenes={num_scenes}", num_scenes, 0, self._device)
        refuse_capture(self._device, "building a WarpScene")
        self._geoms: list[Geom] = []
        self._jobs: dict[wp.Kernel, tuple[int, Job | None]] = {}
        table: Any = wp.zeros(MOST_GEOMS, GeomData, self._device)
        # The table holds bare pointers, so a graph that keeps it must keep what they point at.
        table.owners = self._geoms
        count = wp.zeros(1, int, self._device)
        self._data: SceneData = filled(SceneData, geoms=table, count=count, num_scenes=num_scenes)

    @property
    def num_scenes(self) -> int:
        return self._num_scenes

    @property
    def device(self) -> wp.Device:
        return self._device

    @property
    def geoms(self) -> tuple[Geom, ...]:
        """In the order in which they were added, which is how results number them."""
        return tuple(self._geoms)

    @property
    def data(self) -> SceneData:
        """The argument for kernels of your own. It follows every later change to the scene."""
        return self._data

    def add(self, geom: Geom) -> Self:
        """Allocate `geom` on the device, and return the scene. Recorded queries see it too."""
        if not isinstance(geom, Geom):
            raise TypeError(f"geom must be a Geom, such as a BoxGeom; got {geom!r:.60}")
        if geom.scene is not None:
            raise ValueError(f"{geom!r} is in a scene already: each scene needs its own geoms")
        if (index := len(self._geoms)) == MOST_GEOMS:
            raise ValueError(
                f"a scene holds at most {MOST_GEOMS} geoms: put elements of one kind in one geom"
            )
        refuse_capture(self._device, "WarpScene.add()")
        wp.synchronize_device(self._device)
        entry: wp.array[GeomData] = wp.array([geom._allocate(self)], GeomData, device=self._device)
        wp.copy(self._data.geoms, entry, dest_offset=index)
        self._data.count.fill_(index + 1)
        wp.synchronize_device(self._device)
        geom.scene, geom.index = self, index
        self._geoms.append(geom)
        return self

    def select(self, geoms: Iterable[Geom | str] | Geom | str | None = None) -> int:
        """The `geoms` argument of the kernel functions: for these geoms or names, or for all."""
        if geoms is None:
            return ALL_GEOMS
        selection = 0
        several = isinstance(geoms, Iterable) and not isinstance(geoms, str)
        for wanted in geoms if several else [geoms]:  # type: ignore[union-attr]
            found = [geom.index for geom in self._geoms if wanted in (geom, geom.name)]
            if not found:
                names = ", ".join(repr(geom.name) for geom in self._geoms) or "none"
                raise ValueError(f"geoms must be among this scene's ({names}); got {wanted!r:.60}")
            selection |= sum(1 << index for index in found)
        return selection

    def __getitem__(self, name: str) -> Any:
        """The first geom of that name."""
        selection = self.select(name)
        return next(geom for geom in self._geoms if selection >> geom.index & 1)

    def __repr__(self) -> str:
        return f"<WarpScene of {self._num_scenes} on {self._device}: {self._geoms}>"

    def _target(self) -> tuple["WarpScene", int]:
        return self, ALL_GEOMS
