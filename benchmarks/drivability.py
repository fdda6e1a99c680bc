"""Ask shapely whether tracks that the library calls valid can be driven, over random settings."""

import argparse
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import numpy.typing as npt
import shapely

from benchmarks.measuring import FAST_GENERATORS
from track_gen import LowYieldWarning, Track, TrackGenConfig, TrackGenerator
from track_gen.settings import start_warp_quietly

_BATCH = 50


def fault_of(track: Track, env: int) -> str | None:
    """What makes this road undrivable, if anything does."""
    assert track.half_width is not None
    start = env * track.layout.stride
    rows = slice(start, start + int(track.count.numpy()[env]))
    lines = [getattr(track, name).numpy()[rows, :2] for name in ("center", "inner", "outer")]
    half_width = track.half_width.numpy()[rows].astype(float)
    if len(half_width) < 3 or not np.isfinite(lines).all():
        return "it is not finite"
    center, inner, outer = (shapely.LinearRing(line) for line in lines)
    if not (center.is_simple and inner.is_simple and outer.is_simple):
        return "a line crosses itself"
    if center.intersects(inner) or center.intersects(outer) or inner.intersects(outer):
        return "two lines cross"
    if min(center.distance(inner), center.distance(outer)) < 0.9 * half_width.min():
        return "it is narrow"
    for border in lines[1:]:
        distance = shapely.distance(center, shapely.points(_with_midpoints(border)))
        if (distance < 0.9 * _with_midpoints(half_width)).any():
            return "it is narrow for the local width"
    return None


def _with_midpoints(values: npt.NDArray[Any]) -> npt.NDArray[np.float64]:
    exact = values.astype(float)
    return np.concatenate([exact, 0.5 * (exact + np.roll(exact, -1, 0))])


def random_config(rng: np.random.Generator) -> TrackGenConfig:
    """Any slider anywhere, at any scale, with the safety margins often turned off."""
    config = TrackGenConfig(
        generator=str(rng.choice([*FAST_GENERATORS, "circuit"])), num_envs=_BATCH, N_max=768
    )
    fixed = ("generator", "num_envs", "device", "N_max", "scale", "w_floor", "z_valid_grade")
    for entry in config.active_knobs():
        if entry.group in ("Open road", "Bridges", "Banking"):  # drivability_3d has these
            continue
        if entry.name in fixed or entry.group == "Rules" or rng.random() < 0.6:
            continue
        value: object = rng.uniform(*entry.slider)
        if entry.kind == "bool":
            value = not entry.default
        elif entry.kind != "float":
            value = (
                rng.choice(entry.choices) if entry.choices else round(rng.uniform(*entry.slider))
            )
        try:
            config = config.with_values(**{entry.name: value})
        except ValueError:  # a minimum above its maximum
            continue
    scale = 10.0 ** rng.uniform(-3.0, 4.0)
    half_width = config.half_width * scale
    # A rule brings in the solver that steers.
    rule = {"min_gap": half_width * rng.uniform(0.01, 1.0)} if rng.random() < 0.2 else {}
    return config.with_values(
        **rule,
        scale=scale,
        half_width=half_width,
        spacing=half_width * 10.0 ** rng.uniform(-0.9, 0.4),
        relax_tol=float(rng.choice([0.02, 0.2, 1.0])),
        relax_margin=float(rng.choice([0.0, 0.03, 0.15])),
        z_profile="flat",
    )


def batches(tracks: int, seed: int) -> Iterator[tuple[TrackGenConfig, Track]]:
    rng = np.random.default_rng(seed)
    for first in range(0, tracks, _BATCH):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LowYieldWarning)
            warnings.filterwarnings("ignore", ".* has no effect")  # knobs are drawn independently
            config = random_config(rng)
            track = TrackGenerator(config, seeds=first).result
        yield config, track


def survey(tracks: int, seed: int = 0) -> tuple[int, list[str]]:
    """The number of valid tracks, and a line for each of them that cannot be driven."""
    valid, faults = 0, []
    for config, track in batches(tracks, seed):
        for env in np.flatnonzero(track.valid.numpy()):
            valid += 1
            if fault := fault_of(track, int(env)):
                faults.append(f"env {env} of {config.changes()}: {fault}")
    return valid, faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    start_warp_quietly()
    valid, faults = survey(options.tracks, options.seed)
    print(
        *faults,
        f"{options.tracks} drawn, {valid} valid, {len(faults)} of those undrivable",
        sep="\n",
    )
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
