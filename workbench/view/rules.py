"""The rules in force: the rectangle, and the place where each other rule binds or breaks."""

import numpy as np
from numpy.typing import NDArray

from track_gen.rules import Reading
from workbench import palette
from workbench.palette import Colour
from workbench.theme import em, font
from workbench.view.layer import Overlay, Showing
from workbench.view.painter import Painter

_CORNERS = np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]]) / 2
_ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES), 0 * _ANGLES], 1)
_WORDS = {
    "fit": "to the wall {:.3g}",
    "corner_radius": "radius {:.3g}, least {:g}",
    "straight": "straight {:.3g}, most {:g}",
    "start_straight": "start straight {:.3g}, least {:g}",
    "gap": "gap {:.3g}, least {:g}",
    "constant_turn": "constant radius {:.3g}, most {:g}",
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
        large = painter.cells_in_view(grid, at_least=24)
        for env in painter.cells_in_view(grid, at_least=9) if batch.readings else ():
            worded = env in large and showing.selected in (env, None)
            tags: list[NDArray[np.float64]] = []
            for name, reading in batch.readings.items():
                if name in _WORDS and 0 < abs(reading.value[env]) < np.inf:
                    colour = palette.BAD if reading.broken[env] else palette.GOOD
                    at = _mark(showing, painter, env, name, reading, colour)
                    if worded and painter.camera.viewport.holds(at):
                        while any((np.abs(at - tag) < (em(11), em(1.4))).all() for tag in tags):
                            at = at - (0, em(0.5))
                        tags.append(at)
                        words = _WORDS[name].format(reading.value[env], reading.limit)
                        with font(0.85):
                            text = "broken: " * int(reading.broken[env]) + words
                            painter.tag(at - (0, em(0.9)), text, colour)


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
        edge, across = center[(last + 1) % count] - center[last], center[last] - center[first]
        across += edge * np.clip(-(across @ edge) / (edge @ edge), 0, 1)
        inset = batch["half_width"][env, first] * across / np.linalg.norm(across)
        points = np.array([center[first] + inset, center[first] + across - inset])
    elif name == "fit":
        points = batch["outer"][env, np.arange(first - 2, first + 3) % count]
    else:
        points = center[np.arange(first, last + 1 + count * (last < first)) % count]
    pixels = painter.camera.project(points + showing.grid.offsets[env])
    painter.line(pixels, colour, 0.16)
    return np.asarray(pixels[len(pixels) // 2])
