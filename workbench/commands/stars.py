"""The Stars menu."""

from workbench.commands import export
from workbench.desk import Desk
from workbench.kit.command import Command
from workbench.model.batches.stars import StarredBatch
from workbench.model.document import picks


def _shows_stars(desk: Desk) -> bool:
    return isinstance(desk.bench.document.shown, StarredBatch)


def _has_stars(desk: Desk) -> bool:
    return bool(picks.stars_of_kind(desk.bench))


def _toggle_shown(desk: Desk) -> None:
    if _shows_stars(desk):
        desk.bench.show_generated()
    else:
        picks.show_stars(desk.bench)
    desk.viewpoint.frame_batch()


STAR = Command(
    "Stars",
    "Star the selection",
    lambda desk: picks.toggle_star(desk.bench),
    "S",
    enabled=lambda desk: desk.bench.batch is not None and desk.bench.selected is not None,
    checked=lambda desk: picks.is_starred(desk.bench, desk.bench.selected),
)
STAR_HIGHLIGHTED = Command(
    "Stars",
    "Star the highlighted",
    lambda desk: picks.add_stars(desk.bench, "highlighted"),
    "Shift+S",
    enabled=lambda desk: picks.picks(desk.bench, "highlighted") is not None,
)
SHOW = Command(
    "Stars", "Show the starred", _toggle_shown, "Ctrl+D", "all", _has_stars, _shows_stars
)
EXPORT = Command(
    "Stars",
    "Export the starred...",
    lambda d: export.ask_for_files(d, "starred"),
    "",
    "all",
    _has_stars,
)
COMMANDS = (STAR, STAR_HIGHLIGHTED, SHOW, EXPORT)
