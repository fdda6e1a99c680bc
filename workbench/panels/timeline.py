"""Transport, scrub bar and event log of the recording on the timeline."""

import numpy as np
from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.commands import playback
from workbench.desk import Desk
from workbench.kit import controls, widgets
from workbench.kit.panel import Panel
from workbench.model.driving import standings
from workbench.model.driving.log import HARMLESS, Log
from workbench.model.driving.telemetry import Telemetry
from workbench.model.driving.timeline import FASTEST, SLOWEST, Timeline
from workbench.panels import telemetry
from workbench.theme import em, font, packed
from workbench.tools.playback import go_to
from workbench.view.bodies import group_colour, kind_colour

_PLOTTED = "speed", "steering", "distance", "clearance"
_NEAR_THE_END = 0.2  # seconds
_WHY_NO_PLOTS = (
    "Nothing is on this course now.",
    "Select a course to plot its agent's speed, steering and distance to the wall.",
)


class TimelinePanel(Panel):
    title, place = "Timeline", "bottom"
    own_gestures = (
        ("Drag the bar", "Scrub; so does a plot"),
        ("Click an event", "Go to its step and its place"),
        ("Right-click speed", "Back to 1x"),
    )

    def __init__(self) -> None:
        self.telemetry: Telemetry | None = None
        self._scrolled_to = -1

    def may_rest(self, desk: Desk) -> bool:
        """At the end of a run that goes on, the plots only grow. In a replay the marker moves."""
        timeline = desk.timeline
        return timeline.source is not None and timeline.span[1] - timeline.time < _NEAR_THE_END

    def draw(self, desk: Desk) -> None:
        timeline = desk.timeline
        if timeline.recording is None:
            hint = "Nothing to play yet. Start a drive, or open a recording, in the Run menu."
            widgets.note(icons.ICON_FA_FILM, hint, palette.MUTED)
            return
        log = timeline.log(desk.bench.selected)
        _transport(desk)
        _scrub_bar(timeline, log)
        followed = self._follow(desk)
        is_wide = imgui.get_content_region_avail().x > em(58)  # or the readings go under the plots
        for column in controls.columns("timeline", 2.6, 1.4, *[1] * is_wide):
            with font(0.9):
                if column == 0 and followed is not None:
                    telemetry.plots(timeline, followed)
                elif column == 0:
                    widgets.text(
                        _WHY_NO_PLOTS[desk.bench.selected is None], palette.MUTED, wrap=True
                    )
                elif column == 1:
                    _switches(timeline, log)
                    imgui.begin_child("events")
                    self._events(desk, log)
                    imgui.end_child()
                if column == 2 * is_wide and (body := timeline.followed(desk.bench.selected)):
                    widgets.facts(telemetry.readings(body, but=_PLOTTED))

    def _follow(self, desk: Desk) -> Telemetry | None:
        """Of the body on the selected course. It stays while that is away, as after a crash."""
        timeline, env, old = desk.timeline, desk.bench.selected, self.telemetry
        if env is None or timeline.batch is None:
            self.telemetry = None
        elif body := timeline.followed(env):
            if old is None or (old.group, old.body) != (body.group, body.index):
                self.telemetry = Telemetry(timeline.batch, body.group, body.index)
        elif old and (old.group not in timeline.groups or env not in old.group["env"][:, old.body]):
            self.telemetry = None
        return self.telemetry

    def _events(self, desk: Desk, log: Log) -> None:
        """Keeps the present in view as it moves. What is yet to happen is muted."""
        timeline, height = desk.timeline, imgui.get_text_line_height_with_spacing()
        if not len(log):
            widgets.text("No events", palette.MUTED)
        done, noun = log.count_until(timeline.time), timeline.batch.noun if timeline.batch else ""
        rows = imgui.ListClipper()
        rows.begin(len(log), height)
        while rows.step():
            for index in range(rows.display_start, rows.display_end):
                event = log[index]
                if imgui.selectable(f"##{index}", event.time == timeline.time)[0]:
                    go_to(desk, event)
                    self._scrolled_to = log.count_until(event.time)
                widgets.mark(f"event/{index}")
                words = log.in_words(index)
                widgets.tooltip(f"{words}\nStep {event.step} of {event.group}. Click to go there.")
                who = f"{event.group}: " if len(timeline.groups) > 1 else ""
                who += f"{noun} {event.env}: " if desk.bench.selected is None else ""
                imgui.same_line(em(0.2))
                widgets.text(_seconds(timeline, event.time), palette.MUTED)
                imgui.same_line(0, em(0.7))
                colour = kind_colour(event.kind) if index < done else palette.MUTED
                widgets.text(
                    widgets.elided(who + words, imgui.get_content_region_avail().x), colour
                )
        if self._scrolled_to != done:
            self._scrolled_to = done
            imgui.set_scroll_y(max((done + 1) * height - 0.7 * imgui.get_window_height(), 0))


def _seconds(timeline: Timeline, time: float) -> str:
    first, last = timeline.span
    return f"{time:.{2 if last - first > 2 else 4}f} s"


