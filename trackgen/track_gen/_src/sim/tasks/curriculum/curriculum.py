"""An environment's adaptive curriculum: its settings, its part in a reset, and its report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.knobs import KnobGroup, knob
from track_gen._src.core.knobs.held import changed
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.utility import loaded_job, run_masked
from track_gen._src.sim.tasks.curriculum.choosing import Dials, choose_courses, turn_back
from track_gen._src.sim.tasks.curriculum.ledger import (
    EMPTY,
    FRESH,
    UNPLAYED,
    Entry,
    Ledger,
    Lessons,
    Totals,
    enter_verdicts,
    note_verdicts,
)
from track_gen._src.sim.tasks.episodes import Episodes
from track_gen._src.sim.tasks.seeding import Origins, Seeding
from track_gen._src.sim.tasks.sources import CoursePool

CurriculumOptions = bool | Mapping[str, Any] | None
ORIGINS = "fresh", "replayed", "varied"
_SHAPING_STAGES = "generator", "normalize", "width"


@dataclass(kw_only=True)
class _Options(KnobGroup, title="Curriculum"):
    fresh: float = knob(0.3, "The least share of episodes on a new course.", low=0.0, high=1.0)
    varied: float = knob(0.2, "The most share of episodes on a variation.", low=0.0, high=1.0)
    size: int = knob(256, "How many generated courses are remembered.", low=1, high=1 << 16)


@dataclass(frozen=True)
class CurriculumReport:
    """A host copy of what a curriculum knows. Its `[n]` courses come most learnable first."""

    courses: NDArray[np.int32]
    """`[n]`: the ids, as `course_ids` gives them. A variation has its parent's."""
    factors: Mapping[str, NDArray[np.float32]]
    """`[n]` for each knob that is varied, by ``"stage.knob"``: what its value is multiplied by."""
    episodes: NDArray[np.int32]
    """`[n]`: how many have ended on each course."""
    success: NDArray[np.float32]
    """`[n]`: the share of successes, in which recent episodes count more. NaN before any."""
    learnability: NDArray[np.float32]
    """`[n]`, from 0 to 0.25: the expected p (1 - p), where p is the chance of success."""
    present: NDArray[np.intp]
    """`[num_envs]`: the index in these arrays of each env's course, or -1."""
    origins: NDArray[np.str_]
    """`[num_envs]`: whether each env's course is "fresh", "replayed" or "varied"."""
    ended: Mapping[str, int]
    """The episodes that have ended, by their course's origin."""
    fresh_success: float
    """The share of successes in about the last 50 episodes on fresh courses, or NaN before any."""


