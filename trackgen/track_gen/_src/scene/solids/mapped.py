"""The cones of a cone map, where its file has them."""

from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.results import Layout
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.geoms.geom import place_body
from track_gen._src.scene.search.data import Body, GeomData
from track_gen._src.scene.search.tree import fit_branches
from track_gen._src.scene.solids.furniture import Cones


@wp.kernel(enable_backward=False)
def _stand(
    first: int,
    mask: wp.array[int],
    elements: wp.array[int],
    places: wp.array[wp.vec3],
    size: wp.vec3,
    slots: int,
    geom: GeomData,
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    geom.first[e] = e * slots
    geom.count[e] = slots
    for k in range(slots):
        body = Body()
        body.element = elements[k]
        body.position = places[k]
        body.rotation = wp.diag(wp.vec3(1.0))
        body.size = size
        place_body(geom, e, k, body)
    fit_branches(geom, e)


class MappedCones(Cones):
    """The same `[k, 3]` places in every env, for the left cones and for the right ones."""

    def __init__(self, left: NDArray[Any], right: NDArray[Any], radius: float) -> None:
        super().__init__(radius=radius)
        elements = np.r_[2 * np.arange(len(left)), 2 * np.arange(len(right)) + 1]
        order = np.argsort(elements)
        self._elements, self._places = elements[order], np.vstack([left, right])[order]

    def _plan(self, source: Any, layout: Layout) -> tuple[wp.Kernel, int, list[Any]]:
        radius, device = self._given[1], layout.device
        args = [
            wp.array(self._elements, int, device=device),
            wp.array(self._places, wp.vec3, device=device),
            wp.vec3(radius, 0.0, 3 * radius),
        ]
        return _stand, len(self._elements), args
