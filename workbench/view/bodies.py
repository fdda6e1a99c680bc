"""The bodies of the recording on the timeline: where they are, have been, and what befell them."""

import itertools

import numpy as np
from numpy.typing import NDArray

from track_gen.recording import Event, Group, is_race
from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import Floats, floats, rotations, unit
from workbench.model.driving.field import AROUND, ROTOR_SPEED
from workbench.model.driving.log import HARMLESS
from workbench.model.driving.timeline import Body, Timeline
from workbench.model.viewing.camera import Camera
from workbench.model.words import metres
from workbench.palette import Colour
from workbench.theme import em, font
from workbench.view import solids, vehicles
from workbench.view.key import Key
from workbench.view.layer import Layer, Showing
from workbench.view.mesh import Mesh, Shape, joined, padded
from workbench.view.painter import Painter
from workbench.view.replicas import replica_for

_TRAIL_STEPS, _MOST_TRAILS, _MOST_MARKS, _MOST_TAGS = 180, 8, 24, 4
_FRESH_SECONDS = 0.6  # on screen, whatever the speed
_DOT_EMS = 0.22  # a body that would look smaller is a dot
_FINE_EMS = 0.7  # from this size, it is drawn in full
_RINGED_EMS = 3.0  # from this size, a red body speaks for itself
_MOST_SOLIDS = 512  # in a group; the rest are dots
_REPLICA_EMS, _MOST_REPLICAS = 1.1, 8  # the largest have the bodies that cameras see


def group_colour(timeline: Timeline, name: str) -> Colour:
    names = list(timeline.recording.groups) if timeline.recording else [name]
    return palette.GHOSTS[names.index(name) % len(palette.GHOSTS)]


def _liveries(timeline: Timeline, group: Group, step: int) -> Floats:
    """`[bodies, 3]`: in a race each agent has its own colour, and otherwise its group's."""
    if not is_race(group):
        return floats([group_colour(timeline, group.name)]).repeat(group.bodies, 0)
    agents, each = np.unique(group["agent"][step], return_inverse=True)
    return floats([palette.livery(agent) for agent in agents.tolist()])[each]


def _colour_of(timeline: Timeline, body: Body) -> Colour:
    if is_race(body.group):
        return palette.livery(int(body["agent"]))
    return group_colour(timeline, body.group.name)


def _sizes(group: Group, step: int) -> Floats:
    """With vehicle types, a body's size changes at a reset."""
    changes = "half_extents" in group and group["half_extents"].shape[2:] == (3,)
    return floats(np.nan_to_num(group["half_extents"][step])) if changes else group.half_extents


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
        self._is_on_the_grid = False
        self._dots: list[tuple[Floats, Colour]] = []

    def follow(self, showing: Showing, desk: Desk) -> bool:
        timeline, self._is_on_the_grid = desk.timeline, desk.drive.is_on_the_grid
        self._timeline = timeline if timeline.batch is showing.batch else None
        groups = timeline.groups if self._timeline else []
        steps = [(group, group.step_at(timeline.time)) for group in groups]
        camera = desk.viewpoint.camera
        state = showing, steps, (camera.pose, camera.viewport) if steps else None
        if self._drawn == state:
            return False
        self._drawn, self._dots, shapes = state, [], []
        for group, step in steps:
            shapes += self._pose(showing, camera, group, step, _liveries(timeline, group, step))
        vertices, _, colours = joined(shapes) if shapes else (np.empty(0), None, np.empty(0))
        self.mesh.show(padded(vertices.reshape(-1, 4, 3), colours.reshape(-1, 4, 3)))
        return True

    def annotate(self, showing: Showing, painter: Painter) -> None:
        if (timeline := self._timeline) is None:
            return
        camera = painter.camera
        for centres, colour in self._dots:
            pixels = camera.project(centres)
            if len(pixels) <= _MOST_SOLIDS:  # a rim parts it from a road of its own colour
                painter.dots(pixels, palette.SKY, _DOT_EMS + 0.09)
            painter.dots(pixels, colour, _DOT_EMS)
        for body in itertools.islice(timeline.bodies_on(showing.selected), _MOST_TRAILS):
            if is_race(body.group) and body["agent"] != timeline.agent:
                continue  # it would be drawn across those who follow
            offset = showing.grid.offsets[body["env"]]
            _trail(painter, body, offset, _colour_of(timeline, body))
        _fresh_faults(showing, painter, timeline)
        if showing.selected is not None:
            _events(showing, painter, timeline, showing.selected)
        for body in itertools.islice(timeline.bodies_on(showing.selected), _MOST_TRAILS):
            _spotlight(showing, painter, body)
        _numbers(showing, painter, timeline)
        if self._is_on_the_grid:
            at = camera.viewport.centre[0], camera.viewport.y + em(1.8)
            painter.tag(at, "Press the Up key to start", palette.SELECTED, urgent=True)
        swatches = [
            (group_colour(timeline, g.name), g.name) for g in timeline.groups if not is_race(g)
        ]
        if any("colliding" in group for group in timeline.groups):
            swatches.append((palette.BAD, "colliding"))
        painter.keys.append(Key("Timeline", swatches))

    def _pose(
        self, showing: Showing, camera: Camera, group: Group, step: int, liveries: Floats
    ) -> list[Shape]:
        envs, centres = group["env"][step], group["position"][step]
        page = showing.grid.envs
        there = np.isfinite(centres).all(1) & (page[0] <= envs) & (envs <= page[-1])
        hit = group["colliding"][step] != 0 if "colliding" in group else np.zeros(len(envs), bool)
        centres = centres + showing.grid.offsets[np.where(there, envs, 0)]
        pixels = group.half_extents.max(1) * camera.scale_at(centres)
        away = np.abs(camera.project(centres) - camera.viewport.centre) - 2 * pixels[:, None]
        there &= (2 * away <= camera.viewport[2:]).all(1)
        solid = there & (pixels >= em(_DOT_EMS))
        solid[np.flatnonzero(solid)[np.argsort(-pixels[solid])[_MOST_SOLIDS:]]] = False
        colours, dotted = np.where(hit[:, None], floats(palette.BAD), liveries), there & ~solid
        inks = colours @ (1 << 16, 1 << 8, 1) + hit * (1 << 17)  # red comes last, and so on top
        for ink in np.unique(inks[dotted]):
            chosen = dotted & (inks == ink)
            self._dots.append((centres[chosen], tuple(colours[chosen.argmax()].tolist())))
        is_fine, shapes = pixels >= em(_FINE_EMS), []
        large = np.flatnonzero(solid & (pixels >= em(_REPLICA_EMS)))
        for index in large[np.argsort(-pixels[large], kind="stable")][:_MOST_REPLICAS].tolist():
            if replica := _replica(showing, Body(group, index, step), colours[index]):
                shapes.append(replica)
                solid[index] = False
        return shapes + [
            _solids(showing, group, step, bodies, colours[bodies], fine=fine)
            for fine in (True, False)
            if len(bodies := np.flatnonzero(solid & (is_fine == fine)))
        ]


