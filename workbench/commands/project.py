"""The File menu's part for projects and settings, and leaving without losing work."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from workbench.desk import Desk
from workbench.dialogs.files import FileDialog
from workbench.dialogs.project import UnsavedDialog
from workbench.kit.command import Command
from workbench.model.filing.browser import unused_path
from workbench.model.filing.files import PROJECT_SUFFIX, Given
from workbench.project.autosave import Leftover
from workbench.project.session import Session

_SUFFIXES = PROJECT_SUFFIX, ".toml"


def open_paths(desk: Desk, paths: Iterable[Path]) -> None:
    """Anything that the app can open, as from a drop or the recent files."""
    paths = list(paths)
    try:
        given = Given.of(paths)
    except ValueError as error:
        desk.bench.tell(str(error), is_error=True)
        return
    if given.project is not None:
        replace_work(desk, given.project)
    else:
        desk.files.open(paths)
        for path in filter(os.path.lexists, paths[:1]):
            desk.preferences.note_recent(path)


def replace_work(desk: Desk, source: Path | Leftover) -> None:
    _once_saved(desk, "opening other work", lambda: desk.the(Session).open(desk, source))


def _once_saved(desk: Desk, doing: str, go_on: Callable[[], object]) -> None:
    if any(session.unsaved(desk) for session in desk.all(Session)):
        desk.dialog = UnsavedDialog(doing, lambda: _save(desk, go_on), go_on)
    else:
        go_on()


def _open(desk: Desk) -> None:
    def act(path: Path) -> str | None:
        if not os.path.lexists(path):
            return f"There is no file {path}"
        if path.suffix.lower() == ".toml" and Given.of([path]).settings:
            return _noting(desk, desk.bench.open, path)
        open_paths(desk, [path])
        return None

    start = desk.the(Session).path or desk.bench.path or Path("project")
    desk.dialog = FileDialog(
        "Open a project or settings", start, act, saving=False, suffixes=_SUFFIXES
    )


def _save(desk: Desk, then: Callable[[], object] = lambda: None) -> None:
    session = desk.the(Session)
    if session.path is None:
        _save_as(desk, then)
    elif session.save(desk, session.path) is None:
        then()


def _save_as(desk: Desk, then: Callable[[], object] = lambda: None) -> None:
    session = desk.the(Session)

    def act(path: Path) -> str | None:
        if path.suffix.lower() == ".toml":
            return _noting(desk, desk.bench.save, path)
        if (problem := session.save(desk, path)) is None:
            then()
        return problem

    stem = desk.bench.path.stem if desk.bench.path else desk.bench.preset or "project"
    start = session.path or unused_path(stem, PROJECT_SUFFIX)
    desk.dialog = FileDialog("Save the project", start, act, saving=True, suffixes=_SUFFIXES)


def _save_settings(desk: Desk) -> None:
    start = desk.bench.path or unused_path(desk.bench.settings.kind, ".toml")
    act = partial(_noting, desk, desk.bench.save)
    desk.dialog = FileDialog("Save the knobs as a settings file", start, act, saving=True)


def _noting(desk: Desk, act: Callable[[Path], str | None], path: Path) -> str | None:
    if (problem := act(path)) is None:
        desk.preferences.note_recent(path)
    return problem


def _recent(desk: Desk) -> list[Command]:
    paths = map(Path, desk.preferences.recent)
    return [
        Command("File", path.name, partial(open_paths, paths=[path]), aside=str(path.parent))
        for path in paths
    ]


def _leftovers(desk: Desk) -> list[Command]:
    return [
        Command("File", left.about, partial(replace_work, source=left), aside=left.when)
        for left in desk.the(Session).offered
    ]


def _quit(desk: Desk) -> None:
    def leave() -> None:
        desk.wants_to_quit = True

    if desk.exports.task is not None:
        desk.bench.tell("Before you quit, let the export finish or cancel it.", is_error=True)
    else:
        _once_saved(desk, "quitting", leave)


SAVE = Command("File", "Save the project", _save, "Ctrl+S", "save")
QUIT = Command("File", "Quit", _quit, "Ctrl+Q", "quit")
COMMANDS = (
    Command("File", "Open...", _open, "Ctrl+O"),
    Command.submenu("File", "Open recent", _recent),
    Command.submenu("File", "Recover", _leftovers),
    SAVE,
    Command("File", "Save the project as...", _save_as, "Ctrl+Shift+S", "save"),
    Command("File", "Save settings...", _save_settings, "Ctrl+Alt+S", "save"),
)
