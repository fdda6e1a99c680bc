"""``python -m viz.gallery``: a row for each generator, settings file or knob value."""

import argparse
import copy
import dataclasses
import itertools
import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from track_gen import settings as stored
from track_gen import tuning
from track_gen.cli import (
    Parser,
    add_force,
    check_output,
    input_files,
    positive_int,
    progress_bar,
    run_program,
    typed,
)
from track_gen.knobs import unknown_name
from track_gen.metrics import metric_names
from track_gen.settings import Settings, SettingsError
from viz.comparison import DEFAULT_METRICS, FORMATS, GalleryRow, gallery_figure, save_figure

_MOST_ROWS, _MOST_COLUMNS = 60, 30
_MEASURED = 256


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        "viz.gallery",
        description="Draw one row for each generator, settings file or knob value, on the same "
        "seeds and at one scale. Without any of these, every generator gets a row.",
    )
    stored.add_arguments(parser)
    parser.add_argument("more", nargs="*", type=Path, metavar="MORE.toml", help="a row each")
    parser.add_argument("--generators", nargs="+", metavar="NAME", help="a row each")
    parser.add_argument(
        "--vary", action="append", default=[], metavar="KNOB=VALUES", help="as for trackgen sweep"
    )
    parser.add_argument(
        "--columns", type=positive_int, default=6, metavar="K", help="courses in a row (default: 6)"
    )
    parser.add_argument(
        "-n", dest="num_envs", metavar="N", help=f"courses to measure (default: {_MEASURED})"
    )
    parser.add_argument(
        "--metrics", nargs="*", default=DEFAULT_METRICS, metavar="NAME", help="a histogram each"
    )
    parser.add_argument("--title", default="", metavar="TEXT")
    parser.add_argument("--out", type=Path, default=Path("gallery.png"), metavar="F.png|svg|pdf")
    add_force(parser)
    return run_program(parser, _run, argv)


def _run(arguments: argparse.Namespace) -> int:
    check_output(arguments.out, *FORMATS, replace=arguments.force, inputs=input_files(arguments))
    if arguments.columns > _MOST_COLUMNS:
        raise SettingsError(f"--columns must be at most {_MOST_COLUMNS}; got {arguments.columns}")
    planned = _plan(arguments)
    metrics = [name for entry in arguments.metrics for name in entry.split(",")]
    known = dict.fromkeys(
        name for _, each in planned for name in metric_names(each.kind, on_request=True)
    )
    for name in metrics:
        if name not in known:
            raise SettingsError(f"--metrics: {unknown_name(name, known, 'metric')}")
    if "best_lap" in metrics:  # the rows of one kind share the vehicle of the first
        vehicles = {each.kind: each.limits_in_force() for _, each in reversed(planned)}
        planned = [(label, replace(each, limits=vehicles[each.kind])) for label, each in planned]
    rows = []
    with progress_bar("Generating", "rows") as report:
        for label, settings in planned:
            count = _MEASURED if arguments.num_envs is None else settings.config.num_envs
            rows.append(GalleryRow.of(label, settings, arguments.columns, count, metrics))
            report(len(rows), len(planned))
    figure = gallery_figure(rows, metrics, arguments.title)
    check_output(arguments.out, replace=arguments.force)  # that may have taken a while
    save_figure(figure, arguments.out)
    print(f"Saved {arguments.out}")
    return 0


def _plan(arguments: argparse.Namespace) -> list[tuple[str, Settings]]:
    """Each row's label and settings. All take the seed of the first."""
    files = [arguments.settings, *arguments.more]
    starts = []
    for path in files:
        one = copy.copy(arguments)
        one.settings = path
        starts.append(stored.from_arguments(one))
    varied = list(arguments.vary)
    if arguments.generators:
        varied.insert(0, f"generator={','.join(arguments.generators)}")
    chosen = any(entry.strip().startswith("generator") for entry in arguments.set)
    if not (
        varied
        or arguments.settings
        or arguments.like
        or arguments.preset
        or arguments.venue
        or chosen
    ):
        varied = ["generator"]
    stems = [path.stem for path in files if path]
    names = stems if len(set(stems)) == len(stems) else [str(path) for path in files]

    planned = []
    for name, start in itertools.zip_longest(names, starts):
        axes = [tuning.Axis.parse(start, text) for text in varied]
        if (size := len(starts) * math.prod(len(axis.values) for axis in axes)) > _MOST_ROWS:
            raise SettingsError(f"a gallery can have {_MOST_ROWS} rows; this would have {size:,}")
        start = dataclasses.replace(start, seed=starts[0].seed)
        for values in tuning.combinations(start, axes) if axes else [{}]:
            lines = [name] * (name is not None and (len(files) > 1 or not values))
            lines += [v if k == "generator" else f"{k} = {typed(v)}" for k, v in values.items()]
            label = "\n".join(lines) or arguments.preset or start.config.generator
            try:
                planned.append((label, start.with_values(**values)))
            except ValueError as error:
                raise SettingsError(f"{', '.join(lines)}: {error}") from None
    return planned


if __name__ == "__main__":
    sys.exit(main())
