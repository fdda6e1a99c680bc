"""Checked loading of the user's own centerlines."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import numpy.typing as npt
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.seeds.writes import Integers, env_ids
from track_gen._src.generate.pipeline.running.program import Program
from track_gen._src.generate.stages.resample import host_spacing

Rows = list[npt.NDArray[np.float32]]


def load_centerlines(
    gen: Any,
    xy: Any,
    *,
    count: Integers | None = None,
    z: Any = None,
    half_width: Any = None,
    attributes: Mapping[str, Any] | None = None,
    envs: Integers | None = None,
    stream: StreamLike = None,
) -> None:
    """Give an `"external"` generator closed loops for its next generation, in world units.

    `xy` is `[E, m, 2]` or a list of `[m, 2]` arrays, of which `count` may use only the first
    points. `z` and `half_width`, or `attributes` of those names, have a value for each point.
    `envs` names the envs to load, if not all. Nothing is written unless everything is in order.
    """
    program = getattr(gen, "program", gen)
    if not isinstance(program, Program) or "centerline.xy" not in program.inputs:
        raise ValueError("load_centerlines needs a generator built with generator='external'")
    layout, inputs = program.layout, program.inputs
    refuse_capture(layout.device, "loading centerlines")
    ids = env_ids(envs, layout.num_envs, layout.device)
    chosen = list(range(layout.num_envs)) if ids is None else ids.numpy().tolist()
    if twice := [env for env, times in Counter(chosen).items() if times > 1]:
        raise ValueError(f"envs must name each env once; got {twice[0]} again")
    slots = len(inputs["centerline.xy"]) // layout.num_envs

    columns = {"xy": _rows("xy", xy, len(chosen), (2,))}
    for name, given in _attributes(inputs, attributes, z=z, half_width=half_width).items():
        columns[name] = _rows(name, given, len(chosen), ())
    counts = [len(row) for row in columns["xy"]] if count is None else _counts(count, columns["xy"])
    for j, n in enumerate(counts):
        loop = {name: rows[j] if count is None else rows[j][:n] for name, rows in columns.items()}
        _check_loop(program, f"env {chosen[j]}", loop, slots)

    with LaunchContext.for_call(layout.device, stream, default=program.stream).scope():
        for name, rows in columns.items():
            target = inputs[f"centerline.{name}"]
            host = target.numpy().reshape(layout.num_envs, slots, *rows[0].shape[1:]).copy()
            for env, row, n in zip(chosen, rows, counts, strict=True):
                host[env, :n], host[env, n:] = row[:n], np.nan
            target.assign(host.reshape(len(target), *host.shape[2:]))
        all_counts = inputs["centerline.count"].numpy().copy()
        all_counts[chosen] = counts
        inputs["centerline.count"].assign(all_counts)


def _attributes(
    inputs: Mapping[str, object], attributes: Mapping[str, Any] | None, **named: Any
) -> dict[str, Any]:
    given = {name: value for name, value in named.items() if value is not None}
    for name, value in (attributes or {}).items():
        if name not in named or name in given:
            raise ValueError(f"attributes may give z or half_width, each once; got {name!r}")
        given[name] = value
    for name in named:
        if name in given and f"centerline.{name}" not in inputs:
            raise ValueError(f"{name} needs generator_params={{'with_{name}': True}}")
        if name not in given and f"centerline.{name}" in inputs:
            raise ValueError(f"{name} must be given, as the generator has with_{name} set")
    return given


def _rows(name: str, data: Any, envs: int, tail: tuple[int, ...]) -> Rows:
    wanted = f"{envs} arrays of the shape {['m', *tail]}, one for each env".replace("'", "")
    try:
        with np.errstate(over="ignore"):
            rows = [np.asarray(_on_host(row), dtype=np.float32) for row in _on_host(data)]
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be {wanted}; got {data!r:.60}") from None
    odd = next((row for row in rows if row.ndim == 0 or row.shape[1:] != tail), None)
    if len(rows) != envs or odd is not None or not rows:
        shape = "" if odd is None else f", one of the shape {list(odd.shape)}"
        raise ValueError(f"{name} must be {wanted}; got {len(rows)}{shape}")
    return rows


def _on_host(data: Any) -> Any:
    if isinstance(data, wp.array):
        return data.numpy()
    return data.detach().cpu().numpy() if hasattr(data, "detach") else data


def _counts(count: Integers, rows: Rows) -> list[int]:
    counts = np.asarray(_on_host(count))
    fits = counts.shape == (len(rows),) and counts.dtype.kind in "iu"
    if not fits or any(not 0 <= n <= len(row) for n, row in zip(counts, rows, strict=True)):
        raise ValueError(
            f"count must be {len(rows)} integers, none above its loop's; got {count!r:.60}"
        )
    return list(counts.tolist())


def _check_loop(program: Program, where: str, loop: Mapping[str, Any], slots: int) -> None:
    points = loop["xy"]
    if not 3 <= len(points) <= slots:
        raise ValueError(
            f"{where}: xy must have 3 to num_points ({slots}) points; got {len(points)}"
        )
    for name, values in loop.items():
        if len(values) != len(points):
            raise ValueError(f"{where}: {name} must have {len(points)} values; got {len(values)}")
        good = np.isfinite(values) & (values > 0 if name == "half_width" else True)
        if not good.all():
            index, rule = np.argwhere(~good)[0][0], " and > 0" * (name == "half_width")
            raise ValueError(f"{where}: {name}[{index}] must be finite{rule}; got {values[index]}")
    if "resample" not in (stage.kind for stage in program.spec.stages):
        return
    length = np.linalg.norm(np.roll(points, -1, 0).astype(float) - points, axis=1).sum()
    spacing, n_max = host_spacing(program._resolved), program.spec.batch.n_max
    if not 3 <= (needed := int(length / spacing) + 1) <= n_max:
        raise ValueError(
            f"{where}: a loop of length {length:.6g} at spacing {spacing:.6g} has {needed} points, "
            f"but 3 to n_max ({n_max}) are allowed: change spacing or n_max"
        )