class AdaptiveCurriculum:
    """The `curriculum` of an environment that was given one. Read it with :meth:`report`."""

    def __init__(
        self, options: CurriculumOptions, producer: Any, seeding: Seeding, episodes: Episodes
    ) -> None:
        count, device = producer.layout.num_envs, producer.layout.device
        is_pool = isinstance(producer, CoursePool)
        self._knobs, dials = _dials_of(producer)
        self._options = own = _checked(options, is_pool, bool(self._knobs))
        known = np.flatnonzero(producer.playable) if is_pool else [EMPTY] * own.size
        self._blank = np.zeros(len(known), Entry.numpy_dtype())  # type: ignore[attr-defined]
        self._blank["course"] = known  # type: ignore[call-overload]
        self._choice = seeding.choice
        self._ledger = ledger = filled(
            Ledger,
            entries=wp.array(self._blank, dtype=Entry, device=device),
            offsets=wp.zeros((len(known), len(self._knobs)), float, device),
            learnability=wp.zeros(len(known), float, device),
            running_sums=wp.zeros(len(known), wp.vec2, device),
            totals=wp.zeros(1, Totals, device),
        )
        origin, verdict, chosen = (wp.zeros(count, int, device) for _ in range(3))
        offsets: wp.array2d[float] = wp.zeros((count, len(self._knobs)), float, device)
        self._lessons = lessons = filled(
            Lessons, course=self._choice._ids, offsets=offsets, origin=origin, verdict=verdict
        )
        rule = wp.vec2(own.fresh, own.varied), int(is_pool), seeding.episode_seeds
        choosing = [None, 0, *rule, ledger, lessons, dials, self._choice.wanted, chosen]
        judged = [producer.result.valid, episodes, lessons]
        self._note = loaded_job(note_verdicts, count, judged, device)
        self._enter = loaded_job(enter_verdicts, 1, [None, ledger, lessons], device)
        self._choose = loaded_job(choose_courses, count, choosing, device)
        self._turn_back = loaded_job(turn_back, count, [chosen, lessons, dials], device)

    def report(self) -> CurriculumReport:
        """What it knows now. This waits for the device."""
        ledger, lessons = self._ledger, self._lessons
        entries, totals = ledger.entries.numpy(), ledger.totals.numpy()[0]
        worth = ledger.learnability.numpy()
        order = np.argsort(-worth, kind="stable")
        order = order[entries["course"][order] != EMPTY]
        entries, offsets = entries[order], ledger.offsets.numpy()[order]
        index = {key: k for k, key in enumerate(_keys(entries["course"], offsets))}
        present = _keys(lessons.course.numpy(), lessons.offsets.numpy())
        tries = np.where(entries["episodes"] > 0, entries["recent_tries"], np.float32(np.nan))
        return CurriculumReport(
            courses=entries["course"],
            factors=dict(zip(self._knobs, 1 + offsets.T, strict=True)),
            episodes=entries["episodes"],
            success=entries["recent_successes"] / tries,
            learnability=worth[order],
            present=np.array([index.get(key, -1) for key in present]),
            origins=np.array(ORIGINS)[lessons.origin.numpy()],
            ended=dict(zip(ORIGINS, totals["episodes"].tolist(), strict=True)),
            fresh_success=float(totals["fresh_success"] if totals["episodes"][FRESH] else np.nan),
        )

    def _after_step(self, ctx: LaunchContext) -> None:
        self._note(ctx)

    def _reseeded(self, origins: Origins, chosen: NDArray[np.intp], courses_too: bool) -> None:
        """Those envs start over. If they are all, so does the curriculum."""
        envs = [e for e in chosen.tolist() if origins[e]]
        blank = {"verdict": UNPLAYED} | ({"origin": FRESH, "offsets": 0} if courses_too else {})
        for name, value in blank.items():
            values = (array := getattr(self._lessons, name)).numpy().copy()
            values[envs] = value
            array.assign(values)
        if len(envs) == len(self._lessons.verdict):
            self._ledger.entries.assign(self._blank)
            self._ledger.totals.zero_()

    def _before_renewal(self, ctx: LaunchContext, mask: wp.array[int] | None, renew: bool) -> None:
        self._choice.ids(ctx)
        run_masked(self._enter, ctx, mask)
        self._choose.set_arg(1, int(renew))
        run_masked(self._choose, ctx, mask)

    def _after_renewal(self, ctx: LaunchContext) -> None:
        self._choice.ids(ctx)
        self._turn_back(ctx)


def _keys(courses: NDArray[Any], offsets: NDArray[Any]) -> list[tuple[int, bytes]]:
    return [*zip(courses.tolist(), (row.tobytes() for row in offsets), strict=True)]


def _dials_of(producer: Any) -> tuple[list[str], Dials]:
    """The real per-env knobs that shape a course. One that is 0 is off, and stays so."""
    count, device = producer.layout.num_envs, producer.layout.device
    dials: Dials = filled(Dials)
    if isinstance(producer, CoursePool):
        return [], dials
    table = producer.program._table
    slots = {
        ".".join(key): slot.live_row
        for key, slot in table.slots.items()
        if key in table.live and key not in table.drawn and key[0] in _SHAPING_STAGES
        if slot.knob.kind == "float" and slot.value
    }
    dials.live = table.on_device.live.view(float)
    dials.rows = wp.array([*slots.values()], dtype=int, device=device)
    dials.before = wp.zeros((count, len(slots)), float, device)
    return [*slots], dials


def _checked(given: CurriculumOptions, is_pool: bool, can_vary: bool) -> _Options:
    if given is not True and not isinstance(given, Mapping):
        raise TypeError(f"curriculum must be True, False or a dict; got {given!r:.60}")
    changes = {} if given is True else given
    own = changed("curriculum", _Options(), changes)
    if is_pool and "size" in changes:
        raise ValueError("curriculum: size is for generated courses; all files are remembered")
    if "varied" not in changes:
        own.varied = min(own.varied, 1 - own.fresh) * can_vary
    elif own.varied and not can_vary:
        why = "files and batches are only replayed" if is_pool else "no per-env knob shapes them"
        raise ValueError(f"curriculum: varied must be 0 for these courses: {why}; got {own.varied}")
    elif own.fresh + own.varied > 1:
        raise ValueError(
            f"curriculum: fresh + varied must be at most 1; got {own.fresh} + {own.varied}"
        )
    return own
