"""The live camera: its picture, and its place in the view."""

import math
from typing import Any

import numpy as np
from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.model.arrays import floats
from workbench.model.knobs.editing import Options
from workbench.model.probing.solids import course_in_question
from workbench.model.seeing.knobs import VIEW
from workbench.model.seeing.monitor import Monitor
from workbench.model.viewing.camera import Rect
from workbench.theme import em
from workbench.tools.solids import SolidScene
from workbench.view import pictures
from workbench.view.key import Key, Scale
from workbench.view.layer import Overlay, Showing
from workbench.view.painter import Painter

TITLES = {
    "rgb": "RGB",
    "depth": "Depth",
    "classes": "Classes",
    "instances": "Instances",
    "normals": "Normals",
    "flow": "Flow",
    "segmentation": "Segments",
    "all": "All",
}
_INSET = 0.36  # of the view's width and height
_CONE_EMS = 2.2


class LiveCamera(Overlay):
    """The Camera panel shows its picture. Without that, as in a film, it is an inset."""

    name, title = "camera", "Camera"
    help = "What a camera sees, on the selected agent or on the course. It opens the Camera panel."

    def __init__(self) -> None:
        self.monitor, self.pictures = Monitor(), pictures.Pictures()
        self._drawn_in_frame = -1

    @property
    def all_options(self) -> tuple[Options[Any], ...]:
        return self.monitor.options, self.monitor.look

    @property
    def is_ready(self) -> bool:
        return self.monitor.is_ready

    def give_way(self, seconds: float) -> None:
        self.monitor.wait(seconds)

    def clear(self) -> None:
        self.monitor.stop()

    def follow(self, showing: Showing, desk: Desk) -> bool:
        batch, monitor = showing.batch, self.monitor
        monitor.options.bench = monitor.look.bench = desk.bench
        env = course_in_question(batch, showing.grid, showing.selected)
        view = desk.viewpoint.camera, showing.grid.offsets[env]
        solids = desk.the(SolidScene)
        scenery = solids.options.values.scenery if solids.shown else ""
        shot = monitor.shot(batch, env, desk.timeline, *view, scenery)
        if (is_new := monitor.follow(shot)) and (picture := monitor.picture):
            width = picture.shot.seat.batch.width_of(picture.shot.seat.env)
            shown = [pictures.coloured(*each, width) for each in picture.images.items()]
            self.pictures.show(np.stack(shown))
        return is_new or not monitor.is_ready

    def draw(self, canvas: imgui.ImDrawList, room: Rect) -> Rect:
        """As large as fits, from the top of `room`. Returns what it covers."""
        self._drawn_in_frame = imgui.get_frame_count()
        if (picture := self.monitor.picture) is None:
            return Rect(room.x, room.y, 0, 0)
        names, gap, aspect = list(picture.images), round(em(0.2)), self.pictures.aspect
        columns, width = pictures.fitted(len(names), room.width + gap, room.height + gap, aspect)
        width, height = max(int(width) - gap, 1), max(int((width - gap) / aspect), 1)
        rows, across = math.ceil(len(names) / columns), columns * (width + gap) - gap
        left = round(room.x + (room.width - across) / 2)
        for number, name in enumerate(names):
            row, column = divmod(number, columns)
            place = Rect(
                left + column * (width + gap), room.y + row * (height + gap), width, height
            )
            self.pictures.draw(canvas, number, place)
            if len(names) > 1:
                pictures.caption(canvas, place, TITLES[name])
        return Rect(left, room.y, across, rows * (height + gap) - gap)

    def legend(self) -> list[Key]:
        """What the colours of the picture mean."""
        if (picture := self.monitor.picture) is None:
            return []
        seat, keys = picture.shot.seat, []
        if "depth" in picture.images:
            width = seat.batch.width_of(seat.env)
            near, far = (f"{width * end:.3g} m" for end in (pictures.NEAREST, pictures.FURTHEST))
            keys.append(Key("Depth", scale=Scale(near, pictures.DEPTHS, far)))
        if picture.classes:
            colours = pictures.class_colours(np.array(list(picture.classes))).tolist()
            names = (name.replace("_", " ") for name in picture.classes.values())
            keys.append(Key("Classes", list(zip(map(tuple, colours), names, strict=True))))
        if list(picture.images) == ["flow"]:
            ways = {"right": (1, 0), "down": (0, 1), "left": (-1, 0), "up": (0, -1)}
            hues = pictures.coloured("flow", floats([list(ways.values())]), 1.0)[0] / 255
            keys.append(Key("Was further", list(zip(map(tuple, hues.tolist()), ways, strict=True))))
        if list(picture.images) == ["normals"]:
            axes = [((1, 0.5, 0.5), "+x"), ((0.5, 1, 0.5), "+y"), ((0.5, 0.5, 1), "up")]
            keys.append(Key("Faces", axes))
        return keys

    def annotate(self, showing: Showing, painter: Painter) -> None:
        self._mark_place(showing, painter)
        if self._drawn_in_frame == imgui.get_frame_count():
            return
        view, gap = painter.camera.viewport, round(em(0.5))
        width = _INSET * view.width * (1 + (len(self.pictures) > 1))
        height = min(_INSET * view.height, width / self.pictures.aspect)
        if len(self.pictures) == 1:
            width = height * self.pictures.aspect
        place = self.draw(painter.canvas, Rect(view.x + gap, view.y + gap, width, height))
        painter.labels.take(place)
        painter.keys.extend(self.legend())
        if problem := self.monitor.problem:
            painter.keys.append(Key(self.title, remark=problem, is_warning=True))

    def _mark_place(self, showing: Showing, painter: Painter) -> None:
        """A wedge, where no vehicle shows which way it looks."""
        picture, camera = self.monitor.picture, painter.camera
        if (
            picture is None
            or picture.shot.stand is None
            or picture.shot.seat.batch is not showing.batch
        ):
            return
        if self.monitor.options.values.stands == VIEW:
            return
        half = math.radians(min(picture.lens.fov, 160)) / 2
        eye = picture.pose[:3, 3] + showing.grid.offsets[picture.shot.seat.env]
        sides = floats([(math.cos(half), way * math.sin(half), 0) for way in (1, -1)])
        ends = eye + em(_CONE_EMS) / camera.scale_at(eye) * sides @ picture.pose[:3, :3].T
        if np.isfinite(pixels := camera.project([eye, *ends, eye])).all():
            painter.line(pixels, palette.SKY, 0.24)
            painter.line(pixels, palette.WINDOW, 0.11)
            painter.dots(pixels[0], palette.WINDOW, 0.25)
