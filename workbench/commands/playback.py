"""The timeline's part of the Run menu."""

from collections.abc import Callable
from pathlib import Path

from track_gen.recording import SUFFIX
from workbench.desk import Desk
from workbench.dialogs.files import FileDialog
from workbench.kit.command import Command
from workbench.model.filing.browser import unused_path
from workbench.tools.playback import go_to


def _has_recording(desk: Desk) -> bool:
    return desk.timeline.recording is not None


def _open(desk: Desk) -> None:
    def open_run(path: Path) -> str | None:
        desk.files.run = path
        return None

    start, suffixes = Path(f"run{SUFFIX}"), (SUFFIX, ".csv")
    desk.dialog = FileDialog("Open a recording", start, open_run, saving=False, suffixes=suffixes)


def _save(desk: Desk) -> None:
    def save(path: Path) -> str | None:
        if (problem := desk.timeline.save(path)) is None:
            desk.bench.tell(f"Saved {path}")
        return problem

    desk.timeline.playing = False
    desk.dialog = FileDialog("Save the recording", unused_path("run", SUFFIX), save, saving=True)


def _go_to_neighbour(desk: Desk, direction: int) -> None:
    timeline = desk.timeline
    log = timeline.log(desk.bench.selected)
    index = (
        log.count_until(timeline.time) if direction > 0 else (log.times < timeline.time).sum() - 1
    )
    if 0 <= index < len(log):
        go_to(desk, log[int(index)])


def _toggle_chase(desk: Desk) -> None:
    desk.timeline.chasing = not desk.timeline.chasing


def _playing(
    label: str, run: Callable[[Desk], object], keys: str, *, repeats: bool = True
) -> Command:
    return Command("Run", label, run, keys, "play", _has_recording, repeats=repeats)


PLAY = _playing("Play or pause", lambda desk: desk.timeline.toggle(), "Space", repeats=False)
BACK = _playing("Step back", lambda desk: desk.timeline.step(-1), ",")
ON = _playing("Step on", lambda desk: desk.timeline.step(1), ".")
EARLIER = _playing("Previous event", lambda desk: _go_to_neighbour(desk, -1), "Shift+,")
LATER = _playing("Next event", lambda desk: _go_to_neighbour(desk, 1), "Shift+.")
CHASE = Command(
    "Run", "Chase camera", _toggle_chase, "C", "play", _has_recording, lambda d: d.timeline.chasing
)
OPEN = Command("Run", "Open a recording or poses...", _open, "", "file")
SAVE = Command("Run", "Save the recording...", _save, "", "file", _has_recording)
COMMANDS = (PLAY, BACK, ON, EARLIER, LATER, CHASE, OPEN, SAVE)
