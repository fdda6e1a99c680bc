"""A geom belongs to one scene, yet one set of arguments may build many environments."""

import copy
import functools
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec

from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.sim.tasks.state.recipe import kept

P = ParamSpec("P")
_GEOMS, _MAY_NAME_GEOMS = (
    ("parts", "scenery"),
    ("lidar", "probes", "landmarks", "camera", "cameras"),
)


def unused(given: Any) -> Any:
    """With each geom that an environment has taken replaced by a copy, as it was until then."""
    if isinstance(given, Geom):
        return copy.copy(given._before_use) if given._before_use else given
    is_listed = isinstance(given, Iterable) and not isinstance(given, str)
    return (
        [unused(each) if isinstance(each, Geom) else each for each in given] if is_listed else given
    )


def _members(given: Any) -> list[Geom]:
    listed = given if isinstance(given, list) else [given]
    return [each for each in listed if isinstance(each, Geom)]


def borrows_geoms(build: Callable[P, None]) -> Callable[P, None]:
    """The first environment gets the geoms themselves, and one that is refused gives them back."""

    @functools.wraps(build)
    def building(*args: P.args, **options: P.kwargs) -> None:
        taken: list[tuple[Geom, Geom]] = []
        for name in options.keys() & _GEOMS:
            given: Any = options[name]
            given = (
                [*given] if isinstance(given, Iterable) and not isinstance(given, str) else given
            )
            if any(geom._before_use for geom in _members(given)):  # sensors find copies by name
                options.update({n: kept(options[n]) for n in options.keys() & _MAY_NAME_GEOMS})
            options[name] = own = unused(given)
            taken += [(geom, copy.copy(geom)) for geom in _members(own) if geom._table is None]
        try:
            build(*args, **options)
        except BaseException:
            for geom, before in taken:
                geom.__dict__ = before.__dict__
            raise
        for geom, before in taken:
            geom._before_use = before

    return building
