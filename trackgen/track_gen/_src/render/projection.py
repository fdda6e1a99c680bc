"""A lens as kernels see it."""

import warp as wp

from track_gen._src.core.structs import filled
from track_gen._src.render.lens import Lens


@wp.struct
class Projection:
    """The members are those of a `Lens` and of its `Distortion`, less the polynomials' ones."""

    width: int
    height: int
    focal: wp.vec2
    center: wp.vec2
    above: wp.vec4
    below: wp.vec3
    p: wp.vec2
    reach: float
    fisheye: int


def projection_of(lens: Lens) -> Projection:
    bend = lens._bend
    projection: Projection = filled(
        Projection,
        width=lens.width,
        height=lens.height,
        focal=wp.vec2(*lens.focal),
        center=wp.vec2(*lens.center),
        above=wp.vec4(*bend.above[1:]),
        below=wp.vec3(*bend.below[1:]),
        p=wp.vec2(bend.p.real, bend.p.imag),
        reach=bend.reach,
        fisheye=int(bend.fisheye),
    )
    return projection


@wp.func
def project(lens: Projection, point: wp.vec3) -> tuple[wp.vec2, bool]:
    """The column and row of a point in the camera's axes, and whether the lens can draw it."""
    z = wp.vec2(-point.y, -point.z)
    if lens.fisheye != 0:
        z = wp.normalize(z) * wp.atan2(wp.length(z), point.x)
    elif point.x > 0.0:
        z = z / point.x
    else:
        return wp.vec2(), False
    s, a, b, p = wp.length_sq(z), lens.above, lens.below, lens.p
    if s > lens.reach * lens.reach:
        return wp.vec2(), False
    gain = 1.0 + s * (a.x + s * (a.y + s * (a.z + s * a.w)))
    gain /= 1.0 + s * (b.x + s * (b.y + s * b.z))
    w = z * (gain + 2.0 * wp.dot(p, z)) + p * s
    return lens.center + wp.cw_mul(lens.focal, w), True


@wp.func
def depth_of(lens: Projection, point: wp.vec3) -> float:
    return wp.where(lens.fisheye != 0, wp.length(point), point.x)
