"""Find valid, distinct courses that a policy fails and the autopilot finishes.

The search is over seeds, the knobs that shape a course, and small edits, all within the rules of
the settings; by default, those that the policy was trained on. manifest.json says how each course
came about. If time runs out first, this writes those that it has, and exits with 1.
"""

import argparse
from pathlib import Path

from track_gen import settings as stored
from track_gen._src.cli.file_options import add_writing, export_options, remark, shown
from track_gen._src.cli.options import input_files, positive_seconds
from track_gen._src.cli.output import progress_bar
from track_gen._src.cli.policy_options import add_policy, aside, policy_from, starting_point
from track_gen._src.cli.sampling import add_sample, sample_of
from track_gen._src.io.generate import numbered_folder, options_under
from track_gen._src.io.write.formats import find_format


class _NoneFoundError(Exception):
    """Leaves the folder as it was."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_policy(parser)
    add_sample(parser, "courses to find", 32)
    add_writing(parser, "DIR", "the folder to write in")
    parser.add_argument(
        "--seconds", type=positive_seconds, default=100.0, metavar="S", help="to search for (100)"
    )
    parser.add_argument(
        "--vary",
        default="seeds,knobs,edits",
        metavar="WHAT",
        help="what to search over (default: seeds,knobs,edits)",
    )


def run(arguments: argparse.Namespace) -> int:
    from track_gen._src.policy.hardest.results import write_found  # few commands need these
    from track_gen.policy import hardest

    chosen, options = find_format(arguments.format), export_options(arguments)
    policy = policy_from(arguments)
    is_open = not (arguments.settings or arguments.preset or arguments.like)
    if is_open and policy.trained_on is None and not (arguments.set or arguments.venue):
        raise stored.SettingsError(
            f"give a settings file or a --preset: {policy.name} does not say what it was trained on"
        )
    settings, count = sample_of(arguments, starting_point(arguments, policy))
    checked = options_under(settings, chosen, options)
    inputs = [*input_files(arguments), *policy.files]
    try:
        # The folder is claimed first, so that no search is lost for want of a place to write.
        with (
            numbered_folder(
                Path(arguments.out), chosen, settings, arguments.force, inputs
            ) as draft,
            progress_bar("Searching", settings.kind) as progress,
        ):
            hard = aside(
                lambda: hardest(
                    policy,
                    settings,
                    count,
                    seconds=arguments.seconds,
                    vary=arguments.vary.replace(",", " ").split(),
                    format=chosen.name,
                    progress=progress,
                    **options,
                )
            )
            if not hard.found:
                raise _NoneFoundError
            write_found(hard, draft, chosen, checked)
    except _NoneFoundError:
        print(shown(f"{hard} Nothing was written."))
    else:
        print(shown(f"{hard} Wrote them to {arguments.out}."))
        if hard.confirmed_in is None:
            remark("note", f"{chosen.name} cannot be read back, so the files were not driven again")
        for note in chosen.notes_for(hard.courses[0]):
            remark("note", note)
    if len(hard.found) < count:
        remark("warning", f"the search ended after {arguments.seconds:g} s: --seconds allows more")
    return int(len(hard.found) < count)
