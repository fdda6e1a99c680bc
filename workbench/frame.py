"""The app's own work for one frame, which the window and the film studio share."""

from imgui_bundle import imgui

from workbench.desk import Desk
from workbench.kit.tool import Tool
from workbench.model.viewing.camera import Camera, Rect
from workbench.theme import em
from workbench.view.legend import STRIP_EMS
from workbench.view.painter import Painter
from workbench.view.scene import Scene


def place_view(camera: Camera, area: Rect) -> None:
    """`area` is the part of the window that the panels leave."""
    window, least = imgui.get_io().display_size, em(2)
    camera.window = max(window.x, least), max(window.y, least)
    width, height = max(area.width, least), max(area.height - em(STRIP_EMS), least)
    camera.viewport = Rect(area.x, area.y, width, height)


def advance_scene(desk: Desk, scene: Scene, seconds: float, camera_seconds: float) -> bool:
    """True if the scene changed. With infinite `camera_seconds`, the camera jumps to its goal."""
    changes = [tool.advance(desk, seconds) for tool in desk.all(Tool)]
    desk.bench.poll()
    desk.viewpoint.update(camera_seconds)
    camera = desk.viewpoint.camera
    changes.append(scene.rebuild(desk.bench, desk.viewpoint.near_envs()))
    changes.append(scene.follow(desk))
    changes.append(scene.look_through(camera))
    scene.annotate(Painter(camera, desk.hovered))
    return any(changes)


def is_settled(desk: Desk, scene: Scene) -> bool:
    """Whether the scene shows what was asked for, or there is a reason why it cannot."""
    drawn = scene.showing.batch if scene.showing else None
    is_current = not desk.bench.busy and drawn is desk.bench.batch
    return is_current and scene.is_ready and all(tool.is_ready for tool in desk.all(Tool))
