"""Names that release 0.2 accepted with no effect. Stored files may hold them; new input may not."""

from collections.abc import Collection, Mapping
from typing import TypeVar

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.knobs import ConfigWarning, unknown_name

T = TypeVar("T")

_NAMES = """
    amplitude decay_p energy_lr energy_steps energy_w_anchor energy_w_bend energy_w_len energy_w_sep
    max_regen_iters min_angle num_centerline_samples num_harmonics output_mode relax_accel
    relax_band relax_cheby_gamma relax_cheby_rho relax_cheby_start relax_chunk_size
    relax_sep_cache_skin relax_sep_cache_slots relax_sep_every relax_smooth_spacing_iters
    relax_solver relax_use_warp smooth_finish smooth_finish_iters smooth_finish_tau tp_alpha tp_beta
    tp_iters tp_tau validity_border_check
"""
REMOVED = frozenset(_NAMES.split())


def without_removed(stored: Mapping[str, T], known: Collection[str] = ()) -> dict[str, T]:
    """`stored` less the removed knobs. A name in `known` is a plugin's own knob, and stays."""
    dropped = [name for name in stored if name in REMOVED and name not in known]
    if dropped:
        names = ", ".join(dropped)
        warn_caller(f"left out knobs that never had an effect: {names}", ConfigWarning)
    return {name: value for name, value in stored.items() if name not in dropped}


def unknown_knob(name: str, known: Collection[str], what: str = "setting") -> str:
    """As `unknown_name`, but it offers nothing in the place of a removed knob."""
    if name in REMOVED:
        return f"{name} never had an effect, and was removed: leave it out"
    return unknown_name(name, known, what)
