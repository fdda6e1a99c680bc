"""From the command line to a window, or else to a picture."""

import argparse
import atexit
import contextlib
import gc
import os
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from track_gen import settings as stored
from track_gen.cli import check_output, input_files
from track_gen.exec import get_num_threads
from track_gen.knobs import unknown_name
from track_gen.raceline import CarLimits, DroneLimits
from track_gen.recording import RecordingError
from track_gen.settings import Settings, SettingsError
from workbench import picture
from workbench.arguments import PROGRAM, check_selection, make_parser
from workbench.display import WINDOW, Display, Probe
from workbench.film.brief import Brief, Sweep
from workbench.model.batches.loaded import LoadedBatch, Sources, load
from workbench.model.document.bench import Bench
from workbench.model.document.document import Design
from workbench.model.driving import replay
from workbench.model.filing.browser import unused_path
from workbench.model.filing.files import Given
from workbench.model.knobs.outline import Outline
from workbench.model.racing.limits import LimitsEditor
from workbench.model.viewing.preferences import Preferences

FIRST_PRESET, FIRST_BATCH_SIZE = "club", 64
_EXPORT_SIZES = {".gif": (800, 450), ".mp4": (1280, 720), ".png": (1920, 1080)}


def launch(argv: Sequence[str] | None, probe: Probe) -> int:
    """Returns the exit status: 2 for a mistake in the arguments, 1 if no batch could be made."""
    parser = make_parser()
    arguments = parser.parse_intermixed_args(argv)
    try:
        get_num_threads()
    except ValueError as error:
        parser.error(str(error))
    stored.start_warp_quietly()
    try:
        if arguments.policy:
            _check_policies(arguments.policy)
        given = Given.of(filter(None, [arguments.settings, *arguments.files]))
        arguments.settings, arguments.project = given.settings, given.project
        limits = _take_limits(arguments)
        names_courses = arguments.settings or arguments.preset or arguments.like
        names_courses = names_courses or given.project or given.tracks or given.run
        arguments.trained_on = None if names_courses else _trained_on(arguments.policy)
        if given.project is not None:
            recorded, settings, loaded = (
                None,
                _project_settings(arguments),
                dict[str, LoadedBatch](),
            )
        else:
            recorded = _recorded(arguments, given)
            settings, loaded = _starting_point(arguments, given.tracks, recorded)
        arguments.brief = _brief(arguments, settings)
        for option in "export", "screenshot":
            if (path := getattr(arguments, option)) and os.path.lexists(path):
                inputs = [*input_files(arguments), *given.tracks]
                check_output(path, option=f"--{option}", inputs=inputs)
    except (SettingsError, RecordingError) as error:
        parser.error(str(error))

    bench = Bench(
        _design(arguments, settings),
        arguments.settings,
        None if given.project else arguments.select,
        loaded,
        recorded.batch if recorded else None,
    )
    bench.want_metrics(False)  # until a panel asks for them
    if arguments.reference:
        bench.show_generated()
        bench.selected = arguments.select
    status = 130
    try:
        _set_limits(bench, limits)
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


def _check_policies(names: Sequence[str]) -> None:
    from workbench.model.policy.policies import LETTERS  # without policies, generation starts first

    if len(names) > len(LETTERS) or not all(map(str.strip, names)):
        raise SettingsError(f"--policy takes a name, once or twice; got {names}")


def _trained_on(names: Sequence[str]) -> Settings | None:
    if not names:
        return None
    from workbench.model.policy.training import trained_on

    return trained_on(names)


def _take_limits(arguments: argparse.Namespace) -> dict[str, str]:
    """Limits that come without knobs are for whatever is shown, such as a file or a recording."""
    pairs = (option.partition("=") for option in arguments.set)
    typed = {name.strip().replace("-", "_") * bool(equals): text for name, equals, text in pairs}
    has_knobs = arguments.settings or arguments.project or arguments.preset or arguments.like
    if has_knobs or not typed.keys() <= {*CarLimits.declared(), *DroneLimits.declared()}:
        return {}
    arguments.set = []
    return typed


def _set_limits(bench: Bench, typed: dict[str, str]) -> None:
    editor = LimitsEditor(bench)
    for name, text in typed.items():
        if name not in (known := editor.values.declared()):
            raise SettingsError(f"--set {name}={text}: {unknown_name(name, known, 'limit')}")
        editor.type_in(name, text)
        if refusal := editor.refusals.get(name):
            raise SettingsError(f"--set {name}={text}: {refusal.message}")
    if typed:
        bench.start_over(bench.document)


def _project_settings(arguments: argparse.Namespace) -> Settings:
    from workbench.project import storage  # it brings in the window's packages

    of_venue = [name for name in vars(arguments) if name.startswith("venue")]
    of_files = "width", "close", "reference"
    for name in ("preset", "like", "set", "seed", "num_envs", "device", *of_venue, *of_files):
        if getattr(arguments, name):
            option = "--" + name.replace("_", "-")
            raise SettingsError(f"{arguments.project} brings its own courses: leave out {option}")
    return storage.settings_in(arguments.project)


