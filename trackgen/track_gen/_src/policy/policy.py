"""A policy, and the environment that it expects."""

import copy
import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.io.courses.batches import batch_of, courses_of
from track_gen._src.policy.conduct import conduct
from track_gen._src.policy.courses import resolved
from track_gen._src.policy.errors import PolicyError, foreign_code, in_one_line
from track_gen._src.policy.feeding import Feeder, described, rows_in
from track_gen._src.policy.networks import Function, Inputs
from track_gen._src.policy.races import among_rivals
from track_gen._src.policy.running import Rules, run_all
from track_gen._src.sim.tasks.car_env import CarEnv
from track_gen._src.sim.tasks.drone_env import DroneEnv
from track_gen._src.sim.tasks.env import RaceEnv
from track_gen._src.sim.tasks.sensor_options import is_image
from track_gen._src.sim.tasks.sources import Courses
from track_gen._src.study.metrics.driven import DRIVEN
from track_gen._src.study.settings.settings import Settings

Driver = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Policy:
    """What `load_policy` returns. Calling it turns a batch of observations into actions."""

    name: str
    env: Mapping[str, Any] = field(default_factory=dict)
    """The keyword arguments of the environment that it expects."""
    trained_on: Settings | None = None
    """The settings of its training courses, if they are known."""
    files: tuple[Path, ...] = ()
    """Those that it was read from."""
    _function: Function | None = field(default=None, repr=False)
    _inputs: Inputs | None = field(default=None, repr=False)
    _pace: float = field(default=1.0, repr=False)
    _identity: str = field(default="", repr=False)

    def fingerprint(self, choices: Iterable[Settings]) -> str:
        """A hash of its files, its arguments and its actions, by which a sweep knows it again.

        It is tried on a few courses of the first of `choices` that it can drive.
        """
        acts = self._function and conduct(
            self, None if self._sees_images else self._function, choices
        )
        about = self._identity, self.env, self.trained_on and self.trained_on.values(), acts
        return hashlib.sha256(repr(about).encode()).hexdigest()

    @property
    def is_autopilot(self) -> bool:
        """Whether it is the environment's own autopilot, which reads no observations."""
        return self._function is None

    @property
    def _sees_images(self) -> bool:
        observe = self.env.get("observe") or ()
        names = [observe] if isinstance(observe, str) else observe
        ranks = [len(shape) for shape in (self._inputs or {}).values()]
        return (
            max(ranks, default=1) > 1 or any(map(is_image, names)) or bool(self.env.get("pixels"))
        )

    def __call__(self, observations: Any) -> NDArray[np.float32]:
        """`[n, action_dim]` actions for `n` observations, as Gymnasium's vector envs give them."""
        if self._function is None:
            raise PolicyError("the autopilot reads the course, not observations: use driver(env)")
        with foreign_code(f"the policy {self.name} failed", self.files):
            return np.asarray(self._function(observations), np.float32)

    def make_env(
        self, courses: Courses, num_envs: int | None = None, **overrides: Any
    ) -> CarEnv | DroneEnv:
        """A `CarEnv` or a `DroneEnv` on `courses`, with this policy's arguments.

        With other `opponents` or `num_agents` than its own, it still observes what it knows.
        """
        source = resolved(courses)
        source = batch_of(source) if isinstance(source, list) else source
        is_gates = isinstance(source, GateSequence) or getattr(source, "kind", "") == "gates"
        kind = DroneEnv if is_gates else CarEnv
        try:
            own = copy.deepcopy(dict(self.env))  # a geom serves one scene only
            return kind(source, num_envs, **among_rivals(kind, own, overrides))
        except (TypeError, ValueError) as error:
            raise PolicyError(f"the env of {self.name} cannot be built: {error}") from None

    def driver(self, env: RaceEnv[Any]) -> Driver:
        """A function for `env.step(drive())`. Given some rows' numbers, it acts for those alone.

        Raises:
            PolicyError: Now or at any step, if the policy does not fit `env`, raises an exception,
                or gives actions that are not numbers.
        """
        if self._function is None:
            pilot = env.autopilot(self._pace)
            return lambda envs=None: pilot.act()
        act, actions = self.actor(env), np.zeros((env.num_rows, env.action_dim), np.float32)
        learners = np.flatnonzero(np.arange(env.num_rows) % env.num_agents < env.num_learners)

        def drive(envs: NDArray[np.intp] | None = None) -> NDArray[np.float32]:
            rows = learners if envs is None else envs
            actions[rows] = act(env.host_observations(rows))
            return actions

        return drive

    def actor(self, env: RaceEnv[Any]) -> Driver:
        """A function from what `env.host_observations` gives, for any rows, to checked actions.

        It raises as :meth:`driver` does.
        """
        if self._function is None:
            raise PolicyError("the autopilot reads the course, not observations: use driver(env)")
        feeder = Feeder(self.name, self._inputs, env, self._observed(env))
        first, second = (feeder.block(env.host_observations(), 0) for _ in range(2))
        if not np.array_equal(self._checked(first, env).copy(), self._checked(second, env)):
            warn_caller(
                f"the policy {self.name} answers the same observations in two ways: it is random "
                "or keeps state, so its results will not repeat. Its rows do not stay with one env",
                UserWarning,
            )

        def act(seen: Any) -> NDArray[np.float32]:
            actions = np.empty((rows_in(seen), env.action_dim), np.float32)
            for at in range(0, len(actions), feeder.rows):
                some = actions[at : at + feeder.rows]
                some[:] = self._checked(feeder.block(seen, at), env)[: len(some)]
            return actions

        return act

    def metrics(
        self,
        courses: Track | GateSequence,
        pace: bool = False,
        progress: Callable[[int, int], object] | None = None,
    ) -> dict[str, NDArray[np.float32]]:
        """`finished` and `progress` of each course, and perhaps `pace`. NaN where it is invalid."""
        rules = Rules(self, line=pace, device=str(courses.layout.device))
        outcomes, _ = run_all(rules, courses_of(courses), None, progress or (lambda *_: None))
        return {
            name: np.array([getattr(o, name) if o.course.valid else None for o in outcomes], "f4")
            for name in DRIVEN
            if pace or name != "pace"
        }

    def _checked(self, block: Any, env: RaceEnv[Any]) -> NDArray[np.float32]:
        assert self._function is not None
        try:
            given = self._function(block)
        except (Exception, SystemExit) as error:
            is_of_shape = isinstance(error, IndexError | KeyError) or any(
                word in str(error).lower() for word in ("shape", "dimension", "size", "unpack")
            )
            hint = f"; {self._observed(env)}" * is_of_shape
            said = in_one_line(error, self.files)
            raise PolicyError(f"the policy {self.name} raised {said}{hint}") from error
        wanted = rows_in(block), env.action_dim
        try:
            actions = np.asarray(given.detach() if hasattr(given, "detach") else given, np.float32)
            found = f"the shape {actions.shape}" if actions.ndim else f"{given!r:.60}"
        except (TypeError, ValueError, RuntimeError):
            actions, found = np.empty(0, np.float32), f"a {type(given).__name__} that is no array"
        if actions.shape != wanted:
            *others, last = env.vehicle.action_names
            meaning = "one for each rotor" if "rotor" in last else f"{', '.join(others)} and {last}"
            raise PolicyError(
                f"the policy {self.name} must return actions of the shape {wanted} for "
                f"observations of the shape {described(block)}: {meaning}; got {found}"
            )
        if not np.isfinite(actions).all():
            row, column = np.argwhere(~np.isfinite(actions))[0]
            value = "NaN" if np.isnan(actions[row, column]) else "infinity"
            raise PolicyError(f"the policy {self.name} returned {value} for action {column}")
        return actions

    def _observed(self, env: RaceEnv[Any]) -> str:
        blocks = ", ".join(
            f"{name} {at.stop - at.start} [{at.start}:{at.stop}]"
            for name, at in env.observation_layout.items()
        )
        advice = (
            ". These are the env's defaults: describe_policy, or --env on the command line, "
            "gives it others"
        ) * (not self.env)
        parts = [f"{env.observation_dim} values: {blocks}"] * bool(blocks)
        for name, stack in env.pixels.items():
            images = " and ".join(env.pixel_layout[name])
            parts.append(f"{name!r} of the shape {stack.shape[1:]}, from {images}")
        return f"the observation has {'; and '.join(parts)}{advice}"
