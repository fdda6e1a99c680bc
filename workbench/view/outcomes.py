"""Where each policy failed, what its laps took, and its path on the selected course."""

from typing import Any

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.model.policy.contender import Results
from workbench.model.policy.policies import LETTERS
from workbench.model.policy.wording import ending_label, gap, in_words
from workbench.palette import Colour
from workbench.theme import em, font
from workbench.view.detail import Detail
from workbench.view.layer import Layer, Showing
from workbench.view.painter import Painter
from workbench.view.tiles import TEXT_EDGE, ground_colours

FINISHED, DISPUTED, FAILED = palette.OUTCOMES
_MOST_MARKS, _PATH_POINTS = 600, 500


def policy_colour(place: int) -> Colour:
    """That of its vehicle on the timeline."""
    return palette.GHOSTS[place]


class OutcomeMarks(Layer):
    """`pointed` is the env and the policy's place of the mark under the pointer."""

    def __init__(self) -> None:
        self.pointed: tuple[int, int] | None = None
        self._desk: Desk | None = None

    def follow(self, showing: Showing, desk: Desk) -> bool:
        self._desk = desk
        return False

    def annotate(self, showing: Showing, painter: Painter) -> None:
        desk, self.pointed = self._desk, None
        if (
            desk is None
            or desk.preferences.workspace not in ("Policy", "Edit")
            or desk.hides_course
        ):
            return
        current, is_pair = desk.policies.current, len(desk.policies.contenders) > 1
        # A replay draws its own trail, and marks the end when it gets there.
        replayed = showing.selected if desk.timeline.body_on(showing.selected) else None
        for place, results in current.items():
            if showing.selected is not None and replayed is None:
                _path(showing, painter, results, policy_colour(place))
            if not showing.grid.is_boundless:
                _times(showing, painter, results, place if is_pair else None)
        for place, results in current.items():
            self._marks(desk, showing, painter, results, place, replayed)
        if self.pointed is not None:
            env, place = self.pointed
            pixel = painter.camera.project(current[place].ends[env] + showing.grid.offsets[env])
            words = f"{in_words(current[place].evaluation.courses[env])}. Click to replay"
            with font(0.9):
                painter.tag(pixel - (0, em(0.9)), words, FAILED, urgent=True)

    def _marks(
        self,
        desk: Desk,
        showing: Showing,
        painter: Painter,
        results: Results,
        place: int,
        replayed: int | None,
    ) -> None:
        grid, is_pair = showing.grid, len(desk.policies.contenders) > 1
        envs = painter.cells_in_view(grid, at_least=2.5)
        envs = np.array([e for e in envs[results.failed[envs]][:_MOST_MARKS] if e != replayed], int)
        radius = 0.5 if len(painter.cells_in_view(grid, at_least=5)) else 0.36
        pixels = painter.camera.project(results.ends[envs] + grid.offsets[envs])
        painter.dots(pixels, palette.SKY, radius + 0.14)
        with font(1.2 * radius, bold=True):
            sign = LETTERS[place] if is_pair else icons.ICON_FA_BURST
            colour = policy_colour(place) if is_pair else palette.PAINT
            for pixel in pixels:
                painter.badge(pixel, sign, colour, 1 / 1.2)
        if desk.pointer is not None and len(envs) and not desk.is_editing:
            away = np.nan_to_num(np.linalg.norm(pixels - desk.pointer, axis=1), nan=np.inf)
            if away.min() < em(radius + 0.25):
                self.pointed = int(envs[away.argmin()]), place


def _path(showing: Showing, painter: Painter, results: Results, colour: Colour) -> None:
    env = showing.selected
    if env is None or env not in painter.cells_in_view(showing.grid, at_least=16):
        return
    if (trace := results.evaluation.courses[env].trace) is not None:
        steps = np.unique(np.linspace(0, len(trace.time) - 1, _PATH_POINTS).round().astype(int))
        pixels = painter.camera.project(trace.position[steps] + showing.grid.offsets[env])
        painter.line(pixels, palette.SKY, 0.26)
        painter.line(pixels, colour, 0.13)


def _times(showing: Showing, painter: Painter, results: Results, place: int | None) -> None:
    """In the cell's lower corners: the gap to the racing line, or how the run ended."""
    grid = showing.grid
    envs, side = painter.cells_in_view(grid, at_least=5), -1 if place == 0 else 1
    is_roomy = len(painter.cells_in_view(grid, at_least=6.5 if place is None else 14)) > 0
    envs, detail = envs[results.driven[envs]], Detail.seen_by(painter.camera)
    corner = grid.pitch * np.array([side * TEXT_EDGE, -TEXT_EDGE, 0])
    with font(0.8):
        for env, pixel in zip(
            envs, painter.camera.project(grid.centres[envs] + corner), strict=True
        ):
            words, colour = gap(results.behind[env]), palette.TEXT
            if results.failed[env]:
                ending = results.evaluation.courses[env].ending
                words, colour = ending_label(ending) if is_roomy else "failed", FAILED
            if place is not None:
                words = f"{LETTERS[place]} {words}"
            ground: Any = tuple(ground_colours(showing, np.array([env]), detail).ravel().tolist())
            start = imgui.calc_text_size(words).x * (side < 0)
            painter.label(pixel - (side * em(0.3) - start, em(0.1)), words, colour, ground)
