"""Judges poses that come from elsewhere."""

from typing import Any

import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from track_gen._src.core.results import GateSequence, Track
from track_gen._src.recording.group import Values, on_host
from track_gen._src.recording.offsets import offsets_of, shifted
from track_gen._src.recording.recorder import Recorder, typical_width
from track_gen._src.runtime.components.collisions import FrameCollision
from track_gen._src.runtime.components.followers import Localizer
from track_gen._src.runtime.course.course import Course
from track_gen._src.runtime.course.fixed import FixedCourses
from track_gen._src.runtime.course.result import StepResult
from track_gen._src.runtime.shared.utility import check_positive

# In widths of the road or the opening
_CHECKPOINT_SPACING, _BOX, _RADIUS, _BAR = 3.0, (0.2, 0.1), 0.15, 0.1


class Referee:
    """Puts one agent on each of these courses through a `Course`, and records the outcome.

    On a road the agent is a box, checked exactly. At gates it is a sphere, checked against the
    frames. Sizes that are left out follow :func:`typical_width`.

    Args:
        courses: Read in place, and never changed.
        half_extents: Half the box's length and width, or the sphere's radius.
        checkpoint_spacing: For roads; 3 widths by default.
        frame_thickness: For gates: of the bars, which are as deep as they are thick.
        warm_window: The localizer's.

    Attributes:
        course: The `Course` that does the judging.
        recording: Its group ``"agents"`` grows with each :meth:`step`.
    """

    def __init__(
        self,
        courses: Track | GateSequence,
        *,
        half_extents: ArrayLike | None = None,
        checkpoint_spacing: float | None = None,
        frame_thickness: float | None = None,
        warm_window: int | None = None,
    ) -> None:
        if not isinstance(courses, Track | GateSequence):
            kind = type(courses).__name__
            raise TypeError(f"courses must be a Track or a GateSequence; got {kind}")
        width, layout = typical_width(courses), courses.layout
        is_road = isinstance(courses, Track)
        if (frame_thickness if is_road else checkpoint_spacing) is not None:
            name, kind = (
                ("frame_thickness", "gates") if is_road else ("checkpoint_spacing", "roads")
            )
            raise ValueError(f"{name} applies only to {kind}")
        if half_extents is None:
            half_extents = np.multiply(_BOX if is_road else _RADIUS, width)
        sizes = [check_positive("half_extents", x) for x in np.ravel(half_extents).tolist()]
        if len(sizes) != 1 + is_road:
            wanted = "two numbers on a road" if is_road else "one number, the radius, at gates"
            raise ValueError(f"half_extents must be {wanted}; got {half_extents!r:.60}")

        self._offsets = offsets_of(courses)
        self._position = wp.zeros(layout.num_envs, wp.vec3f, layout.device)
        self._orientation = wp.full(layout.num_envs, wp.quatf(0, 0, 0, 1), wp.quatf, layout.device)
        if is_road:
            if checkpoint_spacing is None:
                checkpoint_spacing = _CHECKPOINT_SPACING * width
            self.course = Course.track(
                FixedCourses(courses),
                checkpoint_spacing=checkpoint_spacing,
                collision="segments",
                extra=[Localizer(warm_window=warm_window)],
            )
            box = wp.full(layout.num_envs, wp.vec2f(*sizes), wp.vec2f, layout.device)
            self.course.bind(self._position, self._orientation, box)
        else:
            bar = _BAR * width if frame_thickness is None else frame_thickness
            frames = FrameCollision(sizes[0], bar, bar, window=layout.stride)
            self.course = Course.gates(
                FixedCourses(courses), collision=frames, localize_window=warm_window
            )
            self.course.bind(self._position)
        self._recorder = Recorder(self.course, 1.0, orientation=self._orientation)
        self.recording = self._recorder.recording

    def step(
        self, time: float, position: Values, orientation: Values | None = None, **channels: Values
    ) -> StepResult:
        """Move the agents to ``[num_envs, 3]`` positions and xyzw orientations, and record it.

        On loaded courses, positions may be in the coordinates of their files, such as UTM.
        """
        total = len(self._position)
        places = shifted(_rows("position", position, total, 3), self._offsets)
        if orientation is not None:
            self._orientation.assign(_rows("orientation", orientation, total, 4).astype(np.float32))
        self._position.assign(places.astype(np.float32))
        result = self.course.step()
        self._recorder.capture(time, **channels)
        return result


def _rows(name: str, values: Values, count: int, width: int) -> NDArray[Any]:
    rows = np.ascontiguousarray(on_host(values))
    if rows.shape != (count, width):
        raise ValueError(f"{name} must have the shape [{count}, {width}]; got {rows.shape}")
    return rows
