"""The obstacles that a course brings with it from its file."""

from typing import Any

import warp as wp

from track_gen._src.core.results import Layout
from track_gen._src.runtime.shared.rows import Rows, live_count, rows_of, selected
from track_gen._src.scene.geoms.geom import place_body
from track_gen._src.scene.search.data import BOX, Body, GeomData
from track_gen._src.scene.search.tree import fit_branches
from track_gen._src.scene.solids.parts import CoursePart


@wp.kernel(enable_backward=False)
def _stand_boxes(
    first: int,
    mask: wp.array[int],
    rows: Rows,
    boxes: wp.array2d[float],
    slots: int,
    geom: GeomData,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    count = int(0)
    if live_count(rows, e) > 0:
        for k in range(slots):
            if count == k and wp.isfinite(boxes[e * slots + k, 0]):
                count += 1
    geom.first[e] = e * slots
    geom.count[e] = count
    for k in range(count):
        box, body = boxes[e * slots + k], Body()
        body.element = k
        body.position = wp.vec3(box[0], box[1], box[2])
        body.size = wp.vec3(box[3], box[4], box[5])
        body.rotation = wp.quat_to_matrix(wp.quat_from_axis_angle(wp.vec3(0.0, 0.0, 1.0), box[6]))
        place_body(geom, e, k, body)
    fit_branches(geom, e)


class CarriedObstacles(CoursePart):
    """The boxes in a loaded batch's `obstacles`. Every scene of such a batch has them."""

    _kind = BOX

    def __init__(self, requires: type) -> None:
        super().__init__("file obstacles")
        self._requires = requires

    def _plan(self, source: Any, layout: Layout) -> tuple[wp.Kernel, int, list[Any]]:
        slots = len(source.obstacles) // layout.num_envs
        return _stand_boxes, slots, [rows_of(source, layout), source.obstacles]
