"""The solids of spare courses."""

import copy
from collections.abc import Iterable
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.warp_internals import member_names
from track_gen._src.runtime.ahead.shortcut import Shortcut
from track_gen._src.runtime.ahead.spares import Spares
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import GeomData
from track_gen._src.scene.solids.parts import CoursePart


def parts_ahead(geoms: Iterable[Geom], course: object) -> list[CoursePart]:
    """The parts that their own kernel builds from `course`, and from nothing else."""
    parts = (geom for geom in geoms if isinstance(geom, CoursePart) and geom._source is course)
    return [part for part in parts if type(part).refresh is CoursePart.refresh]


def arrays_of(part: CoursePart) -> list[wp.array[Any]]:
    """All that its kernel writes, apart from where each env's rows begin."""
    members = [getattr(part._data, name) for name in member_names(GeomData) if name != "first"]
    members.append(getattr(part, "truncated", None))
    return [member for member in members if isinstance(member, wp.array)]


class SceneAhead:
    """Has each refill build the parts of `scene` for the spares too.

    Attributes:
        scene: A world for each slot. It shares the other geoms, whose rows remain the envs'.
    """

    def __init__(self, scene: WarpScene, spares: Spares) -> None:
        self.scene = WarpScene(spares.size, scene.device)
        self._live, self._remade = scene, spares.remade
        self._parts, self._twins = parts_ahead(scene.geoms, spares.live), list[CoursePart]()
        outputs: list[tuple[Any, Any]] = []
        for geom in scene.geoms:
            if isinstance(geom, CoursePart) and geom in self._parts:
                self._twins.append(twin := copy.copy(geom))
                twin._table, twin._source = None, spares.result
                twin._slots = geom._leaves
                self.scene.add(twin)
                outputs += zip(arrays_of(geom), arrays_of(twin), strict=True)
            else:
                self.scene._table.append(geom, geom._data)
        self._shortcut = Shortcut(spares, outputs) if outputs else None
        spares.followers.append(self._refill)

    def refresh(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        """The same as each part's `refresh`."""
        rest = self._shortcut.take(ctx, mask) if self._shortcut and mask is not None else mask
        for geom in self._live.geoms:
            if isinstance(geom, CoursePart):
                geom.refresh(ctx=ctx, mask=rest if geom in self._parts else mask)

    def _refill(self, ctx: LaunchContext) -> None:
        for twin in self._twins:
            twin.refresh(ctx=ctx, mask=self._remade)
