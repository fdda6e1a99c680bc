"""The command line's options."""

import argparse
import contextlib
import math
from pathlib import Path
from typing import NoReturn

import track_gen
from track_gen import settings as stored
from workbench.film.brief import Brief, parse_size
from workbench.model.viewing.workspaces import WORKSPACES

PROGRAM = "trackgen-workbench"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{PROGRAM}: error: {message}\n")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(PROGRAM, description="Tune batches of race tracks and gate courses, live.")
    stored.add_arguments(parser)
    files = parser.add_argument_group("files")
    files.add_argument(
        "files",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="a project, track files or a folder of them, a recording, or a CSV of poses",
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
    view.add_argument(
        "--policy",
        action="append",
        default=[],
        metavar="P",
        help="have it drive the batch: module:function, an ONNX file, a Stable-Baselines3 zip or "
        "autopilot; give two to compare them",
    )
    view.add_argument("--at", type=_time, metavar="T", help="pause the timeline at this time")
    view.add_argument("--chase", action="store_true", help="follow the selected agent")
    view.add_argument(
        "--workspace", type=str.capitalize, choices=WORKSPACES, help="the panels to start with"
    )
    out = parser.add_argument_group("pictures and films")
    out.add_argument("--size", type=_size, metavar="WxH", help="of the window or the export")
    out.add_argument(
        "--export", type=Path, metavar="F", help="write the view alone as .png, .mp4 or .gif"
    )
    out.add_argument("--seconds", type=_duration, metavar="T", help="how long the film lasts")
    out.add_argument("--sweep", metavar="KNOB=A:B", help="film this knob going from A to B")
    out.add_argument(
        "--frames", type=_whole, metavar="N", help="exit N frames after everything is ready"
    )
    out.add_argument("--screenshot", type=Path, metavar="F.png", help="save the window on exit")
    out.add_argument("--force", action="store_true", help="replace a file that exists")
    parser.add_argument("--version", action="version", version=track_gen.__version__)
    return parser


def check_selection(env: int | None, count: int) -> None:
    if env is not None and env >= count:
        raise stored.SettingsError(f"--select must be from 0 to {count - 1}; got {env}")


def _whole(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError(f"must be an integer >= 0; got {text!r:.80}")
    return int(text)


def _time(text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(seconds := float(text)):
            return seconds
    raise argparse.ArgumentTypeError(f"must be a number of seconds; got {text!r:.80}")


def _duration(text: str) -> float:
    try:
        return Brief.parse_seconds(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _size(text: str) -> tuple[int, int]:
    try:
        return parse_size(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
