"""CPU time of each edit of a road, its verdict included: ``python -m benchmarks.edit_speed``."""

import argparse
import time
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.measuring import Row, print_table
from track_gen import edit, io, settings

_LAP = 5_800.0
_TRIES = 200


def _circuit() -> io.Road:
    """A full-size circuit, with a point every 5 m as in surveyed files."""
    chosen = settings.preset("grand-prix").with_values(
        num_envs=8, lap_length_range=(_LAP, _LAP + 50)
    )
    roads = io.courses_of(chosen.build().result)
    return next(road for road in roads if isinstance(road, io.Road) and road.valid)


def _edits(road: io.Road) -> dict[str, Callable[[], edit.Edit]]:
    rng, lap = np.random.default_rng(0), road.length
    corners, straights = edit.corners(road), edit.straights(road)

    def drag(reach: float, pull: float) -> edit.Edit:
        at = rng.uniform(0, lap)
        to = edit.measure(road, at).position[:2] + rng.normal(0, pull * reach, 2)
        return edit.Edit("drag", at=at, to=to, reach=reach)

    def radius() -> edit.Edit:
        corner = corners[rng.integers(len(corners))]
        return edit.Edit("set_radius", at=corner.apex, radius=corner.radius * rng.uniform(1, 2))

    def straight() -> edit.Edit:
        line = straights[rng.integers(len(straights))]
        length = line.length * rng.uniform(0.7, 1.3)
        return edit.Edit("set_straight", at=line.start + line.length / 2, length=length)

    return {
        "drag, reach 2% of the lap": lambda: drag(0.02 * lap, 0.3),
        "drag, reach 5% of the lap": lambda: drag(0.05 * lap, 0.3),
        "drag, reach 25% of the lap": lambda: drag(0.25 * lap, 0.1),
        "wild drag, reach 5% of the lap": lambda: drag(0.05 * lap, 1.0),
        "set a radius": radius,
        "set a straight": straight,
        "turn": lambda: edit.Edit("turn", angle=rng.uniform(0, 6)),
        "reroll": lambda: edit.Edit("reroll", seed=int(rng.integers(1000))),
    }


def _rows(road: io.Road) -> Iterator[Row]:
    yield "Edit", "median ms", "95th percentile ms", "valid"
    draft = edit.Draft(road, edit.Limits.of(road))
    for name, choose in _edits(road).items():
        times, valid = [], 0
        for _ in range(_TRIES // (10 if name == "reroll" else 1)):
            step, start = choose(), time.process_time()
            try:
                valid += draft.then(step).course.valid
            except edit.EditError:
                continue
            times.append(1e3 * (time.process_time() - start))
        median, slow = np.percentile(times, [50, 95])
        yield name, f"{median:.1f}", f"{slow:.1f}", f"{valid} of {len(times)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", help="a track to edit, in place of a generated circuit")
    file = parser.parse_args().file
    settings.start_warp_quietly()
    try:
        road = io.read(file)[0] if file else _circuit()
    except io.FileError as error:
        parser.error(str(error))
    if not isinstance(road, io.Road):
        parser.error(f"{file} holds gates, and this measures edits of a road")
    print(f"A lap of {road.length:,.0f} m with {len(road.center):,} points\n")
    print_table(_rows(road))


if __name__ == "__main__":
    main()
