"""Banking: each cross-section turns about the centerline, and keeps its width in plan."""

import warp as wp

from track_gen._src.core.knobs import KnobArray, Values
from track_gen._src.core.seeds.hash import BANK_STREAM, random_stream
from track_gen._src.generate.plan import (
    Knobs,
    Loop,
    Stage,
    Step,
    Workspace,
    changed,
    generation_kernel,
)
from track_gen._src.generate.rules.knobs import given
from track_gen._src.generate.spatial.knobs import BANKINGS, BY_CURVATURE, BankKnobs, twist_limit
from track_gen._src.generate.spatial.lines import bend_at, edge_count, edge_length
from track_gen._src.generate.stages.width import WidthKnobs

_BLUR = 1.2  # half-widths over which the bank is averaged, each way
_CORNER = 0.05  # share of the full bank from which a stretch counts as a corner
_UNDER = 0.99  # of the twist limit, for rounding


@wp.func
def _blur(values: wp.array[float], n: int, is_open: int, weight: float) -> None:
    """A running mean forward and then back. A loop goes round once first, to settle."""
    for way in range(2):
        mean = values[wp.where(way == 0, 0, n - 1)]
        for k in range(n * is_open, 2 * n):
            i = wp.where(way == 0, k % n, n - 1 - k % n)
            mean += (values[i] - mean) * weight
            if k >= n:
                values[i] = mean


@wp.func
def _by_curvature(
    loop: Loop, e: int, seed: int, knobs: Values[BankKnobs], weight: float, out: wp.array[float]
) -> None:
    """Shares of the bank angle, from -1 to 1."""
    n, turning, squares = loop.count[e], float(0.0), float(0.0)
    for i in range(n):
        out[i] = bend_at(loop, e, i)
    _blur(out, n, loop.open, weight)
    start = int(0)  # between corners, so that the start line cuts none in two
    for i in range(n):
        turning += wp.abs(out[i])
        squares += out[i] * out[i]
        start = wp.where(wp.abs(out[i]) < wp.abs(out[start]), i, start)
    radius = given(knobs.bank_radius, turning / wp.max(squares, 1.0e-30))
    state = random_stream(seed, BANK_STREAM)
    lean, last = wp.where(wp.randf(state) < knobs.bank_adverse, 1.0, -1.0), float(0.0)
    for k in range(n):
        i = (start + k) % n
        share = wp.clamp(out[i] * radius, -1.0, 1.0)
        hand = wp.where(wp.abs(share) < _CORNER, 0.0, wp.sign(share))
        if hand != 0.0 and hand != last:
            lean = wp.where(wp.randf(state) < knobs.bank_adverse, 1.0, -1.0)
        last = hand
        out[i] = lean * share


@wp.func
def _at_random(seed: int, points: int, n: int, out: wp.array[float]) -> None:
    state = random_stream(seed, BANK_STREAM)
    start = wp.randf(state, -1.0, 1.0)
    left, right, knot = float(start), wp.randf(state, -1.0, 1.0), int(0)
    for i in range(n):
        place = float(i) * float(points) / float(n)
        while place >= float(knot + 1):
            knot += 1
            left = float(right)
            right = wp.where(knot + 1 >= points, start, wp.randf(state, -1.0, 1.0))
        out[i] = wp.lerp(left, right, wp.smoothstep(0.0, 1.0, place - float(knot)))


@wp.func
def _ease(loop: Loop, e: int, limit: float, bank: wp.array[float]) -> None:
    """Bring each angle toward level until no edge twists faster than `limit`."""
    n, edges = loop.count[e], edge_count(loop, e)
    for way in range(2):
        for k in range(edges * (2 - loop.open)):
            edge = wp.where(way == 0, k % edges, edges - 1 - k % edges)
            known, i = (edge + way) % n, (edge + 1 - way) % n
            step = limit * edge_length(loop, e, edge)
            most = wp.where(bank[i] * bank[known] < 0.0, 0.5 * step, wp.abs(bank[known]) + step)
            bank[i] = wp.clamp(bank[i], -most, most)


@generation_kernel
def _bank(
    first: int,
    active: wp.array[int],
    seed: wp.array[int],
    bank_knobs: KnobArray[BankKnobs],
    width_knobs: KnobArray[WidthKnobs],
    loop: Loop,
) -> None:
    e = first + wp.tid()
    if active[e] == 0 or loop.count[e] < 3:
        return
    knobs, n, bank, half_width = (
        bank_knobs[e],
        loop.count[e],
        loop.lean[e],
        width_knobs[e].half_width,
    )
    pitch = edge_length(loop, e, 0)
    weight = 1.0 - wp.exp(-pitch / (_BLUR * half_width))
    if int(knobs.banking) == BY_CURVATURE:
        _by_curvature(loop, e, seed[e], knobs, weight, bank)
    else:
        _at_random(seed[e], knobs.bank_points, n, bank)
    for i in range(n):
        bank[i] = bank[i] * wp.radians(knobs.bank_angle)
    limit = wp.where(knobs.bank_ease != 0, _UNDER * twist_limit(knobs, half_width), 1.0e30)
    # Easing leaves kinks, which the blur rounds. The second easing finds little left to do.
    _ease(loop, e, limit, bank)
    _blur(bank, n, loop.open, weight)
    for i in range(n * loop.open):  # the run-off is level
        from_end = float(wp.min(i, n - 1 - i)) * pitch
        bank[i] = bank[i] * wp.smoothstep(0.0, 6.0 * _BLUR * half_width, from_end)
    _ease(loop, e, limit, bank)
    for i in range(n):
        bank[i] = wp.tan(bank[i]) * loop.half_width[e, i]


def _plan(work: Workspace, knobs: Knobs) -> list[Step]:
    work.loop = changed(work.loop, lean=work.buffer(float, work.n_max))
    values = knobs.device(BankKnobs), knobs.device(WidthKnobs)
    return [work.job(_bank, work.seed, *values, work.loop)]


STAGES = tuple(
    Stage(
        kind="bank",
        name=name,
        help=help,
        groups=(BankKnobs,),
        implied={"banking": name},
        plan=_plan,
    )
    for name, help in zip(
        BANKINGS[1:], ("Leans the road into its corners.", "Leans the road at random."), strict=True
    )
)
