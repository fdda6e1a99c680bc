"""A batch's roads, read in place, for kernels that ask `geometry.road` about them."""

import warp as wp

from track_gen._src.core.results import HasBand, HasCenterline, Layout, check_source
from track_gen._src.core.results.sources import members_of
from track_gen._src.core.structs import filled
from track_gen._src.geometry.road import Road
from track_gen._src.runtime.shared.index import LoopIndex, Rings
from track_gen._src.runtime.shared.rows import (
    Rows,
    by_env,
    course_of,
    crosses_itself,
    is_open,
    loop_count,
    rows_of,
    selected,
)


@wp.struct
class Roads:
    """One row for each env. What the source lacks is empty, and all of it where there is none."""

    centers: Rings
    inner: wp.array2d[wp.vec3]
    outer: wp.array2d[wp.vec3]
    tangent: wp.array2d[wp.vec3]
    arclen: wp.array2d[float]
    length: wp.array[float]
    rows: Rows


def roads_of(
    source: object,
    layout: Layout,
    *protocols: type,
    index: LoopIndex | None = None,
    agents: int = 1,
) -> Roads:
    """The arrays of `source` that were checked against `protocols`, and its centerlines' trees."""
    names = {name for protocol in protocols for name in members_of(protocol)} - {"count"}
    arrays = {name: getattr(source, name) for name in names}
    length = arrays.pop("length", None)
    lines = {name: by_env(array, layout) for name, array in arrays.items()}
    center = lines.pop("center")
    centers = filled(Rings, points=center) if index is None else index.rings
    rows = rows_of(source, layout, agents)
    roads: Roads = filled(Roads, centers=centers, length=length, rows=rows, **lines)
    return roads


def centerlines_of(
    source: object, layout: Layout, consumer: str, index: LoopIndex | None = None
) -> Roads:
    """The roads of a source with `HasCenterline`. They are banked only if it has borders too."""
    if any(getattr(source, name, None) is None for name in members_of(HasBand)):
        return roads_of(source, layout, HasCenterline, index=index)
    check_source(source, HasBand, consumer=consumer, topology="any")
    return roads_of(source, layout, HasCenterline, HasBand, index=index)


@wp.func
def road_of(roads: Roads, row: int) -> Road:
    """Its `n` is 0 if the env has no usable road."""
    road, e = Road(), course_of(roads.rows, row)
    if roads.centers.points.shape[0] == 0:
        return road
    road.center = roads.centers.points[e]
    road.open = is_open(roads.rows, e)
    road.crosses = crosses_itself(roads.rows, e)
    if roads.centers.radius.shape[0] == 0:
        road.n = loop_count(roads.rows, row)
    else:
        road.n = wp.where(selected(roads.rows.valid, e), roads.centers.count[e], 0)
        road.radius = roads.centers.radius[e]
    if roads.inner.shape[0] > 0:
        road.inner = roads.inner[e]
        road.outer = roads.outer[e]
    if roads.tangent.shape[0] > 0:
        road.tangent = roads.tangent[e]
        road.arclen = roads.arclen[e]
        road.length = roads.length[e]
    return road