def _is_ball(showing: Showing, group: Group) -> bool:
    is_racing = "next_checkpoint" in group or "laps" in group
    return group.shape == "sphere" and not (showing.batch.is_gates and is_racing)


def _replica(showing: Showing, body: Body, colour: Floats) -> Shape | None:
    group, size = body.group, _sizes(body.group, body.step)[body.index]
    if _is_ball(showing, group):
        return None
    around = AROUND if group.shape == "sphere" else 1
    replica = replica_for(group.half_extents[body.index] * around, flies=showing.batch.is_gates)
    return replica.posed(body, size * around, showing.grid.offsets[body["env"]], colour)


def _solids(
    showing: Showing,
    group: Group,
    step: int,
    bodies: NDArray[np.intp],
    colours: Floats,
    *,
    fine: bool,
) -> Shape:
    centres = group["position"][step, bodies] + showing.grid.offsets[group["env"][step, bodies]]
    axes, sizes = rotations(group["orientation"][step, bodies]), _sizes(group, step)[bodies]
    is_sphere, angles = group.shape == "sphere", np.zeros(len(bodies))
    if _is_ball(showing, group):
        return solids.copies(solids.BALL, centres, axes * sizes[..., None], colours)
    if showing.batch.is_gates:
        sizes, angles = (
            sizes * (AROUND if is_sphere else 1),
            angles + ROTOR_SPEED * group.time[step],
        )
    elif "steering" in group and group["steering"].ndim == 2:
        angles = group["steering"][step, bodies]
    model = (vehicles.drone if showing.batch.is_gates else vehicles.car)(fine=fine)
    return model.posed(centres, axes, sizes, colours, angles)


def _numbers(showing: Showing, painter: Painter, timeline: Timeline) -> None:
    """Above each vehicle of the selected race, once the course is large enough for them."""
    camera, env = painter.camera, showing.selected
    if env not in painter.cells_in_view(showing.grid, at_least=13):
        return
    taken: list[Floats] = []
    for body in (body for body in timeline.bodies_on(env) if is_race(body.group)):
        centre = body["position"] + showing.grid.offsets[env]
        height = 2 * body.group.half_extents[body.index, 2] * camera.scale_at(centre)
        tip = camera.project(centre) - (0, height + em(0.2))
        at, colour = tip - (0, em(0.85)), _colour_of(timeline, body)
        if any(np.linalg.norm(at - other) < em(1.0) for other in taken):
            continue  # the followed one came first
        taken.append(at)
        painter.dots(at, palette.SKY, 0.6)
        painter.line([at, tip], colour, 0.14)
        with font(0.72, bold=True):
            painter.badge(at, str(body["agent"]), colour, 0.72)


