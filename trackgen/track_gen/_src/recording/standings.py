"""The order of a race at one step of its recording."""

from typing import NamedTuple

import numpy as np

from track_gen._src.core.knobs import Knob
from track_gen._src.recording.group import Group

_NEEDED = (
    *("agent", "race_position", "race_progress", "race_time", "laps"),
    *("overtakes", "contacts", "racing", "finished"),
)


class Standing(NamedTuple):
    """One line of a race's table."""

    position: int
    """1 for the leader."""
    agent: int
    """Its number in its race."""
    body: int
    """Its index in the group."""
    laps: int
    """Those that it has completed."""
    behind: float
    """Metres behind the leader, along the course. A finisher has 0: compare its `time`."""
    time: float
    """Seconds for which it has raced. For a finisher, that is its result."""
    overtakes: int
    """How often it has passed a rival."""
    contacts: int
    """How often it has touched one."""
    status: str
    """One of "racing", "finished" and "out"."""


def is_race(group: Group) -> bool:
    """Whether it has the channels that :func:`standings` reads."""
    return all(
        name in group and group[name].ndim == 2 and group[name].dtype.kind == kind
        for name in _NEEDED
        for kind in ["f" if name in ("race_progress", "race_time") else "i"]
    )


def standings(group: Group, env: int, step: int = -1) -> list[Standing]:
    """Those who race on the recording's course `env` at that step, the leader first."""
    if not is_race(group):
        raise ValueError(f"the group {group.name!r} is no race: it needs {', '.join(_NEEDED)}")
    steps = len(group["env"])
    step = Knob(name="step", kind="int", low=-steps, high=steps - 1).check(step)
    now = {name: group[name][step].tolist() for name in _NEEDED}
    bodies = np.flatnonzero(group["env"][step] == env).tolist()
    if not bodies:
        raced = np.unique(group["env"][step]).tolist()
        raise ValueError(f"env must be a course in use at step {step}, {raced!s:.80}; got {env!r}")
    bodies.sort(key=now["race_position"].__getitem__)
    front = now["race_progress"][bodies[0]]
    return [
        Standing(
            now["race_position"][b],
            now["agent"][b],
            b,
            now["laps"][b],
            0.0 if now["finished"][b] else max(front - now["race_progress"][b], 0.0),
            now["race_time"][b],
            now["overtakes"][b],
            now["contacts"][b],
            "finished" if now["finished"][b] else "racing" if now["racing"][b] else "out",
        )
        for b in bodies
    ]
