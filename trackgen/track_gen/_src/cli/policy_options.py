"""Options of the commands that run a policy."""

import argparse
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any, TypeVar

from track_gen.settings import Settings, SettingsError

if TYPE_CHECKING:
    from track_gen.policy import Policy

Result = TypeVar("Result")


def add_policy(parser: argparse.ArgumentParser, required: bool = True) -> None:
    group = parser.add_argument_group("policy")
    group.add_argument(
        "--policy",
        required=required,
        metavar="P",
        help="module:function, file.py:function, a .onnx file, a Stable-Baselines3 .zip, or "
        "autopilot[:PACE]",
    )
    group.add_argument(
        "--env",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an argument of the policy's environment, such as observe=motion,lidar or "
        "lidar.rays=32; may be repeated",
    )
    group.add_argument(
        "--trained-on", metavar="PRESET|FILE", help="the settings of its training courses"
    )


def policy_from(arguments: argparse.Namespace) -> "Policy":
    from track_gen._src.policy.races import refuse_fixed_rules
    from track_gen.policy import load_policy  # few commands need the simulation

    policy = aside(lambda: load_policy(arguments.policy, trained_on=arguments.trained_on))
    env: dict[str, Any] = dict(policy.env)
    for assignment in arguments.env:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise SettingsError(f"--env needs NAME=VALUE, such as dt=0.02; got {assignment!r:.80}")
        name, _, option = key.strip().replace("-", "_").partition(".")
        value = _value(name, text.strip())
        if name == "race":
            refuse_fixed_rules({option: value} if option else value)
        env[name] = _options(env.get(name)) | {option: value} if option else value
    return load_policy(policy, env=env)


def optional_policy(arguments: argparse.Namespace) -> "Policy | None":
    if arguments.policy is not None:
        return policy_from(arguments)
    if arguments.env or arguments.trained_on:
        raise SettingsError("--env and --trained-on need --policy P")
    return None


def starting_point(arguments: argparse.Namespace, policy: "Policy | None") -> Settings | None:
    """What the policy was trained on, unless the options name other settings."""
    is_named = arguments.settings or arguments.preset is not None or arguments.like
    return None if policy is None or is_named else policy.trained_on


def aside(work: Callable[[], Result]) -> Result:
    """What a policy prints goes to standard error, where it cannot spoil the results."""
    with redirect_stdout(sys.stderr):
        return work()


def _options(given: Any) -> dict[str, Any]:
    if isinstance(given, str):
        return {"model": given}
    if hasattr(given, "__dataclass_fields__"):
        return {name: getattr(given, name) for name in given.__dataclass_fields__}
    return dict(given) if isinstance(given, dict) else {}


def _value(name: str, text: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except (ValueError, RecursionError):
        return text.replace(",", " ").split() if name == "observe" else text
