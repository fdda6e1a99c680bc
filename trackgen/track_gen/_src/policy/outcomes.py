"""What an evaluation finds."""

import collections
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.io.courses.records import AnyCourse
from track_gen._src.policy.clipping import ActionTally, ClippedAction
from track_gen._src.policy.races import RaceResult, RaceTotals
from track_gen._src.study.settings.settings import Settings

ENDINGS: Mapping[str, str] = MappingProxyType(
    {
        "finished": "finished",
        "wall": "hit a wall",
        "obstacle": "hit an obstacle",
        "rival": "collided with a rival",
        "off_road": "left the road",
        "wrong_way": "drove the wrong way",
        "gate": "hit a gate",
        "ground": "hit the ground",
        "missed_gate": "missed a gate",
        "stalled": "stalled",
        "timeout": "ran out of time",
        "no_room": "had no room for the vehicle",
        "invalid": "is not a valid course",
    }
)
"""Each way in which a run can end, and the words for it."""


@dataclass(frozen=True, eq=False)
class Trace:
    """A run, with a row for the start and one for the end of each step."""

    time: NDArray[np.float32]
    """`[t]`, in seconds from the start."""
    position: NDArray[np.float32]
    """`[t, 3]`, in metres in the course's frame."""
    orientation: NDArray[np.float32]
    """`[t, 4]`, xyzw quaternions from the body's axes to the course's."""
    speed: NDArray[np.float32]
    """`[t]`, in m/s."""
    distance: NDArray[np.float32]
    """`[t]`, in metres round the lap, as `Outcome.distance`."""
    actions: NDArray[np.float32]
    """`[t, action_dim]`: those of the step that led to each row. The first row is zero."""
    half_extents: tuple[float, float, float] = (0.0, 0.0, 0.0)
    """Half of the size of a box to draw the body as, in metres along its own axes."""
    rivals: NDArray[np.float32] | None = None
    """`[t, opponents, 7]`: their positions and orientations. One that has left is at NaN."""

    @property
    def yaw(self) -> NDArray[np.float32]:
        """`[t]`, in radians: the heading from the course's x, seen from above."""
        x, y, z, w = self.orientation.T
        return np.asarray(np.arctan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z)))


@dataclass(frozen=True, eq=False)
class Outcome:
    """How a policy did on one course."""

    course: AnyCourse = field(repr=False)
    ending: str
    """A key of `ENDINGS`."""
    lap_time: float | None = None
    """Seconds for the last lap from line to line, or None unless it finished."""
    line_time: float | None = None
    """Seconds for the same lap on the racing line, from the same start. None without a line."""
    time: float = 0.0
    """Seconds from the start to the end of the run."""
    position: tuple[float, float, float] = (math.nan, math.nan, math.nan)
    """Where it ended, in metres in the course's frame."""
    distance: float = 0.0
    """Where it ended, in metres round the lap, as the course's `arclen` counts them."""
    progress: float = 0.0
    """The share of the run that it completed, from 0 to 1."""
    speed: float = 0.0
    """In m/s, as its last step began: before any impact."""
    gate: int | None = None
    """The gate that was due, or None on a track."""
    vehicle: str = ""
    """Which vehicle it was given, in words."""
    trace: Trace | None = field(default=None, repr=False)
    """The whole run, if that was asked for."""
    observations: NDArray[np.float32] | None = field(default=None, repr=False)
    """`[steps, observation_dim]`: what the policy saw, if that was asked for."""
    race: RaceResult | None = None
    """How it did against the opponents, if there were any."""
    _asked: ActionTally | None = field(default=None, repr=False)

    @property
    def name(self) -> str:
        """The course's name: its file's stem, or its number in its batch."""
        return self.course.name

    @property
    def finished(self) -> bool:
        """Whether it completed every lap."""
        return self.ending == "finished"

    @property
    def pace(self) -> float | None:
        """`line_time` over `lap_time`: 1 is as fast as the racing line, and 0.5 half as fast."""
        return self.line_time / self.lap_time if self.line_time and self.lap_time else None

    @property
    def short_of_start(self) -> float:
        """The metres to the start line of a run that ended before it, and otherwise 0."""
        is_short = self.progress == 0 and self.distance > 0
        return self.course.length - self.distance if is_short else 0.0

    def as_record(self) -> dict[str, Any]:
        """Plain data that JSON can hold. The position is in the coordinates of the file."""
        names = "name finished lap_time line_time pace ending time distance progress speed gate"
        position = (self.position + self.course.shift).tolist()
        return {name: getattr(self, name) for name in names.split()} | {
            "position": position if math.isfinite(position[0]) else None,
            "length": self.course.length if self.course.valid else None,
            "vehicle": self.vehicle,
            "race": self.race and asdict(self.race),
            "file": self.course.path and str(self.course.path),
            "seed": self.course.seed,
        }


