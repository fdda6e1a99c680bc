"""Options of the commands that read or write track files."""

import argparse
import sys
from typing import Any

from track_gen import io
from track_gen._src.cli.options import add_force
from track_gen.knobs import Knob


def add_reading(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="track files, or folders of them")
    add_mending(parser)


def add_mending(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--width", type=float, metavar="W", help="of the road or gates, for files that give none"
    )
    parser.add_argument("--close", action="store_true", help="join the ends of an open road")


def read_courses(arguments: argparse.Namespace) -> list[io.Road | io.GateCourse]:
    return io.read(arguments.files, width=arguments.width, close=arguments.close)


def add_writing(parser: argparse.ArgumentParser, place: str, about: str) -> None:
    parser.add_argument("--format", required=True, metavar="FORMAT", help=", ".join(io.FORMATS))
    parser.add_argument("--out", required=True, metavar=place, help=about)
    add_force(parser)
    group = parser.add_argument_group("options of some formats")
    for name, knob in io.ExportOptions.declared().items():
        formats = ", ".join(key for key, entry in io.FORMATS.items() if name in entry.options)
        default = "" if knob.default is None else f"; default: {knob.default}"
        add_knob(group, knob, f" ({formats}{default})")


def add_knob(group: argparse._ActionsContainer, knob: Knob, remarks: str = "") -> None:
    group.add_argument(
        "--" + knob.name.replace("_", "-"),
        metavar="|".join(knob.choices or ()) or knob.unit or "X",
        help=(knob.help + remarks).replace("%", "%%"),
    )


def export_options(arguments: argparse.Namespace) -> dict[str, Any]:
    given = [(k, getattr(arguments, name, None)) for name, k in io.ExportOptions.declared().items()]
    try:
        return {knob.name: knob.parse(text) for knob, text in given if text is not None}
    except (ValueError, TypeError) as error:
        raise io.FileError(str(error)) from None


def remark(kind: str, text: str) -> None:
    print(f"trackgen: {kind}: {shown(text)}", file=sys.stderr)


def shown(text: str) -> str:
    """A name from a file must not move the terminal's cursor, or fail to encode."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
