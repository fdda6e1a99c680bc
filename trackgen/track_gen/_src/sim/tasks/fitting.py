"""The vehicle that suits some courses, and the refusal of one that cannot get round them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.knobs.held import changed
from track_gen._src.core.physics import GRAVITY
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.runtime.shared.packed import PackedTracks
from track_gen._src.sim.vehicles.car_model import CAR_MODELS, CarParams
from track_gen._src.sim.vehicles.multirotor_model import MULTIROTOR_MODELS, MultirotorParams
from track_gen._src.sim.vehicles.parameters import OPERATING, Ranges
from track_gen._src.sim.vehicles.wind import open_to_wind

_FULL_SIZE_ROAD, _FULL_SIZE_PINCH = 3.0, 2.0
_FULL_SIZE_CONES, _CONE_FORMATS = 2.9, ("fsds", "eufs", "fssim", "pacsim")
_SMALLEST_ROAD, _SMALLEST_PINCH, _USUAL_ROAD = 1.2, 0.45, 2.2
_LARGE_GATE, _SMALLEST_GATE, _USUAL_GATE = 1.4, 0.4, 0.5
_MOST_SPREAD = 2.0  # between the scales that files ask for
_TWO_ABREAST = 2.25  # car widths: two bodies, and some air beside each


class Room(NamedTuple):
    """The width of one course's road or gates. `file` is empty if it came from none."""

    usual: float
    least: float
    file: str
    is_map: bool = False
    """However wide an F1TENTH map's hall is, its hairpins and gaps are for that car."""
    of_cones: bool = False
    """Cones that are meant to stand just 3 m apart may measure a little less."""


class ScaledModel(NamedTuple):
    model: str
    scale: float = 1.0
    changes: Mapping[str, Any] | None = None

    def __str__(self) -> str:
        scaled = f" scaled to {self.scale:.2g}" if self.scale < 1 else ""
        return repr(self.model) + scaled + (" with changes" if self.changes else "")


def _rounded(size: float) -> float:
    """So that a road of just 3 m is never a hair under that."""
    return float(f"{size:.4g}")


def room_of(widths: NDArray[Any], file: str = "", format: str = "") -> Room:
    usual, least = map(_rounded, (np.median(widths), widths.min()))
    return Room(usual, least, file, format == "f1tenth", format in _CONE_FORMATS)


def rooms_of(batch: Track | GateSequence | PackedTracks) -> list[Room]:
    """Of its valid courses, or failing that of any."""
    if isinstance(batch, PackedTracks):
        sizes = {(_rounded(usual), _rounded(least)) for usual, least in batch.widths.tolist()}
        return [Room(*size, str(batch.courses[0].path)) for size in sorted(sizes)]
    if isinstance(batch, Track):
        widths = np.linalg.norm(batch.outer.numpy() - batch.inner.numpy(), axis=1)
    else:
        widths = 2 * batch.half_size.numpy()
    rows, count = widths.reshape(batch.layout.num_envs, -1), batch.count.numpy()
    origins, rooms = getattr(batch, "courses", ()), []
    for e in np.flatnonzero(batch.valid.numpy() if batch.valid.numpy().any() else count).tolist():
        row, file = rows[e, : count[e]], str(origins[e].path or "") if origins else ""
        rooms += [room_of(row, file, origins[e].format if origins else "")] if len(row) else []
    return [room for room in rooms if np.isfinite(room.least)]


def car_for(room: Room) -> ScaledModel:
    needed = _FULL_SIZE_CONES if room.of_cones else _FULL_SIZE_ROAD
    if room.usual >= needed and room.least >= _FULL_SIZE_PINCH and not room.is_map:
        return ScaledModel("formula-student")
    scale = 1.0 if room.usual >= _SMALLEST_ROAD else room.usual / _USUAL_ROAD
    return ScaledModel("f1tenth", min(scale, room.least / _SMALLEST_PINCH))


def multirotor_for(room: Room) -> ScaledModel:
    if room.least >= _LARGE_GATE:
        return ScaledModel("x500")
    return ScaledModel(
        "crazyflie", 1.0 if room.least >= _SMALLEST_GATE else room.least / _USUAL_GATE
    )


