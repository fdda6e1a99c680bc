"""What a consumer needs of a batch, so that any object with the right arrays will do."""

from collections.abc import Iterable
from typing import Any, Protocol, runtime_checkable

import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.results.batch import Layout


@runtime_checkable
class HasBand(Protocol):
    """A road: its two borders, and the line between them."""

    outer: wp.array[wp.vec3f]
    """`[num_envs * stride]` the border that encloses more, in metres in the world frame."""
    center: wp.array[wp.vec3f]
    """`[num_envs * stride]` the centerline, in metres in the world frame."""
    inner: wp.array[wp.vec3f]
    """`[num_envs * stride]` the other border, in metres in the world frame."""
    count: wp.array[int]
    """`[num_envs]` number of points that each env has."""


@runtime_checkable
class HasCenterline(Protocol):
    """A line with directions and distances along it."""

    center: wp.array[wp.vec3f]
    """`[num_envs * stride]` the centerline, in metres in the world frame."""
    tangent: wp.array[wp.vec3f]
    """`[num_envs * stride]` unit directions of travel in the world frame, slope included."""
    arclen: wp.array[float]
    """`[num_envs * stride]` distance along the 3D centerline from point 0, in metres."""
    length: wp.array[float]
    """`[num_envs]` 3D length of a lap, in metres."""
    count: wp.array[int]
    """`[num_envs]` number of points that each env has."""


@runtime_checkable
class HasGates(Protocol):
    """Gate centres, in flying order."""

    position: wp.array[wp.vec3f]
    """`[num_envs * stride]` centres of the openings, in metres in the world frame."""
    count: wp.array[int]
    """`[num_envs]` number of gates that each env has."""


@runtime_checkable
class HasGateFrames(HasGates, Protocol):
    """Gates with a plane and a square opening."""

    forward: wp.array[wp.vec3f]
    """`[num_envs * stride]` unit normals of the gates' planes, in the world frame."""
    half_size: wp.array[float]
    """`[num_envs * stride]` half the side of each square opening, in metres."""
    left: wp.array[wp.vec3f]
    """`[num_envs * stride]` middle of the opening's left edge, in metres in the world frame."""
    right: wp.array[wp.vec3f]
    """`[num_envs * stride]` middle of the opening's right edge, in metres in the world frame."""


@runtime_checkable
class HasCheckpoints(Protocol):
    """Openings to be crossed in order."""

    position: wp.array[wp.vec3f]
    """`[num_envs * stride]` centres of the openings, in metres in the world frame."""
    left: wp.array[wp.vec3f]
    """`[num_envs * stride]` one end of each opening, in metres in the world frame."""
    right: wp.array[wp.vec3f]
    """`[num_envs * stride]` the other end, in metres in the world frame."""
    tangent: wp.array[wp.vec3f]
    """`[num_envs * stride]` unit directions in which to pass, in the world frame."""
    up_half: wp.array[float]
    """`[num_envs * stride]` half the height of each opening, in metres; 1e30 for no ceiling."""
    count: wp.array[int]
    """`[num_envs]` number of checkpoints that each env has."""


@runtime_checkable
class HasValid(Protocol):
    """A flag that is 0 for the envs without a usable course."""

    valid: wp.array[int]
    """`[num_envs]` 1 for a usable course, and otherwise 0."""


@runtime_checkable
class HasGeneration(Protocol):
    """A number that changes when an env gets another course."""

    generation: wp.array[int]
    """`[num_envs]` a number for each course, such as the epoch at which it was built."""


class HasTopology(Protocol):
    """How a road joins up. A source without these has closed roads that never cross."""

    open: wp.array[int]
    """`[num_envs]` 1 where the last point does not join the first."""
    crossings: wp.array[int]
    """`[num_envs]` number of places where the road passes over or through itself."""


_PER_ENV: dict[str, Any] = {"length": wp.float32}
_PER_ENV |= dict.fromkeys(("count", "valid", "generation", "open", "crossings"), wp.int32)
_VECTORS = ("outer", "center", "inner", "tangent", "position", "forward", "left", "right")
_PER_POINT: dict[str, Any] = dict.fromkeys(_VECTORS, wp.vec3f)
_PER_POINT |= dict.fromkeys(("arclen", "half_size", "up_half", "half_width"), wp.float32)


def check_source(
    source: object,
    *requires: type,
    optional: Iterable[type] = (),
    consumer: str = "the consumer",
    topology: str = "closed",
    fallback: Layout | None = None,
) -> Layout:
    """Check `source` against protocols, and return its layout.

    Every member of `requires` must be there (TypeError). Those, and the members of `optional`
    that are there, must fit one layout (ValueError): the source's own, else the one that its
    arrays imply, with `fallback` for whatever they leave open. In a protocol of your own, members
    whose names the library does not use only have to exist.
    """
    kind = type(source).__name__
    for protocol in requires:
        if missing := [n for n in members_of(protocol) if getattr(source, n, None) is None]:
            raise TypeError(
                f"{consumer} needs a source with the members of {protocol.__name__}; "
                f"got a {kind} without {', '.join(missing)}"
            )
    names = [name for protocol in (*requires, *optional) for name in members_of(protocol)]
    arrays = {
        name: array
        for name in names
        if (name in _PER_ENV or name in _PER_POINT)
        and (array := getattr(source, name, None)) is not None
    }
    for name, array in arrays.items():
        if not isinstance(array, wp.array) or array.size == 0:
            found = "an empty one" if isinstance(array, wp.array) else type(array).__name__
            raise ValueError(f"{consumer}: {kind}.{name} must be a wp.array with data; got {found}")
    layout = getattr(source, "layout", None)
    if not isinstance(layout, Layout):
        layout = _implied_layout(arrays, fallback, consumer)
    for name, array in arrays.items():
        size = layout.num_envs * (1 if name in _PER_ENV else layout.stride)
        dtype = _PER_ENV.get(name) or _PER_POINT[name]
        check_array(f"{consumer}: {kind}.{name}", array, dtype, size, layout.device)
    if topology == "closed" and not layout.closed:
        raise ValueError(f"{consumer} needs closed loops; got a {kind} with layout.closed=False")
    return layout


def members_of(protocol: type) -> list[str]:
    bases = [base for base in reversed(protocol.__mro__) if base.__module__ != "typing"]
    names = [name for base in bases for name in getattr(base, "__annotations__", {})]
    names += [n for base in bases for n, v in vars(base).items() if isinstance(v, property)]
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]


def _implied_layout(
    arrays: dict[str, wp.array[Any]], fallback: Layout | None, consumer: str
) -> Layout:
    per_env = [array for name, array in arrays.items() if name in _PER_ENV]
    per_point = [array for name, array in arrays.items() if name in _PER_POINT]
    if per_env:
        num_envs, device = per_env[0].shape[0], per_env[0].device
    elif fallback is not None:
        num_envs, device = fallback.num_envs, fallback.device
    else:
        raise TypeError(f"{consumer} needs a source with a layout or a count; got neither")
    if per_point:
        return Layout(num_envs, max(per_point[0].shape[0] // num_envs, 1), per_point[0].device)
    return Layout(num_envs, fallback.stride if fallback else 1, device)
