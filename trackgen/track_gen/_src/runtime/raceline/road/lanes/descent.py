"""The descent for a lap that is level and closed, with eight stations at a time.

It takes the same steps as the plain one, up to rounding. The work is in the C++ beside this file.
A GPU never runs it.
"""

from importlib.resources import files

import warp as wp

from track_gen._src.core.knobs import Values
from track_gen._src.runtime.raceline.road import model, tuning
from track_gen._src.runtime.raceline.road.band import REACH
from track_gen._src.runtime.raceline.road.lap import Lap
from track_gen._src.runtime.raceline.road.limits import CarLimits

_LANES, _RINGS, _FLOATS_OF_A_COLUMN = 8, 21 + 4 * model.LIMITS, 32


def room_for(stations: int) -> int:
    """How many floats `descend_in_lanes` needs. One column is spare, for aligning the others."""
    return _FLOATS_OF_A_COLUMN * (2 * (stations + REACH) + 1) + _RINGS * (stations + 4 * _LANES)


def _source() -> str:
    """A snippet is a function's body, so the files' functions become members of a local struct."""
    counts = {"LANES": _LANES, "RINGS": _RINGS, "REACH": REACH}
    counts |= {n: v for n, v in vars(model).items() if type(v) is int and n.isupper()}
    reals = {n: v for n, v in vars(tuning).items() if type(v) is float}
    parts = "numbers.h", "band.h", "model.h", "steps.h"
    members = "".join((files(__package__) / part).read_text("utf-8") for part in parts)
    return f"""
#if defined(__CUDA_ARCH__)
    __trap();
#else
#define UNROLLED _Pragma("unroll")
#define INLINED __attribute__((always_inline))
#pragma clang diagnostic ignored "-Wpsabi"  // no vector is passed to other code
    enum {{ {", ".join(f"{name} = {count}" for name, count in counts.items())} }};
    static constexpr float {", ".join(f"{name} = {real}f" for name, real in reals.items())};
    using Lap = decltype(lap);
    using Car = decltype(car);
    struct Native {{
{members}
    }};
    Native::Problem problem;
    problem.car = car, problem.weight = weight;
    Native::begin(problem, lap, room.data);
    if (racing) Native::descend(problem, true, gaps[0], gaps[1], steps);
    else Native::descend(problem, false, gaps[0], gaps[1], steps);
    for (int i = 0; i < lap.n; ++i) lap.offsets.data[i] = problem.offset.values[i];
#endif
"""


@wp.func_native(_source())
def descend_in_lanes(
    lap: Lap,
    car: Values[CarLimits],
    racing: bool,
    weight: float,
    gaps: wp.vec2,
    steps: int,
    room: wp.array[float],
) -> None:
    """Moves the lap's offsets, and nothing else."""
