"""The live camera's picture, and its knobs."""

from collections.abc import Sequence

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.desk import Desk
from workbench.kit import controls, widgets
from workbench.kit.command import Command
from workbench.kit.knob_row import knob_row
from workbench.kit.options import option_rows
from workbench.kit.panel import Panel
from workbench.model.driving import field
from workbench.model.seeing import code
from workbench.model.seeing.knobs import ALL, EXAMPLE_CALIBRATION, SHOWN, VIEW
from workbench.model.seeing.monitor import Monitor
from workbench.model.seeing.viewer import Picture
from workbench.model.viewing.camera import Rect
from workbench.overlays.camera import TITLES, LiveCamera
from workbench.theme import em, font, packed
from workbench.view.key import Key

_PAGES = "Place", "Lens", "Sensor", "Look"


def _toggle(desk: Desk) -> None:
    desk.the(LiveCamera).shown ^= True


SHOW_CAMERA = Command(
    "View", "Show a camera's picture", _toggle, "V", checked=lambda d: d.the(LiveCamera).shown
)


class CameraPanel(Panel):
    """It is open, in every workspace, exactly while its overlay is on."""

    title, place, starts_open = "Camera", "beside", False

    def __init__(self) -> None:
        self._below = 0.0  # the height of what followed the picture in the last frame

    def is_open(self, desk: Desk) -> bool:
        return desk.the(LiveCamera).shown

    def set_open(self, desk: Desk, is_open: bool) -> None:
        desk.the(LiveCamera).shown = is_open

    def draw(self, desk: Desk) -> None:
        camera = desk.the(LiveCamera)
        monitor, channels = camera.monitor, (*SHOWN, ALL)
        titles = [TITLES[name] for name in channels]
        with font(0.9):
            if picked := _tabs("channel", titles, TITLES[monitor.options.values.channel]):
                monitor.options.set("channel", channels[titles.index(picked)])
        corner, room = imgui.get_cursor_screen_pos(), imgui.get_content_region_avail()
        height = max(room.y - self._below, em(3))
        place = camera.draw(imgui.get_window_draw_list(), Rect(corner.x, corner.y, room.x, height))
        imgui.dummy((room.x, place.height))
        widgets.mark("camera/picture")
        top = imgui.get_cursor_pos_y()
        with font(0.88):
            for key in camera.legend():
                _key(key)
            if monitor.problem:
                widgets.note(icons.ICON_FA_CIRCLE_EXCLAMATION, monitor.problem, palette.BAD)
            elif monitor.is_slow or monitor.picture is None:
                words = "Rendering. The first picture of a kind also compiles its kernels."
                widgets.text(widgets.elided(words, room.x), palette.CHANGED)
            else:
                widgets.text(
                    widgets.elided(_about(monitor, monitor.picture), room.x), palette.MUTED
                )
        self._below = imgui.get_cursor_pos_y() - top + 1


def _about(monitor: Monitor, picture: Picture) -> str:
    shot, lens, batch = picture.shot, picture.lens, picture.shot.seat.batch
    name = batch.name(shot.seat.env)
    where = f"on {batch.noun} {name}" if name.isdecimal() else f"on {name}"
    if shot.stand is None and shot.body is not None:
        who = f"number {field.number_of(shot.body)}" if shot.seat.race else "the vehicle"
        where = f"from {who} {where}"
    elif monitor.options.values.stands == VIEW:
        where = f"as the view, {where}"
    return f"{lens.width} \u00d7 {lens.height}  ·  {lens.fov:.0f}°  ·  {where}"


def _key(key: Key) -> None:
    """On as many lines as it needs."""
    canvas, height = imgui.get_window_draw_list(), imgui.get_text_line_height()
    edge = imgui.get_cursor_screen_pos().x + imgui.get_content_region_avail().x
    widgets.text(key.title, palette.MUTED)

    def entry(colours: Sequence[palette.Colour], words: str) -> None:
        width = em(0.8) * len(colours)
        if imgui.get_item_rect_max().x + width + imgui.calc_text_size(words).x + em(1) < edge:
            imgui.same_line(0, em(0.7))
        if colours:
            at = imgui.get_cursor_screen_pos()
            for number, colour in enumerate(colours):
                x, y = round(at.x + number * em(0.8)), at.y + 0.18 * height
                canvas.add_rect_filled((x, y), (x + em(0.8) + 1, y + 0.7 * height), packed(colour))
            imgui.dummy((width, height))
            imgui.same_line(0, em(0.35))
        widgets.text(words)

    if key.scale:
        entry((), key.scale.low)
        entry(key.scale.colours, key.scale.high)
    for colour, words in key.swatches:
        entry([colour], words)


