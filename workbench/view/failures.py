"""Where and why each invalid env failed."""

from workbench import palette
from workbench.theme import em, font
from workbench.view.layer import Overlay, Showing
from workbench.view.painter import Painter


class Failures(Overlay):
    """A cross at the place, and the reason in as many words as there is room for."""

    name = "failures"
    help = "Where and why each invalid track failed."
    shown = True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        batch, grid, camera = showing.batch, showing.grid, painter.camera
        envs = painter.cells_in_view(grid, at_least=2.5)
        named = set(painter.cells_in_view(grid, at_least=5))
        explained = None
        for env in envs[~batch.valid[envs]]:
            place = batch.place_of_failure(env)
            pixel = camera.project(
                grid.centres[env] if place is None else place + grid.offsets[env]
            )
            painter.cross(pixel, 0.45 if env in named else 0.25)
            reason = batch.reasons(env)[0]
            if env in named:
                corner = grid.centres[env] + [0.485 * grid.pitch, -0.485 * grid.pitch, 0]
                with font(0.8):
                    at = camera.project(corner) - (em(0.45), em(0.25))
                    painter.text(at, reason.name, palette.BAD, anchor=(1, 1))
            if env == painter.hovered or (env == showing.selected and explained is None):
                explained = pixel, reason.text
        if explained is not None and camera.viewport.holds(explained[0]):
            painter.tag(explained[0] - (0, em(0.8)), explained[1], palette.BAD)
