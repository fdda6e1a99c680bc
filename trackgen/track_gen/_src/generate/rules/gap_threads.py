"""A GPU's search for narrow gaps, with many threads for each track. A CPU never compiles it."""

import warp as wp

from track_gen._src.generate.plan import Loop, generation_kernel, place_of
from track_gen._src.generate.rules.gaps import comes_within, gap_search
from track_gen._src.generate.rules.sizing import Rules


@generation_kernel
def search_gaps(
    first: int,
    active: wp.array[int],
    lanes: int,
    rules: Rules,
    loop: Loop,
    close_out: wp.array2d[int],
) -> None:
    e, lane = place_of(first + wp.tid(), lanes)
    if active[e] != 0 and loop.count[e] >= 3:
        apart, reach, longest = gap_search(rules, loop, e)
        close = comes_within(loop.xy[e], loop.count[e], apart, reach, longest, lane, lanes)
        close_out[e, lane] = int(close)
