"""Compares the generators' default tracks: ``python -m benchmarks.compare_generators``."""

import argparse
import sys
import time
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen import TrackGenConfig, TrackGenerator, metrics
from track_gen.cli import Parser, positive_int, run_program
from track_gen.pipeline import check_memory
from track_gen.settings import SettingsError
from track_gen.tuning import generator_names

_SLOW_ON_CPU, _FEW_TRACKS = "repulsive", 128
_WARM_UPS, _TIMED = 3, 5
_DEGENERATE = 0.9


def compare(config: TrackGenConfig, seed: int, once: bool = False) -> dict[str, Any]:
    """One row of the table. `once` is for the repulsive generator: no warm-up, and one run."""
    # Building and tapping both generate, so until then its loops are kept from growing.
    first = config.with_values(repulsive_stop_after=1) if once else config
    generator = TrackGenerator(first, seeds=seed)
    taps = [generator.program.tap(port, after="resample") for port in ("cl.xy", "cl.count")]
    if once:
        generator.retune(config)
    warm_ups, timed = (0, 1) if once else (_WARM_UPS, _TIMED)
    for _ in range(warm_ups):
        generator.generate()
    wp.synchronize_device(config.device)
    start = time.perf_counter()
    for _ in range(timed):
        generator.generate()
    wp.synchronize_device(config.device)
    seconds = (time.perf_counter() - start) / timed

    envs, tracks = config.num_envs, generator.result
    found = metrics.measure(tracks)
    unrelaxed, counts = taps[0].numpy().reshape(envs, -1, 2), taps[1].numpy()
    final = tracks.center.numpy().reshape(envs, -1, 3)[..., :2]
    moves = np.linalg.norm(final - unrelaxed, axis=2).astype(np.float64)
    crossed = [_crosses_itself(loop[:n]) for loop, n in zip(unrelaxed, counts, strict=True)]
    degenerate = _mean(found.of_valid("compactness") > _DEGENERATE)
    return {
        "generator": config.generator,
        "yield": found.mean("yield"),
        "pre_relax_self_intersection_rate": _mean(np.array(crossed)),
        "xpbd_displacement": _mean(moves[np.isfinite(moves)]),
        "mean_length": found.mean("length"),
        "mean_compactness": found.mean("compactness"),
        "compactness_p50": found.percentile("compactness", 50),
        "compactness_degenerate_rate": degenerate,
        "shape_variety_pass": int(degenerate < 0.25 and found.mean("compactness") < _DEGENERATE),
        "mean_chicanes": found.mean("chicanes"),
        "straight_frac": found.mean("straight_frac"),
        "peak_curvature": _mean(1 / found.of_valid("min_radius")),
        "lap_time": found.mean("lap_time"),
        "gen_ms_per_call": 1e3 * seconds,
    }


def _mean(values: NDArray[Any]) -> float:
    return float(values.mean()) if len(values) else float("nan")


def _crosses_itself(loop: NDArray[np.float32]) -> bool:
    points = loop[:, 0].astype(np.float64) + 1j * loop[:, 1]
    edges = np.roll(points, -1) - points
    side = (edges.conj()[:, None] * (points - points[:, None])).imag
    straddles = side * np.roll(side, -1, 1) < 0  # [i, j]: edge j has an end on each side of edge i
    first, second = np.nonzero(np.triu(straddles & straddles.T, 2))
    return bool((second - first < len(points) - 1).any())


def _run(arguments: argparse.Namespace) -> int:
    if arguments.cuda and not wp.is_cuda_available():
        raise SettingsError("--cuda needs a CUDA device, and there is none here")
    if not 0 <= arguments.seed <= 2**31 - arguments.E:
        raise SettingsError(f"--seed must be from 0 to {2**31 - arguments.E}; got {arguments.seed}")
    plans = []
    for name in arguments.generators or generator_names():
        once = name == _SLOW_ON_CPU and not arguments.cuda
        envs = min(arguments.E, _FEW_TRACKS) if once else arguments.E
        try:
            device = "cuda" if arguments.cuda else "cpu"
            config = TrackGenConfig(generator=name, num_envs=envs, device=device)
            check_memory(config)
        except ValueError as error:
            raise SettingsError(str(error)) from None
        plans.append((config, once))
    for index, (config, once) in enumerate(plans):
        row = compare(config, arguments.seed, once)
        if index == 0:
            print(f"| {' | '.join(row)} |\n|{'---|' * len(row)}")
        cells = (value if isinstance(value, str) else f"{value:.4g}" for value in row.values())
        print(f"| {' | '.join(cells)} |", flush=True)
    for config, once in plans:
        if once:
            print(f"\nOn the CPU, {config.generator} runs once, on {config.num_envs} tracks.")
    return 0


def main(argv: list[str] | None = None) -> int:
    parser = Parser("compare_generators", description="Compare the generators' default tracks.")
    parser.add_argument("--E", type=positive_int, default=4096, help="tracks (default: 4096)")
    parser.add_argument("--seed", type=int, default=0, help="env e gets seed + e (default: 0)")
    parser.add_argument("--cuda", action="store_true", help="run on the GPU")
    parser.add_argument("--generators", nargs="+", metavar="NAME", help="default: all but external")
    return run_program(parser, _run, argv)


if __name__ == "__main__":
    sys.exit(main())
