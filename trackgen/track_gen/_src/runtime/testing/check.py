"""Puts a component through a few generations, steps and resets."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.runtime.components.declaration import declared
from track_gen._src.runtime.course.assembly import as_list, attach_all, check_producer, in_order
from track_gen._src.runtime.course.routing import Router
from track_gen._src.runtime.testing.memory import Memory, Snapshot, arrays_in
from track_gen._src.runtime.testing.watch import watching

_STEPS = 8


class ContractError(AssertionError):
    """A component breaks the contract. The message lists how."""


def check_component(
    component: Any,
    producer: Any,
    *,
    others: Iterable[Any] = (),
    inputs: Mapping[str, wp.array[Any]] | None = None,
) -> None:
    """Raise :class:`ContractError` unless `component` is fit for a course and for a graph.

    Its hot methods must not allocate, read back, wait, bypass their `ctx` or load kernels; nor
    write to the source or the inputs; nor touch an unmasked env; nor replay differently from how
    they run. Only `step` may read inputs, and `reset` must clear all state.

    Args:
        component: A new instance, which this uses up.
        producer: A generator of 2 envs or more. It is regenerated, so make one for the test.
        others: New instances of the components that it depends on.
        inputs: Arrays to bind. Missing ones are made up: vec3f inputs move along the course.
    """
    layout = check_producer(producer)
    if layout.num_envs < 2:
        raise ValueError(
            f"check_component needs 2 envs or more to test masks; got {layout.num_envs}"
        )
    refuse_capture(layout.device, "check_component")
    trial = _Trial(component, producer, in_order([*as_list(others, "others"), component]), inputs)
    # An offence that the first pass sees would derail a capture, so it ends the trial.
    for check in (trial.check_calls, trial.check_masks, trial.check_reset, trial.check_replay):
        check()
        if trial.problems:
            problems = "".join(f"\n- {problem}" for problem in dict.fromkeys(trial.problems))
            raise ContractError(f"{trial.name!r} breaks the component contract:{problems}")


class _Trial:
    def __init__(
        self,
        component: Any,
        producer: Any,
        components: dict[str, Any],
        inputs: Mapping[str, wp.array[Any]] | None,
    ) -> None:
        self.name, self.problems = declared(component, "name"), list[str]()
        self._component, self._producer, self._layout = component, producer, producer.layout
        self._ctx = LaunchContext.for_call(self._layout.device)
        attach_all(producer, components, self._ctx)
        self._result = declared(component, "result")
        self._others = [other for other in components.values() if other is not component]
        specs = dict(item for c in components.values() for item in declared(c, "inputs").items())
        given = dict(inputs or {})
        made = {
            name: self._made_up(spec.dtype, spec.slots)
            for name, spec in specs.items()
            if name not in given and spec.default not in given
        }
        self._moving = [array for array in made.values() if array.dtype is wp.vec3f]
        Router(components, ()).bind(given | made)
        self._inputs = Memory(arrays_in(given | made, "inputs"))
        self._envs = np.arange(self._layout.num_envs) % 2 == 0
        self._mask: wp.array[int] = wp.array(
            self._envs.astype(np.int32), device=self._layout.device
        )
        self._all = wp.ones(self._layout.num_envs, int, self._layout.device)
        foreign = arrays_in(producer.result, "source") | arrays_in(self._others, "others")
        self._foreign = Memory(foreign | arrays_in([self._mask, self._all], "mask"), [self._inputs])
        self._own = Memory(arrays_in(component, "self"), [self._foreign, self._inputs])
        self._shown = Memory(arrays_in(self._result, "result"), [self._foreign, self._inputs])
        self._calls: dict[str, Callable[[], Any]] = {
            "on_generate": lambda: component.on_generate(self._ctx, self._mask),
            "step": lambda: component.step(self._ctx),
            "reset": lambda: component.reset(self._ctx, self._mask),
        }
        self._first_run = [] if self._offends() else self._restart()

    def check_calls(self) -> None:
        for method, call in self._calls.items():
            before = self._foreign.read(), self._inputs.read()
            returned = call()
            for memory, was in zip((self._foreign, self._inputs), before, strict=True):
                self._blame(f"{method} writes to", memory.differing(was, memory.read()))
            if method == "step" and returned is not self._result:
                self.problems.append("step does not return result")
            if declared(self._component, "result") is not self._result:
                self.problems.append(f"{method} replaces result")

    def check_masks(self) -> None:
        self._drive()
        if self._restart(reset=True) != self._first_run:
            self.problems.append("the same steps give other results after reset: state is left")
        self._producer.enqueue(self._ctx, advance=True, mask=self._mask)
        for other in self._others:
            other.on_generate(self._ctx, self._mask)
        for method in ("on_generate", "reset"):
            before = self._own.read()
            after = self._outcome(before, self._calls[method])
            touched = self._own.differing(before, after, ~self._envs)
            self._blame(f"{method} changes an unmasked env in", touched)
            inputs = self._inputs.read()
            self._inputs.write({path: data ^ 0x55 for path, data in inputs.items()})
            scrambled = self._outcome(before, self._calls[method])
            self._inputs.write(inputs)
            self._blame(
                f"{method} reads a bound input, into", self._own.differing(after, scrambled)
            )
            self._own.write(after)
        masked = self._own.read()
        self._component.on_generate(self._ctx, None)
        stale = self._own.differing(masked, self._own.read(), self._envs)
        shown = {array.ptr for array in self._shown.arrays.values()}
        stale = [path for path in stale if self._own.arrays[path].ptr in shown]
        # A result that changes on every call, such as a count of them, is not stale.
        again = self._own.read()
        self._component.on_generate(self._ctx, None)
        restless = self._own.differing(again, self._own.read())
        self._blame("on_generate skips a masked env in", sorted(set(stale) - set(restless)))

    def check_reset(self) -> None:
        self._drive()
        before = self._own.read()
        whole = self._outcome(before, lambda: self._component.reset(self._ctx, self._all))
        if not declared(self._component, "stateful"):
            self._blame("stateful is False, yet reset changes", self._own.differing(before, whole))
        part = self._outcome(before, self._calls["reset"])
        self._blame("reset skips a masked env in", self._own.differing(whole, part, self._envs))

    def check_replay(self) -> None:
        def run() -> None:
            for method in ("step", "on_generate", "reset", "step"):
                self._calls[method]()

        self._drive()
        self._move(_STEPS)
        before = self._own.read()
        with wp.ScopedCapture(self._layout.device, self._ctx.stream) as capture:
            run()
        self._blame("recording already changes", self._own.differing(before, self._own.read()))
        # Inputs that change after the recording show up values that were read on the host.
        self._move(_STEPS + 1)
        eager = self._outcome(before, run, run)
        replays = [lambda: wp.capture_launch(capture.graph, self._ctx.stream)] * 2
        replayed = self._outcome(before, *replays)
        self._blame("a replay differs from a direct run in", self._own.differing(eager, replayed))

    def _offends(self) -> bool:
        """Watch each hot method's first two calls, and put the memory back."""
        before = self._own.read()
        calls = [*self._calls.items()] * 2
        calls.append(("on_generate", lambda: self._component.on_generate(self._ctx, None)))
        for method, call in calls:
            offences: list[str] = []
            with watching(offences.append):
                call()
            self.problems += [f"{method} {offence}" for offence in offences]
        self._own.write(before)
        return bool(self.problems)

    def _made_up(self, dtype: Any, slots: int) -> wp.array[Any]:
        value: object = wp.quat_identity() if dtype is wp.quatf else 0.02
        if wp.types.type_is_int(dtype):
            value = 1
        array: wp.array[Any] = wp.full(
            self._layout.num_envs * slots, value, dtype, self._layout.device
        )
        return array

    def _move(self, step: int) -> None:
        """Put the made-up positions a little way along each course, and slightly beside it."""
        source, num_envs = self._producer.result, self._layout.num_envs
        line = getattr(source, "center", None) or getattr(source, "position", None)
        points = np.full((num_envs, 3), 0.01 * step)
        if line is not None:
            rows = np.nan_to_num(line.numpy()).reshape(num_envs, -1, 3)
            points = rows[np.arange(num_envs), step % np.maximum(source.count.numpy(), 1)] + 0.002
        for array in self._moving:
            array.assign(np.repeat(points, array.size // num_envs, axis=0).astype(np.float32))

    def _drive(self) -> list[list[bytes]]:
        results = []
        for step in range(_STEPS):
            self._move(step)
            for component in (*self._others, self._component):
                component.step(self._ctx)
            results.append([data.tobytes() for data in self._shown.read().values()])
        return results

    def _restart(self, reset: bool = False) -> list[list[bytes]]:
        for component in (*self._others, *([self._component] if reset else [])):
            component.reset(self._ctx, self._all)
        return self._drive()

    def _outcome(self, start: Snapshot, *calls: Callable[[], Any]) -> Snapshot:
        self._own.write(start)
        for call in calls:
            call()
        return self._own.read()

    def _blame(self, offence: str, paths: list[str]) -> None:
        if paths:
            self.problems.append(f"{offence} {', '.join(paths)}")
