"""The events of a recording's groups, merged in order of time."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from track_gen.recording import Event, Group, is_race

HARMLESS = ("checkpoint", "lap", "new course", "contact", "bounce", "overtake", "finish")
"""Other kinds are faults."""
_WORDS = {
    "checkpoint": "passed checkpoint {:g}",
    "lap": "finished lap {:g}",
    "wrong way": "wrong way through checkpoint {:g}",
    "wrong checkpoint": "crossed checkpoint {:g} out of turn",
    "collision": "collision, {:.3g} m deep",
    "new course": "moved to course {:g}",
    "overtake": "overtook, into position {:g}",
    "touch": "touched #{:g}",
    "finish": "finished in position {:g}",
}


class Log:
    """`log[i]` is an `Event`. `times`, `envs` and `kinds`, which index `names`, are its columns."""

    def __init__(self, groups: Sequence[Group], env: int | None, hidden: Collection[str]) -> None:
        self._groups = groups
        self.names = list(dict.fromkeys(kind for group in groups for kind in group.kinds))
        shown = np.array([name not in hidden for name in self.names], bool)
        times, columns = [np.empty(0)], [np.empty((4, 0), np.intp)]
        for number, group in enumerate(groups):
            table = group.event_table
            envs = group["env"][table["step"], table["body"]]
            kinds = np.array([self.names.index(kind) for kind in group.kinds], int)[table["kind"]]
            listed = shown[kinds] & (True if env is None else envs == env)
            if is_race(group) and {"lap", "finish"} <= set(group.kinds) - set(hidden):
                is_last = group["finished"][table["step"], table["body"]] != 0
                listed &= ~(is_last & (kinds == self.names.index("lap")))  # the finish tells it
            rows = np.flatnonzero(listed)
            times.append(group.time[table["step"][rows]])
            columns.append(np.stack([np.full(len(rows), number), rows, envs[rows], kinds[rows]]))
        self.times, merged = np.concatenate(times), np.concatenate(columns, 1)
        if len(groups) > 1:
            order = np.argsort(self.times, kind="stable")
            self.times, merged = self.times[order], merged[:, order]
        self._numbers, self._rows, self.envs, self.kinds = merged

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, index: int) -> Event:
        return self._groups[int(self._numbers[index])].event(int(self._rows[index]))

    def in_words(self, index: int) -> str:
        """Of a checkpoint that did not count, it names the one that would have."""
        event, group = self[index], self._groups[int(self._numbers[index])]
        if event.kind == "wrong checkpoint" and "next_checkpoint" in group:
            return f"{_in_words(event)}: {group['next_checkpoint'][event.step, event.body]} is next"
        if is_race(group):
            return f"#{group['agent'][event.step, event.body]} {_in_words(event)}"
        return _in_words(event)

    def count_until(self, time: float) -> int:
        """How many have happened by then."""
        return int(np.searchsorted(self.times, time, "right"))


def _in_words(event: Event) -> str:
    if math.isnan(event.value) or (event.kind, event.value) == ("collision", 0):
        return event.kind
    if event.kind in _WORDS:
        return _WORDS[event.kind].format(event.value)
    return f"{event.kind} {event.value:.4g}"
