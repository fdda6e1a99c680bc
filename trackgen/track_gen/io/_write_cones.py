"""Cone files. Each simulator starts its car at the origin facing +x, so the road is moved there."""

import numpy as np

from track_gen.io import _lines as lines
from track_gen.io._cone_layout import Cones, place_cones
from track_gen.io._courses import Road
from track_gen.io._lines import Array
from track_gen.io._options import ExportOptions
from track_gen.io._spelling import decimals_for, rows_text


def fsds(road: Road, _: ExportOptions) -> bytes:
    return _csv_rows(road).encode()


def eufs(road: Road, _: ExportOptions) -> bytes:
    header = "tag,x,y,direction,x_variance,y_variance,xy_covariance\n"
    return f"{header}{_csv_rows(road)}car_start,0.0,0.0,0.0,0.01,0.01,0.0\n".encode()


def fssim(road: Road, _: ExportOptions) -> bytes:
    cones = _from_the_start(road)

    def group(points: Array) -> str:
        return rows_text(points[:, :2], ", ", decimals_for(road.width), "- [", "]")

    return (
        f"cones_left:\n{group(cones.blue)}"
        f"cones_right:\n{group(cones.yellow)}"
        "cones_orange: []\n"
        f"cones_orange_big:\n{group(cones.orange)}"
        "starting_pose_front_wing: [0.0, 0.0, 0.0]\n"
        f"tk_device:\n{group(cones.timing)}"
    ).encode()


def pacsim(road: Road, _: ExportOptions) -> bytes:
    cones = _from_the_start(road)

    def group(points: Array, kind: str) -> str:
        after = f"]\n    class: {kind}"
        return rows_text(points, ", ", decimals_for(road.width), "  - position: [", after)

    origin = "    position: [0.0, 0.0, 0.0]\n    orientation: [0.0, 0.0, 0.0]\n"
    return (
        "track:\n  version: 1.0\n  lanesFirstWithLastConnected: true\n"
        f"  start:\n{origin}"
        f"  earthToTrack:\n{origin}"
        f"  left:\n{group(cones.blue, 'blue')}"
        f"  right:\n{group(cones.yellow, 'yellow')}"
        f"  time_keeping:\n{group(cones.timing, 'timekeeping')}"
        f"  unknown:\n{group(cones.orange, 'big-orange')}"
    ).encode()


def _csv_rows(road: Road) -> str:
    groups = zip(("blue,", "yellow,", "big_orange,"), _from_the_start(road), strict=False)
    return "".join(
        rows_text(points[:, :2], ",", decimals_for(road.width), tag, ",0.0,0.01,0.01,0.0")
        for tag, points in groups
    )


def _from_the_start(road: Road) -> Cones:
    x, y, _ = lines.normals(road.center)[0]
    turn = np.array([[y, x, 0.0], [-x, y, 0.0], [0.0, 0.0, 1.0]])
    return Cones(*((points - road.center[0]) @ turn for points in place_cones(road)))