def _brief(arguments: argparse.Namespace, settings: Settings) -> Brief | None:
    """What ``--export`` is to write. It also refuses a ``--screenshot`` that could not be saved."""
    path = arguments.export
    if (shot := arguments.screenshot) is not None:
        if shot.suffix.lower() != ".png":
            raise SettingsError(f"--screenshot must name a .png file; got {str(shot)!r}")
        if not os.access(shot.parent / ".", os.W_OK):
            raise SettingsError(f"--screenshot: there is no folder {shot.parent} to write in")
        if os.path.lexists(shot) and not (arguments.force or picture.is_ours(shot)):
            raise SettingsError(f"{shot} exists, and is no screenshot: --force replaces it")
    if path is None:
        if arguments.seconds is not None or arguments.sweep is not None:
            raise SettingsError("--seconds and --sweep need --export, with .mp4 or .gif")
        return None
    if shot is not None or arguments.frames is not None or arguments.workspace:
        raise SettingsError(
            "--export opens no window: leave out --screenshot, --frames, --workspace"
        )
    if os.path.lexists(path) and not arguments.force:
        raise SettingsError(f"{path} exists: --force replaces it")
    size = arguments.size or _EXPORT_SIZES.get(path.suffix.lower(), _EXPORT_SIZES[".png"])
    sweep = None if arguments.sweep is None else Sweep.parse(settings, arguments.sweep)
    brief = Brief(path, size, arguments.seconds, sweep)
    brief.check()
    return brief


def _asked_for(arguments: argparse.Namespace) -> Settings:
    """A policy's training settings stand in for a settings file, but for their seeds."""
    if arguments.trained_on is None:
        return stored.from_arguments(arguments, num_envs=FIRST_BATCH_SIZE)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trained_on.toml")
        stored.save(
            replace(arguments.trained_on.with_values(num_envs=FIRST_BATCH_SIZE), seed=0), path
        )
        return stored.from_arguments(argparse.Namespace(**vars(arguments) | {"settings": path}))


def _design(arguments: argparse.Namespace, settings: Settings) -> Design:
    """What ``--set`` and ``--venue`` changed counts as the user's own change."""
    base = settings
    with contextlib.suppress(SettingsError):  # a file may be sound only with those changes
        no_venue = {name: None for name in vars(arguments) if name.startswith("venue")}
        unchanged = argparse.Namespace(**vars(arguments) | no_venue | {"set": []})
        base = _asked_for(unchanged)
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
    names_courses = names_courses or arguments.venue or arguments.like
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
    has_base = arguments.settings or arguments.preset or arguments.like or arguments.trained_on
    is_free = not (has_base or arguments.set)
    if is_free:
        arguments.preset = FIRST_PRESET  # with --set alone, the library's defaults are the base
    if is_free and arguments.venue:
        arguments.preset, is_free = "f1tenth-hall", False
    settings = _asked_for(arguments)
    if not tracks and (arguments.width is not None or arguments.close or arguments.reference):
        raise SettingsError("--width, --close and --reference are for track files; got none")
    loaded = load(Sources(tracks, arguments.width, arguments.close), str(settings.config.device))
    shown = loaded.get(settings.kind) or next(iter(loaded.values()), None)
    if shown and is_free:
        arguments.preset = shown.likeliest_preset()
        settings = _asked_for(arguments)
    elif shown and arguments.reference and settings.kind not in loaded:
        raise SettingsError(f"--reference: the settings make {settings.kind}, but no file has any")
    batch = recorded.batch if recorded else None if arguments.reference else shown
    check_selection(arguments.select, (batch.settings if batch else settings).config.num_envs)
    return settings, loaded


def _show(
    bench: Bench, arguments: argparse.Namespace, display: Display, run: replay.Replay | None
) -> int:
    if display.backend is None and (arguments.export or arguments.project or arguments.policy):
        raise SettingsError(
            f"that needs OpenGL 3.3, in a window or by EGL: {display.why_no_window}"
        )
    if arguments.export is not None:
        _export(bench, arguments, display, run)
        return 0
    path, frames = arguments.screenshot, arguments.frames
    if display.backend != WINDOW:
        path, frames = path or unused_path("workbench", ".png"), frames or 0
    if display.backend is None:
        bench.wait()
        if bench.batch is not None:
            picture.save_figure(bench.batch, path, bench.selected)
    else:
        _run_app(bench, arguments, display, path, frames, run)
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


def _make_parts() -> list[object]:
    from workbench.parts import make_parts  # it loads OpenGL, which only now is known to work

    parts = make_parts()
    gc.freeze()  # the modules stay for good, and searching them would stall frames
    gc.enable()
    return parts


def _export(
    bench: Bench, arguments: argparse.Namespace, display: Display, run: replay.Replay | None
) -> None:
    from workbench import opening
    from workbench.desk import Desk
    from workbench.film.studio import Studio

    assert display.backend is not None
    studio = Studio(
        Desk(bench, _make_parts(), Preferences()), display.backend, arguments.brief.size
    )
    opening.set_up(studio.desk, arguments, run, studio.settle)
    studio.settle()
    opening.check_policies(studio.desk)
    studio.shoot(arguments.brief)
    print(f"Saved {arguments.export}")


def _run_app(
    bench: Bench,
    arguments: argparse.Namespace,
    display: Display,
    path: Path | None,
    frames: int | None,
    run: replay.Replay | None,
) -> None:
    from workbench import opening
    from workbench.app import App
    from workbench.project.session import Session

    app = App(bench, _make_parts(), display, size=arguments.size)
    try:
        if frames is None:
            app.desk.the(Session).guard()
        opening.set_up(app.desk, arguments, run, app.settle)
        app.run(frames)
        if frames is not None:
            opening.check_policies(app.desk)
        if path is not None and (bench.problem is None or frames is None):
            app.screenshot(path)
    finally:
        app.close()


def _leave(status: int) -> None:
    """Exits past a kernel or compiler that is still running, which a normal exit could crash."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
