"""The rules in force: the rectangle, and the place where each other rule binds or breaks."""

import numpy as np
from numpy.typing import NDArray

from track_gen.rules import Reading
from workbench import palette
from workbench.model.batches.batch import Batch
from workbench.model.words import metres
from workbench.palette import Colour
from workbench.theme import em, font
from workbench.view.key import Key
from workbench.view.layer import Overlay, Showing
from workbench.view.painter import Painter

_CORNERS = np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]]) / 2
_ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES], 1)
_WORDS = {
    "fit": "to the wall {}",
    "corner_radius": "radius {}, least {}",
    "straight": "straight {}, most {}",
    "start_straight": "start straight {}, least {}",
    "gap": "gap {}, least {}",
    "constant_turn": "constant radius {}, most {}",
}


class Rules(Overlay):
    name = "rules"
    help = "The rectangle to fit, and where each rule comes nearest its limit. Zoom in for figures."
    shown = True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        batch, grid = showing.batch, showing.grid
        if sides := batch.room:
            for env in painter.cells_in_view(grid, at_least=2.5):
                room = _CORNERS * [*(side or grid.pitch for side in sides), 0]
                corners = room + grid.offsets[env] * [1, 1, 0]
                painter.line(painter.camera.project(corners), palette.MUTED, 0.07, closed=True)
        kept = palette.TEXT if grid.lens.standing else palette.GOOD  # there, green means finished
        large = painter.cells_in_view(grid, at_least=24)
        # The key makes framed cells smaller. If that hid the key, the view would never rest.
        uncovered = painter.camera.clear.height / painter.camera.viewport.height
        marked = painter.cells_in_view(grid, at_least=9 * uncovered) if batch.readings else ()
        for env in marked:
            worded = env in large and showing.selected in (env, None)
            for name, reading in batch.readings.items():
                if name in _WORDS and 0 < abs(reading.value[env]) < np.inf:
                    text, colour = verdict(batch, env, name, kept)
                    at = _mark(showing, painter, env, name, reading, colour)
                    if worded and painter.camera.viewport.holds(at):
                        with font(0.85):
                            painter.tag(at - (0, em(0.9)), text, colour)
        if len(marked):
            swatches = (kept, "comes nearest its limit"), (palette.BAD, "is broken")
            painter.keys.append(
                Key("Where a rule", swatches, remark="zoom in for figures" * (not len(large)))
            )


def verdict(batch: Batch, env: int, name: str, kept: Colour = palette.GOOD) -> tuple[str, Colour]:
    """One reading in words. Only a valid track has them in the colour `kept`."""
    reading = batch.readings[name]
    value = float(reading.value[env])
    assert not isinstance(reading.limit, tuple)
    words = _WORDS[name].format(metres(value), metres(reading.limit))
    if reading.broken[env]:
        return f"broken: {words}", palette.BAD
    if batch.valid[env]:
        return words, kept
    if name == "corner_radius":
        half_width = float(batch["half_width"][env, reading.first[env]])
        if value < half_width:
            return (
                f"radius {metres(value)}, under the half-width of {metres(half_width)}",
                palette.BAD,
            )
    return words, palette.MUTED


def _mark(
    showing: Showing, painter: Painter, env: int, name: str, reading: Reading, colour: Colour
) -> NDArray[np.float64]:
    """Draws what was measured, and returns the pixel that its words belong at."""
    batch, first, last = showing.batch, reading.first[env], reading.last[env]
    center, count = batch["center"][env], batch.count[env]
    if name == "corner_radius":
        inward = (
            center[first - 1 + count * (first == 0)]
            + center[(first + 1) % count]
            - 2 * center[first]
        )
        normal = batch["normal"][env, first]
        middle = center[first] + normal * np.sign(inward @ normal) * reading.value[env]
        points = middle + reading.value[env] * _CIRCLE[[*range(len(_CIRCLE)), 0]]
    elif name == "gap":
        edge, across = (
            center[batch.slots(env, last + 1)] - center[last],
            center[last] - center[first],
        )
        across += edge * np.clip(-(across @ edge) / (edge @ edge or 1), 0, 1)
        inset = batch["half_width"][env, first] * across / np.linalg.norm(across)
        points = np.array([center[first] + inset, center[first] + across - inset])
    elif name == "fit":
        points = batch["outer"][env, batch.slots(env, np.arange(first - 2, first + 3))]
    else:
        points = center[np.arange(first, last + 1 + count * (last < first)) % count]
    pixels = painter.camera.project(points + showing.grid.offsets[env])
    painter.line(pixels, colour, 0.16)
    return np.asarray(pixels[len(pixels) // 2])
