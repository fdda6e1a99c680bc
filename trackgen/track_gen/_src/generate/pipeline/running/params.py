"""`gen.params`: the knobs that each env may have its own value of."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_array
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.context import refuse_capture
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import unknown_name
from track_gen._src.generate.pipeline.running.knob_table import Key, KnobTable


class StageParams(Mapping[str, wp.array]):  # type: ignore[type-arg]
    """One stage's live `[num_envs]` arrays. A change reaches an env when it is next generated."""

    def __init__(self, table: KnobTable, stage_id: str, stream: StreamLike = None) -> None:
        self._table, self._id, self._stream = table, stage_id, stream

    def __getitem__(self, field: str) -> wp.array[Any]:
        return self._table.live[self._key(field)]

    def __iter__(self) -> Iterator[str]:
        return (name for stage_id, name in self._table.live if stage_id == self._id)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def set(self, field: str, value: object) -> None:
        """Give all envs one value, which is checked, or each its own, which is clamped on use."""
        key, live = self._key(field), self[field]
        if key in self._table.drawn:
            raise ValueError(
                f"{field} is drawn for each env: set 'lo' or 'hi' on "
                f"params[{self._table.drawn[key]!r}] instead"
            )
        ctx = LaunchContext.for_call(live.device, default=self._stream)
        if isinstance(value, wp.array):
            check_array(field, value, live.dtype, len(live), live.device)
            ctx.copy(live, value)
        elif np.ndim(value) == 0:  # type: ignore[arg-type]
            number = self._table.slots[key].knob.check(value)
            self._table.check_sign(key, number)
            ctx.fill(live, number)
        else:
            refuse_capture(live.device, f"copying {field} from the host")
            values, whole = np.asarray(value), live.dtype is wp.int32
            if values.shape != live.shape or values.dtype.kind not in ("iu" if whole else "iuf"):
                raise ValueError(
                    f"{field} must be one value or {len(live)} {'integers' if whole else 'numbers'}"
                    f"; got {values.dtype} values of the shape {values.shape}"
                )
            with ctx.scope():
                live.assign(values.clip(-(2**31), 2**31 - 1).astype("i4" if whole else "f4"))

    def bounds(self, field: str) -> tuple[float, float]:
        """The declared range, infinite where there is no limit."""
        entry = self._table.slots[self._key(field)].knob
        low, high = entry.low, entry.high
        return -math.inf if low is None else low, math.inf if high is None else high

    def in_effect(self, field: str) -> wp.array[Any]:
        """A live view of the value that each env's present course was built with."""
        return self._table.in_effect(self._key(field))

    def require_positive(self, field: str) -> None:
        """Refuse a single value of 0 or less, now and from now on."""
        key = self._key(field)
        draw = self._table.drawn.get(key)
        guarded = [(draw, "lo"), (draw, "hi")] if draw else [key]
        for stage_id, name in guarded:
            if not (value := self._table.slots[stage_id, name].value) > 0:
                raise ValueError(f"{field} must be > 0; got {value}" + bool(draw) * f" as {name}")
        self._table.positive.update(guarded)

    def _key(self, field: str) -> Key:
        key = self._id, field
        if key in self._table.live:
            return key
        if key in self._table.slots:
            raise KeyError(f"{field} is the same for all envs; per env are: {', '.join(self)}")
        raise KeyError(unknown_name(field, self, f"per-env knob of {self._id!r}:"))


class Params(dict[str, StageParams]):
    """By stage id."""

    def __missing__(self, stage_id: str) -> StageParams:
        raise KeyError(unknown_name(stage_id, self, "stage id"))


def params_of(table: KnobTable, ids: tuple[str, ...], stream: StreamLike) -> Params:
    return Params({stage_id: StageParams(table, stage_id, stream) for stage_id in ids})
