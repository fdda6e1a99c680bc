"""Yield and speed of generation in random halls, on the CPU.

Usage: python benchmarks/venues.py [--preset NAME] [--halls N] [--courses N] [--gallery FILE]
"""

import argparse
import math
import time
from collections import Counter
from typing import Any

import numpy as np
import shapely
from shapely import affinity

from track_gen import Track
from track_gen.settings import preset
from track_gen.venue import Venue

SHAPES = ("rectangle", "L", "T", "U", "slanted")


def random_hall(seed: int) -> Venue:
    """A hall of 10 to 40 m a side with up to 6 pillars, away from the origin and often turned."""
    rng = np.random.default_rng(seed)
    w, d = rng.uniform(10, 40, 2)
    a, b = rng.uniform(0.35, 0.6, 2)
    cuts = {
        "L": [(a * w, b * d, w, d)],
        "T": [(0, 0, a * w / 2, b * d), (w - a * w / 2, 0, w, b * d)],
        "U": [((0.5 - a / 4) * w, b * d, (0.5 + a / 4) * w, d)],
    }
    shape = SHAPES[seed % len(SHAPES)]
    hall = shapely.box(0, 0, w, d)
    if shape == "slanted":
        hall = shapely.Polygon([(0, 0), (w, 0.3 * b * d), (w * (1 - a / 2), d), (0.3 * a * w, d)])
    for cut in cuts.get(shape, ()):
        hall = hall.difference(shapely.box(*cut))
    spots = [p for p in rng.uniform(0, (w, d), (40, 2)) if shapely.contains_xy(hall, *p)]
    pillars = [
        shapely.Point(p).buffer(rng.uniform(0.15, 0.6), quad_segs=int(rng.choice([1, 4])))
        for p in spots[: rng.integers(0, 7)]
    ]
    turn, shift = rng.choice([0.0, rng.uniform(0, 360)]), rng.uniform(-50, 50, 2)

    def corners(area: Any) -> Any:
        return shapely.get_coordinates(affinity.rotate(area, turn, (0, 0))) + shift

    return Venue(corners(hall), map(corners, pillars), rng.uniform(0.1, 0.5), ceiling=4.0)


def draw(axes: Any, venue: Venue, batch: Any, env: int) -> None:
    """One course in its hall, in red if it is invalid."""
    axes.fill(*np.transpose(venue.outline), facecolor="0.95", edgecolor="k")
    for area in venue.keep_out:
        axes.fill(*np.transpose(area), "k")
    count, colour = batch.count.numpy()[env], "C0" if batch.valid.numpy()[env] else "C3"

    def rows(name: str) -> Any:
        return getattr(batch, name).numpy().reshape(batch.layout.num_envs, -1, 3)[env, :count, :2]

    sides = ("inner", "outer") if isinstance(batch, Track) else ("left", "right")
    ends = np.stack([rows(side) for side in sides])
    for line in ends if isinstance(batch, Track) else [rows("position")]:
        axes.plot(*np.vstack([line, line[:1]]).T, colour, linewidth=0.9)
    axes.plot(*ends[:, : 1 if isinstance(batch, Track) else None].transpose(2, 0, 1), "C1")
    axes.set_aspect("equal")
    axes.axis("off")


def save_gallery(made: list[tuple[Venue, Any]], path: str, each: int = 4) -> None:
    """A few courses of each hall."""
    from matplotlib.figure import Figure

    rows = math.ceil(len(made) / 2)
    figure = Figure((2.4 * 2 * each, 2.2 * rows), layout="constrained")
    for k, (venue, batch) in enumerate(made):
        for env in range(each):
            draw(figure.add_subplot(rows, 2 * each, k * each + env + 1), venue, batch, env)
    figure.savefig(path)


def main() -> None:
    """Print a line for each hall, and the totals."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="f1tenth-hall")
    parser.add_argument("--halls", type=int, default=50)
    parser.add_argument("--courses", type=int, default=64)
    parser.add_argument("--gallery", help="a picture of the first ten halls")
    arguments = parser.parse_args()
    settings = preset(arguments.preset).with_values(num_envs=arguments.courses)
    made, yields, times = [], [], []
    for seed in range(arguments.halls):
        venue = random_hall(seed)
        label = f"{seed:3} {SHAPES[seed % len(SHAPES)]:10} {venue.floor.area:5.0f} m²"
        try:
            generator = settings.with_values(venue=venue).build()
        except ValueError as error:
            print(label, error)
            continue
        start = time.process_time()
        batch = generator.generate()
        times.append(1e3 * (time.process_time() - start) / arguments.courses)
        yields.append(batch.valid.numpy().mean())
        made.append((venue, batch))
        assert batch.fail_mask is not None
        causes = Counter(batch.reasons(mask)[0].name for mask in batch.fail_mask.numpy() if mask)
        print(label, f"yield {yields[-1]:.2f}, {times[-1]:.2f} ms a course", dict(causes) or "")
    print(f"yield: mean {np.mean(yields):.3f}, least {min(yields):.2f}")
    print(f"CPU time a course: median {np.median(times):.2f} ms, most {max(times):.2f} ms")
    if arguments.gallery:
        save_gallery(made[:10], arguments.gallery)


if __name__ == "__main__":
    main()
