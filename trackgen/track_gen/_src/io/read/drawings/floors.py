"""The floor of a hall from the lines of its plan."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from track_gen._src.core.files.faults import Fault
from track_gen._src.core.knobs import unknown_name
from track_gen._src.io.read.drawings.drawing import Drawing

_SLOPPY = 0.025  # metres by which each of two lines may stop short of the other
_OVERSHOOT = 0.12  # and by which one may go on past a corner
_DOORWAY = 2.6  # the widest gap in an outer wall that is closed
_PARTITION = 0.02  # the thickness of a wall that is one line
_LEAST, _MOST = 1.5, 5000.0  # metres across a venue
_MOST_UNSTATED = 250.0  # beyond that, a unit with no name is no metre
_NOT_BUILT = re.compile(
    r"(?<![a-z])(anno\w*|dims?|dimensions?|texts?|labels?|notes?|title\w*|grids?|defpoints)(?![a-z])"
)
_HOW_WIDE = "give its real width with --venue-width (width=)"


def floor_of(
    drawing: Drawing, layers: Sequence[str], width: float | None
) -> tuple[Any, list[Any], list[str]]:
    """The largest room as a polygon, the walls that stand in it as lines, and what was assumed."""
    drawing, notes = _on_layers(drawing, layers)
    across = drawing.size
    if not across.min() > 0:
        raise Fault("its lines enclose no room")
    unit = width / across[0] if width else drawing.unit or 1.0
    size = " x ".join(f"{side:.4g}" for side in unit * across)
    if not width and drawing.unit is None:
        if not _LEAST <= across.max() <= _MOST_UNSTATED:
            raise Fault(f"is {size} units large, and does not say which: {_HOW_WIDE}")
        notes.append(f"it names no unit, so it was taken to be {size} metres")
    elif not _LEAST <= unit * across.max() <= _MOST:
        raise Fault(
            f"is {size} m by its own units, which is no hall: {_HOW_WIDE}. "
            "In an SVG, a text such as 1:100 also sets the scale"
        )
    room, partitions, others = _largest_room(drawing, unit)
    if width:  # which is the room's, and not the whole drawing's
        unit *= width / (room.bounds[2] - room.bounds[0])
        room, partitions, others = _largest_room(drawing, unit)
    choose = "delete it, or choose among the layers " + ", ".join(drawing.layers[:12])
    choose = f"{choose} with --venue-layers (layers=)" if len(drawing.layers) > 1 else "delete it"
    for island in map(shapely.Polygon, room.interiors if not layers else ()):
        within = shapely.covers(island, others)
        has_contents = within.sum() > 1 or any(other.interiors for other in others[within])
        if has_contents and island.area > 0.15 * room.area:
            raise Fault(f"its outermost line may be a frame round the hall: if so, {choose}")
    if sum(shapely.area(others)) > 0.5 * room.area:
        notes.append(
            f"took the largest of its {len(others) + 1} rooms. If a line is no wall, {choose}"
        )
    return room, partitions, notes


def _on_layers(drawing: Drawing, layers: Sequence[str]) -> tuple[Drawing, list[str]]:
    known = {layer.casefold() for layer in drawing.layers}
    wanted = {layer.strip().casefold() for layer in layers}
    if wanted and not known:
        raise Fault("has no layers to choose from")
    for layer in wanted - known:
        raise Fault(f"{unknown_name(layer, drawing.layers, 'layer')}")
    idle = [] if wanted else [name for name in drawing.layers if _NOT_BUILT.search(name.lower())]
    kept = [
        stroke
        for stroke in drawing.strokes
        if not set(idle) & set(stroke.layers)
        and (not wanted or wanted & set(map(str.casefold, stroke.layers)))
    ]
    if not kept:
        return drawing, []
    notes = [f"left out the layer(s) {', '.join(idle):.200}"] * bool(idle)
    return replace(drawing, strokes=kept), notes


def _largest_room(drawing: Drawing, unit: float) -> tuple[Any, list[Any], Any]:
    """Lines are thickened until they meet, and the room is grown again by as much."""
    strokes = np.array([shapely.LineString(unit * stroke.points) for stroke in drawing.strokes])
    solid = shapely.union_all(_grown(strokes, _SLOPPY))
    reach = _DOORWAY / 2 - _SLOPPY
    sealed = shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(_grown(solid, reach))))
    building = shapely.union_all(_grown(sealed, -reach - 2 * _SLOPPY))
    rooms = shapely.get_parts(building.difference(solid))
    rooms = rooms[np.argsort(-shapely.area(rooms))]
    if not len(rooms) or rooms[0].area < 0.03 * np.prod(unit * drawing.size):
        raise Fault(
            f"its lines enclose no room: close any gap over {_DOORWAY:g} m in the outer wall"
        )
    room = shapely.set_precision(_grown(rooms[0], _SLOPPY), 1e-4).simplify(1e-3)
    room = max(shapely.get_parts(room), key=lambda part: part.area)
    inside = shapely.get_parts(shapely.intersection(strokes, room.buffer(-_SLOPPY)))
    inside = shapely.line_merge(shapely.multilinestrings(inside[shapely.length(inside) > 0]))
    inside = shapely.get_parts(inside)
    inside = inside[~shapely.covers(room.boundary.buffer(_OVERSHOOT), inside)]
    partitions = _grown(shapely.simplify(inside, 0.002), _PARTITION / 2)
    return room, list(partitions), rooms[1:]


def _grown(shapes: Any, distance: float) -> Any:
    return shapely.buffer(shapes, distance, cap_style="square", join_style="mitre")
