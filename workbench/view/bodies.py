"""The bodies of the recording on the timeline: where they are, have been, and what befell them."""

import itertools

import numpy as np
from numpy.typing import NDArray

from track_gen.recording import Event, Group
from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats, floats, rotations
from workbench.model.camera import Camera
from workbench.model.log import HARMLESS
from workbench.model.timeline import Body, Timeline
from workbench.palette import Colour
from workbench.theme import em, font
from workbench.view import solids
from workbench.view.key import Key
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, Shape, joined
from workbench.view.painter import Painter

_TRAIL_STEPS, _MOST_TRAILS, _MOST_MARKS, _MOST_TAGS = 180, 8, 24, 4
_FRESH_SECONDS = 0.6  # on screen, whatever the speed
_DOT_EMS = 0.22  # a body that would look smaller is a dot
_FEW = 16
_MOST_SOLIDS = 512  # in a group; of a larger one, only the bodies on close courses


def group_colour(timeline: Timeline, name: str) -> Colour:
    names = list(timeline.recording.groups) if timeline.recording else [name]
    return palette.GHOSTS[names.index(name) % len(palette.GHOSTS)]


def kind_colour(kind: str) -> Colour:
    if kind in HARMLESS:
        return palette.GOOD if kind == "checkpoint" else palette.ACCENT
    return palette.CHANGED if kind.startswith("wrong") else palette.BAD


class Bodies(Layer):
    """Each group has its colour, and a body is red while its "colliding" channel is not 0."""

    def __init__(self) -> None:
        self.mesh = Mesh("bodies")
        self._timeline: Timeline | None = None
        self._drawn: object = None
        self._dots: list[tuple[Floats, Floats, Colour]] = []

    def follow(self, showing: Showing, desk: Desk) -> bool:
        timeline = desk.timeline
        self._timeline = timeline if timeline.batch is showing.batch else None
        groups = timeline.groups if self._timeline else []
        steps = [(group, group.step_at(timeline.time)) for group in groups]
        camera = desk.viewpoint.camera
        state = showing, steps, (camera.pose, camera.viewport) if steps else None
        if self._drawn == state:
            return False
        self._drawn, self._dots, shapes = state, [], []
        for group, step in steps:
            shapes += self._pose(showing, camera, group, step, group_colour(timeline, group.name))
        self.mesh.show(joined(shapes) if shapes else None)
        return True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        if (timeline := self._timeline) is None:
            return
        camera = painter.camera
        for centres, sizes, colour in self._dots:
            depths = np.linalg.norm(centres - camera.eye(), axis=1)
            small = centres[sizes * camera.focal_length < em(_DOT_EMS) * depths]
            painter.dots(camera.project(small), colour, _DOT_EMS)
        for body in itertools.islice(timeline.bodies_on(showing.selected), _MOST_TRAILS):
            offset = showing.grid.offsets[body["env"]]
            _trail(painter, body, offset, group_colour(timeline, body.group.name))
            if "nearest" in body and "colliding" in body and body["colliding"]:
                _contact(painter, body, offset)
        _fresh_faults(showing, painter, timeline)
        if showing.selected is not None:
            _events(showing, painter, timeline, showing.selected)
        swatches = [(group_colour(timeline, group.name), group.name) for group in timeline.groups]
        if any("colliding" in group for group in timeline.groups):
            swatches.append((palette.BAD, "colliding"))
        painter.keys.append(Key("timeline", swatches))

    def _pose(
        self, showing: Showing, camera: Camera, group: Group, step: int, colour: Colour
    ) -> list[Shape]:
        envs, centres = group["env"][step], group["position"][step]
        page = showing.grid.envs
        there = np.isfinite(centres).all(1) & (page[0] <= envs) & (envs <= page[-1])
        hit = group["colliding"][step] != 0 if "colliding" in group else np.zeros(len(envs), bool)
        centres = centres + showing.grid.offsets[np.where(there, envs, 0)]
        for chosen, ink in ((there & ~hit, colour), (there & hit, palette.BAD)):
            self._dots.append((centres[chosen], group.half_extents[chosen].max(1), ink))
        if there.sum() > _MOST_SOLIDS:
            there &= np.isin(envs, showing.close)
        if there.sum() > _FEW:
            there[there] = _worth_a_solid(camera, centres[there], group.half_extents[there].max(1))
        axes = rotations(group["orientation"][step][there])
        axes = axes * group.half_extents[there][:, :, None]
        centres, colours = centres[there], np.where(hit[there, None], palette.BAD, colour)
        if group.shape == "sphere":
            return [solids.copies(solids.BALL, centres, axes, colours)]
        if not showing.batch.is_gates:  # on a road, a position is that of the underside
            centres = centres + axes[:, 2]
        return [
            solids.copies(solids.CUBE, centres, axes, colours),
            solids.copies(solids.DART, centres, axes, palette.SKY, lit=False),
        ]


