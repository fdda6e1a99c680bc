"""How the probe and its verdicts look. What collides is red and filled; the rest is green."""

import numpy as np
from imgui_bundle import imgui

from workbench import palette
from workbench.model.arrays import Floats, floats, unit
from workbench.model.driving.lines import Fix
from workbench.model.probing.probes import Bodies, Verdicts
from workbench.model.viewing.camera import Rect
from workbench.theme import em, font, packed
from workbench.view import solids
from workbench.view.key import Key
from workbench.view.layer import Showing
from workbench.view.mesh import Shape, joined, polygons
from workbench.view.painter import Painter

_CORNERS = np.array([1 + 1j, -1 + 1j, -1 - 1j, 1 - 1j])
_LIFT = 0.03  # of the width: over the flat overlays
RING_EMS = 0.75  # round a probe that looks too small to have grips
_ROWS = {
    "oob": "Off the road",
    "distance": "To the border",
    "nearest": "Nearest point",
    "normal": "Its normal",
    "boundary": "Border",
    "hit": "Touching",
    "depth": "Depth",
}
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
    painter.labels.keep_clear(middle, _reach(grips) + em(0.5))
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


def placeholder(
    showing: Showing, painter: Painter, env: int, verdicts: Verdicts, grips: dict[str, Floats]
) -> None:
    """Where the probe is, in no verdict's colour."""
    if not painter.camera.viewport.holds(middle := grips["move"]):
        return
    radius = _reach(grips)
    if "turn" in grips:
        box = painter.camera.project(corners(verdicts.bodies)[0] + showing.grid.offsets[env])
        painter.line(box, palette.PAINT, 0.09, closed=True)
    else:
        painter.dots(middle, palette.PAINT, radius / em(), ring=0.09)
    with font(0.8):
        painter.tag(middle - (0, radius), "Probe", palette.TEXT)


def card(showing: Showing, painter: Painter, verdicts: Verdicts, fix: Fix, resolution: int) -> None:
    """The back ends' numbers side by side, in a corner of the view that the probe is not in."""
    columns = [["", *(_ROWS[name] for name in next(iter(verdicts.results.values())))]]
    for method, result in verdicts.results.items():
        head = f"Baked, {resolution}²" if method == "sdf" else "Exact"
        columns.append([head, *(_words(name, values[0]) for name, values in result.items())])
    is_hit, is_box = verdicts.hits[0], resolution > 0
    verdict = ("is clear", "touches a gate", "is on the road", "is off the road")[
        2 * is_box + is_hit
    ]
    where = "at " + ", ".join(f"{x:.4g}" for x in fix.position.round(6).tolist()) + " m"
    colour = palette.BAD if is_hit else palette.GOOD
    with font(0.85):
        widths = [
            max(em(5), *(imgui.calc_text_size(c).x for c in cells)) + em() for cells in columns
        ]
        margin, line = em(0.7), em(1.3)
        width = max(sum(widths), imgui.calc_text_size(where).x + em()) + margin

    def draw(place: Rect) -> None:
        left, top = place.x + margin, place.y + margin / 2
        painter.plate(place, colour)
        with font(0.85, bold=True):
            painter.write(left, top, f"The probe {verdict}", colour)
        with font(0.85):
            painter.write(left, top + line, where, palette.MUTED)
            for index, column in enumerate(columns):
                for row, cell in enumerate(column):
                    ink = palette.TEXT if index and row else palette.MUTED
                    painter.write(left + sum(widths[:index]), top + line * (row + 2), cell, ink)

    course = showing.batch.points[fix.env] + showing.grid.offsets[fix.env]
    painter.labels.spare(painter.camera.project(course))
    painter.card(width, line * (len(columns[0]) + 2) + margin, draw)


def key(title: str, verdicts: Verdicts) -> Key:
    hits, results = verdicts.hits, verdicts.results
    words = ("on the road", "off the road") if "sdf" in results else ("clear", "touching")
    counts = [f"{n:,} " * (len(hits) > 1) for n in ((~hits).sum(), hits.sum())]
    swatches = [(palette.GOOD, counts[0] + words[0]), (palette.BAD, counts[1] + words[1])]
    if "sdf" not in results:
        return Key(title, swatches)
    differ = int(((results["sdf"]["oob"] != 0) != hits).sum())
    swatches.append((palette.WINDOW, "nearest point, normal"))
    remark = f"the baked field differs on {differ}" * bool(differ)
    return Key(title, swatches, remark=remark, is_warning=bool(differ))


def _reach(grips: dict[str, Floats]) -> float:
    """In pixels, from the probe's middle."""
    away = np.linalg.norm(np.array(list(grips.values())) - grips["move"], axis=1)
    return max(float(away.max()), em(RING_EMS))


def _words(name: str, value: Floats) -> str:
    if name == "boundary":
        return _BORDERS[int(value)]
    if name in ("oob", "hit"):
        return "yes" if value else "no"
    digits, unit = (2, "") if name == "normal" else (4, " m")
    return ", ".join(f"{x + 0:.{digits}g}" for x in np.ravel(value).round(6).tolist()) + unit
