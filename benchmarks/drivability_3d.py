"""Check the meshes of valid roads that are open, banked or bridged, over random settings."""

import argparse
import collections
import warnings
from typing import Any

import numpy as np

from benchmarks import road_mesh
from benchmarks.drivability import random_config
from track_gen import ConfigWarning, LowYieldWarning, Track, TrackGenConfig, TrackGenerator
from track_gen.settings import preset, start_warp_quietly

_PRESETS = ("oval", "figure-eight", "stage")


def promise_of(config: TrackGenConfig) -> road_mesh.Promise:
    """As docs/roads-3d.md words it."""
    banked, grade = config.banking != "none", config.z_valid_grade or np.inf
    if config.bridges and not (banked or config.climb or config.z_profile != "flat"):
        grade = min(grade, config.bridge_grade)
    return road_mesh.Promise(
        closed=config.closed,
        bridges=config.bridges,
        headroom=(config.bridge_headroom or config.half_width) if config.bridges else np.inf,
        crossing_angle=config.bridge_angle,
        grade=grade,
        bank=config.bank_angle * banked,
        twist=config.bank_twist or np.degrees(0.05 / config.half_width),
    )


def lines_of(track: Track, env: int) -> list[road_mesh.Array]:
    """The left border, the centerline and the right border."""
    start = env * track.layout.stride
    rows = slice(start, start + int(track.count.numpy()[env]))
    lines = [line.numpy()[rows].astype(float) for line in (track.inner, track.center, track.outer)]
    return lines[::-1] if track.winding.numpy()[env] < 0 else lines


def fault_of(track: Track, env: int, promise: road_mesh.Promise) -> str | None:
    left, center, right = lines_of(track, env)
    return road_mesh.fault_of(left, center, right, promise)


def random_3d_config(rng: np.random.Generator) -> TrackGenConfig:
    """The random settings of level loops, with at least one of the three kinds of shape."""
    config = random_config(rng)
    width, kinds = config.half_width, rng.integers(1, 8)

    def around(middle: float, decades: float) -> float:
        return float(middle * 10.0 ** rng.uniform(-decades, decades))

    values: dict[str, Any] = {"z_valid_grade": around(0.4, 0.7) * (rng.random() < 0.5)}
    values["spacing"] = around(0.55 * width, 0.35)
    if rng.random() < 0.15:
        values["generator"] = "stadium"
    if rng.random() < 0.4:
        values |= {"z_profile": str(rng.choice(["uniform", "random_walk", "noise"]))}
        values |= {"z_min": -width, "z_max": around(width, 0.6), "z_base": 0.0}
        values |= {"z_max_step": around(0.1, 0.6), "z_noise_amplitude": around(width, 0.5)}
    if kinds & 1:
        values |= {"closed": False, "open_share": rng.uniform(0.1, 0.95)}
        values["climb"] = rng.normal(0.0, 2.0 * width) * (rng.random() < 0.6)
    if kinds & 2:
        values |= {"bridges": int(rng.choice([1, 1, 1, 2, 2, 3, 5]))}
        values |= {"bridge_grade": around(0.25, 0.5), "bridge_angle": rng.uniform(20.0, 85.0)}
        values["bridge_headroom"] = around(0.6 * width, 0.6) if rng.random() < 0.7 else None
    if kinds & 4:
        values |= {"banking": str(rng.choice(["curvature", "random"]))}
        values |= {"bank_angle": rng.uniform(1.0, 45.0), "bank_adverse": rng.random() ** 2}
        values |= {"bank_points": int(rng.integers(2, 30)), "bank_ease": bool(rng.random() < 0.7)}
        values["bank_twist"] = around(5.0 / width, 0.7) if rng.random() < 0.7 else None
        values["bank_radius"] = around(4.0 * width, 0.7) if rng.random() < 0.5 else None
    return config.with_values(**values)


def survey(tracks: int, seed: int = 0) -> tuple[collections.Counter[str], list[str]]:
    """How many tracks had each verdict, and a line for each valid one that breaks a promise."""
    rng, verdicts, faults = np.random.default_rng(seed), collections.Counter[str](), []
    while verdicts.total() < tracks:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", LowYieldWarning)
            warnings.simplefilter("ignore", ConfigWarning)  # knobs are drawn independently
            config = random_3d_config(rng)
            track = TrackGenerator(config, seeds=verdicts.total()).result
        assert track.fail_mask is not None
        for env, mask in enumerate(track.fail_mask.numpy()):
            verdicts[track.reasons(mask)[0].name if mask else "valid"] += 1
            if not mask and (fault := fault_of(track, env, promise_of(config))):
                faults.append(f"env {env} of {config.changes()}: {fault}")
    return verdicts, faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    start_warp_quietly()
    verdicts, faults = survey(options.tracks, options.seed)
    print(*faults, sep="\n")
    print(f"{verdicts.total()} drawn: {dict(verdicts.most_common())}")
    print(f"{len(faults)} of the valid ones are undrivable")
    for name in _PRESETS:
        valid = preset(name).with_values(num_envs=2048).build().result.valid.numpy()
        print(f"{name}: {valid.sum()} of {len(valid)} valid")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
