"""The yield, speed and shape of drone races."""

from collections.abc import Iterator

import numpy as np
import shapely

from benchmarks.measuring import Row, one_thread, run_parts, seconds
from track_gen import io
from track_gen.settings import preset
from track_gen.venue import Venue

_PILLARS = [[(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)] for x, y in ((8, 8), (24, 6), (8, 20))]
_L_SHAPE = Venue([(0, 0), (40, 0), (40, 14), (18, 14), (18, 32), (0, 32)], _PILLARS, ceiling=6)


def _shape(course: io.GateCourse) -> list[float]:
    """Whether the straight legs cross, whether gates are stacked, and its sizes."""
    legs = np.roll(course.position, -1, 0) - course.position
    ends = np.stack([course.position + share * legs for share in (0.1, 0.9)], 1)
    chords, stacked = shapely.linestrings(ends), np.hypot(*legs[:, :2].T) < 1e-4
    return [shapely.crosses(chords[:, None], chords).any(), stacked.any(), len(legs), course.length]


def races(device: str) -> Iterator[Row]:
    yield "Of 2,048", "Yield", "ms a course", "Legs cross", "Stacked", "Passes", "Lap (m)"
    small = {"fit_width": 5.0, "fit_height": 3.0, "race_height": 2.0}
    for label, settings in (
        ("`drone-race`", preset("drone-race")),
        ("In an L-shaped venue with pillars", preset("drone-race").with_values(venue=_L_SHAPE)),
        ("`lsy-race`", preset("lsy-race")),
        ("In 5 x 3 x 2 m", preset("lsy-race").with_values(**small)),
    ):
        generator = settings.with_values(num_envs=2048, device=device).build()
        with one_thread():
            batch, took = generator.result, seconds(generator.generate, device) / 2048
        courses = (c for c in io.courses_of(batch) if isinstance(c, io.GateCourse) and c.valid)
        cross, stacked, passes, lap = np.mean([_shape(course) for course in courses], 0)
        cells = f"{batch.valid.numpy().mean():.3f}", f"{1e3 * took:.1f}"
        yield label, *cells, f"{cross:.0%}", f"{stacked:.0%}", f"{passes:.1f}", f"{lap:.0f}"


if __name__ == "__main__":
    run_parts(__doc__, races)