def _collides(body: Body) -> bool:
    return "colliding" in body and bool(body["colliding"])


def _spotlight(showing: Showing, painter: Painter, body: Body) -> None:
    """Keeps labels off a body. While it collides, nothing hides it, and from afar it has a ring."""
    camera, offset = painter.camera, showing.grid.offsets[body["env"]]
    centre, half = body["position"] + offset, body.group.half_extents[body.index]
    size = float(np.linalg.norm(half[:2]) * camera.scale_at(centre)) / em()
    pixel, radius = camera.project(centre), max(size + 0.5, 1.0)
    if not camera.viewport.holds(pixel):
        return
    painter.labels.keep_clear(pixel, em(radius))
    if not _collides(body):
        return
    if size < _RINGED_EMS:
        painter.dots(pixel, palette.SKY, radius + 0.25)
        painter.dots(pixel, palette.BAD_DARK, radius)
        painter.dots(pixel, palette.BAD, radius, ring=0.2)
    if size < _DOT_EMS:
        painter.dots(pixel, palette.BAD, 1.4 * _DOT_EMS)
    else:
        red, own = floats([palette.BAD]), np.array([body.index])
        is_large = half.max() * camera.scale_at(centre) >= em(_REPLICA_EMS)
        shape = _replica(showing, body, red[0]) if is_large else None
        shape = shape or _solids(showing, body.group, body.step, own, red, fine=size >= _FINE_EMS)
        painter.through_walls(shape.vertices.reshape(-1, 4, 3), shape.colours[::4])
    if "nearest" in body and "normal" in body and size >= _FINE_EMS:
        _contact(painter, body, offset)
    with font(0.95):
        painter.tag(pixel - (0, em(radius)), _collision_words(body), palette.BAD, urgent=True)


def _collision_words(body: Body) -> str:
    depth = body["depth"] if "depth" in body else -body["distance"] if "distance" in body else 0
    is_known = np.ndim(depth) == 0 and depth > 0
    return f"Collision, {metres(float(depth))} deep" if is_known else "Collision"


def _trail(painter: Painter, body: Body, offset: Floats, colour: Colour) -> None:
    """A dot for each step, where there is room: progress is judged on the lines between them."""
    steps = slice(max(body.step - _TRAIL_STEPS, 0), body.step + 1)
    points = body.group["position"][steps, body.index]
    pixels = painter.camera.project(points + offset)
    broken = ~np.isfinite(pixels).all(1) | (body.group["env"][steps, body.index] != body["env"])
    clear = np.linalg.norm(points - points[-1], axis=1) > body.group.half_extents[body.index].max()
    # It is drawn over the scene, so it stops short of the body.
    first, last = np.flatnonzero(broken).max(initial=-1) + 1, np.flatnonzero(clear).max(initial=-1)
    pixels = pixels[first : last + 1]
    if last + 1 < len(points) and len(pixels):
        tail = points[-1] + unit(points[last] - points[-1]) * body.group.half_extents[body.index, 0]
        pixels = np.vstack([pixels, painter.camera.project(tail + offset)])
    painter.line(pixels, colour, 0.09)
    apart = np.linalg.norm(np.diff(pixels, axis=0), axis=1) > em(0.7)
    painter.dots(pixels[:-1][apart], colour, 0.15)


def _contact(painter: Painter, body: Body, offset: Floats) -> None:
    nearest = floats([*body["nearest"][:2], body["position"][2]]) + offset
    normal = floats([*body["normal"][:2], 0]) * body.group.half_extents[body.index].max()
    at, tip = painter.camera.project([nearest, nearest + normal])
    painter.arrow(at, tip, palette.PAINT, 0.16)
    painter.dots(at, palette.PAINT, 0.22)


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
    collisions = {(e.group, e.body): e for e in events if e.kind == "collision"}  # the latest
    tags, ringed = 0, [(b.group.name, b.index) for b in timeline.bodies_on(env) if _collides(b)]
    for index, event, pixel in zip(indices, events, pixels, strict=True):
        colour = kind_colour(event.kind)
        if (
            event is collisions.get((event.group, event.body))
            and (event.group, event.body) in ringed
        ):
            continue  # the ring says it
        if colour == palette.BAD:
            painter.cross(pixel, 0.36 if is_large else 0.2)
        elif is_large:
            painter.dots(pixel, palette.SKY, 0.32)
            painter.dots(pixel, colour, 0.22)
        is_latest = event.time == events[-1].time > timeline.time - 3 * timeline.speed
        if is_latest and is_large and tags < _MOST_TAGS and painter.camera.viewport.holds(pixel):
            named = f"{event.group}: " * (len(timeline.groups) > 1)
            with font(0.85):
                painter.tag(pixel - (0, em(0.6)), named + log.in_words(index), colour)
            tags += 1
