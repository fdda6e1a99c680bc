"""The spy's tool bar, its mosaic of cameras, and the followed agent's numbers."""

from dataclasses import replace

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench._spy.feed import Feed
from workbench._spy.glimpse import Glimpse
from workbench._spy.tools import Listening
from workbench.commands import export, playback, view
from workbench.desk import Desk
from workbench.kit import controls, widgets
from workbench.kit.command import Command
from workbench.kit.panel import Panel
from workbench.panels import telemetry
from workbench.theme import em
from workbench.view.pictures import Pictures, caption, coloured, fitted

_OWN_SHARE = 0.5  # of the panel's height


def feed_of(desk: Desk) -> Feed:
    return desk.the(Listening).feed(desk)


def _toggle_pause(desk: Desk) -> None:
    feed_of(desk).paused = not feed_of(desk).paused


def _show_all(desk: Desk) -> None:
    desk.bench.select(None)
    desk.viewpoint.frame_batch()


PAUSE = Command(
    "View", "Freeze the picture", _toggle_pause, "Space", checked=lambda d: feed_of(d).paused
)
FOLLOW = replace(playback.CHASE, menu="View", label="Follow the selected agent", section="")
SHOW_ALL = replace(view.SHOW_ALL, run=_show_all, keys="Home")  # A flies left


def tool_bar(desk: Desk) -> None:
    feed = feed_of(desk)
    for command, label in (
        (PAUSE, f"{icons.ICON_FA_PAUSE}  Freeze"),
        (FOLLOW, f"{icons.ICON_FA_VIDEO}  Follow"),
        (SHOW_ALL, f"{icons.ICON_FA_EXPAND}  Show all"),
        (view.TOP_DOWN, f"{icons.ICON_FA_MAP}  From above"),
        (export.SCREENSHOT, icons.ICON_FA_CAMERA),
    ):
        widgets.command_button(desk, command, label)
        imgui.same_line(0, em(0.3))
    words = f"update {feed.glimpse.updates:,}" if feed.glimpse else ""
    words += f"   ·   {feed.rate:,.0f} a second" * (feed.rate >= 1)
    words += "   ·   closing this window leaves your loop running"
    words = widgets.elided(words, imgui.get_content_region_avail().x)
    widgets.align_right(imgui.calc_text_size(words).x)
    widgets.text(words, palette.MUTED)


class AgentPanel(Panel):
    title, place = "Agent", "upper right"

    def draw(self, desk: Desk) -> None:
        if (body := desk.timeline.followed(desk.bench.selected)) is None:
            hint = "Click a course or a camera to follow its agent. W, A, S, D, Q and E fly."
            if not desk.timeline.groups:
                hint = "There are no agents until the course has a position bound."
            widgets.note(icons.ICON_FA_ARROW_POINTER, hint, palette.MUTED)
            return
        widgets.facts(telemetry.readings(body))


class CamerasPanel(Panel):
    """The pictures that the policy gets: all of the followed agent's, and one of every agent's."""

    title, place = "Cameras", "left"

    def __init__(self) -> None:
        self.pictures, self.channel = Pictures(), ""
        self.own: dict[str, Pictures] = {}
        self._drawn: tuple[float, str] | None = None
        self._own_drawn: object = None

    def draw(self, desk: Desk) -> None:
        glimpse, batch = feed_of(desk).glimpse, desk.bench.batch
        if glimpse is None or batch is None:
            return
        channels = list(glimpse.images)
        self.channel = self.channel or channels[0]
        if len(channels) > 1:
            self._followed(desk, glimpse, batch.width)
        room = imgui.get_content_region_avail().x
        self.channel = controls.choose("channel", self.channel, channels, room) or self.channel
        if self._drawn != (glimpse.time, self.channel):
            self._drawn = glimpse.time, self.channel
            self.pictures.show(
                coloured(self.channel.rpartition("_")[2], glimpse.images[self.channel], batch.width)
            )
        gap, canvas, free = (
            round(em(0.25)),
            imgui.get_window_draw_list(),
            imgui.get_content_region_avail(),
        )
        columns, width = fitted(
            len(self.pictures), free.x + gap, free.y + gap, self.pictures.aspect
        )
        size = max(int(width) - gap, 1), max(int(width / self.pictures.aspect) - gap, 1)
        imgui.push_style_var(imgui.StyleVar_.item_spacing, (gap, gap))
        for row in range(len(self.pictures)):
            env, place_in_env = divmod(row, len(viewers := glimpse.viewers[self.channel]))
            agent = viewers[place_in_env]
            if row % columns:
                imgui.same_line()
            if imgui.invisible_button(f"camera/{row}", size):
                desk.bench.select(env)
                desk.timeline.chasing, desk.timeline.agent = True, agent
            widgets.mark(f"camera/{row}")
            self.pictures.draw(canvas, row, place := widgets.places[f"camera/{row}"])
            words = str(glimpse.envs[env]) + f" #{agent}" * (glimpse.agents > 1)
            is_chosen = (env, agent) == (desk.bench.selected, desk.timeline.agent)
            caption(canvas, place, words, chosen=is_chosen)
        imgui.pop_style_var()

    def _followed(self, desk: Desk, glimpse: Glimpse, width: float) -> None:
        env, agent = desk.bench.selected or 0, desk.timeline.agent
        names = [name for name, agents in glimpse.viewers.items() if agent in agents]
        if self._own_drawn != (state := (glimpse.time, env, agent)):
            self._own_drawn = state
            for name in names:
                row = env * len(glimpse.viewers[name]) + glimpse.viewers[name].index(agent)
                image = coloured(name.rpartition("_")[2], glimpse.images[name][[row]], width)
                self.own.setdefault(name, Pictures()).show(image)
        if not names:
            return
        widgets.heading(f"env {glimpse.envs[env]}" + f", agent {agent}" * (glimpse.agents > 1))
        gap, free, aspect = round(em(0.25)), imgui.get_content_region_avail(), 4 / 3
        columns, side = fitted(len(names), free.x + gap, _OWN_SHARE * free.y, aspect)
        size = max(int(side) - gap, 1), max(int(side / aspect) - gap, 1)
        imgui.push_style_var(imgui.StyleVar_.item_spacing, (gap, gap))
        for number, name in enumerate(names):
            if number % columns:
                imgui.same_line()
            if imgui.invisible_button(f"own/{name}", size):
                self.channel = name
            widgets.mark(f"own/{name}")
            widgets.tooltip(f"Show every agent's {name} below")
            cell, picture, canvas = (
                widgets.places[f"own/{name}"],
                self.own[name],
                imgui.get_window_draw_list(),
            )
            wide = min(cell.width, cell.height * picture.aspect)
            place = cell._replace(width=wide, height=wide / picture.aspect)
            picture.draw(canvas, 0, place._replace(y=cell.y + cell.height - place.height))
            caption(canvas, cell, widgets.elided(name, cell.width), chosen=name == self.channel)
        imgui.pop_style_var()
        imgui.dummy((0, em(0.1)))
