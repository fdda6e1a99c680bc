"""Copies between an environment's live arrays and an `EnvState`."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs.held import changed
from track_gen._src.runtime.shared.utility import run_masked
from track_gen._src.sim.tasks.race.entry import checked_rules
from track_gen._src.sim.tasks.state import inventory
from track_gen._src.sim.tasks.state.design import as_json, check_design, design_of
from track_gen._src.sim.tasks.state.snapshot import Arrays, EnvState, StateError


class _Mirror:
    """Live arrays as NumPy's, with a struct split into its members. On the CPU they are views."""

    def __init__(self, live: inventory.Live, num_envs: int | None = None) -> None:
        self._pairs = [(array, array.numpy()) for array in live.values()]
        self.arrays: dict[str, NDArray[Any]] = {}
        for name, (_, host) in zip(live, self._pairs, strict=True):
            rows = host.reshape(num_envs, -1, *host.shape[1:]) if num_envs else host
            self.arrays.update(_members(name, rows))

    def check(self, given: Arrays, first_axis: int) -> None:
        for name, own in self.arrays.items():
            if name not in given:
                if name.startswith(inventory.OPTIONAL + inventory.ZERO_IF_ABSENT):
                    continue
                raise StateError(f"the state does not suit this environment: it lacks {name}")
            got, wanted = (f"{a.dtype} {list(a.shape[first_axis:])}" for a in (given[name], own))
            if got != wanted:
                raise StateError(
                    f"the state does not suit this environment: its {name} is {got}, not {wanted}"
                )

    def write(self, given: Arrays, to: Any, source: Any) -> None:
        for name, own in self.arrays.items():
            if name in given:
                own[to] = given[name][source]
            elif name.startswith(inventory.ZERO_IF_ABSENT):
                own[to] = 0
        for array, host in self._pairs:
            if not array.device.is_cpu:
                array.assign(host)


def _members(name: str, values: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    if values.dtype.names is None:
        yield name, values
    for member in values.dtype.names or ():
        yield from _members(f"{name}.{member}", values[member])


def take(env: Any, envs: NDArray[np.intp] | None) -> EnvState:
    """Of `envs`, or of the whole batch with what its envs share."""
    wp.synchronize_device(env.device)
    rows = _Mirror(inventory.per_env(env), env.num_envs).arrays
    if envs is not None:
        return EnvState(len(envs), design_of(env), {n: a[envs] for n, a in rows.items()}, {}, {})
    shared = _Mirror(inventory.shared(env)).arrays
    rules = {"task": env.task, "vehicle": env.vehicle.parameters, "new_courses": env.new_courses}
    rules |= {"race": env.race.rules} if env.race else {}
    rules |= {"looks": _looks(env)}
    rows, shared = ({name: a.copy() for name, a in part.items()} for part in (rows, shared))
    return EnvState(env.num_envs, design_of(env), rows, shared, as_json(rules))


def restore(env: Any, state: EnvState, envs: NDArray[np.intp] | None) -> None:
    """Everything is checked before anything is written."""
    check_design(state._design, env)
    whole = envs is None and bool(state._rules)
    envs = np.arange(env.num_envs) if envs is None else envs
    if state.num_envs not in (env.num_envs, len(envs), 1):
        selected = f", {len(envs)} for the mask," * (len(envs) < env.num_envs)
        raise StateError(
            f"the state must hold {env.num_envs} envs{selected} or one; got {state.num_envs}"
        )
    if has_lines := "line.mark" in state._rows:
        env.racing_line()
    wp.synchronize_device(env.device)
    rows, ctx = _Mirror(inventory.per_env(env), env.num_envs), LaunchContext.for_call(env.device)
    rows.check(state._rows, 1)
    if whole:
        _restore_shared(env, state, ctx)
    rows.write(state._rows, envs, envs if state.num_envs == env.num_envs else slice(None))
    mask = env._masks(np.isin(np.arange(env.num_envs), envs), ctx)
    env._refresh_parts(ctx, mask)
    env._stage._place_entities(ctx)
    env.course_ids(ctx=ctx)  # a curriculum's report reads them in place
    if not has_lines:
        env._update_lines(ctx, mask)
    run_masked(env.course._regeneration._count, ctx, mask)  # recorders and spies look again
    wp.synchronize_device(env.device)


def _looks(env: Any) -> dict[str, Any]:
    return {camera.name: camera._style() for camera in env._sensors.by_prefix.values()}


def _restyle(env: Any, looks: Mapping[str, Any]) -> None:
    for camera in env._sensors.by_prefix.values():
        if style := looks.get(camera.name):
            camera.renderer.look, camera.renderer.randomize = style["look"], style["randomize"]


def _restore_shared(env: Any, state: EnvState, ctx: LaunchContext) -> None:
    shared, rules, nominal = _Mirror(inventory.shared(env)), state._rules, env.vehicle.parameters
    shared.check(state._shared, 0)
    looks = _looks(env)
    try:
        task, new_courses = changed("task", env.task, rules["task"]), bool(rules["new_courses"])
        race = env.race and checked_rules(rules["race"], env.race.rules, env.num_agents)
        _restyle(env, rules.get("looks", {}))
        env.vehicle._table.set_nominal(saved := changed("vehicle", nominal, rules["vehicle"]))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        _restyle(env, looks)
        raise StateError(f"the state's task, look or vehicle is damaged: {error}") from None
    vars(nominal).update(dataclasses.asdict(saved))
    if task != env.task:
        env.task = task
    if race and race != env.race.rules:
        env.race.rules = race
    env.new_courses = new_courses
    shared.write(state._shared, ..., ...)
    for geom in inventory.posed_geoms(env):
        geom._write(ctx, {}, int(geom._arrays["scene_offsets"].numpy()[-1]))
    for rigs in inventory.rig_geoms(env):
        rigs.update(ctx=ctx)
