"""What travels with a policy: its env's arguments, and the settings that it was trained on."""

import dataclasses
import json
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.drafts import draft_in
from track_gen._src.core.files.faults import Fault, faults_as
from track_gen._src.core.files.text import read_text
from track_gen._src.core.files.tree import parse_json
from track_gen._src.core.knobs import unknown_name
from track_gen._src.policy.errors import PolicyError
from track_gen._src.policy.races import OF_A_RACE
from track_gen._src.sim.sensors.mount import Mount
from track_gen._src.sim.tasks.env import RaceEnv
from track_gen._src.sim.tasks.scene_env import SceneEnv
from track_gen._src.sim.tasks.sensor_options import has_depth
from track_gen._src.study.settings.files import load
from track_gen._src.study.settings.presets import PRESETS, preset
from track_gen._src.study.settings.settings import Settings

VERSION = 1
SUFFIX = ".policy.json"
SENSORS = ("lidar", "probes", "imu", "camera", "cameras", "pixels", "landmarks")
_GEOMS = ("parts", "scenery")
_ARGUMENTS = (
    "observe",
    "vehicle",
    "dt",
    "randomize",
    "task",
    "gate_motion",
    "bodies",
    *SENSORS,
    *_GEOMS,
    *OF_A_RACE,
)
OF_A_RUN = ("num_envs", "new_courses", "max_steps", "seed", "device", "curriculum")
_USUAL_GEOMS = {"walls", "road", "frames", "ground", "file obstacles", "agents"}

TrainedOn = Settings | str | os.PathLike[str] | None


@dataclass(frozen=True)
class Card:
    env: Mapping[str, Any] = field(default_factory=dict)
    trained_on: Settings | None = None

    def over(self, other: "Card") -> "Card":
        return Card({**other.env, **self.env}, self.trained_on or other.trained_on)

    def as_json(self) -> str:
        trained_on = self.trained_on and self.trained_on.as_record()
        record = {"version": VERSION, "env": self.env, "trained_on": trained_on}
        return json.dumps(record, indent=2, default=_plain) + "\n"


def card_of(env: object, trained_on: object = None) -> Card:
    """From an env or its arguments, and from settings, their record or file, or a preset's name."""
    if isinstance(env, RaceEnv):
        return card_of(_arguments_of(env), trained_on or env.settings)
    if not isinstance(env, Mapping):
        raise PolicyError(f"env must be an environment or a dict of its arguments; got {env!r:.60}")
    arguments = {name: value for name, value in env.items() if name not in OF_A_RUN}
    courses = arguments.pop("courses", None)
    if isinstance(courses, Settings) or (isinstance(courses, str) and courses in PRESETS):
        trained_on = trained_on or courses
    for name in arguments:
        if name not in _ARGUMENTS:
            raise PolicyError(f"env: {unknown_name(name, _ARGUMENTS, 'argument')}")
    try:
        for name in SENSORS:  # those of named cameras stay dicts, which a camera takes too
            options = arguments.get(name)
            if isinstance(options, Mapping) and isinstance(options.get("mount"), Mapping):
                mount = Mount(**options["mount"])
                if options["mount"].keys() == vars(mount).keys():  # else the env fills it in
                    arguments[name] = {**options, "mount": mount}
    except (TypeError, ValueError) as error:
        raise PolicyError(f"env: {name}'s mount: {error}") from None
    settings = _settings(trained_on)
    if settings and settings.config.device != "cpu":  # it may be evaluated where there is no GPU
        settings = settings.with_values(device="cpu")
    return Card(arguments, settings)


def card_on(function: object) -> Card:
    return card_of(getattr(function, "env_kwargs", {}), getattr(function, "trained_on", None))


def card_in(text: str, origin: str | Path) -> Card:
    with faults_as(PolicyError, origin):
        record = parse_json(text).value
        if not isinstance(record, dict):
            raise Fault('must hold a table with the keys "version", "env" and "trained_on"')
        if (version := record.get("version", VERSION)) != VERSION:
            raise Fault(
                f"has version {version!r:.60}, and this TrackGen reads the number {VERSION}"
            )
        for key in record.keys() - (keys := ("version", "env", "trained_on")):
            raise Fault(unknown_name(key, keys, "key"))
        try:
            return card_of(record.get("env", {}), record.get("trained_on"))
        except PolicyError as error:
            raise Fault(str(error)) from None


def card_beside(path: Path) -> Card:
    if not os.path.lexists(sidecar := path.with_suffix(SUFFIX)):
        return Card()
    with faults_as(PolicyError, sidecar):
        text = read_text(sidecar, "document_bytes")
    return card_in(text, sidecar)


