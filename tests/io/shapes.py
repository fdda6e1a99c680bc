"""Tracks and files made without the library, and measurements to judge it by."""

import json

import numpy as np
import shapely

from track_gen import io
from track_gen.cli import main

HEADER = "# x_m,y_m,w_tr_right_m,w_tr_left_m"


def bean(count=160, size=50.0, centre=(0.0, 0.0)):
    """A counter-clockwise loop with a dent, at even steps."""
    angle = np.linspace(0, 2 * np.pi, 4000, endpoint=False)
    radius = size * (1 + 0.3 * np.cos(2 * angle) + 0.12 * np.sin(3 * angle))
    return evenly(np.c_[radius * np.cos(angle), 0.7 * radius * np.sin(angle)] + centre, count)


def rounded_box(length, breadth, radius, step=0.5):
    """Counter-clockwise, with straights of `length` and `breadth`."""
    corners = shapely.multipoints([(0, 0), (length, 0), (length, breadth), (0, breadth)])
    ring = shapely.geometry.polygon.orient(corners.convex_hull.buffer(radius, 256)).exterior
    return evenly(np.array(ring.coords)[:-1], round(ring.length / step))


def eight(count=200, size=60.0):
    angle = np.linspace(0, 2 * np.pi, 2000, endpoint=False) + 1.0
    return evenly(size * np.c_[np.sin(angle), np.sin(2 * angle) / 2], count)


def tangle():
    """An eight whose stretches cross at 10 degrees, too flat an angle for a bridge."""
    angle = np.linspace(0, 2 * np.pi, 4000, endpoint=False) + 1.0
    x = np.sin(angle)
    return evenly(100 * np.c_[x, np.sin(2 * angle) * (0.044 + x**2 / 2)], 600)


def evenly(loop, count):
    places = np.arange(count) / count
    points = shapely.line_interpolate_point(shapely.LinearRing(loop), places, normalized=True)
    return shapely.get_coordinates(points)


def beside(loop, distance):
    """To the left, along central differences."""
    along = np.roll(loop, -1, 0) - np.roll(loop, 1, 0)
    return loop + np.c_[-along[:, 1], along[:, 0]] / np.hypot(*along.T)[:, None] * np.c_[distance]


def table(rows, header=HEADER, separator=",", decimals=4):
    body = [separator.join(f"{value:.{decimals}f}" for value in row) for row in rows]
    return "\n".join([header.replace(",", separator)] * bool(header) + body) + "\n"


def with_widths(loop, right=2.0, left=2.0):
    return np.column_stack(
        [loop, np.broadcast_to(right, len(loop)), np.broadcast_to(left, len(loop))]
    )


def written(folder, content, name="track.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read_one(folder, content, name="track.csv", **options):
    (course,) = io.read(written(folder, content, name), **options)
    return course


def degrees(loop, lon=9.28, lat=45.62):
    """By the series for the length of a degree on WGS84."""
    phi = np.radians(lat)
    north = 111132.92 - 559.82 * np.cos(2 * phi) + 1.175 * np.cos(4 * phi)
    east = 111412.84 * np.cos(phi) - 93.5 * np.cos(3 * phi)
    return (loop - loop[0]) / [east, north] + [lon, lat]


def geojson(*loops):
    lines = [{"type": "LineString", "coordinates": loop.tolist()} for loop in loops]
    features = [{"type": "Feature", "properties": {}, "geometry": line} for line in lines]
    return json.dumps({"type": "FeatureCollection", "features": features}, indent=1)


def gpx(places, point="trkpt"):
    rows = [f'<{point} lat="{y:.8f}" lon="{x:.8f}"><ele>140</ele></{point}>' for x, y in places]
    wrap = {"trkpt": "<trk><trkseg>\n{}\n</trkseg></trk>", "rtept": "<rte>{}</rte>", "wpt": "{}"}
    body = wrap[point].format("\n".join(rows))
    return f'<?xml version="1.0"?>\n<gpx xmlns="http://www.topografix.com/GPX/1/1">\n{body}\n</gpx>'


def gap_between(one, other):
    """The Hausdorff distance of two loops in plan view."""
    rings = [shapely.LinearRing(loop[:, :2]) for loop in (one, other)]
    pairs = zip(rings, rings[::-1], strict=True)
    return max(shapely.distance(shapely.points(a.coords), b).max() for a, b in pairs)


def from_start(road, points):
    """`points` as cone files have them: the start at the origin, facing +x."""
    heading = complex(*(road.center[1] - road.center[-1])[:2])
    moved = (points[:, 0] + 1j * points[:, 1] - complex(*road.center[0, :2])) / heading
    return np.c_[moved.real, moved.imag] * abs(heading)


def trackgen(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()
