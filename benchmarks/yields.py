"""The share of courses that are valid, at the defaults and under strain."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from benchmarks.measuring import FAST_GENERATORS, PRESETS_3D, REAL_SIZE, Row, run_parts
from track_gen import GateGenConfig, GateGenerator, TrackGenConfig, TrackGenerator
from track_gen.rules import measure_rules
from track_gen.settings import preset

HARD_RULES: tuple[Mapping[str, Any], ...] = (
    {"lap_length_range": (6.5, 7.0)},
    {"min_corner_radius": 0.25},
    {"max_straight": 0.23, "straight_radius": 0.5},
    {"min_gap": 0.7},
    {"fit_width": 1.5, "fit_height": 1.1},
    {"start_straight": 0.8},
)
"""At the default scale, few tracks keep any of these by chance."""

_GENERATORS = (*FAST_GENERATORS, "circuit")
_STRAINS: tuple[Mapping[str, Any], ...] = (
    {},
    {"half_width": 0.05},
    {"half_width": 0.15},
    {"half_width": 0.2},
    {"spacing": 0.02},
    {"width_variation": 0.4},
)


def _label(values: Mapping[str, Any]) -> str:
    return ", ".join(f"`{name}={value}`" for name, value in values.items()) or "The defaults"


def _batch(name: str, num_envs: int, device: str, **values: Any) -> TrackGenerator:
    return TrackGenerator(
        TrackGenConfig(generator=name, num_envs=num_envs, device=device, **values)
    )


def _gates(name: str, device: str, **values: Any) -> GateGenerator:
    source = "stations" if name == "circuit" else "anchors"
    return GateGenerator(
        GateGenConfig(generator=name, num_envs=4096, device=device, gate_source=source, **values)
    )


def strains(device: str) -> Iterator[Row]:
    yield "Yield of 4,096", *_GENERATORS
    for values in _STRAINS:
        valid = (_batch(name, 4096, device, **values).result.valid for name in _GENERATORS)
        yield _label(values), *(f"{each.numpy().mean():.4f}" for each in valid)
    for width in (0.1, 0.2):
        frames: dict[str, Any] = {"gate_width": width, "gate_fit_frames": True}
        valid = (_gates(name, device, **frames).result.valid for name in _GENERATORS)
        yield _label(frames), *(f"{each.numpy().mean():.4f}" for each in valid)


def retries(device: str) -> Iterator[Row]:
    yield "Invalid tracks among 100,000", *_GENERATORS
    for tries in (0, 4):
        batches = (_batch(name, 5000, device, retries=tries) for name in _GENERATORS)
        yield f"`retries={tries}`", *(str(_invalid_in(batch, epochs=20)) for batch in batches)


def _invalid_in(batch: TrackGenerator, epochs: int) -> int:
    return sum(int(np.sum(batch.generate(advance=True).valid.numpy() == 0)) for _ in range(epochs))


def rules(device: str) -> Iterator[Row]:
    yield "Of 1,024: keep it by chance → valid when steered", *_GENERATORS
    unsteered = {name: _batch(name, 1024, device).result for name in _GENERATORS}
    for rule in HARD_RULES:
        cells = []
        for name, tracks in unsteered.items():
            (reading,) = measure_rules(tracks, TrackGenConfig(**rule)).values()
            steered = _batch(name, 1024, device, **rule).result.valid.numpy()
            cells.append(f"{1 - reading.broken.mean():.2f} → {steered.mean():.2f}")
        yield _label(rule), *cells


def presets(device: str) -> Iterator[Row]:
    yield "Preset", "Yield of 2,048, no retries"
    for name in (*REAL_SIZE, *PRESETS_3D):
        batch = preset(name).with_values(num_envs=2048, device=device).build().result
        yield f"`{name}`", f"{batch.valid.numpy().mean():.3f}"


if __name__ == "__main__":
    run_parts(__doc__, strains, retries, rules, presets)
