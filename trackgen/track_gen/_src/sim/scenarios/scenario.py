"""A task of one's own: the class to derive from."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from track_gen._src.core.checks import check_count
from track_gen._src.sim.scenarios.stage import Stage

_PLAIN = bool, int, float, str, type(None)


class Scenario:
    """What an environment does besides moving its vehicle: pass one as ``scenario=``.

    The environment calls :meth:`setup` on a copy, which it keeps as its `scenario`.
    """

    blocks: ClassVar[Mapping[str, int]] = {}
    """The sizes of the blocks that it adds to the observation, by name."""
    privileged_blocks: ClassVar[Mapping[str, int]] = {}
    """The same for ground truth, which is observed only if `observe` names it."""
    usual_blocks: ClassVar[bool] = True
    """Whether the environment's usual blocks, such as `state`, are still observed by default."""
    defaults: ClassVar[Mapping[str, Any]] = {}
    """Its own defaults for the environment's `dt`, `max_steps` and sensors."""

    def setup(self, stage: Stage) -> None:
        """Ask the `stage` for entities and arrays, and say which kernels run when."""
        raise NotImplementedError(f"{type(self).__name__} must define setup(self, stage)")

    def __setattr__(self, name: str, value: object) -> None:
        """Kernels were given the first value, and would silently go on with it."""
        if vars(self).get("_in_use") and name in vars(self):
            raise AttributeError(f"{name} is fixed once the scenario is in an env: build another")
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_in_use"}


def checked_scenario(given: object) -> Scenario | None:
    """A copy that the caller's later changes cannot touch."""
    if given is None:
        return None
    if not isinstance(given, Scenario):
        got = f"{given!r:.60}"
        if isinstance(given, type) and issubclass(given, Scenario):
            got = f"the class itself: call it, as in {given.__name__}()"
        raise TypeError(f"scenario must be a Scenario or None; got {got}")
    for name, size in {**given.blocks, **given.privileged_blocks}.items():
        check_count(f"the size of the scenario's block {name!r}", size)
    return copy.copy(given)


def with_defaults(
    scenario: Scenario | None, usual: Sequence[str], **given: Any
) -> tuple[list[str], dict[str, Any]]:
    """The blocks that are usual with the scenario, and `given` with its defaults filled in."""
    if scenario is None:
        return [*usual], given
    for name, default in scenario.defaults.items():
        if name not in given:
            raise ValueError(f"the scenario's defaults may hold {list(given)}; got {name!r:.60}")
        if given[name] == "auto" if name == "max_steps" else given[name] is None:
            given[name] = default
        elif isinstance(default, Mapping) and given[name] is not False:
            own = {} if given[name] is True else given[name]
            given[name] = {**default, **own} if isinstance(own, Mapping) else own
    return [*(usual if scenario.usual_blocks else ()), *scenario.blocks], given


def design_of_scenario(scenario: Scenario | None) -> dict[str, Any] | None:
    """What a saved state must agree with: its name, and the plain values that it was given."""
    if scenario is None:
        return None
    plain = {name: value for name, value in vars(scenario).items() if _is_plain(value)}
    return {"class": type(scenario).__name__, **plain}


def set_up(scenario: Scenario, stage: Stage, taken: Sequence[str]) -> None:
    """`taken` names the environment's own blocks."""
    sizes = {**scenario.blocks, **scenario.privileged_blocks}
    for name, size in sizes.items():
        stage.blocks[name] = stage.array(name, float, size)
    scenario.setup(stage)
    for name in sizes.keys() & set(taken):
        raise ValueError(f"the scenario's block {name!r} needs a name other than {list(taken)}")
    vars(scenario)["_in_use"] = True


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list | tuple) else type(value) in _PLAIN
