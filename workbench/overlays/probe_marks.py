"""How the probe and its verdicts look. What collides is red and filled; the rest is green."""

import numpy as np
from imgui_bundle import imgui

from workbench import palette
from workbench.model.arrays import Floats, floats, unit
from workbench.model.lines import Fix
from workbench.model.probing import Bodies, Verdicts
from workbench.theme import em, font, packed
from workbench.view import solids
from workbench.view.key import Key
from workbench.view.layer import Showing
from workbench.view.mesh import Shape, joined, polygons
from workbench.view.painter import Painter

_CORNERS = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
_LIFT = 0.07  # of the width: over the flat overlays
RING_EMS = 0.75  # round a probe that looks too small to have grips
_BORDERS = {-1: "-", 0: "inner", 1: "outer"}


def corners(bodies: Bodies, inset: float = 0.0) -> Floats:
    """`[box, 4, 3]`, anticlockwise from the front left."""
    length, width = (half - inset * min(bodies.halves) for half in bodies.halves)
    plan = (_CORNERS.real * length + 1j * _CORNERS.imag * width) * np.exp(1j * bodies.yaws[:, None])
    return floats(bodies.centres[:, None] + np.stack([plan.real, plan.imag, 0 * plan.real], -1))


def solids_of(showing: Showing, env: int, verdicts: Verdicts) -> Shape:
    """Every sphere, or the scattered boxes."""
    bodies, offset = verdicts.bodies, showing.grid.offsets[env]
    colours = np.where(verdicts.hits[:, None], floats(palette.BAD), floats(palette.GOOD))
    if showing.batch.is_gates:
        axes = np.tile(bodies.halves[0] * np.eye(3), (len(colours), 1, 1))
        return solids.copies(solids.BALL, bodies.centres + offset, axes, colours)
    lift = floats([0, 0, _LIFT * showing.batch.width])
    clear = np.flatnonzero(~verdicts.hits[1:]) + 1
    return joined(
        [
            polygons(corners(bodies)[1:] + offset + lift, colours[1:, None]),
            polygons(corners(bodies, 0.5)[clear] + offset + 1.2 * lift, palette.SKY),
        ]
    )


def outline(
    showing: Showing, painter: Painter, env: int, verdicts: Verdicts, grips: dict[str, Floats]
) -> None:
    """The probe itself, its grips, and the line and the normal to the nearest border point."""
    if not np.isfinite(list(grips.values())).all():
        return
    bodies, offset, project = verdicts.bodies, showing.grid.offsets[env], painter.camera.project
    colour, middle = palette.BAD if verdicts.hits[0] else palette.GOOD, grips["move"]
    ring = 0.3 if verdicts.hits[0] else 0.12
    if "size" not in grips:
        painter.dots(middle, palette.SKY, RING_EMS, ring=ring + 0.14)
        painter.dots(middle, colour, RING_EMS, ring=ring)
    if max(bodies.halves) * painter.camera.pixels_per_unit < em(0.2):
        others, hits = project(bodies.centres[1:] + offset), verdicts.hits[1:]
        painter.dots(others[hits], palette.BAD, 0.2)
        painter.dots(others[~hits], palette.SKY, 0.2)
        painter.dots(others[~hits], palette.GOOD, 0.2, ring=0.1)
    if showing.batch.is_gates:
        if "size" in grips:
            painter.dots(middle, colour, float(np.linalg.norm(grips["size"] - middle)) / em(), ring)
        below = floats([*bodies.centres[0, :2], showing.grid.floor]) + offset
        painter.line([middle, project(below)], palette.MUTED, 0.06)
    else:
        box, exact = project(corners(bodies)[0] + offset), verdicts.results["segments"]
        fill = packed(colour if verdicts.hits[0] else palette.SKY)
        painter.canvas.add_convex_poly_filled([tuple(at) for at in box.tolist()], fill)
        painter.line(box, colour, 0.14, closed=True)
        nearest = floats([*exact["nearest"][0], bodies.centres[0, 2]]) + offset
        at, ahead = project(
            [nearest, nearest + floats([*exact["normal"][0], 0]) * bodies.halves[1]]
        )
        dots = int(np.clip(np.nan_to_num(np.linalg.norm(at - middle)) / em(0.4), 2, 200))
        painter.dots(np.linspace(middle, at, dots), palette.PAINT, 0.08)
        painter.arrow(at, at + em(1.8) * unit(ahead - at), palette.WINDOW, 0.14)
        painter.dots(at, palette.WINDOW, 0.22)
        if "turn" in grips:
            painter.line([(box[0] + box[3]) / 2, grips["turn"]], colour, 0.08)
            painter.dots(grips["turn"], palette.PAINT, 0.28)
    if "size" in grips:
        low, high = (tuple((grips["size"] + em(side)).tolist()) for side in (-0.2, 0.2))
        painter.canvas.add_rect_filled(low, high, packed(palette.PAINT))


def card(painter: Painter, verdicts: Verdicts, fix: Fix, resolution: int) -> None:
    """The back ends' numbers side by side, in the view's upper right corner."""
    columns = [["", *next(iter(verdicts.results.values()))]]
    for method, result in verdicts.results.items():
        head = f"sdf, {resolution}²" if method == "sdf" else method
        columns.append([head, *(_words(name, values[0]) for name, values in result.items())])
    is_hit, is_box = verdicts.hits[0], resolution > 0
    title = ("Clear", "Touches a frame", "On the road", "Out of bounds")[2 * is_box + is_hit]
    place = "at " + ", ".join(f"{x:.4g}" for x in fix.position.round(6).tolist())
    with font(0.85):
        widths = [
            max(em(4), *(imgui.calc_text_size(c).x for c in column)) + em() for column in columns
        ]
        width, view = (
            max(sum(widths), imgui.calc_text_size(place).x + em()),
            painter.camera.viewport,
        )
        left, top, line = view.x + view.width - width - em(), view.y + em(0.7), em(1.3)
        box = (left - em(0.7), top - em(0.3)), (left + width, top + line * (len(columns[0]) + 2.3))
        colour = palette.BAD if is_hit else palette.GOOD
        painter.canvas.add_rect_filled(*box, packed(palette.BAR), em(0.4))
        painter.canvas.add_rect(*box, packed(colour), em(0.4))
        painter.write(left, top, title, colour)
        painter.write(left, top + line, place, palette.MUTED)
        for index, column in enumerate(columns):
            for row, cell in enumerate(column):
                ink = palette.TEXT if index and row else palette.MUTED
                painter.write(left + sum(widths[:index]), top + line * (row + 2), cell, ink)


def key(verdicts: Verdicts) -> Key:
    hits, results = verdicts.hits, verdicts.results
    words = ("on the road", "out of bounds") if "sdf" in results else ("clear", "touching")
    counts = [f"{n:,} " * (len(hits) > 1) for n in ((~hits).sum(), hits.sum())]
    swatches = [(palette.GOOD, counts[0] + words[0]), (palette.BAD, counts[1] + words[1])]
    if "sdf" not in results:
        return Key("probe", swatches)
    differ = int(((results["sdf"]["oob"] != 0) != hits).sum())
    swatches.append((palette.WINDOW, "nearest point, normal"))
    return Key("probe", swatches, remark=f"sdf differs on {differ}" * bool(differ), is_warning=True)


def _words(name: str, value: Floats) -> str:
    if name == "boundary":
        return _BORDERS[int(value)]
    digits = 2 if name == "normal" else 4
    return ", ".join(f"{x:.{digits}g}" for x in np.ravel(value).round(6).tolist())
