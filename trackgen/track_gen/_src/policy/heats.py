"""Which courses can share an environment, given that none may change another's result."""

import collections
import dataclasses
import functools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from track_gen._src.core.knobs.held import model_of
from track_gen._src.io.courses.records import AnyCourse, Road
from track_gen._src.policy.errors import PolicyError
from track_gen._src.scene.solids.furniture import Frames
from track_gen._src.sim.tasks.car_env import CarEnv
from track_gen._src.sim.tasks.drone_env import DroneEnv
from track_gen._src.sim.tasks.episodes import Task
from track_gen._src.sim.tasks.fitting import (
    Room,
    ScaledModel,
    car_for,
    changes_the_default,
    common_fit,
    fitted,
    multirotor_for,
    room_of,
    rooms_of,
)
from track_gen._src.sim.tasks.sources import specimens_of
from track_gen._src.sim.vehicles.car_model import CAR_MODELS
from track_gen._src.sim.vehicles.multirotor_model import MULTIROTOR_MODELS
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import quietly

_MOST_SLOTS = 400_000  # points in one env's batch, which bounds its memory


class Entrant(Protocol):
    """What a run needs of a `Policy`, which itself starts runs for its metrics."""

    @property
    def name(self) -> str: ...
    @property
    def env(self) -> Mapping[str, Any]: ...
    @property
    def trained_on(self) -> Settings | None: ...
    def make_env(self, courses: Any, **overrides: Any) -> CarEnv | DroneEnv: ...
    def driver(self, env: CarEnv | DroneEnv) -> Callable[..., Any]: ...


@dataclass(frozen=True)
class Heat:
    """Courses for one environment, with their places in the evaluation."""

    places: list[int]
    courses: list[AnyCourse]
    vehicle: Any
    """A `ScaledModel`, or what the policy's arguments give."""


def heats_of(policy: Entrant, courses: Sequence[AnyCourse], most: int) -> list[Heat]:
    """Of the valid courses that have room for the vehicle. Laps in a heat are of like length."""
    is_road = isinstance(courses[0], Road)
    own, groups = _own_vehicle(policy, is_road), collections.defaultdict[Hashable, list[int]](list)
    changes = given if changes_the_default(given := policy.env.get("vehicle")) else None

    @functools.cache
    def vehicle_for(fit: ScaledModel | None) -> tuple[Any, float]:
        vehicle = (fit or own)._replace(changes=changes) if changes else fit or own
        return vehicle, 0.0 if fit and not changes else _breadth(policy, vehicle, is_road)

    for place, course in enumerate(courses):
        if not course.valid:
            continue
        room = _room(course)
        fit = _rounded((car_for if is_road else multirotor_for)(room)) if own is None else None
        if room.least > vehicle_for(fit)[1]:
            hall = getattr(course, "limits", None)  # an env plans its lines for one hall
            groups[fit, None if hall is None else hall.tobytes()].append(place)
    heats = []
    for (fit, _), places in groups.items():  # type: ignore[misc]
        places.sort(key=lambda place: courses[place].length)
        size = min(most, max(_MOST_SLOTS // max(len(courses[p].points) for p in places), 1))
        for part in np.array_split(places, -(-len(places) // size)):
            heats.append(Heat(part.tolist(), [courses[p] for p in part], vehicle_for(fit)[0]))
    return heats


def arguments_for(policy: Entrant, heat: Heat, laps: int) -> dict[str, Any]:
    """What an evaluation changes in the policy's arguments."""
    task = policy.env.get("task") or {}
    task = dataclasses.asdict(task) if isinstance(task, Task) else task
    if not isinstance(task, Mapping):
        raise PolicyError(f"env: task must be a Task or a dict; got {task!r:.60}")
    arguments = {
        "vehicle": heat.vehicle,
        "task": {**task, "start": "line", "start_noise": 0.0, "max_laps": laps},
        "randomize": {name: (value, value) for name, value in _middles(policy).items()},
        "new_courses": False,
    }
    if policy.trained_on and policy.trained_on.kind == "gates" and "parts" not in policy.env:
        bar = policy.trained_on.config.value("gate_frame_thickness")
        arguments["parts"] = [Frames(bar or None)]
    return arguments


def in_words(vehicle: Any) -> str:
    is_named = isinstance(vehicle, ScaledModel | str)
    return str(vehicle).replace("'", "") if is_named else "the policy's own"


def _own_vehicle(policy: Entrant, is_road: bool) -> Any:
    """The one that it was trained with, if that is known."""
    kind, trained_on = "tracks" if is_road else "gates", policy.trained_on
    if trained_on and trained_on.kind != kind:
        raise PolicyError(f"{policy.name} was trained on {trained_on.kind}, but these are {kind}")
    if (given := policy.env.get("vehicle")) is not None and not changes_the_default(given):
        return given
    if trained_on is None:
        return None
    with quietly():
        rooms = rooms_of(specimens_of(None, trained_on.with_values(device="cpu")))
    return common_fit(rooms, car_for if is_road else multirotor_for) if rooms else None


def _room(course: AnyCourse) -> Room:
    if isinstance(course, Road):
        widths = np.linalg.norm(course.left - course.right, axis=1)
        return room_of(widths, format=course.format)
    if not course.min_width > 0:
        raise PolicyError("courses must have a gate_width above 0 to be flown through; got 0")
    return room_of(2 * course.half_size)


def _rounded(fit: ScaledModel) -> ScaledModel:
    """So that courses of about one width share an environment."""
    return ScaledModel(fit.model, float(f"{fit.scale:.2g}"))


def _middles(policy: Entrant) -> dict[str, float]:
    ranges = policy.env.get("randomize") or {}
    try:
        return {name: float(np.mean(bounds)) for name, bounds in ranges.items()}
    except (TypeError, ValueError, AttributeError):
        raise PolicyError(
            f"env: randomize must be {{name: (low, high)}}; got {ranges!r:.60}"
        ) from None


def _breadth(policy: Entrant, vehicle: Any, is_road: bool) -> float:
    models: Mapping[str, Any] = CAR_MODELS if is_road else MULTIROTOR_MODELS
    try:
        if isinstance(vehicle, ScaledModel):
            vehicle = fitted(vehicle, vehicle, models, None)
        sizes = dataclasses.asdict(model_of("vehicle", models, vehicle)) | _middles(policy)
    except (TypeError, ValueError) as error:
        kind = "tracks" if is_road else "gates"
        raise PolicyError(f"the env of {policy.name} does not suit {kind}: {error}") from None
    return float(sizes["width"] if is_road else 2 * sizes["radius"])