def _worth_a_solid(camera: Camera, centres: Floats, sizes: Floats) -> NDArray[np.bool_]:
    """Those in view that are more than a dot, and a few more, so that the mesh keeps its size."""
    pixels = sizes * camera.focal_length / np.linalg.norm(centres - camera.eye(), axis=1)
    away = np.abs(camera.project(centres) - camera.viewport.centre) - 2 * pixels[:, None]
    chosen = (pixels >= em(_DOT_EMS)) & (2 * away <= camera.viewport[2:]).all(1)
    chosen[np.flatnonzero(~chosen)[: _FEW - chosen.sum() % _FEW]] = True
    return np.asarray(chosen)


def _trail(painter: Painter, body: Body, offset: Floats, colour: Colour) -> None:
    """A dot for each step, where there is room: progress is judged on the lines between them."""
    steps = slice(max(body.step - _TRAIL_STEPS, 0), body.step + 1)
    pixels = painter.camera.project(body.group["position"][steps, body.index] + offset)
    broken = ~np.isfinite(pixels).all(1) | (body.group["env"][steps, body.index] != body["env"])
    pixels = pixels[np.flatnonzero(broken).max(initial=-1) + 1 :]
    painter.line(pixels, colour, 0.09)
    apart = np.linalg.norm(np.diff(pixels, axis=0), axis=1) > em(0.7)
    painter.dots(pixels[:-1][apart], colour, 0.15)


def _contact(painter: Painter, body: Body, offset: Floats) -> None:
    nearest = floats([*body["nearest"][:2], body["position"][2]]) + offset
    normal = floats([*body["normal"][:2], 0]) * 2 * body.group.half_extents[body.index].max()
    at, tip = painter.camera.project([nearest, nearest + normal])
    painter.arrow(at, tip, palette.ACCENT)
    painter.dots(at, palette.ACCENT, 0.22)


def _places(showing: Showing, timeline: Timeline, events: list[Event]) -> NDArray[np.float64]:
    groups = timeline.recording.groups if timeline.recording else {}
    points = [
        groups[e.group]["position"][e.step, e.body] + showing.grid.offsets[e.env] for e in events
    ]
    return np.reshape(points, (-1, 3))


def _fresh_faults(showing: Showing, painter: Painter, timeline: Timeline) -> None:
    """A ring that spreads from each lap and fault, on every course."""
    log, lasting = timeline.log(None), _FRESH_SECONDS * timeline.speed
    fresh = np.arange(log.count_until(timeline.time - lasting), log.count_until(timeline.time))
    if "checkpoint" in log.names:
        fresh = fresh[log.kinds[fresh] != log.names.index("checkpoint")]
    page = showing.grid.envs
    fresh = fresh[(page[0] <= log.envs[fresh]) & (log.envs[fresh] <= page[-1])]
    events = [log[index] for index in fresh[-_MOST_MARKS:].tolist()]
    pixels = painter.camera.project(_places(showing, timeline, events))
    for event, pixel in zip(events, pixels, strict=True):
        age = (timeline.time - event.time) / lasting
        painter.dots(pixel, kind_colour(event.kind), 0.4 + 0.6 * age, ring=0.1)


def _events(showing: Showing, painter: Painter, timeline: Timeline, env: int) -> None:
    """Marks the selected course's last events, and words the latest."""
    log = timeline.log(env)
    done = log.count_until(timeline.time)
    indices = range(max(done - _MOST_MARKS, 0), done)
    events = [log[index] for index in indices]
    pixels = painter.camera.project(_places(showing, timeline, events))
    is_large = env in painter.cells_in_view(showing.grid, at_least=13)
    is_large |= painter.camera.pose.distance < showing.grid.pitch
    tags = 0
    for index, event, pixel in zip(indices, events, pixels, strict=True):
        colour = kind_colour(event.kind)
        if colour == palette.BAD:
            painter.cross(pixel, 0.36 if is_large else 0.2)
        elif is_large:
            painter.dots(pixel, palette.SKY, 0.32)
            painter.dots(pixel, colour, 0.22)
        is_latest = event.time == events[-1].time > timeline.time - 3 * timeline.speed
        if is_latest and is_large and tags < _MOST_TAGS and painter.camera.viewport.holds(pixel):
            named = f"{event.group}: " * (len(timeline.groups) > 1)
            with font(0.85):
                painter.tag(pixel - (0, em(1.4)), named + log.in_words(index), colour)
            tags += 1
