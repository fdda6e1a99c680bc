"""The policies' part of the Run menu."""

import numpy as np

from workbench.desk import Desk
from workbench.kit.command import Command
from workbench.kit.panel import panel_named
from workbench.tools.contesting import replay


def _replay_next_failure(desk: Desk) -> None:
    current, selected = desk.policies.current, desk.bench.selected
    failures = [
        (int(env), at) for at, each in current.items() for env in np.flatnonzero(each.failed)
    ]
    later = [failure for failure in failures if selected is None or failure[0] > selected]
    replay(desk, *min(later or failures))


def _watch(desk: Desk) -> None:
    desk.drive.stop()
    desk.policies.watch()
    panel_named(desk, "Timeline").come_forward(desk)


def _find_the_hardest(desk: Desk) -> None:
    if (first := desk.policies.first) is not None:
        desk.policies.hunt.start(first)
        panel_named(desk, "Weaknesses").come_forward(desk)


WATCH = Command(
    "Run", "Watch the policy drive", _watch, "", "policy", lambda d: d.policies.can_watch
)
NEXT_FAILURE = Command(
    "Run",
    "Replay the next failure",
    _replay_next_failure,
    "N",
    "policy",
    lambda desk: any(results.failed.any() for results in desk.policies.current.values()),
)
HARDEST = Command(
    "Run",
    "Find the hardest",
    _find_the_hardest,
    "",
    "policy",
    lambda desk: desk.policies.first is not None and desk.policies.hunt.task is None,
)
COMMANDS = (WATCH, NEXT_FAILURE, HARDEST)
