"""From the bases and coordinates of rigs to the bodies and the search tree of their geom."""

import warp as wp

from track_gen._src.render.rigs.kinematics import Joint, Travel, link_in_base, standing_at
from track_gen._src.scene.geoms.geom import place_body
from track_gen._src.scene.search.data import FAR, Body, GeomData
from track_gen._src.scene.search.tree import fit_branches, sort_in_space

_TAG = 1 << 23  # keeps an index in the bits of a float from being a denormal


@wp.struct
class Rigs:
    """Link `k` of a world's rig `i` is the element ``(kind * most + i) * links + k``."""

    joints: wp.array2d[Joint]
    """`[kinds, links]`."""
    most: int
    """In any one world."""
    period: float
    scene_offsets: wp.array[int]
    kinds: wp.array[int]
    bases: wp.array[wp.mat44]
    scales: wp.array[float]
    coordinates: wp.array2d[float]
    keys: wp.array[wp.vec4]
    """Scratch space."""


@wp.func
def base_of(rigs: Rigs, rig: int) -> wp.transform:
    return wp.transform_from_matrix(rigs.bases[rig])


@wp.func
def place_in_world(rigs: Rigs, element: int) -> int:
    """Which of its world's rigs has this element."""
    return (element // rigs.joints.shape[1]) % rigs.most


@wp.func
def link_body(rigs: Rigs, rig: int, element: int, base: wp.transform, travel: Travel) -> Body:
    link = element % rigs.joints.shape[1]
    own, scale = link_in_base(rigs.joints[rigs.kinds[rig]], link, travel), rigs.scales[rig]
    turn = wp.normalize(wp.transform_get_rotation(base) * wp.transform_get_rotation(own))
    body = Body()
    body.element = element
    body.position = wp.transform_point(base, wp.transform_get_translation(own) * scale)
    body.rotation = wp.quat_to_matrix(turn)
    body.size = wp.vec3(scale)
    return body


@wp.func
def _body_now(rigs: Rigs, row: int, element: int) -> Body:
    rig = rigs.scene_offsets[row] + place_in_world(rigs, element)
    return link_body(rigs, rig, element, base_of(rigs, rig), standing_at(rigs.coordinates[rig]))


@wp.func
def arrange_rigs(rigs: Rigs, row: int, geom: GeomData) -> None:
    links, start = rigs.joints.shape[1], int(rigs.scene_offsets[row])
    first, n = start * links, int(0)
    for rig in range(start, rigs.scene_offsets[row + 1]):
        kind = int(rigs.kinds[rig])
        for link in range(wp.where(rigs.scales[rig] > 0.0, links, 0)):
            joint = rigs.joints[kind, link]
            element = (kind * rigs.most + rig - start) * links + link
            body = _body_now(rigs, row, element)
            at = body.position
            sound = wp.length(at) + body.size.x < FAR and wp.isfinite(body.rotation)
            if sound and joint.drawn != 0 and wp.isfinite(rigs.bases[rig]):
                rigs.keys[first + n] = wp.vec4(
                    at.x, at.y, at.z, wp.cast(element + _TAG, wp.float32)
                )
                n += 1
    geom.first[row] = first
    geom.count[row] = n
    sort_in_space(rigs.keys, first, n)
    for leaf in range(n):
        tagged = wp.cast(rigs.keys[first + leaf].w, wp.int32)
        place_body(geom, row, leaf, _body_now(rigs, row, tagged - _TAG))
    fit_branches(geom, row)


@wp.kernel(enable_backward=False)
def arrange(first: int, rigs: Rigs, geom: GeomData) -> None:
    arrange_rigs(rigs, first + wp.tid(), geom)
