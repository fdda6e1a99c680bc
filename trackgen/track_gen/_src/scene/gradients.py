"""Distances that PyTorch can differentiate.

The kernel finds each point's nearest element, and the gradient there. The tangent plane that these
give, written in torch, has the same first derivatives as the distance itself.
"""

import contextlib
import importlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol, runtime_checkable

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.scene.table import GeomTable


@runtime_checkable
class _Posed(Protocol):
    """A geom whose poses and scales can be replaced for the length of a query."""

    index: int
    count: int
    poses: wp.array[wp.mat44]
    scales: wp.array[float]

    def update(self, **arrays: Any) -> None: ...


def query_with_gradients(
    table: GeomTable,
    run: Callable[..., list[Any]],
    points: Any,
    offsets: Any,
    poses: Any,
    scales: Any,
    options: dict[str, Any],
) -> tuple[Any, Any, Any]:
    """`run` is the query on Warp arrays, which this makes differentiable."""
    try:
        torch = importlib.import_module("torch")
    except ImportError:
        raise ImportError("this needs PyTorch: pip install 'trackgen-workbench[torch]'") from None
    if taken := options.keys() & {"out", "stream", "ctx"}:
        raise TypeError(f"query_sdf_torch() takes no {min(taken)}: torch provides that")

    def check(name: str, tensor: Any, shape: tuple[int, ...] | None) -> None:
        if not isinstance(tensor, torch.Tensor) or not tensor.is_floating_point():
            raise TypeError(f"{name} must be a floating-point torch.Tensor; got {tensor!r:.60}")
        right = tensor.shape[-1:] == (3,) if shape is None else tensor.shape == shape
        if not right or str(tensor.device) != table.device.alias:
            wanted = f"{'[..., 3]' if shape is None else list(shape)} on {table.device}"
            found = f"{list(tensor.shape)} on {tensor.device}"
            raise ValueError(f"{name} must have the shape {wanted}; got {found}")

    def shared(tensor: Any, dtype: Any) -> Any:
        if not isinstance(tensor, torch.Tensor):
            return tensor
        if dtype is wp.int32:
            if tensor.is_floating_point():
                raise TypeError(f"offsets, indices and masks must be integers; got {tensor.dtype}")
            return wp.from_torch(tensor.to(torch.int32).reshape(-1).contiguous(), dtype)
        return wp.from_torch(tensor.detach().float().contiguous(), dtype, requires_grad=False)

    check("points", points, None)
    overrides: dict[_Posed, dict[str, Any]] = {}
    for key, given, shape in (("poses", poses, (4, 4)), ("scales", scales, ())):
        if not isinstance(given, Mapping | None):
            raise TypeError(f"{key} must map geoms to tensors; got a {type(given).__name__}")
        for geom, tensor in (given or {}).items():
            if geom not in table.owners or not isinstance(geom, _Posed):
                raise ValueError(f"{key} must be for posed geoms of this scene; got {geom!r:.60}")
            check(f"{key}[{geom!r}]", tensor, (geom.count, *shape))
            overrides.setdefault(geom, {})[key] = tensor

    flat = points.reshape(-1, 3)
    for key in options.keys() & {"scene_indices", "query_mask"}:
        options[key] = shared(options[key], wp.int32)
    ctx = LaunchContext.for_call(table.device, "torch")
    dtypes = {"poses": wp.mat44, "scales": wp.float32}
    with ctx.scope(), contextlib.ExitStack() as stack:
        for geom, given in overrides.items():
            arrays = {key: shared(tensor, dtypes[key]) for key, tensor in given.items()}
            stack.enter_context(_standing_in(geom, arrays))
        found = run(shared(flat, wp.vec3), shared(offsets, wp.int32), 6, **options)
    distance, normal, closest, owner, element, slope = (wp.to_torch(array) for array in found)
    distance, normal, closest = (t.to(points.dtype) for t in (distance, normal, closest))

    gradient = normal * slope[:, None]
    plane = (gradient * torch.where((owner >= 0)[:, None], flat, 0.0)).sum(1)
    for geom, given in overrides.items():
        mine = torch.nonzero(owner == geom.index)[:, 0]
        used = {"poses": wp.to_torch(geom.poses), "scales": wp.to_torch(geom.scales), **given}
        pose, scale = (used[key][element[mine].long()].to(points.dtype) for key in dtypes)
        turn, offset = pose[:, :3, :3], flat[mine].detach() - pose[:, :3, 3]
        own_gradient = torch.linalg.solve(turn.detach(), gradient[mine])
        along = (torch.einsum("nij,nj->ni", turn, own_gradient) * offset).sum(1)
        # Scaling an element moves its tangent plane in proportion to that plane's offset.
        growth = ((distance[mine] - along) / scale).detach()
        plane = plane.index_add(0, mine, along + growth * scale)
    sdf = distance + (plane - plane.detach())
    return sdf.reshape(points.shape[:-1]), normal.view(points.shape), closest.view(points.shape)


@contextlib.contextmanager
def _standing_in(geom: _Posed, arrays: dict[str, Any]) -> Iterator[None]:
    own = {key: wp.clone(getattr(geom, key)[: geom.count]) for key in arrays if geom.count}
    try:
        geom.update(**arrays)
        yield
    finally:
        geom.update(**own)
