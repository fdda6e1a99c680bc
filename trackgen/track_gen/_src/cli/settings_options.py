"""The options that every TrackGen program shares."""

import argparse
import math
import os
import sys
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import warp as wp

from track_gen._src.core.seeds.batches import parse_seed
from track_gen._src.core.venue import Venue
from track_gen._src.generate.pipeline.facades import check_memory
from track_gen._src.study.settings.entries import Entry, SettingsError, blamed_on, build_settings
from track_gen._src.study.settings.files import Contents, read
from track_gen._src.study.settings.limits import PREFIX
from track_gen._src.study.settings.presets import PRESETS, find_preset
from track_gen._src.study.settings.settings import Settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add `[SETTINGS.toml] --preset --like --venue --set --num-envs --seed --device`."""
    group = add_options(parser)
    group.add_argument("settings", nargs="?", type=Path, metavar="SETTINGS.toml", help="to open")


def add_options(parser: argparse.ArgumentParser) -> argparse._ActionsContainer:
    """All but the file, for a command that takes other files too."""
    group = parser.add_argument_group("settings", "The file overrides the preset, options both.")
    group.add_argument("--preset", metavar="NAME", help=", ".join(PRESETS))
    group.add_argument(
        "--like", nargs="+", type=Path, metavar="FILE", help="tracks to make relatives of"
    )
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="FIELD=VALUE",
        help="a knob, or a limit of the vehicle such as grip; may be repeated",
    )
    group.add_argument("--num-envs", metavar="N", help="how many tracks or courses")
    group.add_argument("--seed", metavar="S", help="each gives an unrelated batch (default: 0)")
    group.add_argument("--device", metavar="D", help="a Warp device, such as cpu or cuda:0")
    add_venue(group, "to stay within")
    group.add_argument("--venue-start", metavar="X,Y,DEG", help="where laps start, and which way")
    group.add_argument("--venue-ceiling", type=float, metavar="M", help="to stay under")
    return group


def add_venue(parser: argparse._ActionsContainer, purpose: str) -> None:
    parser.add_argument(
        "--venue", type=Path, metavar="FILE", help=f"a hall {purpose}: a ROS map, SVG or DXF"
    )
    parser.add_argument(
        "--venue-width", type=float, metavar="M", help="its real size along x, to scale a plan by"
    )
    parser.add_argument("--venue-layers", metavar="A,B", help="those of a plan that hold its walls")


def venue_of(arguments: argparse.Namespace) -> Venue | None:
    if arguments.venue is None:
        if arguments.venue_width is not None or arguments.venue_layers is not None:
            raise SettingsError("--venue-width and --venue-layers need --venue FILE")
        return None
    from track_gen._src.io.read.venues import read_venue  # few programs need the readers

    layers = [name for name in (arguments.venue_layers or "").split(",") if name.strip()]
    return read_venue(arguments.venue, width=arguments.venue_width, layers=layers)


def _with_start_and_ceiling(venue: Venue | None, arguments: argparse.Namespace) -> Venue | None:
    start, ceiling = arguments.venue_start, arguments.venue_ceiling
    if venue is None:
        if start is not None or ceiling is not None:
            raise SettingsError("--venue-start and --venue-ceiling need --venue FILE")
        return None
    if start is not None:
        try:
            x, y, degrees = map(float, start.replace(",", " ").split())
            venue = replace(venue, start=(x, y, math.radians(degrees)))
        except ValueError:
            raise SettingsError(
                f"--venue-start must be x and y in metres and a heading in degrees, such as "
                f"8,1.5,0; got {start!r:.60}"
            ) from None
    with blamed_on("--venue-ceiling"):
        return venue if ceiling is None else replace(venue, ceiling=ceiling)


def from_arguments(arguments: argparse.Namespace, **defaults: Any) -> Settings:
    """The settings that those options ask for. `defaults` are knob values for them to override.

    Raises SettingsError, whose message is fit to show as it is.
    """
    return settings_from(arguments, None, defaults)


def settings_from(
    arguments: argparse.Namespace, start: Settings | None, defaults: dict[str, Any]
) -> Settings:
    """`start` gives the knobs that the options begin with."""
    given = (start.values() if start else {}) | defaults
    entries = [Entry(name, value, "default") for name, value in given.items()]
    contents = read(arguments.settings) if arguments.settings else Contents()
    kind, seed = contents.kind or (start.kind if start else "tracks"), contents.seed or 0
    if arguments.preset is not None:
        found, origin = find_preset(arguments.preset), f"--preset {arguments.preset}"
        if contents.kind not in (None, found.kind):
            raise SettingsError(f"{origin} makes {found.kind}, but {arguments.settings} has {kind}")
        kind = found.kind
        entries += [Entry(name, value, origin) for name, value in found.values.items()]
    entries += contents.entries
    if arguments.like:
        from track_gen._src.io.like import settings_like  # few programs need the readers

        has_base = arguments.preset or arguments.settings
        base = build_settings(kind, entries) if has_base else None
        with blamed_on("--like"):
            alike = settings_like(arguments.like, base).values()
        values = alike if base else alike | defaults
        if arguments.venue:  # whose walls decide the size
            values = {name: v for name, v in values.items() if name not in ("scale", "N_max")}
        if base and base.limits:
            values |= {PREFIX + name: value for name, value in asdict(base.limits).items()}
        entries = [Entry(name, value, "--like") for name, value in values.items()]
    if venue := _with_start_and_ceiling(venue_of(arguments), arguments):
        entries.append(Entry("venue", venue, f"--venue {arguments.venue}"))

    options = []
    for assignment in arguments.set:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--set needs FIELD=VALUE, such as scale=2; got {assignment!r}")
        options.append(Entry(name.strip().replace("-", "_"), text, f"--set {assignment}"))
    for name in ("num_envs", "device", "seed"):
        if (text := getattr(arguments, name)) is not None:
            options.append(Entry(name, text, "--" + name.replace("_", "-")))
    for option in options:
        if option.name == "seed":
            with blamed_on(option.origin):
                seed = parse_seed(option.value)
        else:
            entries.append(option)

    settings = build_settings(kind, entries, seed)
    try:
        check_memory(settings.config)
    except ValueError as error:
        raise SettingsError(str(error)) from None
    return settings


def start_warp_quietly() -> None:
    """Start Warp without its banner, or its warning that there is no GPU.

    For a program's `main`, before it starts threads: this changes Warp's log level for the whole
    process. Anything else that Warp reports while starting is passed on.
    """
    wp.config.log_level = wp.LOG_WARNING
    with tempfile.TemporaryFile() as caught:
        stderr = os.dup(2)  # the warning comes from native code, past sys.stderr
        os.dup2(caught.fileno(), 2)
        try:
            wp.init()
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
            caught.seek(0)
            lines = caught.read().decode(errors="replace").splitlines(keepends=True)
            sys.stderr.writelines(line for line in lines if "NVIDIA CUDA driver" not in line)
