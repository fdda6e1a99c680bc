"""Driving's part of the Run menu."""

from workbench.desk import Desk
from workbench.kit.command import Command
from workbench.kit.panel import panel_named
from workbench.model.driving.drive import Driver


def chosen_driver(desk: Desk) -> Driver:
    """The one last chosen, unless it does not fit the batch."""
    batch = desk.bench.batch
    fitting = [driver for driver in desk.all(Driver) if batch is None or driver.fits(batch)]
    return desk.drive.chosen if desk.drive.chosen in fitting else fitting[0]


def start(desk: Desk) -> None:
    """Whoever races by hand keeps the wheel."""
    driver = chosen_driver(desk)
    if desk.drive.by_hand and driver.is_race:
        desk.drive.take_the_wheel(driver)
    else:
        desk.drive.start(driver)
    panel_named(desk, "Timeline").come_forward(desk)
    desk.in_front.add("Drive")


def _toggle(desk: Desk) -> None:
    if desk.drive.driver is None:
        start(desk)
    else:
        desk.drive.stop()


def _toggle_hand(desk: Desk) -> None:
    if desk.drive.driver is None:
        start(desk)
    if desk.drive.by_hand:
        desk.drive.by_hand = desk.timeline.chasing = False
    else:
        desk.drive.take_the_wheel(chosen_driver(desk))


def _has_batch(desk: Desk) -> bool:
    return desk.bench.batch is not None


DRIVE = Command(
    "Run", "Drive", _toggle, "D", "drive", _has_batch, lambda desk: desk.drive.driver is not None
)
BY_HAND = Command(
    "Run", "Drive by hand", _toggle_hand, "K", "drive", _has_batch, lambda d: d.drive.by_hand
)
RESTART = Command("Run", "Drive from the start", start, "Shift+D", "drive", _has_batch)
COMMANDS = (DRIVE, BY_HAND, RESTART)
