"""Where a camera might be: on the way round a course, in a room, or round an object."""

from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.dataset.fitting import along
from track_gen._src.io.dataset.options import DataSetOptions
from track_gen._src.io.lines import Array
from track_gen._src.render.poses import look_at
from track_gen._src.scene.scene import WarpScene

MODEL = "model"
"""The name of its geom."""
_OnCourse = tuple[Array, Array, Array, Array, float]
"""Points of the course, the places beside them, where they look, their up, and the room wanted."""
_TRIES, _STEPS_IN_A_LEG = 16, 64
_UP = np.array([0.0, 0.0, 1.0])


def frame_thickness(gates: GateCourse) -> float | None:
    """That of the settings that made them, if they have one."""
    return (gates._config and gates._config.value("gate_frame_thickness")) or None


class Viewpoints:
    """Of `course`, or else of a model within the `[2, 3]` corners `bounds`."""

    def __init__(
        self, scene: WarpScene, course: AnyCourse | None, bounds: Array, options: DataSetOptions
    ) -> None:
        self._scene, self._course, self._bounds, self._options = scene, course, bounds, options

    def draw(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """A position and an orientation: the first of some that is clear of all solids."""
        if isinstance(self._course, Road):
            feet, places, ahead, up, room = self._on_road(self._course, rng)
            places, within = self._reached(feet, places)
            shake = 2.0, 3.0, 10.0
        elif self._course:
            feet, places, ahead, up, room = self._in_flight(self._course, rng)
            places, within = self._reached(feet, places)
            shake = 15.0, 8.0, 14.0
        else:
            inside = self._options.views == "inside"
            places, ahead, up, room = self._inside(rng) if inside else self._around(rng)
            within = self._over_a_floor(places) if inside else np.ones(_TRIES, bool)
            shake = 3.0, 6.0, 6.0
        clear = self._scene.query_sdf(places, distance_only=True).numpy()
        best = int(np.argmax(np.where(within, np.minimum(clear, room), -np.inf)))
        level = Rotation.from_quat(look_at([0, 0, 0], ahead[best], up[best])[0])
        angles = rng.normal(size=3).clip(-2, 2) * shake * self._options.jitter
        turn = level * Rotation.from_euler("xyz", angles, degrees=True)
        return places[best], turn.as_quat(canonical=True)

    def before(self, place: Array, turn: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Where that camera was when its shutter opened."""
        now, (way, angle) = Rotation.from_quat(turn), rng.uniform(size=2)
        spin = _unit(rng.normal(size=3)) * angle * np.radians(self._options.blur_turn)
        earlier = now * Rotation.from_rotvec(spin)
        return place - now.apply([way * self._options.blur_way, 0, 0]), earlier.as_quat()

    def _reached(self, feet: Array, places: Array) -> tuple[Array, Array]:
        """Which places the model does not cut off from the course. If it does all, they yield."""
        if MODEL not in (geom.name for geom in self._scene.geoms):
            return places, np.ones(_TRIES, bool)
        ways = places - feet
        free = self._scene[MODEL].cast_rays(feet, ways).distance.numpy()
        lengths = np.linalg.norm(ways, axis=1)
        if (within := free > lengths).any():
            return places, within
        if self._options.height and isinstance(self._course, Road):
            raise ValueError(
                f"height must keep the camera under the model's roof; got {self._options.height:g}"
            )
        return feet + 0.7 * free[:, None] * _unit(ways), ~within

    def _over_a_floor(self, places: Array) -> Array:
        """A room need not fill its bounds."""
        hits = self._scene.cast_rays(places, np.tile(-_UP, (_TRIES, 1)))
        return np.asarray(np.isfinite(hits.distance.numpy()))

    def _on_road(self, road: Road, rng: np.random.Generator) -> _OnCourse:
        at = partial(along, road)
        sight = min(1.5 * road.width, road.length / 4)
        stations = rng.uniform(0, road.length - sight * (not road.closed), _TRIES)
        left, right = at(road.left, stations), at(road.right, stations)
        ahead = at(road.center, stations + sight) - at(road.center, stations)
        up = _unit(np.cross(at(road.center, stations + 0.1 * sight) - left, left - right))
        up *= np.sign(up[:, 2:])
        aside, higher = rng.uniform(-1, 1, (2, _TRIES, 1)) * self._options.jitter
        height = self._options.height or 0.25 * road.width * 1.5**higher
        feet = (left + right) / 2 + 0.3 * aside.clip(-1.5, 1.5) * (left - right)
        room = min(0.05 * road.width, np.min(height) / 2)
        return feet + up * room, feet + up * height, _unit(ahead) - 0.12 * up, up, room

    def _in_flight(self, gates: GateCourse, rng: np.random.Generator) -> _OnCourse:
        """On the guide, looking between the way of flight and the next gate."""
        guide, half = gates.guide(_STEPS_IN_A_LEG), float(np.median(gates.half_size))
        half += frame_thickness(gates) or 0.0
        legs = rng.integers(len(guide), size=_TRIES)
        steps = rng.integers(_STEPS_IN_A_LEG - 1, size=_TRIES)
        places, onward = guide[legs, steps], _unit(guide[legs, steps + 1] - guide[legs, steps])
        gate = (legs + 1) % len(guide)
        to_gate = gates.position[gate] - places
        # From closer than this, no lens has a gate's corners in view.
        back = (3 * half - np.linalg.norm(to_gate, axis=1, keepdims=True)).clip(0)
        places = places - back * gates.forward[gate]
        places += rng.normal(size=places.shape) * 0.6 * half * self._options.jitter
        ahead = _unit(gates.position[gate] - places) + 0.3 * onward
        return guide[legs, steps], places, ahead, np.tile(_UP, (_TRIES, 1)), 0.4 * half

    def _inside(self, rng: np.random.Generator) -> tuple[Array, Array, Array, float]:
        low, high = self._bounds
        shares = rng.uniform([0.05, 0.05, 0.25], [0.95, 0.95, 0.6], (_TRIES, 3))
        places, yaw = low + shares * (high - low), rng.uniform(0, 2 * np.pi, _TRIES)
        if self._options.height:
            places[:, 2] = low[2] + self._options.height
        # Mostly into the room, and not at the nearest wall.
        inwards = _unit(((low + high) / 2 - places) * [1, 1, 0])
        ahead = np.stack([np.cos(yaw), np.sin(yaw), np.full(_TRIES, -0.15)], 1) + 0.9 * inwards
        room = min(0.2 * (high - low).min(), 0.9 * (self._options.height or np.inf))
        return places, ahead, np.tile(_UP, (_TRIES, 1)), room

    def _around(self, rng: np.random.Generator) -> tuple[Array, Array, Array, float]:
        low, high = self._bounds
        yaw, rise, away = rng.uniform([0, 0.1, 0.8], [2 * np.pi, 1.0, 1.4], (_TRIES, 3)).T
        out = np.stack([np.cos(yaw) * np.cos(rise), np.sin(yaw) * np.cos(rise), np.sin(rise)], 1)
        places = (low + high) / 2 + out * away[:, None] * np.linalg.norm(high - low)
        return places, -out, np.tile(_UP, (_TRIES, 1)), 0.0


def _unit(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-300))
