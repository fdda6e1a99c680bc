"""Who drives, and how."""

from imgui_bundle import icons_fontawesome_6 as icons
from imgui_bundle import imgui

from workbench import palette
from workbench.commands import drive as commands
from workbench.desk import Desk
from workbench.kit import controls, widgets
from workbench.kit.options import option_rows
from workbench.kit.panel import Panel
from workbench.model.driving.drive import Driver
from workbench.theme import em, font


class DrivePanel(Panel):
    title, place, is_still = "Drive", "upper right", True

    def draw(self, desk: Desk) -> None:
        drive, batch, driver = desk.drive, desk.bench.batch, commands.chosen_driver(desk)
        label = f"{icons.ICON_FA_STOP}  Stop" if drive.driver else f"{icons.ICON_FA_PLAY}  Drive"
        widgets.command_button(desk, commands.DRIVE, label, flat=False)
        for command, icon in (
            (commands.RESTART, icons.ICON_FA_ROTATE_LEFT),
            (commands.BY_HAND, icons.ICON_FA_KEYBOARD),
        ):
            imgui.same_line(0, em(0.2))
            widgets.command_button(desk, command, icon)
        imgui.same_line(0, em(0.2))
        fitting = {d.title: d for d in desk.all(Driver) if batch is None or d.fits(batch)}
        width = imgui.get_content_region_avail().x
        if picked := controls.choose("driver", driver.title, list(fitting), width):
            drive.chosen = driver = fitting[picked]
            if drive.driver is not None:
                commands.start(desk)
        widgets.tooltip(f"On the command line: --drive {driver.name}")
        words = driver.help
        if drive.is_starting:
            words = "Starting. The first time, this compiles kernels."
        elif drive.is_on_the_grid:
            words = "You are on the grid. The race starts when you press the Up key."
        elif drive.by_hand:
            words = "Arrow keys drive. Page Up and Page Down change a flyer's height."
        elif driver.is_race:
            words = "The autopilot races as number 0. Press K to take its place on the grid."
        idle = {} if batch is None else driver.idle_knobs(batch)
        with font(0.92):
            widgets.text(" ".join([words, *idle.values()]), palette.MUTED, wrap=True)
        option_rows(desk, driver.all_options, but=idle)
