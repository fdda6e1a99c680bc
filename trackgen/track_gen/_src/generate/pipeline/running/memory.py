"""The size of a batch, known before anything is allocated."""

import warp as wp

from track_gen._src.core.checks import free_bytes, get_device
from track_gen._src.core.results import GateSequence, Layout, Track
from track_gen._src.generate.pipeline.resolve import Resolved
from track_gen._src.generate.pipeline.running.knob_table import slots_of
from track_gen._src.generate.pipeline.spec import PipelineSpec
from track_gen._src.generate.plan import Workspace

_MOST_ARRAY_BYTES = 2**31 * 4  # Warp counts an array's scalars in 32 bits


def family_of(spec: PipelineSpec) -> type[Track | GateSequence]:
    return Track if spec.family == "track" else GateSequence


def bytes_of(resolved: Resolved) -> int:
    """Settings that name a GPU can be sized without one, as for the CPU, which needs a bit less."""
    device = resolved.spec.batch.device if wp.is_cuda_available() else "cpu"
    return sum(_array_bytes(resolved, get_device(device)))


def refuse_too_large(resolved: Resolved) -> None:
    batch, device = resolved.spec.batch, get_device(resolved.spec.batch.device)
    sizes = _array_bytes(resolved, device)
    needed, free = sum(sizes), free_bytes(device)
    share = min(free / needed, (_MOST_ARRAY_BYTES - 1) / max(sizes))
    if share < 1:
        limit = f"{free / 1e9:,.1f} GB are free on {batch.device}"
        raise ValueError(
            f"num_envs={batch.num_envs} with {resolved.stride} slots each needs "
            f"{needed / 1e9:,.1f} GB, but {limit if needed > free else 'no array can be so long'}: "
            f"at most {int(share * batch.num_envs)} such envs fit"
        )


def dry_run(resolved: Resolved, device: wp.Device) -> Workspace:
    """A workspace that knows the stages' buffers and kernels, and has allocated nothing."""
    batch = resolved.spec.batch
    layout = Layout(batch.num_envs, resolved.stride, device)
    work = Workspace(family_of(resolved.spec), layout, batch.n_max)
    for bound in resolved.stages:
        bound.stage.plan(work, resolved)
    return work


def _array_bytes(resolved: Resolved, device: wp.Device) -> list[int]:
    batch, work = resolved.spec.batch, dry_run(resolved, device)
    knobs_and_seeds = 4 * (2 + sum(1 + slot.knob.per_env for slot in slots_of(resolved).values()))
    return [batch.num_envs * row for row in (*work.row_bytes, knobs_and_seeds)]
