"""What two environments must have in common for the state of one to suit the other."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from track_gen._src.sim.tasks.state.snapshot import StateError
from track_gen._src.study.settings.settings import Settings


def as_json(value: object) -> Any:
    """As it would come back from a file."""
    return json.loads(json.dumps(value, default=_plain))


def design_of(env: Any) -> dict[str, Any]:
    producer = env.course.generator
    courses = _knobs(Settings(producer.config)) if env.settings else {"pool": producer.digest}
    return {"environment": env._kind, "courses": courses, **env._design}


def check_design(saved: Mapping[str, Any], env: Any) -> None:
    """A later release may know more about itself than the one that saved."""
    own = design_of(env)
    for name, theirs in saved.items():
        if (ours := own.get(name)) == theirs:
            continue
        if isinstance(ours, dict) and isinstance(theirs, dict):
            keys = {**theirs, **ours} if name in ("courses", "randomize") else theirs
            if (key := next((k for k in keys if ours.get(k) != theirs.get(k)), None)) is None:
                continue
            name, theirs, ours = f"{name}[{key!r}]", theirs.get(key), ours.get(key)
        raise StateError(
            f"the state is from another kind of environment: its {name} is {theirs!r:.100}, "
            f"and here it is {ours!r:.100}"
        )


def _knobs(settings: Settings) -> Any:
    knobs = settings.as_record()["knobs"]
    return as_json({k: v for k, v in knobs.items() if k not in ("num_envs", "device")})


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return dict(value) if isinstance(value, Mapping) else sorted(value)