def _tabs(name: str, titles: Sequence[str], chosen: str) -> str | None:
    """A row of buttons, or a list where they do not fit. Returns the one just picked."""
    room, padding, picked = imgui.get_content_region_avail().x, em(0.45), None
    if sum(imgui.calc_text_size(title).x + 2 * padding + 1 for title in titles) > room:
        return controls.choose(name, chosen, titles, room)
    imgui.push_style_var_x(imgui.StyleVar_.frame_padding, padding)
    for number, title in enumerate(titles):
        if number:
            imgui.same_line(0, 1)
        if widgets.button(title, f"{name}={title}", primary=title == chosen, flat=True):
            picked = title
    imgui.pop_style_var()
    return picked


class LookPanel(Panel):
    """It comes forward as the camera is switched on."""

    title, place, starts_open = "Lens", "left", False

    def __init__(self) -> None:
        self.page, self._has_come = _PAGES[-1], False

    def is_called_for(self, desk: Desk) -> bool:
        if not desk.the(LiveCamera).shown:
            self._has_come = False
        elif not self._has_come and not desk.in_front:
            self._has_come = True
            self.open_everywhere(desk)
            desk.in_front.add(self.title)
        return desk.the(LiveCamera).shown

    def draw(self, desk: Desk) -> None:
        monitor = desk.the(LiveCamera).monitor
        self.page = _tabs("page", _PAGES, self.page) or self.page
        footer = imgui.get_frame_height_with_spacing()
        imgui.begin_child(f"page/{self.page}", (0, -footer))
        if self.page == "Look":
            _look(monitor)
        else:
            declared = monitor.options.values.declared().values()
            others = [knob.name for knob in declared if knob.group != self.page]
            option_rows(desk, [monitor.options], desk.bench.selected, but=others)
        if self.page == "Lens" and monitor.options.values.calibration is None:
            tip = "A calibration to put your own numbers in"
            if widgets.button("Fill in an example", "calibration/example", tip):
                monitor.options.set("calibration", EXAMPLE_CALIBRATION)
        if self.page == "Place":
            _of_the_policy(desk, monitor)
        imgui.end_child()
        _copy_buttons(desk, monitor)


def _look(monitor: Monitor) -> None:
    knobs, group = monitor.options.values, ""
    if not knobs.has_look:
        words = "A camera has a look on the RGB channel, from the tier medium up."
        widgets.note(icons.ICON_FA_CIRCLE_INFO, words, palette.MUTED)
        return
    tip = "Draws one from the ranges of randomize=True"
    if widgets.button(f"{icons.ICON_FA_DICE}  Random look", "look/random", tip):
        monitor.draw_look()
    imgui.same_line()
    if widgets.button("Reset", "look/reset", "Back to the default look"):
        monitor.reset_look()
    for knob in (knob for knob in monitor.look.active_knobs() if knobs.takes(knob.name)):
        if group != knob.group:
            imgui.dummy((0, em(0.1)))
            widgets.heading(group := knob.group)
        knob_row(monitor.look, knob)


def _of_the_policy(desk: Desk, monitor: Monitor) -> None:
    policy, batch = desk.policies.first, desk.bench.batch
    if policy is None or not policy.is_allowed or batch is None:
        return
    imgui.dummy((0, em(0.3)))
    widgets.heading("Cameras of policy A")
    task = monitor.borrow_from(policy, batch)
    if not task.result:
        words = "Asking it…" if task.running else task.problem or f"{policy.title} has none."
        widgets.text(words, palette.MUTED, wrap=True)
    for name, camera in (task.result or {}).items():
        if widgets.button(f"Take {name}", f"take/{name}", "Sets every knob to this camera's"):
            try:
                monitor.adopt(camera)
            except ValueError as error:
                desk.bench.tell(f"Cannot show {name}: {error}", is_error=True)


def _copy_buttons(desk: Desk, monitor: Monitor) -> None:
    picture = monitor.picture if monitor.problem is None else None
    imgui.begin_disabled(picture is None)
    tip = "Copies these settings as the camera= of an environment"
    if widgets.button(f"{icons.ICON_FA_COPY}  Python", "camera/python", tip) and picture:
        imgui.set_clipboard_text(code.as_python(picture.shot))
        desk.bench.tell("Copied this camera's options")
    imgui.same_line()
    tip = "Copies a command that writes a data set with this lens and look"
    if widgets.button(f"{icons.ICON_FA_COPY}  trackgen render", "camera/command", tip) and picture:
        imgui.set_clipboard_text(command := code.as_command(picture))
        hint = f". Export the courses, and name their files in place of {code.COURSES}"
        desk.bench.tell("Copied the command" + hint * (code.COURSES in command.split()))
    imgui.end_disabled()
