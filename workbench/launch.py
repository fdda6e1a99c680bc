"""From the command line to a window, or else to a picture."""

import argparse
import atexit
import contextlib
import gc
import math
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import track_gen
from track_gen import settings as stored
from track_gen.recording import RecordingError
from track_gen.settings import Settings, SettingsError
from workbench import picture
from workbench.display import WINDOW, Display, Probe
from workbench.model import replay
from workbench.model.bench import Bench
from workbench.model.browser import unused_path
from workbench.model.document import Design
from workbench.model.files import Given
from workbench.model.loaded import LoadedBatch, Sources, load
from workbench.model.outline import Outline

PROGRAM = "trackgen-workbench"
FIRST_PRESET, FIRST_BATCH_SIZE = "club", 64


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{PROGRAM}: error: {message}\n")


def launch(argv: Sequence[str] | None, probe: Probe) -> int:
    """Returns the exit status: 2 for a mistake in the arguments, 1 if no batch could be made."""
    parser = _parser()
    arguments = parser.parse_intermixed_args(argv)
    stored.start_warp_quietly()
    try:
        given = Given.of(filter(None, [arguments.settings, *arguments.files]))
        arguments.settings = given.settings
        recorded = _recorded(arguments, given)
        settings, loaded = _starting_point(arguments, given.tracks, recorded)
    except (SettingsError, RecordingError) as error:
        parser.error(str(error))

    bench = Bench(
        _design(arguments, settings),
        arguments.settings,
        arguments.select,
        loaded,
        recorded.batch if recorded else None,
    )
    if arguments.reference:
        bench.show_generated()
        bench.selected = arguments.select
    status = 130
    try:
        if given.run is not None and recorded is None:
            bench.wait()
            recorded = replay.read(given.run, bench.batch)
        status = _show(bench, arguments, probe.result(), recorded)
    except (SettingsError, RecordingError) as error:
        print(f"{PROGRAM}: error: {error}", file=sys.stderr)
        status = 2
    except Exception:
        status = 1
        raise
    finally:
        if not bench.close():
            atexit.register(_leave, status)
    return status


def _design(arguments: argparse.Namespace, settings: Settings) -> Design:
    """What ``--set`` changed counts as the user's own change."""
    base = settings
    with contextlib.suppress(SettingsError):  # a file may be sound only with those changes
        unchanged = argparse.Namespace(**vars(arguments) | {"set": []})
        base = stored.from_arguments(unchanged, num_envs=FIRST_BATCH_SIZE)
    return Design(settings, base, Outline(base).preset)


def _recorded(arguments: argparse.Namespace, given: Given) -> replay.Replay | None:
    """The recording among the files. Poses must wait for their courses."""
    if given.run is None:
        if not arguments.drive and (arguments.at is not None or arguments.chase):
            raise SettingsError("--at and --chase need --drive, a recording or a table of poses")
        return None
    if arguments.drive:
        raise SettingsError(f"--drive would replace {given.run}: leave out one of them")
    names_courses = given.tracks or given.settings or arguments.preset or arguments.set
    names_courses = names_courses or arguments.seed or arguments.num_envs
    if replay.is_recording(given.run):
        if names_courses:
            raise SettingsError(f"{given.run} brings its own courses: give no settings or tracks")
        return replay.read(given.run, None)
    if not names_courses:
        raise SettingsError(
            f"{given.run} holds poses: also give their course, as a track file, a settings file "
            "or --preset"
        )
    return None


