"""Published fields for methods that this library does not have. Scripts may still set them."""

from dataclasses import dataclass
from typing import Any

from track_gen._src.core.knobs import KnobGroup, knob


def _inert() -> Any:
    return knob(None, "Has no effect.", inert=True)


@dataclass(kw_only=True)
class InertKnobs(KnobGroup, title="Unused"):
    relax_solver: str | None = _inert()
    relax_chunk_size: int | None = _inert()
    relax_use_warp: bool | None = _inert()
    energy_steps: int | None = _inert()
    energy_lr: float | None = _inert()
    energy_w_sep: float | None = _inert()
    energy_w_len: float | None = _inert()
    energy_w_bend: float | None = _inert()
    energy_w_anchor: float | None = _inert()
    tp_iters: int | None = _inert()
    tp_tau: float | None = _inert()
    tp_alpha: float | None = _inert()
    tp_beta: float | None = _inert()
    smooth_finish: bool | None = _inert()
    smooth_finish_iters: int | None = _inert()
    smooth_finish_tau: float | None = _inert()
    max_regen_iters: int | None = _inert()
    min_angle: float | None = _inert()
    num_harmonics: int | None = _inert()
    decay_p: float | None = _inert()
    amplitude: float | None = _inert()
    num_centerline_samples: int | None = _inert()
    output_mode: str | None = _inert()
