"""A CPU's way to search the borders of a loop: sixteen runs of segments at a time.

One walk finds the nearest segment, and whether a box's centre and corners are on the road. It
finds what the plain searches of `segments.py` find, which a GPU runs. The walk is in survey.h.
"""

from importlib.resources import files

import warp as wp

from track_gen._src.geometry.tree import Ring
from track_gen._src.runtime.collision.boxes import INNER, OUTER, Box

CENTRE = 4
"""The probe after the four corners."""


@wp.struct
class Foot:
    """A point of a border, and its distance from what was asked about."""

    boundary: int
    segment: int
    fraction: float
    gap: float


@wp.func_native("""
#if defined(__CUDA_ARCH__)
    return false;
#else
    return true;
#endif
""")
def can_survey() -> bool: ...  # type: ignore[empty-body]


@wp.func_native(f"""
#if defined(__CUDA_ARCH__)
    __trap();
    return 0;
#else
    enum {{ LANES = 16, LEAST_RUN = 8, CENTRE = {CENTRE}, INNER = {INNER}, OUTER = {OUTER} }};
    using Box = decltype(box);
    using Ring = decltype(inner);
#pragma clang diagnostic ignored "-Wpsabi"  // no vector is passed to other code
    struct Survey {{
{(files(__package__) / "survey.h").read_text("utf-8")}
    }} survey;
    survey.box = box;
    survey.has_size = has_size;
    survey.rings[INNER] = inner;
    survey.rings[OUTER] = outer;
    for (int k = 0; k < 4; ++k) {{
        float x = (k + 1) & 2 ? -box.half[0] : box.half[0], y = k & 2 ? -box.half[1] : box.half[1];
        survey.corners[k] = box.centre + (box.axis * x + wp::vec2(-box.axis[1], box.axis[0]) * y);
    }}
    int on_road = survey.walk();
    foot.boundary = survey.boundary;
    foot.segment = survey.segment;
    foot.gap = __builtin_bit_cast(float, survey.best);
    return on_road;
#endif
""")
def survey(  # type: ignore[empty-body]
    inner: Ring, outer: Ring, box: Box, has_size: bool, foot: wp.ref[Foot]
) -> int:
    """Fill in all of `foot` but its fraction, and return a bit for each probe that is on the road.

    Both rings need three points. Without `has_size`, the box is only its centre. Of segments that
    are equally near, the inner border's win, and then the lowest.
    """