def _starting_point(
    arguments: argparse.Namespace, tracks: tuple[Path, ...], recorded: replay.Replay | None
) -> tuple[Settings, dict[str, LoadedBatch]]:
    """The knobs, and the track files. Unless told otherwise, the knobs suit the files."""
    is_free = not (arguments.settings or arguments.preset or arguments.set)
    if is_free:
        arguments.preset = FIRST_PRESET  # with --set alone, the library's defaults are the base
    settings = stored.from_arguments(arguments, num_envs=FIRST_BATCH_SIZE)
    if not tracks and (arguments.width is not None or arguments.close or arguments.reference):
        raise SettingsError("--width, --close and --reference are for track files; got none")
    loaded = load(Sources(tracks, arguments.width, arguments.close), str(settings.config.device))
    shown = loaded.get(settings.kind) or next(iter(loaded.values()), None)
    if shown and is_free:
        arguments.preset = shown.likeliest_preset()
        settings = stored.from_arguments(arguments, num_envs=FIRST_BATCH_SIZE)
    elif shown and arguments.reference and settings.kind not in loaded:
        raise SettingsError(f"--reference: the settings make {settings.kind}, but no file has any")
    batch = recorded.batch if recorded else None if arguments.reference else shown
    _check(arguments, batch.settings if batch else settings)
    return settings, loaded


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(PROGRAM, description="Tune batches of race tracks and gate courses, live.")
    stored.add_arguments(parser)
    files = parser.add_argument_group("track files")
    files.add_argument(
        "files",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="or a folder of them, a recording, or a CSV of poses",
    )
    files.add_argument("--width", type=float, metavar="W", help="for files that give none")
    files.add_argument("--close", action="store_true", help="join the ends of open roads")
    files.add_argument(
        "--reference", action="store_true", help="generate, and mark the files in histograms"
    )
    view = parser.add_argument_group("view")
    view.add_argument("--select", type=_whole, metavar="I", help="select this track, from 0")
    view.add_argument(
        "--focus",
        action=argparse.BooleanOptionalAction,
        help="zoom to the selected track; the default with both --select and --show",
    )
    view.add_argument(
        "--show", default="", metavar="A,B", help="overlays to switch on, and A.KNOB=VALUE"
    )
    view.add_argument(
        "--drive", nargs="?", const="autopilot", metavar="DRIVER", help="drive on every course"
    )
    view.add_argument("--at", type=_seconds, metavar="T", help="pause the timeline at this time")
    view.add_argument("--chase", action="store_true", help="follow the selected agent")
    view.add_argument(
        "--frames", type=_whole, metavar="N", help="exit N frames after everything is ready"
    )
    view.add_argument("--screenshot", type=Path, metavar="F.png", help="save the window on exit")
    parser.add_argument("--version", action="version", version=track_gen.__version__)
    return parser


def _whole(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError(f"must be an integer >= 0; got {text!r:.80}")
    return int(text)


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(seconds := float(text)):
            return seconds
    raise argparse.ArgumentTypeError(f"must be a number of seconds; got {text!r:.80}")


def _check(arguments: argparse.Namespace, settings: Settings) -> None:
    """Refuses now what would otherwise fail only after the work is done."""
    last = settings.config.num_envs - 1
    if arguments.select is not None and arguments.select > last:
        raise SettingsError(f"--select must be from 0 to {last}; got {arguments.select}")
    if (path := arguments.screenshot) is not None:
        if path.suffix.lower() != ".png":
            raise SettingsError(f"--screenshot must name a .png file; got {str(path)!r}")
        if not os.access(path.parent / ".", os.W_OK):
            raise SettingsError(f"--screenshot: there is no folder {path.parent} to write in")


def _show(
    bench: Bench, arguments: argparse.Namespace, display: Display, run: replay.Replay | None
) -> int:
    path, frames = arguments.screenshot, arguments.frames
    if display.backend != WINDOW:
        path, frames = path or unused_path("workbench", ".png"), frames or 0
    if display.backend is None:
        bench.wait()
        if bench.batch is not None:
            picture.save_figure(bench.batch, path, bench.selected)
    else:
        _run_app(bench, arguments, display.backend, path, frames, run)
    if bench.problem is not None and frames is not None:
        print(f"{PROGRAM}: error: {bench.problem}", file=sys.stderr)
        return 1
    if display.backend != WINDOW:
        what = "the window" if display.backend else "the batch"
        left_out = ", without --show and --focus" * (
            display.backend is None and bool(arguments.show or arguments.focus)
        ) + ", without agents" * (display.backend is None and bool(run or arguments.drive))
        print(f"No window: {display.why_no_window}. Saved a picture of {what} as {path}{left_out}")
    return 0


def _run_app(
    bench: Bench,
    arguments: argparse.Namespace,
    backend: str,
    path: Path | None,
    frames: int | None,
    run: replay.Replay | None,
) -> None:
    # These load OpenGL, which only now is known to work.
    from workbench import opening
    from workbench.app import App
    from workbench.parts import make_parts

    parts = make_parts()
    gc.freeze()  # the modules stay for good, and searching them would stall frames
    gc.enable()
    opening.switch_on(parts, arguments.show)
    app = App(bench, parts, backend)
    try:
        shows_one = bool(arguments.show) and arguments.select is not None
        if shows_one if arguments.focus is None else arguments.focus:
            app.desk.viewpoint.focus()
        if arguments.show:
            app.desk.in_front.add("Overlays")
        opening.cue(app.desk, run, arguments.drive, arguments.at, chase=arguments.chase)
        app.run(frames)
        if path is not None and (bench.problem is None or frames is None):
            app.screenshot(path)
    finally:
        app.close()


def _leave(status: int) -> None:
    """Exits past a kernel or compiler that is still running, which a normal exit could crash."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