def common_fit(rooms: Sequence[Room], fit_for: Callable[[Room], ScaledModel]) -> ScaledModel:
    """The smallest vehicle that any of the courses asks for. Files must about agree on it."""

    def size(room: Room) -> tuple[bool, float, str]:
        fit = fit_for(room)
        return fit.model in ("formula-student", "x500"), fit.scale, room.file

    rooms = rooms or [Room(1.0, 1.0, "")]  # a mesh has no road or gates
    ends = min(rooms, key=size), max(rooms, key=size)
    small, large = map(fit_for, ends)
    differ = small.model != large.model or large.scale > _MOST_SPREAD * small.scale
    if differ and all(room.file for room in ends):
        needs = (f"{r.file}, {r.usual:.3g} m wide, takes {fit_for(r)}" for r in ends)
        raise ValueError(
            f"courses need different vehicles: {'; '.join(needs)}. "
            "Give each kind an environment of its own, or choose one with vehicle="
        )
    return small


def vehicle_for(courses: Track | GateSequence) -> CarParams | MultirotorParams:
    """The vehicle that an environment on these courses has, unless it is given another.

    Raises:
        ValueError: If they are from files that need different vehicles.
    """
    is_road = isinstance(courses, Track)
    fit = common_fit(rooms_of(courses), car_for if is_road else multirotor_for)
    return (CAR_MODELS[fit.model] if is_road else MULTIROTOR_MODELS[fit.model]).scaled(fit.scale)


def chosen_fit(
    vehicle: object, rooms: Sequence[Room], fit_for: Callable[[Room], ScaledModel]
) -> ScaledModel | None:
    """None if `vehicle` says which it is."""
    if vehicle is None or changes_the_default(vehicle):
        return common_fit(rooms, fit_for)
    return vehicle if isinstance(vehicle, ScaledModel) else None


def fitted(
    vehicle: Any, fit: ScaledModel | None, models: Mapping[str, Any], randomize: Ranges | None
) -> Any:
    """`vehicle` as its class takes it, given its `chosen_fit`."""
    if fit is None:
        return vehicle
    changes = vehicle if isinstance(vehicle, Mapping) else fit.changes or {}
    changes = {name: value for name, value in changes.items() if name != "model"}
    chosen = changed("vehicle", models[fit.model].scaled(fit.scale), changes)
    return open_to_wind(chosen, changes, randomize)


def changes_the_default(vehicle: object) -> bool:
    """Whether it is a dict that names no model, and leaves some of the body to one."""
    if not isinstance(vehicle, Mapping):
        return False
    if "model" in vehicle:
        return bool(vehicle["model"] == "auto")
    bodies = (
        {f.name for f in fields(kind)} - {*OPERATING} for kind in (CarParams, MultirotorParams)
    )
    return not any(body <= vehicle.keys() for body in bodies)


def check_car(car: CarParams, randomize: Ranges | None, rooms: Sequence[Room]) -> None:
    room, width = min(rooms, key=lambda room: room.least), _extremes(car, randomize, "width")[1]
    if width >= room.least:
        raise ValueError(
            f"vehicle must be narrower than the road, {_narrowest(room)}; got {width:.3g} m. "
            "Leave it out for one that fits, or use CarParams.scaled()"
        )


def warn_of_single_file(car: CarParams, randomize: Ranges | None, rooms: Sequence[Room]) -> None:
    room, width = min(rooms, key=lambda room: room.usual), _extremes(car, randomize, "width")[0]
    if room.usual < _TWO_ABREAST * width:
        warn_caller(
            f"{room.file or 'the road'} is {room.usual:.3g} m wide, and two cars of {width:.3g} m "
            f"need {_TWO_ABREAST * width:.3g} m to race abreast, so expect no overtaking. "
            "Choose a narrower vehicle or a wider road",
            UserWarning,
        )


def check_multirotor(
    drone: MultirotorParams, randomize: Ranges | None, rooms: Sequence[Room]
) -> None:
    room = min(rooms, key=lambda room: room.least)
    if 2 * (radius := _extremes(drone, randomize, "radius")[1]) >= room.least:
        raise ValueError(
            f"vehicle must fit the gates, {_narrowest(room)}; got a radius of {radius:.3g} m. "
            "Leave it out for one that fits, or use MultirotorParams.scaled()"
        )
    mass = _extremes(drone, randomize, "mass")[1]
    if mass * GRAVITY >= 4 * (thrust := _extremes(drone, randomize, "max_thrust")[0]):
        raise ValueError(
            f"vehicle must be able to hover: a mass of {mass:.3g} kg needs a max_thrust above "
            f"{mass * GRAVITY / 4:.3g} N; got {thrust:.3g} N"
        )


def _narrowest(room: Room) -> str:
    return f"{room.least:.3g} m at the narrowest" + (f" in {room.file}" if room.file else "")


def _extremes(vehicle: Any, randomize: Ranges | None, name: str) -> Sequence[float]:
    return sorted(np.broadcast_to((randomize or {}).get(name, getattr(vehicle, name)), 2).tolist())