def _transport(desk: Desk) -> None:
    timeline = desk.timeline
    for command, icon in (
        (playback.EARLIER, icons.ICON_FA_BACKWARD_FAST),
        (playback.BACK, icons.ICON_FA_BACKWARD_STEP),
        (playback.PLAY, icons.ICON_FA_PAUSE if timeline.playing else icons.ICON_FA_PLAY),
        (playback.ON, icons.ICON_FA_FORWARD_STEP),
        (playback.LATER, icons.ICON_FA_FORWARD_FAST),
    ):
        widgets.command_button(desk, command, icon, flat=command is not playback.PLAY)
        imgui.same_line(0, em(0.1))
    imgui.same_line(0, em(0.6))
    imgui.set_next_item_width(em(6))
    flags = imgui.SliderFlags_.logarithmic | imgui.SliderFlags_.always_clamp
    changed, speed = imgui.slider_float("##speed", timeline.speed, SLOWEST, FASTEST, "", flags)
    widgets.mark("timeline/speed")
    widgets.tooltip("Playing speed. Right-click for 1x.")
    if changed or imgui.is_item_clicked(imgui.MouseButton_.right):
        timeline.set_speed(speed if changed else 1.0)
    imgui.same_line(0, em(0.3))
    widgets.text(f"{timeline.speed:.2g}x", palette.MUTED)
    imgui.same_line(0, em(1.2))
    step = (
        f", step {timeline.groups[0].step_at(timeline.time)}" if len(timeline.groups) == 1 else ""
    )
    widgets.text(_seconds(timeline, timeline.time) + step)
    if line := standings.followed(timeline, desk.bench.selected):
        imgui.same_line(0, em(1.2))
        who = widgets.elided(line.title, imgui.get_content_region_avail().x - em(8))
        widgets.text(who, palette.livery(line.standing.agent))
        widgets.tooltip("Whose figures these are. Click a driver in Standings to follow another.")
    imgui.same_line()
    title = widgets.elided(timeline.title, imgui.get_content_region_avail().x - em(5.5))
    widgets.align_right(imgui.calc_text_size(title).x + em(4.8))
    widgets.text(title, palette.MUTED)
    imgui.same_line(0, em(0.6))
    widgets.command_button(desk, playback.CHASE, icons.ICON_FA_VIDEO)
    imgui.same_line(0, em(0.1))
    widgets.command_button(desk, playback.SAVE, icons.ICON_FA_FLOPPY_DISK)


def _scrub_bar(timeline: Timeline, log: Log) -> None:
    """Faults stand above the line, and other events hang below it."""
    corner, width = imgui.get_cursor_screen_pos(), max(imgui.get_content_region_avail().x, em(2))
    left, length, y = corner.x + em(0.4), width - em(0.8), round(corner.y + em(0.8))
    first, last = timeline.span
    imgui.invisible_button("scrub", (width, em(1.6)))
    widgets.mark("timeline/scrub")
    if imgui.is_item_active():
        timeline.seek(first + (last - first) * (imgui.get_mouse_pos().x - left) / length)
    canvas, scale = imgui.get_window_draw_list(), length / (last - first or 1)
    now = left + (timeline.time - first) * scale
    for end, colour in ((left + length, palette.HOVERED), (now, palette.ACCENT_MID)):
        canvas.add_rect_filled((left, y - em(0.13)), (end, y + em(0.13)), packed(colour), em(0.13))
    columns = ((log.times - first) * (scale / 3)).astype(np.intp)
    for number, kind in enumerate(log.names):
        top, ink = y + em(0.25 if kind in HARMLESS else -0.75), packed(kind_colour(kind))
        bottom = top + em(0.5)
        for x in (
            round(left) + 3 * np.flatnonzero(np.bincount(columns[log.kinds == number]))
        ).tolist():
            canvas.add_rect_filled((x, top), (x + 2, bottom), ink)
    canvas.add_circle_filled((now, y), em(0.38), packed(palette.TEXT))


def _switches(timeline: Timeline, log: Log) -> None:
    """One for each kind of event and, if there are several, for each group."""
    names = list(timeline.recording.groups) if timeline.recording else []
    groups = [(name, group_colour(timeline, name)) for name in names if len(names) > 1]
    kinds = [(kind, kind_colour(kind)) for kind in log.names]
    for what, hidden, entries in (
        ("group", timeline.hidden, groups),
        ("kind", timeline.hidden_kinds, kinds),
    ):
        for index, (name, colour) in enumerate(entries):
            label = widgets.elided(name, em(14))
            if index:
                imgui.same_line()
                if imgui.get_content_region_avail().x < imgui.calc_text_size(label).x + em(2.2):
                    imgui.new_line()
            if imgui.checkbox(f"##{what}{index}", name not in hidden)[0]:
                hidden ^= {name}
            widgets.mark(f"{what}/{name}")
            imgui.same_line(0, em(0.3))
            widgets.text(label, colour)
