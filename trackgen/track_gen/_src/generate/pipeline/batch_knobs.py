"""The knobs that belong to a whole batch rather than to one stage."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from track_gen._src.core.knobs import KnobGroup, knob
from track_gen._src.generate.stages.gate_layout import MOST_GATES


class AutoSlots(int):
    """An `N_max` that nobody chose, which rules may therefore raise."""


AUTO_SLOTS: int = AutoSlots(384)


@dataclass(kw_only=True)
class BatchKnobs(KnobGroup, title="Batch"):
    generator: str = knob("bezier", "The family of shapes.", label="Generator")
    num_envs: int = knob(
        1,
        "Courses in the batch.",
        label="Batch size",
        low=1,
        slider=(1, 4096),
        log=True,
        structural=True,
    )
    device: str = knob("cpu", "The Warp device: cpu, cuda or cuda:N.", label="Device")
    retries: int = knob(
        0,
        "How often an invalid env draws again, with a seed made from its own.",
        label="Retries",
        low=0,
        high=64,
        slider=(0, 8),
        structural=True,
    )
    generator_params: Mapping[str, Any] | None = knob(
        None,
        "The generator's knobs by name. They win over fields of the same names.",
        label="Generator knobs",
    )


@dataclass(kw_only=True)
class SlotKnobs(KnobGroup, title="Sampling"):
    N_max: int = knob(
        AUTO_SLOTS,
        "Slots for each track's points. A track that needs more is invalid. "
        "Left alone, it rises to what the rules need.",
        label="Most points",
        low=3,
        high=1 << 20,
        slider=(64, 4096),
        log=True,
        structural=True,
    )


@dataclass(kw_only=True)
class GateSlotKnobs(KnobGroup, title="Gates"):
    gate_source: str = knob(
        "anchors",
        "Where gates stand: on the generator's control points (anchors), or at equal distances "
        "along its raw loop (stations) or its relaxed one (relaxed_stations).",
        label="Placement",
        choices=("anchors", "stations", "relaxed_stations"),
        structural=True,
    )
    max_gates: int = knob(
        32,
        "Slots for each course's gates.",
        label="Most gates",
        low=2,
        high=MOST_GATES,
        slider=(4, 64),
        structural=True,
    )
