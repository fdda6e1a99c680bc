"""Scenes that are built from courses."""

from collections.abc import Iterable
from typing import Any

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.results import HasBand, HasGateFrames, check_source
from track_gen._src.runtime.components.component import Component
from track_gen._src.runtime.components.context import ComponentContext
from track_gen._src.runtime.shared.rows import STATUS
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.solids.ahead import SceneAhead
from track_gen._src.scene.solids.carried import CarriedObstacles
from track_gen._src.scene.solids.furniture import Frames
from track_gen._src.scene.solids.parts import CoursePart
from track_gen._src.scene.solids.strips import Road, Walls


def _listed(geoms: Iterable[Geom] | Geom | None, name: str) -> list[Geom]:
    given: list[Any] = list(geoms) if isinstance(geoms, Iterable) else [geoms]
    for geom in [] if geoms is None else given:
        if not isinstance(geom, Geom):
            raise TypeError(
                f"{name} must be geoms, such as Walls() or a MeshGeom; got {geom!r:.60}"
            )
    return [] if geoms is None else given


def build_scene(
    course: Any, parts: Iterable[Geom] | None = None, *, scenery: Iterable[Geom] = ()
) -> WarpScene:
    """One scene for each env of a `Track` or a `GateSequence`.

    If the course's file had obstacles, they are its last geom, `"file obstacles"`.

    Args:
        course: Read in place, now and by each part's `refresh()`.
        parts: New instances. By default `Walls` and `Road`, or `Frames`.
        scenery: Further geoms, such as a `MeshGeom` or the ground.
    """
    gated = hasattr(course, "half_size") and not hasattr(course, "outer")
    needed = HasGateFrames if gated else HasBand
    layout = check_source(course, needed, optional=STATUS, consumer="a course's scene")
    usual: list[Geom] = [Frames()] if gated else [Walls(), Road()]
    geoms = (usual if parts is None else _listed(parts, "parts")) + _listed(scenery, "scenery")
    if getattr(course, "obstacles", None) is not None:
        geoms.append(CarriedObstacles(needed))
    scene = WarpScene(layout.num_envs, layout.device)
    try:
        for geom in geoms:
            if isinstance(geom, CoursePart) and geom._table is None:
                geom._source = course
            scene.add(geom)
    except BaseException:
        for geom in scene.geoms:
            geom._table, geom.index = None, -1
        raise
    return scene


class CourseScene(Component):
    """Keeps a `WarpScene`, its `result`, in step with a course through regeneration.

    `parts` and `scenery` are `build_scene`'s. `source` names a component whose result is to
    be built, in place of the generator's.
    """

    optional = (HasBand, HasGateFrames, *STATUS)
    result: WarpScene = None  # type: ignore[assignment]
    """The scene, with a world for each env, once the component is attached to a course."""

    topology = "any"

    def __init__(
        self,
        parts: Iterable[Geom] | None = None,
        *,
        scenery: Iterable[Geom] = (),
        source: str | None = None,
        name: str = "scene",
    ) -> None:
        self.name, self.source = name, source
        self._parts = None if parts is None else _listed(parts, "parts")
        self._scenery = _listed(scenery, "scenery")

    def attach(self, source: Any, cc: ComponentContext) -> None:
        """Build the scene from `source`."""
        self.result = build_scene(source, self._parts, scenery=self._scenery)
        self._ahead = SceneAhead(self.result, cc._spares) if cc._spares else None

    def on_generate(self, ctx: LaunchContext, mask: wp.array[int] | None) -> None:
        """Rebuild the parts of the envs that were regenerated."""
        if self._ahead:
            self._ahead.refresh(ctx, mask)
            return
        for geom in self.result.geoms:
            if isinstance(geom, CoursePart):
                geom.refresh(ctx=ctx, mask=mask)
