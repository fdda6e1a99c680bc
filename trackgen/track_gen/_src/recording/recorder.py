"""From a live course to a recording."""

import os
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from track_gen._src.core.checks import check_array
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.recording import racing
from track_gen._src.recording.files import save
from track_gen._src.recording.group import Group, Values, on_host
from track_gen._src.recording.recording import Recording
from track_gen._src.runtime.collision.boxes import BoxContact
from track_gen._src.runtime.course.course import Course
from track_gen._src.runtime.samplers.checkpoints import CheckpointSet
from track_gen._src.runtime.shared.utility import check_positive

_KEPT = {
    "events": ("next_checkpoint", "progress", "laps", "lap_distance"),
    "contacts": ("distance", "depth", "nearest", "normal"),
    "frame": ("s", "n", "n_up", "segment"),
}
_MARKER_SIZE = 0.15  # of the course's width, for an agent that has no size of its own


def typical_width(courses: Track | GateSequence) -> float:
    """The median width of the roads or the gates' openings: a scale for what moves on them.

    For gates of no size it is a twentieth of the courses' extent. It is always above 0.
    """
    if isinstance(courses, Track):
        points, across = courses.center.numpy(), courses.outer.numpy() - courses.inner.numpy()
    else:
        points, across = courses.position.numpy(), courses.left.numpy() - courses.right.numpy()
    widths = np.linalg.norm(across[:: len(across) // 50_000 | 1], axis=1)
    if (widths := widths[np.isfinite(widths) & (widths > 0)]).size:
        return float(np.median(widths))
    points = points[np.isfinite(points).all(1)]
    return (float(np.ptp(points, axis=0).max()) / 20 if len(points) else 0.0) or 1.0


class Recorder:
    """Records the agents of a bound :class:`~track_gen.course.Course`, or of an environment.

    Call :meth:`capture` after each step, before any reset or regeneration. It only
    reads. A regenerated course joins the recording, and its agents move over to it.

    Args:
        course: With one agent in each env. Of several boxes in an env, any can collide. Or a
            `CarEnv` or `DroneEnv`, also inside Gymnasium's or a trainer's wrappers. Of its
            races, every agent is a body, and the standings are channels.
        dt: Seconds from one capture to the next. For an environment, by default its own.
        envs: Those to record; by default all.
        name: Of the agents' group.
        orientation: ``[num_envs]``, read in place, for a course that has none bound.
        into: A recording to add the group to. It must hold a course for each env, in order.
    """

    def __init__(
        self,
        course: Any,
        dt: float | None = None,
        *,
        envs: ArrayLike | None = None,
        name: str = "agents",
        orientation: wp.array[wp.quatf] | None = None,
        into: Recording | None = None,
    ) -> None:
        self._env = env = racing.native_env(course)
        if env is not None:
            course, dt = env.course, env.dt if dt is None else dt
        if not isinstance(course, Course):
            kind = type(course).__name__
            raise TypeError(f"course must be a Course or an environment; got {kind}")
        if dt is None:
            raise TypeError("a Recorder of a Course needs dt, the seconds between captures")
        if not isinstance(course.result, Track | GateSequence):
            kind = type(course.result).__name__
            raise TypeError(f"the course's result must be a Track or a GateSequence; got {kind}")
        self._course, self._dt = course, check_positive("dt", dt)
        self._num_envs = total = course.result.layout.num_envs
        self._envs = chosen = np.arange(total) if envs is None else np.atleast_1d(envs)
        sound = chosen.ndim == 1 and chosen.size and chosen.dtype.kind in "iu"
        if not sound or chosen.min() < 0 or chosen.max() >= total:
            raise ValueError(f"envs must be integers from 0 to {total - 1}; got {envs!r:.60}")
        if orientation is not None:
            check_array("orientation", orientation, wp.quatf, total, course.result.layout.device)
        self._orientation = orientation
        self._agents = agents = 1 if env is None else env.num_agents
        self._rows = (chosen[:, None] * agents + np.arange(agents)).ravel()
        shape, half_extents = self._body()
        checkpoints = course.checkpoints if isinstance(course.checkpoints, CheckpointSet) else None
        self._checkpoints = checkpoints
        if into is not None and (held := len(into.offsets)) < total:
            raise ValueError(f"into must hold a course for each of {total} envs; got {held}")
        self.recording = into or Recording(course.result, checkpoints, self._notes(), envs=chosen)
        self._on = np.arange(len(chosen)) if into is None else chosen
        on = self._on.repeat(agents)
        self.group: Group = self.recording.add_group(name, on, half_extents, shape)
        self._counted, self._digested = self._counters(), self._digests(chosen)

    def capture(self, time: float | None = None, **channels: Values) -> None:
        """Add a step at `time`, by default `dt` after the last.

        `channels` are arrays of your own to keep, such as rewards, with a row for each agent.
        One with the name of a channel of the course's, such as `colliding`, takes its place.
        This waits for the device, so it cannot be part of a graph.
        """
        refuse_capture(self._course.result.layout.device, "Recorder.capture()")
        group, bound, result = self.group, self._bound(), self._course._step_result
        if time is None:
            time = float(group.time[-1]) + self._dt if len(group) else 0.0
        rows, own, total = {}, {}, self._num_envs * self._agents
        if self._env is not None:
            channels = racing.channels_of(self._env) | channels
        for name, values in channels.items():
            if (row := on_host(values)).shape[:1] != (total,):
                raise ValueError(f"{name} must have {total} rows; got {list(row.shape)}")
            own[name] = row[self._rows]
        worst = self._worst_boxes(result.contacts)
        for part, names in _KEPT.items():
            for name in names:
                if (array := getattr(getattr(result, part), name, None)) is not None:
                    rows[name] = array.numpy()[worst if part == "contacts" else self._envs]
        if result.contacts is not None:
            rows["colliding"] = _flags(result.contacts)[worst] * self._valid()
        rows |= own
        renewed, on = self._take_new_courses().repeat(self._agents), self._on.repeat(self._agents)
        position = rows.pop("position", bound["position"].numpy()[self._rows])
        group.append(time, position, self._first_box(bound, "orientation"), env=on, **rows)
        group.mark("new course", renewed, on)
        if self._env is None:
            self._mark_events(result.events, renewed)
        else:
            racing.mark_events(group, self._env, self._rows, renewed)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write what there is so far. Recording can go on."""
        save(self.recording, path)

    def _mark_events(self, events: Any, renewed: NDArray[np.bool_]) -> None:
        group = self.group

        def before(channel: str) -> NDArray[Any]:
            return np.where(renewed, 0, group[channel][-2] if len(group) > 1 else 0)

        if events is not None:
            passed, last = (self._own(a) for a in (events.num_passed, events.checkpoint_passed))
            most = int(passed.max())
            counts = self._own(self._checkpoints.count) if self._checkpoints else 1 << 30
            for back in reversed(range(most)):
                group.mark("checkpoint", passed > back, (last - back) % np.maximum(counts, 1))
            laps, wrong = group["laps"][-1], self._own(events.wrong_checkpoint)
            group.mark("lap", (laps > before("laps")) & (passed > 0), laps)
            group.mark("wrong way", self._own(events.wrong_way) != 0, group["next_checkpoint"][-1])
            group.mark("wrong checkpoint", wrong >= 0, wrong)
        if "colliding" in group:
            depth = group["depth"][-1] if "depth" in group else 0 - group["distance"][-1]
            group.mark("collision", group["colliding"][-1] > before("colliding"), depth)

    def _bound(self) -> dict[str, Any]:
        arrays = self._course.bound if self._env is None else vars(self._env.vehicle.state)
        if "position" not in arrays:
            raise RuntimeError("call course.bind(position=...) before recording")
        own = {} if self._orientation is None else {"orientation": self._orientation}
        return {**arrays, **own}

    def _own(self, array: Any) -> NDArray[Any]:
        return np.asarray(array.numpy()[self._envs])

    def _valid(self) -> NDArray[np.bool_]:
        return np.asarray(self._own(self._course.result.valid) != 0)

    def _first_box(self, bound: dict[str, Any], name: str) -> NDArray[Any] | None:
        if (array := bound.get(name)) is None:
            return None
        return np.asarray(
            array.numpy()[self._rows * (len(array) // self._num_envs // self._agents)]
        )

    def _worst_boxes(self, contacts: Any) -> NDArray[np.intp]:
        """Each env's slot in the contacts: the first box that collides, if any does."""
        if contacts is None:
            return self._envs
        flags = _flags(contacts).reshape(self._num_envs, -1)[self._envs]
        return np.asarray(self._envs * flags.shape[1] + flags.argmax(1))

    def _body(self) -> tuple[str, ArrayLike]:
        if self._env is not None:
            shape, sizes = racing.body_of(self._env)
            return shape, sizes[self._rows]
        if (plan := self._first_box(self._bound(), "half_extents")) is not None:
            plan = np.abs(np.nan_to_num(plan, posinf=0, neginf=0))
            return "box", np.column_stack([plan, plan.min(1) / 2])
        collision = self._course.components.get("collision")
        radius = getattr(collision, "radius", None)
        return "sphere", radius or _MARKER_SIZE * typical_width(self._course.result)

    def _notes(self) -> dict[str, Any]:
        parts = self._course.components
        notes = {
            "warm_window": getattr(parts.get("localizer"), "warm_window", None),
            "frame_thickness": getattr(parts.get("collision"), "frame_thickness", None),
        }
        return {name: value for name, value in notes.items() if value is not None}

    def _counters(self) -> NDArray[Any]:
        result, renewals = self._course.result, self._course._regeneration.renewals
        arrays = renewals, result.count, result.generation
        return np.column_stack([self._own(array) for array in arrays if array is not None])

    def _digests(self, envs: NDArray[Any]) -> NDArray[Any]:
        """Of all of each course: reseeding and editing leave `generation` as it is."""
        arrays = [a.numpy() for a in self._course.result._arrays().values()]
        rows = [array.reshape(self._num_envs, -1) for array in arrays]
        return np.array([hash(b"".join(row[e].tobytes() for row in rows)) for e in envs], np.int64)

    def _take_new_courses(self) -> NDArray[np.bool_]:
        before, self._counted = self._counted, self._counters()
        renewed = np.asarray((before != self._counted).any(1))
        if (touched := np.flatnonzero(renewed)).size:
            digests = self._digests(self._envs[touched])
            renewed[touched] = digests != self._digested[touched]
            self._digested[touched] = digests
        if renewed.any():
            self._on = self._on.copy()
            self._on[renewed] = self.recording.add_courses(
                self._course.result, self._checkpoints, self._envs[renewed]
            )
        return renewed


def _flags(contacts: Any) -> NDArray[np.int32]:
    return np.asarray((contacts.oob if isinstance(contacts, BoxContact) else contacts.hit).numpy())
