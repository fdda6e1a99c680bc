"""A GPU's tests of a road's quads, with many threads for each road. A CPU never compiles them."""

import warp as wp

from track_gen._src.core.knobs import KnobArray
from track_gen._src.generate.plan import Loop, generation_kernel, place_of
from track_gen._src.generate.stages.inflate import Road
from track_gen._src.generate.stages.quads import check_quads, search_of
from track_gen._src.generate.stages.validity_knobs import ValidityKnobs


@generation_kernel
def search_quads(
    first: int,
    active: wp.array[int],
    lanes: int,
    knobs: KnobArray[ValidityKnobs],
    loop: Loop,
    road: Road,
    found_out: wp.array2d[wp.vec3i],
) -> None:
    e, lane = place_of(first + wp.tid(), lanes)
    if active[e] != 0 and loop.count[e] >= 3:
        search = search_of(loop, road, e, knobs[e].relax_tol)
        found_out[e, lane] = check_quads(loop, road, e, search, lane, lanes)
