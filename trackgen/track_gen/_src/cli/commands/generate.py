"""Write exactly N valid tracks or gate courses as simulator files.

manifest.json records the settings and each one's seed. If the settings give next to nothing valid,
this stops early, names the check that fails, and leaves the folder as it was.
"""

import argparse
from collections.abc import Callable

from track_gen import io
from track_gen import settings as stored
from track_gen._src.cli.file_options import add_writing, export_options, remark, shown
from track_gen._src.cli.options import add_scheduler, input_files, positive_int
from track_gen._src.cli.output import progress_bar
from track_gen.raceline import CarLimits

_CAR_WIDTHS = {"f1tenth": 0.31, "fsds": 1.4, "eufs": 1.4, "fssim": 1.4, "pacsim": 1.4}
_PRESETS = {name: name if name == "f1tenth" else "formula-student" for name in _CAR_WIDTHS}
_PRESETS["togt"] = "drone-arena"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-n", type=positive_int, metavar="N", help="how many (default: the settings' num_envs)"
    )
    add_writing(parser, "DIR", "the folder to write in")
    parser.add_argument(
        "--racing-lines",
        action="store_true",
        help="in npz, also store each track's line for the car that CarEnv gives these tracks",
    )
    add_scheduler(parser)
    stored.add_arguments(parser)


def _usual_cars_limits(settings: stored.Settings) -> Callable[[float], CarLimits]:
    # Only now, as the simulator is slow to import.
    from track_gen._src.sim.tasks.fitting import car_for, common_fit, rooms_of
    from track_gen._src.sim.tasks.sources import specimens_of
    from track_gen._src.sim.vehicles.car_model import CAR_MODELS

    if settings.limits:
        remark("note", "--racing-lines takes the limits of CarEnv's car, not those of the settings")
    fit = common_fit(rooms_of(specimens_of(None, settings)), car_for)
    return CAR_MODELS[fit.model].scaled(fit.scale).limits


def run(arguments: argparse.Namespace) -> int:
    if arguments.n and arguments.num_envs:
        raise stored.SettingsError("-n and --num-envs both say how many: give one")
    chosen = io.FORMATS.get(arguments.format.lower())
    if chosen and not (arguments.settings or arguments.preset or arguments.set):
        arguments.preset = _PRESETS.get(chosen.name)
        is_indoors = arguments.venue or chosen.name == "plan"
        needs_road = arguments.preset is None and not arguments.like
        if is_indoors and "tracks" in chosen.kinds and (needs_road or chosen.name == "f1tenth"):
            arguments.preset = "f1tenth-hall"
    if chosen and chosen.kinds == ("gates",) and not (arguments.settings or arguments.preset):
        arguments.preset = "lsy" if chosen.name == "lsy" else "gates"
    settings = stored.from_arguments(arguments)
    with progress_bar("Generating", settings.kind) as progress:
        done = io.generate(
            settings,
            arguments.n or settings.config.num_envs,
            arguments.format,
            arguments.out,
            force=arguments.force,
            inputs=input_files(arguments),
            racing_lines=_usual_cars_limits(settings) if arguments.racing_lines else None,
            scheduler=arguments.scheduler,
            progress=progress,
            **export_options(arguments),
        )
    noun = ("gate course" if settings.kind == "gates" else "track") + "s" * (done.count > 1)
    print(f"Wrote {done.count:,} valid {noun} to {arguments.out}, from {done.tried:,} tried")
    for first, last in *done.files, (done.manifest, done.manifest):
        print(shown(f"  {first}" + f" to {last}" * (last != first)))
    for note in done.notes:
        remark("note", note)
    if chosen and (width := 2 * settings.config.half_width) < _CAR_WIDTHS.get(chosen.name, 0):
        remark(
            "note",
            f"the road is {width:g} m wide, too narrow for this simulator's car: "
            "choose a --preset in metres, or raise scale and half_width",
        )
    return 0
