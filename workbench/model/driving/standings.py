"""The table of the race on one course, in words."""

from typing import NamedTuple

from track_gen.recording import Standing, is_race, standings
from workbench.model.driving.timeline import Timeline
from workbench.model.words import lap_time


class Line(NamedTuple):
    standing: Standing
    driver: str
    lap: str
    gap: str

    @property
    def title(self) -> str:
        status = "" if self.standing.status == "racing" else f", {self.standing.status}"
        return f"#{self.standing.agent} {self.driver}{status}"


def has_race(timeline: Timeline) -> bool:
    return any(map(is_race, timeline.groups))


def table(timeline: Timeline, env: int | None) -> list[Line]:
    """At the moment on screen, the leader first. It is empty if there is no race on that course."""
    group = next(filter(is_race, timeline.groups), None)
    if group is None or env is None or timeline.recording is None:
        return []
    if env not in group["env"][step := group.step_at(timeline.time)]:
        return []
    order, notes = standings(group, env, step), timeline.recording.notes
    names = dict(enumerate(drivers)) if isinstance(drivers := notes.get("drivers"), list) else {}
    if notes.get("by_hand") == env:
        names[0] = "You"
    return [
        Line(
            own,
            str(names.get(own.agent, f"Agent {own.agent}")),
            "done" if own.status == "finished" else str(own.laps + 1),
            _gap(own, order[0]),
        )
        for own in order
    ]


def followed(timeline: Timeline, env: int | None) -> Line | None:
    """The line of the one whose figures are shown, if that is in a race."""
    if (body := timeline.followed(env)) is None or not is_race(body.group):
        return None
    return next((line for line in table(timeline, env) if line.standing.body == body.index), None)


def _gap(own: Standing, leader: Standing) -> str:
    if own.status == "finished":
        return lap_time(own.time) if own is leader else f"+{own.time - leader.time:.2f} s"
    if own.status == "out":
        return "out"
    return "leads" if own is leader else f"+{own.behind:.1f} m"
