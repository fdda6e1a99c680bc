"""The selected course in the skins that cameras see."""

from __future__ import annotations

from imgui_bundle import imgui

from track_gen import render
from track_gen import scene as scenes
from workbench.desk import Desk, Skinned
from workbench.model.driving.senses import edges_of
from workbench.model.jobs.latest import LatestTask
from workbench.model.knobs.editing import Options
from workbench.model.probing.solids import bar_of
from workbench.model.seeing.wardrobe import Outfit, dressed, outfit_for
from workbench.overlays.props import Props
from workbench.tools.solids import SolidScene
from workbench.view.key import Key
from workbench.view.layer import Overlay, Showing
from workbench.view.models import Models, Placed, shifted
from workbench.view.painter import Painter

_FROM_PIXELS = 9.0  # across the road or a gate


class Skins(Overlay):
    """They are made in the background, and never under a drag: until then the course is plain."""

    name, title, shown = "skins", "Skins", True
    help = "From close up, the selected course wears the textures that cameras see."

    def __init__(self, look: Options[render.Look]) -> None:
        self.models, self._look = Models("skins"), look
        self._task = LatestTask[tuple[Outfit, "scenes.Model"]](patience=0)
        self._made: tuple[Outfit, scenes.Model] | None = None
        self._drawn: object = None
        self._desk: Desk | None = None
        self._is_behind = False

    @property
    def is_ready(self) -> bool:
        return not self._is_behind

    def clear(self) -> None:
        self._task.drop()
        self.models.show([])
        self._drawn, self._is_behind = None, False
        if self._desk is not None:
            self._desk.skinned = None

    def follow(self, showing: Showing, desk: Desk) -> bool:
        self._desk, env = desk, showing.selected
        wanted = None if env is None else self._wanted(showing, desk, env)
        self._made = self._task.result or self._made
        self._is_behind = wanted is not None and (self._made is None or self._made[0] != wanted)
        if self._is_behind and wanted and env is not None:
            if not (desk.bench.busy or imgui.is_any_item_active()):
                batch = showing.batch
                self._task.ask(wanted, lambda: (wanted, dressed(batch, env, wanted)))
            self._is_behind = not self._task.problem
        fits = self._made and wanted and self._made[0]._replace(look=wanted.look) == wanted
        made = self._made if fits else None
        if self._drawn == (drawn := made and (made[1], env, showing.grid)):
            return False
        self._drawn, desk.skinned, placed = drawn, None, []
        if made and env is not None:
            desk.skinned, pose = Skinned(env, made[0].edges), shifted(showing.grid.offsets[env])
            placed = [Placed(scenes.Model((p,)), pose, p.name != "road") for p in made[1].parts]
        self.models.show(placed)
        return True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        if self._task.problem:
            painter.keys.append(Key(self.title, remark=self._task.problem, is_warning=True))

    def _wanted(self, showing: Showing, desk: Desk, env: int) -> Outfit | None:
        """None where colour says something, and where the course is being shaped."""
        batch, lens, camera = showing.batch, showing.grid.lens, desk.viewpoint.camera
        is_tinted = lens.colour_by or lens.brushed(batch) is not None or lens.partner(batch)
        if is_tinted or desk.is_editing or not (batch.valid[env] and batch.count[env]):
            return None
        if batch.width_of(env) * camera.scale_of(camera.goal) < _FROM_PIXELS:
            return None
        has_solids, timeline = desk.the(SolidScene).shown, desk.timeline
        if has_solids and batch.is_gates:
            return None
        is_lined = (
            timeline.batch is batch and timeline.recording and "edges" in timeline.recording.notes
        )
        edges = (
            edges_of(timeline) if is_lined and not (has_solids or desk.the(Props).shown) else None
        )
        return outfit_for(batch, env, edges, bar_of(batch, showing.grid), self._look.values)
