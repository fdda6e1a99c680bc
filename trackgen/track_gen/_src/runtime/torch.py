"""Courses in a PyTorch loop, with no copies. Needs the `torch` extra."""

import contextlib
import dataclasses
import importlib
from collections.abc import Iterator
from typing import Any

import warp as wp

from track_gen._src.core.execution import CaptureError, LaunchContext, unconditional
from track_gen._src.core.execution import cuda as _cuda
from track_gen._src.runtime.components.declaration import declared
from track_gen._src.runtime.course.course import Course
from track_gen._src.runtime.course.result import StepResult


def _torch() -> Any:
    try:
        return importlib.import_module("torch")
    except ImportError:
        raise ImportError("this needs PyTorch: pip install 'trackgen-workbench[torch]'") from None


def from_tensor(tensor: Any, dtype: Any = None) -> wp.array[Any]:
    """A flat Warp array of `dtype` on a contiguous tensor's memory: `[E, 3]` as vec3f, say."""
    if not isinstance(tensor, _torch().Tensor):
        raise TypeError(f"tensor must be a torch.Tensor; got {type(tensor).__name__}")
    if not tensor.is_contiguous():
        raise ValueError("a tensor must be contiguous to be shared; got a strided view")
    try:
        array: wp.array[Any] = wp.from_torch(tensor.detach(), dtype, requires_grad=False)
    except RuntimeError:
        found = f"{list(tensor.shape)} {tensor.dtype}"
        wanted = getattr(dtype, "__name__", "a Warp type")
        raise ValueError(f"a {found} tensor cannot be read as {wanted}") from None
    return array.flatten()


def bind(course: Course, **tensors: Any) -> None:
    """Bind tensors as `Course.bind` does arrays. Each is read as the type of its input."""
    dtypes = {"position": wp.vec3f, "box_position": wp.vec3f, "orientation": wp.quatf}
    for component in course.components.values():
        for name, spec in declared(component, "inputs").items():
            dtypes[name] = spec.dtype
            dtypes.setdefault(spec.default or name, spec.dtype)
    arrays = {}
    for name, tensor in tensors.items():
        try:
            arrays[name] = from_tensor(tensor, dtypes.get(name))
        except (TypeError, ValueError) as error:
            raise type(error)(f"{name}: {error}") from None
    course.bind(**arrays)


def views(result: Any) -> Any:
    """Tensors on the memory of an array, or a dict of them for a result's fields.

    A `StepResult` gives one entry for each component, and `"valid"`. Results are overwritten in
    place, so take the views once, before the loop.
    """
    _torch()
    if isinstance(result, wp.array):
        return wp.to_torch(result, requires_grad=False)
    if isinstance(result, StepResult):
        members = {"valid": result.valid, **dict(result.items())}
    elif dataclasses.is_dataclass(result):
        members = {field.name: getattr(result, field.name) for field in dataclasses.fields(result)}
    else:
        raise TypeError(f"result must be a wp.array or a dataclass; got {type(result).__name__}")
    return {
        name: views(member)
        for name, member in members.items()
        if isinstance(member, wp.array) or dataclasses.is_dataclass(member)
    }


def retain(graph: Any, *objects: object) -> None:
    """Keep courses and arrays alive as long as a `torch.cuda.CUDAGraph` that reads them."""
    _cuda.retain(graph, *objects)


_unowned = type("Unowned", (), {})()


@contextlib.contextmanager
def registered(graph: Any = None, *, conditional: bool = False) -> Iterator[LaunchContext]:
    """Inside `torch.cuda.graph(graph)`, tell Warp of the capture. Untested on a GPU.

    Warp's own launches are then recorded too, and whatever a course reads lives as long as `graph`
    (for good, if that is None). With `conditional`, replays skip a masked regeneration that
    selects no env.
    """
    torch = _torch()
    if not _cuda.torch_is_capturing():
        raise CaptureError("registered() must be entered inside torch.cuda.graph(...)")
    ctx = LaunchContext.for_call(f"cuda:{torch.cuda.current_device()}", "torch")
    assert ctx.stream is not None
    with (
        ctx.scope(),
        _cuda.join_external_capture(ctx.stream, _unowned if graph is None else graph),
        contextlib.nullcontext() if conditional else unconditional(),
    ):
        yield ctx
