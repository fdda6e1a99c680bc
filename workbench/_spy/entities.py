"""The solids that the spied env's scenario has added."""

from workbench import palette
from workbench._spy.panels import feed_of
from workbench.desk import Desk
from workbench.model.arrays import floats
from workbench.view.facets import facets
from workbench.view.key import Key
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, joined
from workbench.view.painter import Painter


class Entities(Layer):
    """Those of an env whose new course is not yet on screen wait for it."""

    def __init__(self) -> None:
        self.mesh = Mesh("entities")
        self._drawn: object = None

    def follow(self, showing: Showing, desk: Desk) -> bool:
        feed = feed_of(desk)
        if feed.glimpse is None or self._drawn == (state := (feed.glimpse.time, showing.grid)):
            return False
        self._drawn = state
        shapes = [
            facets(floats(vertices + showing.grid.offsets[env]), faces, palette.OBSTACLE, 0.0)
            for env, solids in enumerate(feed.glimpse.entities)
            for vertices, faces in solids
            if len(faces) and not feed.moved_on[env]
        ]
        self.mesh.show(joined(shapes) if shapes else None)
        return True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        painter.keys.append(Key("Scenario", [(palette.OBSTACLE, "entities")]))