def describe_policy(
    target: Callable[..., Any] | str | os.PathLike[str],
    env: RaceEnv[Any] | Mapping[str, Any],
    trained_on: TrainedOn = None,
) -> None:
    """Have the arguments of `env` travel with a policy, so that it is evaluated as it was trained.

    Args:
        target: A function, which gets the attributes `env_kwargs` and `trained_on`; or the path of
            a policy such as `driver.onnx`, beside which `driver.policy.json` is written.
        env: An environment, or its keyword arguments. Those that only concern one run, such as
            `num_envs`, `seed` and `max_steps`, are left out.
        trained_on: Settings, a settings file or a preset's name. By default those of `env`.
    """
    card = card_of(env, trained_on)
    if callable(target):
        vars(target).update(env_kwargs=dict(card.env), trained_on=card.trained_on)
        return
    if Path(target).suffix.lower() not in (".onnx", ".zip", ".py"):
        raise PolicyError(
            f"target must be a function, or a path that ends in .onnx, .zip or .py; got {target!r}"
        )
    if not Path(target).is_file():
        raise PolicyError(f"{target} is not a file: save the policy first, and then describe it")
    text, sidecar = card.as_json(), Path(target).with_suffix(SUFFIX)
    try:
        with draft_in(sidecar.parent) as draft:
            (draft / sidecar.name).write_text(text, encoding="utf-8")
            (draft / sidecar.name).replace(sidecar)
    except OSError as error:
        raise PolicyError(f"cannot write {sidecar}: {error.strerror}") from None


def _arguments_of(env: RaceEnv[Any]) -> dict[str, Any]:
    """With every choice that the env made for its courses spelled out."""
    if isinstance(env, SceneEnv):
        raise PolicyError("env must be a CarEnv or a DroneEnv, as policies race; got a SceneEnv")
    if env.scenario is not None:
        warn_caller(
            f"the policy will be evaluated without the scenario {type(env.scenario).__name__}: "
            "only a function's env_kwargs, or env= in load_policy, can hold one",
            UserWarning,
        )
    usual = _USUAL_GEOMS | ({"cones"} if env.landmarks and env._recipe["parts"] is None else set())
    if others := [geom.name for geom in env.scene.geoms if geom.name not in usual]:
        warn_caller(
            f"the policy will be evaluated without {', '.join(others)}: only a function's "
            "env_kwargs, or env= in load_policy, can hold parts and scenery",
            UserWarning,
        )
    arguments: dict[str, Any] = {
        "observe": list(env._wanted),
        "vehicle": dataclasses.asdict(env.vehicle.parameters),
        "dt": env.dt,
        "task": dataclasses.asdict(env.task),
        **env._sensors.options,
    }
    if env.pixels and not has_depth(env._wanted):
        arguments["pixels"] = {k: v for k, v in arguments["pixels"].items() if k != "depth_scale"}
    for name, camera in env.cameras.items():  # a look may have changed since the env was built
        if name == "camera":
            arguments[name] = {**arguments[name], **camera._style()}
        else:
            named = arguments["cameras"]
            arguments["cameras"] = {**named, name: {**named[name], **camera._style()}}
    if env.race is not None:
        arguments |= {name: env._recipe[name] for name in OF_A_RACE}
        arguments["race"] = dataclasses.asdict(env.race.rules)
    if env._recipe["bodies"] is False:
        arguments["bodies"] = False
    elif env._sensors.cameras and env.bodies and any(env.bodies._models):
        warn_caller(
            "the policy will be evaluated with the built-in bodies: only a function's env_kwargs, "
            "or env= in load_policy, can hold your own",
            UserWarning,
        )
    if env._randomize:
        arguments["randomize"] = dict(env._randomize)
    if getattr(env, "_moving", False):
        arguments["gate_motion"] = dataclasses.asdict(vars(env)["_motion"])
    return arguments


def _settings(given: object) -> Settings | None:
    try:
        if given is None or isinstance(given, Settings):
            return given
        if isinstance(given, Mapping):
            return Settings.from_record(given)
        if isinstance(given, str | os.PathLike):
            return load(Path(given)) if Path(given).suffix else preset(str(given))
    except KeyError as error:
        raise PolicyError(
            'trained_on must have a "kind" of "tracks" or "gates", a "seed" and "knobs"; '
            f"it fails at {error}"
        ) from None
    except (TypeError, ValueError, AttributeError) as error:
        raise PolicyError(f"trained_on: {error}") from None
    raise PolicyError(
        f"trained_on must be Settings, a settings file or a preset's name; got {given!r:.60}"
    )


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    raise PolicyError(
        f"env: a file cannot hold a {type(value).__name__}; pass it as env= to load_policy"
    )
