"""What each remembered course has left to teach, judged from the outcomes of its episodes."""

import warp as wp

from track_gen._src.runtime.shared.rows import selected
from track_gen._src.sim.tasks.episodes import AUTO_LIMIT, Episodes

FRESH, REPLAYED, VARIED = range(3)
EMPTY = -1
UNPLAYED, _UNPLAYABLE, _SURVIVING, _LAPPED, _FAILED = range(5)
_MEMORY = 0.9  # what an outcome still counts for after the course's next episode
_PRIOR_EPISODES = 0.2  # few, as most courses are either always lapped or never
_FRESH_WINDOW = 50


@wp.struct
class Entry:
    course: int
    """Its id, or `EMPTY`."""
    episodes: int
    last_played: int
    recent_tries: float
    recent_successes: float


@wp.struct
class Totals:
    episodes: wp.vec3i
    """By origin."""
    fresh_success: float


@wp.struct
class Ledger:
    """The remembered courses, which all envs share."""

    entries: wp.array[Entry]
    offsets: wp.array2d[float]
    """For each entry and varied knob, as a share of the knob's value."""
    learnability: wp.array[float]
    running_sums: wp.array[wp.vec2]
    """Of the entries' priorities, and of their ages."""
    totals: wp.array[Totals]


@wp.struct
class Lessons:
    """Each env's present course and episode."""

    course: wp.array[int]
    offsets: wp.array2d[float]
    origin: wp.array[int]
    verdict: wp.array[int]


@wp.func
def learnability(entry: Entry, totals: Totals) -> float:
    """The mean of p (1 - p) over the Beta posterior of the chance p of success.

    The prior is the success on fresh courses, so that one surprise counts for much.
    """
    usual = wp.clamp(totals.fresh_success, 0.05, 0.95)
    tries = entry.recent_tries + _PRIOR_EPISODES
    successes = entry.recent_successes + _PRIOR_EPISODES * usual
    return successes * (tries - successes) / (tries * (tries + 1.0))


@wp.kernel(enable_backward=False)
def note_verdicts(first: int, valid: wp.array[int], episodes: Episodes, lessons: Lessons) -> None:
    """The first crash or lap of any learner decides, however long the env is stepped after it."""
    e = first + wp.tid()
    if lessons.verdict[e] > _SURVIVING:
        return
    out, verdict, agents = (
        episodes.out,
        int(_SURVIVING),
        episodes.current.shape[0] // valid.shape[0],
    )
    crashed, laps, truncated = int(0), int(0), int(0)
    for row in range(e * agents, (e + 1) * agents - episodes.opponents):
        crashed += out.crashed[row]
        laps += out.laps[row]
        truncated += out.truncated[row]
    if valid[e] == 0 or episodes.current[e * agents].blocked != 0:
        verdict = _UNPLAYABLE
    elif crashed > 0:
        verdict = _FAILED
    elif laps > 0:
        verdict = _LAPPED
    elif truncated == agents - episodes.opponents and episodes.max_steps[0] == AUTO_LIMIT:
        verdict = _FAILED  # that limit leaves time for a slow lap
    lessons.verdict[e] = verdict


@wp.func
def _after(before: Entry, success: float, now: int) -> Entry:
    entry = Entry()
    entry.course = before.course
    entry.episodes = before.episodes + 1
    entry.last_played = now
    entry.recent_tries = _MEMORY * before.recent_tries + 1.0
    entry.recent_successes = _MEMORY * before.recent_successes + success
    return entry


@wp.func
def _find(ledger: Ledger, course: int, offsets: wp.array[float]) -> int:
    for slot in range(ledger.entries.shape[0]):
        if ledger.entries[slot].course == course:
            differences = int(0)
            for k in range(offsets.shape[0]):
                differences += wp.where(ledger.offsets[slot, k] != offsets[k], 1, 0)
            if differences == 0:
                return slot
    return -1


@wp.func
def _make_room(ledger: Ledger, worth: float, totals: Totals) -> int:
    """An empty slot, or that of the course with the least to teach, if that is under `worth`."""
    found, least = int(-1), float(worth)
    for slot in range(ledger.entries.shape[0]):
        if ledger.entries[slot].course == EMPTY:
            return slot
        if learnability(ledger.entries[slot], totals) <= least:
            found = slot
            least = learnability(ledger.entries[slot], totals)
    return found


@wp.func
def _enter(ledger: Ledger, lessons: Lessons, e: int) -> None:
    totals, origin = ledger.totals[0], int(lessons.origin[e])
    success = wp.where(lessons.verdict[e] == _FAILED, 0.0, 1.0)
    counts = wp.vec3i(totals.episodes)  # type: ignore[arg-type]
    counts[origin] = counts[origin] + 1  # type: ignore[index]
    now = counts[0] + counts[1] + counts[2]
    totals.episodes = counts
    if origin == FRESH:
        weight = 1.0 / float(wp.min(counts[FRESH], _FRESH_WINDOW))
        totals.fresh_success = wp.lerp(totals.fresh_success, success, weight)
    ledger.totals[0] = totals
    entry = Entry()
    entry.course = lessons.course[e]
    slot = _find(ledger, int(entry.course), lessons.offsets[e])
    if slot >= 0:
        ledger.entries[slot] = _after(ledger.entries[slot], success, now)
        return
    entry = _after(entry, success, now)
    slot = _make_room(ledger, learnability(entry, totals), totals)
    if slot >= 0:
        ledger.entries[slot] = entry
        for k in range(ledger.offsets.shape[1]):
            ledger.offsets[slot, k] = lessons.offsets[e, k]


@wp.kernel(enable_backward=False)
def enter_verdicts(first: int, mask: wp.array[int], ledger: Ledger, lessons: Lessons) -> None:
    """One thread takes the envs in order, so that every device gives the same ledger."""
    is_needed = bool(False)
    for e in range(lessons.verdict.shape[0]):
        if selected(mask, e):
            is_needed = True
            if lessons.verdict[e] >= _SURVIVING:
                _enter(ledger, lessons, e)
    if not is_needed:
        return
    totals, sums = ledger.totals[0], wp.vec2(0.0)
    now = totals.episodes[0] + totals.episodes[1] + totals.episodes[2]
    for slot in range(ledger.entries.shape[0]):
        entry = ledger.entries[slot]
        worth = learnability(entry, totals)
        sums += wp.vec2(worth * worth, float(now - entry.last_played + 1))
        ledger.learnability[slot] = worth
        ledger.running_sums[slot] = sums
