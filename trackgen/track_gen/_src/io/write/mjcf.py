"""MuJoCo models. MuJoCo collides with a mesh's convex hull, so each solid goes in as pieces."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from track_gen._src.io.courses.records import AnyCourse, Road
from track_gen._src.io.lines import Array
from track_gen._src.io.text.spelling import decimals_for, listed, printable
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.io.write.solids import is_flat, solids_of, start_heading
from track_gen._src.io.write.thinning import thinned

_HIDDEN = "3"  # the group that MuJoCo's viewers leave out


def mjcf(course: AnyCourse, options: ExportOptions) -> bytes:
    decimals = decimals_for(course.length / 1000)

    def spaced(values: Array | list[float]) -> str:
        return listed(values, " ", decimals)

    model = Element("mujoco", model=printable(course.name))
    defaults = SubElement(SubElement(model, "default"), "default", {"class": "track"})
    # Stiff, so that nothing sinks through a thin wall; solmix lets that outweigh the other geom.
    SubElement(defaults, "geom", type="mesh", solref="0.004 1", solmix="1000", group=_HIDDEN)
    SubElement(defaults, "mesh", inertia="shell")
    assets, world = SubElement(model, "asset"), SubElement(model, "worldbody")
    body = SubElement(world, "body", name="track", childclass="track", pos=spaced(course.shift))
    SubElement(body, "light", directional="true", dir="0.2 0.3 -1", castshadow="false")
    start, heading = course.points[0] + course.shift, start_heading(course)
    quat = spaced([np.cos(heading / 2), 0, 0, np.sin(heading / 2)])
    SubElement(world, "site", name="start", pos=spaced(start), quat=quat, group=_HIDDEN)

    def add_mesh(name: str, vertices: Array, **attributes: str) -> None:
        SubElement(
            assets, "mesh", {"class": "track", **attributes}, name=name, vertex=spaced(vertices)
        )

    coarse = thinned(course) if isinstance(course, Road) else course
    for name, colour, solid in solids_of(coarse, options):
        look = f"{name}_look"
        add_mesh(look, solid.vertices, face=" ".join(map(str, solid.faces.ravel().tolist())))
        rgba = listed([*colour, 1], " ", 2)
        SubElement(
            body, "geom", name=look, mesh=look, rgba=rgba, group="0", contype="0", conaffinity="0"
        )
        # One plane has no seams for a wheel to catch on.
        if name == "ground" or (name == "road" and is_flat(course)):
            level = spaced([0, 0, solid.vertices[:, 2].max()])
            SubElement(body, "geom", name=name, type="plane", size="0 0 1", pos=level)
            continue
        pieces = solid.vertices[solid.pieces]
        middles = pieces.mean(1).round(decimals)
        pieces -= middles[:, None]
        # MuJoCo refuses a flat piece, such as the one between two points that coincide.
        thinnest = np.linalg.svd(pieces, compute_uv=False)[:, -1]
        for k in np.flatnonzero(thinnest > 10.0 ** (1 - decimals)):
            piece = f"{name}_{k}"
            add_mesh(piece, pieces[k])
            SubElement(body, "geom", name=piece, mesh=piece, pos=spaced(middles[k]))
    indent(model)
    return bytes(tostring(model, encoding="utf-8")) + b"\n"
