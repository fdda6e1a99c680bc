"""The quick ways of reading and writing, against the plain ones."""

import zlib
from io import BytesIO

import numpy as np
import pytest
import shapely
from PIL import Image

from track_gen import io, settings
from track_gen._src.io import lines
from track_gen._src.io.text.spelling import rows_text
from track_gen._src.io.write import bitmap


@pytest.mark.parametrize("columns", [7, 300, 1100])
def test_a_picture_is_white_where_its_pixels_centres_are_inside(columns):
    rng, shape = np.random.default_rng(columns), (90, columns)
    for _ in range(10):
        hull, hole = (
            shapely.multipoints(rng.uniform(0, 1, (5, 2)) * shape[::-1]).convex_hull for _ in "ab"
        )
        changes = bitmap.without(*(bitmap.outline_of(area, shape) for area in (hull, hole)))
        picture = Image.open(BytesIO(bitmap.png(changes, shape)))
        y, x = np.indices(shape) + 0.5
        inside = shapely.contains_xy(hull, x, y) & ~shapely.contains_xy(hole, x, y)
        assert picture.mode == "L" and np.array_equal(np.array(picture)[::-1], 255 * inside)


def test_zlib_accepts_runs_of_every_length():
    runs = np.repeat(np.arange(800), 2)
    data = bitmap.png(runs.cumsum()[:-1], (1, runs.sum() - 1))
    stream = data[data.index(b"IDAT") + 4 : -16]
    assert zlib.decompress(stream) == np.repeat(np.tile(np.uint8([0, 255]), 800), runs).tobytes()


@pytest.mark.parametrize("decimals", [1, 6, 8])
def test_many_numbers_are_spelled_as_few_are(decimals):
    rng = np.random.default_rng(decimals)
    rows = rng.normal(size=(500, 3)) * 10.0 ** rng.integers(-9, 7, (500, 3))
    for form in (", ", decimals), (" ", decimals, "v ", ",0.0"):
        assert rows_text(rows, *form) == "".join(rows_text(row[None], *form) for row in rows)


@pytest.mark.parametrize("closed", [True, False])
def test_lines_that_touch_are_never_called_clear(closed):
    rng, verdicts = np.random.default_rng(1), set()
    for _ in range(300):  # on a grid, many just touch
        line = rng.permutation(np.indices((4, 4, 1)).reshape(3, -1).T)[:5] * 0.1
        i, j, _ = lines.meetings(line, lines.following(line, closed), line, closed)
        meets = ((j - i > 1) & (j - i < 5 - closed)).any()
        verdicts.add((bool(meets), lines.are_clear(line, closed=closed)))
    assert (True, True) not in verdicts and {(True, False), (False, True)} <= verdicts


@pytest.mark.parametrize("format", ["f1tenth", "raceline"])
def test_a_file_is_the_same_alone_as_among_others(tmp_path, format):
    roads = io.courses_of(settings.preset("f1tenth-hall").with_values(num_envs=4).build().result)
    roads = [road for road in roads if road.valid]
    *_, among = io.save(roads, f"{tmp_path}/all/", format)
    (alone,) = io.save(roads[-1], f"{tmp_path}/one/", format)
    for one, other in zip(*map(io.FORMATS[format].files_of, (among, alone)), strict=True):
        assert len(roads) > 1 and one.read_bytes() == other.read_bytes()