@dataclass(frozen=True, eq=False)
class Evaluation:
    """An `Outcome` for each course, in the order in which they were given."""

    policy: str
    """The policy's name."""
    kind: str
    """Either "tracks" or "gates"."""
    courses: tuple[Outcome, ...] = field(repr=False)
    observation_layout: Mapping[str, slice] = field(default_factory=dict, repr=False)
    """The columns of each block of the observations."""
    settings: Settings | None = field(default=None, repr=False)
    """Those that generated the courses, if any did."""

    def __len__(self) -> int:
        return len(self.courses)

    @property
    def valid(self) -> NDArray[np.bool_]:
        """`[n]`: whether each course is valid. The others are not driven."""
        return np.array([outcome.ending != "invalid" for outcome in self.courses], bool)

    @property
    def finished(self) -> NDArray[np.bool_]:
        """`[n]`: whether the policy finished each course."""
        return np.array([outcome.finished for outcome in self.courses], bool)

    @property
    def lap_time(self) -> NDArray[np.float64]:
        """`[n]`, in seconds, and NaN where it did not finish."""
        return self._column("lap_time")

    @property
    def line_time(self) -> NDArray[np.float64]:
        """`[n]`, in seconds, and NaN where there is no racing line."""
        return self._column("line_time")

    @property
    def pace(self) -> NDArray[np.float64]:
        """`[n]`: `line_time` over `lap_time`."""
        return self._column("pace")

    @property
    def progress(self) -> NDArray[np.float64]:
        """`[n]`: the share of each run that it completed, from 0 to 1."""
        return self._column("progress")

    @property
    def finish_rate(self) -> float:
        """The share of the valid courses that it finished; NaN if there are none."""
        return float(self.finished[self.valid].mean()) if self.valid.any() else math.nan

    @property
    def clipped(self) -> tuple[ClippedAction, ...]:
        """The actions that were beyond -1.1 or 1.1 in at least 5% of the steps."""
        return ClippedAction._among([run._asked for run in self.courses if run._asked])

    @property
    def races(self) -> RaceTotals | None:
        """Its wins, positions, overtakes and contacts, or None without opponents."""
        return RaceTotals._among([run.race for run in self.courses if run.race])

    def endings(self) -> dict[str, int]:
        """How many runs ended in each way, commonest first."""
        return dict(collections.Counter(outcome.ending for outcome in self.courses).most_common())

    def as_record(self) -> dict[str, Any]:
        """Plain data that JSON can hold."""
        return {
            "policy": self.policy,
            "kind": self.kind,
            "count": len(self),
            "valid": int(self.valid.sum()),
            "finished": int(self.finished.sum()),
            "finish_rate": self.finish_rate if self.valid.any() else None,
            "endings": self.endings(),
            "races": self.races and asdict(self.races),
            "clipped": [asdict(action) for action in self.clipped],
            "courses": [outcome.as_record() for outcome in self.courses],
        }

    def _column(self, name: str) -> NDArray[np.float64]:
        return np.array([getattr(outcome, name) for outcome in self.courses], float)
