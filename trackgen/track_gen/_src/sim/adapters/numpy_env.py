"""A native environment in Gymnasium's terms: spaces, host copies, and pictures."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from track_gen._src.core.knobs import unknown_name
from track_gen._src.core.seeds.batches import SEED_LIMIT
from track_gen._src.sim.adapters.agent_rows import learner_count, of_learners
from track_gen._src.sim.sensors.camera import Camera
from track_gen._src.sim.sensors.mount import Mount
from track_gen._src.sim.tasks.env import RaceEnv
from track_gen._src.sim.tasks.lending import unused
from track_gen._src.sim.tasks.sights import bounds_of, entries_of
from track_gen._src.sim.vehicles.car_model import CarParams

RENDER_MODES = ["rgb_array"]
_FACTS = ("distance", "laps", "lap_time", "best_lap_time", "crashed")
_STANDINGS = ("position", "overtakes", "overtaken", "hit", "hit_by")
_PICTURE = 320, 240


class NumpyEnv:
    """Everything that it hands out is a copy, with a row for each learner."""

    def __init__(self, native: RaceEnv[Any], render_mode: str | None, seeded: bool) -> None:
        if render_mode not in (None, *RENDER_MODES):
            raise ValueError(
                f"render_mode must be 'rgb_array' or None; got {render_mode!r:.60}. "
                "For a window, use workbench.spy(env)"
            )
        self.native, self._seeded = native, seeded
        self._has_reset = False
        self._chase = _chase_camera(native) if render_mode else None
        self.action_space = spaces.Box(-1.0, 1.0, (native.action_dim,), np.float32)

    def observation_space(self, agent: int | None = None) -> spaces.Space[Any]:
        """That of one agent, or the one that all the learners have."""
        native, boxes = self.native, dict[str, spaces.Space[Any]]()
        rows = np.arange(native.num_learners) if agent is None else np.array([agent])
        for name, (live, _, feed) in entries_of(native._sensors, native.observe(), rows).items():
            some = live[:1].numpy()[0]
            bounds: Any = bounds_of(feed, some.dtype) if feed else (0, 255)
            bounds = native.observation_bounds if name == "vector" else bounds
            boxes[name] = spaces.Box(bounds[0], bounds[1], some.shape, some.dtype.type)
        return spaces.Dict(boxes) if len(boxes) > 1 else boxes.popitem()[1]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_chase": self._chase is not None}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, _chase=_chase_camera(saved["native"]) if saved["_chase"] else None)

    def restart(self, seed: Any, rng: np.random.Generator, mask: Any, **start: Any) -> None:
        """Without any seed, the first episodes are random, as Gymnasium's own are."""
        if not self._seeded:
            if seed is None:
                seed = int(rng.integers(SEED_LIMIT))
            elif isinstance(seed, list | tuple):
                seed = [int(rng.integers(SEED_LIMIT)) if own is None else own for own in seed]
        self.reset(mask, seed=seed, **start)
        self._seeded |= mask is None or bool(np.all(mask))

    def reset(self, mask: Any, **start: Any) -> None:
        """The first keeps the courses that the env was built with, which nobody has seen yet."""
        seeding = self.native._seeding
        seeding.shown_counts_as_used = self._has_reset and not self.native.curriculum
        try:
            self.native.reset(self.races(mask), **start)
        finally:
            seeding.shown_counts_as_used = False
        self._has_reset |= mask is None or bool(np.all(mask))

    def races(self, mask: Any) -> Any:
        """A mask with a row for each learner, as the native environment takes it."""
        native = self.native
        if native.opponents and native.num_learners > 1 and np.size(mask) == learner_count(native):
            return np.reshape(mask, (native.num_envs, -1)).any(1)
        return mask

    def read(self, live: Any) -> Any:
        return of_learners(self.native, live.numpy()).copy()

    def observations(self) -> Any:
        return self.native.host_observations()

    def outcome(self) -> tuple[NDArray[np.float32], NDArray[np.bool_], NDArray[np.bool_]]:
        if not self.native.device.is_cpu:  # where a step does not look
            self.native._stage._nans.look()
        result = self.native.result
        ends = self.read(result.terminated) != 0, self.read(result.truncated) != 0
        return self.read(result.reward), *ends

    def ended(self) -> NDArray[np.bool_]:
        """The envs whose last step ended an episode, and that have not been reset since."""
        stepped = self.native._episodes.current.numpy()["steps"] > 0
        return np.asarray(
            of_learners(self.native, stepped & (self.native.result.done.numpy() != 0))
        )

    def facts(self) -> dict[str, NDArray[Any]]:
        facts = {name: self.read(getattr(self.native.result, name)) for name in _FACTS}
        if race := self.native.race:
            facts |= {name: self.read(getattr(race.standings, name)) for name in _STANDINGS}
            facts["finished"] = self.read(race.standings.finished) != 0
        return facts | {"crashed": facts["crashed"] != 0} | self.courses()

    def courses(self) -> dict[str, NDArray[Any]]:
        ids, files = self.native.course_ids().numpy().copy(), self.native.course_files()
        named = {"course": ids} | ({"course_file": np.array(files, object)} if files else {})
        return {name: values.repeat(self.native.num_learners) for name, values in named.items()}

    def pictures(self) -> NDArray[np.uint8] | None:
        return None if self._chase is None else self.read(self._chase.render()["rgb"])


def for_gymnasium(
    build: Callable[..., RaceEnv[Any]],
    render_mode: str | None,
    options: Mapping[str, Any],
    **fixed: Any,
) -> NumpyEnv:
    for name, instead in (("max_steps", "max_episode_steps"), ("num_envs", "make_vec()")):
        if name in options:
            raise TypeError(f"{name} is Gymnasium's to set: use {instead}")
    # A geom belongs to one scene, and Gymnasium makes many envs from the same arguments.
    geoms = {name: copy.deepcopy(unused(options.get(name))) for name in ("parts", "scenery")}
    arguments = {**options, **geoms}
    usual = arguments.pop("usual_pixels", {})  # an id's, since Gymnasium replaces a dict whole
    if usual and (pixels := arguments.get("pixels")) is not None and pixels is not False:
        own = {} if pixels is True else pixels
        arguments["pixels"] = {**usual, **own} if isinstance(own, Mapping) else own
    native = build(**arguments, **fixed)
    return NumpyEnv(native, render_mode, seeded=options.get("seed") is not None)


def row(observations: Any, e: int) -> Any:
    if isinstance(observations, dict):
        return {name: values[e] for name, values in observations.items()}
    return observations[e]


def plain_row(facts: Mapping[str, NDArray[Any]], e: int) -> dict[str, Any]:
    return {name: values.item(e) for name, values in facts.items()}


def reset_options(options: Mapping[str, Any] | None, *known: str) -> list[Any]:
    for name in (options or {}).keys() - known:
        raise ValueError(f"options: {unknown_name(name, known, 'option')}")
    return [(options or {}).get(name) for name in known]


def _chase_camera(env: RaceEnv[Any]) -> Camera:
    body = env.vehicle.parameters
    size = body.length if isinstance(body, CarParams) else 2 * body.radius
    mount = Mount((-size, 0.0, size), pitch=15.0)
    assert env.vehicle.scene is not None
    return Camera(env.vehicle.scene, env.vehicle.state, *_PICTURE, mount=mount, tile=2 * size)
