"""What the command line asks of the app's parts. Mistakes raise SettingsError."""

import argparse
from collections.abc import Callable, Sequence

from track_gen.knobs import unknown_name
from track_gen.settings import SettingsError
from workbench.arguments import check_selection
from workbench.commands import drive
from workbench.desk import Desk
from workbench.model.driving.drive import Driver
from workbench.model.driving.replay import Replay
from workbench.project.session import Session
from workbench.tools.replaying import play
from workbench.view.layer import Overlay


def set_up(
    desk: Desk, arguments: argparse.Namespace, replay: Replay | None, settle: Callable[[], None]
) -> None:
    """`settle` runs frames until nothing is under way. The options act on top of a project."""
    if arguments.project is not None:
        session = desk.the(Session)
        session.open(desk, arguments.project)
        settle()
        if session.problem:
            raise SettingsError(session.problem)
        if arguments.select is not None:
            check_selection(arguments.select, len(desk.bench.batch or ()))
            desk.bench.select(arguments.select)
    if arguments.workspace == "Edit":
        desk.bench.wait()
        desk.editor.open_selection()
    switch_on(desk.all(object), arguments.show)
    shows_one = bool(arguments.show) and arguments.select is not None
    if shows_one if arguments.focus is None else arguments.focus:
        desk.viewpoint.focus()
    if arguments.show:
        desk.in_front.add("Overlays")
    if arguments.policy:  # before the drive, whose opponents it may be
        desk.policies.take_names(arguments.policy)
        for contender in desk.policies.contenders:
            contender.is_allowed = True
    cue(desk, replay, arguments.drive, arguments.at, chase=arguments.chase)
    races = desk.drive.driver is not None and desk.drive.driver.is_race
    if arguments.policy and not races and (arguments.project is None or arguments.export is None):
        desk.preferences.enter("Policy")
    if arguments.workspace:
        desk.preferences.enter(arguments.workspace)


def check_policies(desk: Desk) -> None:
    """For a run that nobody watches."""
    for contender in desk.policies.contenders:
        if contender.problem:
            raise SettingsError(f"--policy: {contender.problem}")


def switch_on(parts: Sequence[object], wanted: str) -> None:
    """`wanted` lists overlays, and knobs of overlays or drivers: ``sdf,props.spacing=2``."""
    named = {part.name: part for part in parts if isinstance(part, Overlay | Driver)}
    overlays = [name for name, part in named.items() if isinstance(part, Overlay)]
    for entry in wanted.replace(",", " ").split():
        name, _, assignment = entry.partition(".")
        if name not in (named if assignment else overlays):
            raise SettingsError(f"--show: {unknown_name(name, overlays, 'overlay')}")
        if isinstance(part := named[name], Overlay):
            part.shown = True
        if assignment:
            knob, _, text = assignment.partition("=")
            owners = {k: options for options in part.all_options for k in options.values.declared()}
            if knob not in owners:
                raise SettingsError(f"--show {entry}: {unknown_name(knob, owners, 'knob')}")
            owners[knob].type_in(knob, text)
            if refusal := owners[knob].refusals.get(knob):
                raise SettingsError(f"--show {entry}: {refusal.message}")


def cue(
    desk: Desk, replay: Replay | None, driver: str | None, at: float | None, *, chase: bool
) -> None:
    """Puts a replay or a drive on the timeline, paused at the time `at` if that is given."""
    timeline = desk.timeline
    if replay is not None:
        play(desk, replay)
    elif driver is not None:
        drivers = {part.name: part for part in desk.all(Driver)}
        if driver not in drivers:
            raise SettingsError(f"--drive: {unknown_name(driver, drivers, 'driver')}")
        desk.bench.wait()
        if (batch := desk.bench.batch) is None:
            return
        if not drivers[driver].fits(batch):
            raise SettingsError(f"--drive: {driver} cannot drive {batch.noun}s")
        desk.drive.chosen = drivers[driver]
        drive.start(desk)
        desk.drive.wait()
        if desk.drive.run is None and desk.bench.notice is not None:
            raise SettingsError(desk.bench.notice.text)
    timeline.chasing |= chase
    if at is not None:
        while timeline.span[1] < at and desk.drive.step():
            pass
        first, last = timeline.span
        if not first <= at <= last:
            raise SettingsError(f"--at must be from {first:g} to {last:g} seconds; got {at:g}")
        timeline.seek(at)
