"""A CPU's search of the borders finds what the plain searches find, which a GPU runs."""

import numpy as np
import warp as wp

from tests.runtime.shapes import blob, boxes, make_track
from tests.runtime.test_collision import scatter
from track_gen._src.core.structs import filled
from track_gen._src.runtime.collision.boxes import corner_offset, make_box
from track_gen._src.runtime.collision.segments import (
    Band,
    on_road,
    search_by_box,
    search_by_point,
)
from track_gen._src.runtime.collision.survey import CENTRE, Foot, survey
from track_gen._src.runtime.shared.index import LoopIndex, ring_of
from track_gen._src.runtime.shared.rows import rows_of
from track_gen.exec import LaunchContext

PER_ENV = 1000


@wp.kernel(enable_backward=False)
def _both_ways(
    position: wp.array[wp.vec3],
    orientation: wp.array[wp.quat],
    half: wp.array[wp.vec2],
    band: Band,
    has_size: bool,
    out: wp.array2d[wp.vec4],
):
    slot = wp.tid()
    e, box = slot // PER_ENV, make_box(position[slot], orientation[slot], half[slot])
    inner, outer, foot = ring_of(band.inner, e), ring_of(band.outer, e), Foot()
    covered = survey(inner, outer, box, has_size, foot)
    out[0, slot] = wp.vec4(foot.gap, float(foot.boundary), float(foot.segment), float(covered))
    plain = search_by_point(band, e, box.centre)
    if has_size:
        plain = search_by_box(band, e, box)
    covered = int(0)
    for k in range(wp.where(has_size, 0, CENTRE), CENTRE + 1):
        probe = box.centre + wp.where(k == CENTRE, wp.vec2(), corner_offset(box, k))
        covered += int(on_road(inner, outer, probe)) << k
    out[1, slot] = wp.vec4(plain.gap, float(plain.boundary), float(plain.segment), float(covered))


def test_a_survey_finds_what_the_plain_searches_find():
    # Either side of the sizes at which a tree gains a level, and a loop with repeated points.
    sizes = 3, 4, 15, 16, 17, 32, 33, 83, 128, 129, 256, 257, 2049, 4097
    loops = [*(blob(n, n) for n in sizes), blob(1, 40)]
    track = make_track("cpu", loops, [0.1] * len(loops))
    for line in (track.inner, track.outer):
        repeated = line.numpy().reshape(len(loops), -1, 3)[-1]
        repeated[14:19] = repeated[14]
    rows, rings = rows_of(track, track.layout), {}
    for name in ("inner", "outer"):
        index = LoopIndex(getattr(track, name), rows, track.layout, flat=True)
        index.refresh(LaunchContext.for_call(track.layout.device))
        rings[name] = index.rings
    poses = boxes("cpu", *scatter(track, PER_ENV)[0])
    for has_size in (True, False):
        out = wp.zeros((2, len(poses[0])), wp.vec4, "cpu")
        args = [*poses, filled(Band, rows=rows, **rings), has_size, out]
        wp.launch(_both_ways, out.shape[1], args, device="cpu")
        ours, plain = out.numpy()
        np.testing.assert_allclose(ours[:, 0], plain[:, 0], rtol=0, atol=1e-6)
        assert np.array_equal(ours[:, 3], plain[:, 3])
        assert 0.1 < np.mean(plain[:, 3] >= 1 << CENTRE) < 0.9
        clear = plain[:, 0] > 0  # of the segments that touch a box, any may be found
        assert np.mean(np.all(ours[clear, 1:3] == plain[clear, 1:3], axis=1)) > 0.999
