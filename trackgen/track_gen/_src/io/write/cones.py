"""Cone files. Each simulator starts its car at the origin facing +x, so the road is moved there."""

from pathlib import PurePath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from track_gen._src.io import lines
from track_gen._src.io.courses.obstacles import past_obstacles
from track_gen._src.io.courses.records import Road
from track_gen._src.io.lines import Array
from track_gen._src.io.text.spelling import (
    decimals_for,
    printable,
    rounded,
    rows_text,
    yaml_bytes,
)
from track_gen._src.io.write.cone_layout import Cones, place_cones
from track_gen._src.io.write.options import ExportOptions


def fsds(road: Road, _: ExportOptions) -> bytes:
    return _csv_rows(road).encode()


def eufs(road: Road, _: ExportOptions) -> bytes:
    header = "tag,x,y,direction,x_variance,y_variance,xy_covariance\n"
    return f"{header}{_csv_rows(road)}car_start,0.0,0.0,0.0,0.01,0.01,0.0\n".encode()


def fssim_names(entry: str) -> list[str]:
    return [entry, f"{entry.removesuffix('.yaml').removesuffix('.yml')}.sdf"]


def fssim(road: Road, entry: str, _: ExportOptions) -> list[bytes]:
    """The YAML, which gives FSSIM its start, and the Gazebo model, which gives it the track."""
    cones, decimals = _from_the_start(road), decimals_for(road.width)

    about = {
        "cones_left": rounded(cones.blue[:, :2], decimals),
        "cones_right": rounded(cones.yellow[:, :2], decimals),
        "cones_orange": rounded(cones.small_orange[:, :2], decimals),
        "cones_orange_big": rounded(cones.orange[:, :2], decimals),
        "starting_pose_front_wing": [0.0, 0.0, 0.0],
        "tk_device": rounded(cones.timing[:, :2], decimals),
    }
    sdf = Element("sdf", version="1.4")
    model = SubElement(sdf, "model", name=printable(PurePath(entry).stem))
    for name, shape, points in [
        ("cone_left", "cone_blue", cones.blue),
        ("cone_right", "cone_yellow", cones.yellow),
        ("cone_orange_big", "cone_orange_big", cones.orange),
        ("cone_orange", "cone_orange", cones.small_orange),
        *((f"tk_device_{k}", "time_keeping", end[None]) for k, end in enumerate(cones.timing)),
    ]:
        for pose in rows_text(points[:, :2], " ", decimals, after=" 0 0 0 0").splitlines():
            include = SubElement(model, "include")
            SubElement(include, "uri").text = f"model://fssim_gazebo/models/{shape}"
            SubElement(include, "pose").text = pose
            SubElement(include, "name").text = name
    indent(sdf)
    return [yaml_bytes(about), bytes(tostring(sdf, "utf-8", xml_declaration=True)) + b"\n"]


def pacsim(road: Road, _: ExportOptions) -> bytes:
    cones, decimals = _from_the_start(road), decimals_for(road.width)

    def group(points: Array, kind: str) -> list[dict[str, object]]:
        return [{"position": point, "class": kind} for point in rounded(points, decimals)]

    origin = {"position": [0.0, 0.0, 0.0], "orientation": [0.0, 0.0, 0.0]}
    track = {
        "version": 1.0,
        "lanesFirstWithLastConnected": road.closed,
        "start": origin,
        "earthToTrack": origin,
        "left": group(cones.blue, "blue"),
        "right": group(cones.yellow, "yellow"),
        "time_keeping": group(cones.timing, "timekeeping"),
        "unknown": group(cones.orange, "big-orange") + group(cones.small_orange, "small-orange"),
    }
    return yaml_bytes({"track": track})


def cone_notes(road: Road, has_timing: bool) -> list[str]:
    """What becomes of the cones of a road that came from a cone file."""
    if road.format not in ("fsds", "eufs", "fssim", "pacsim"):
        return []
    if not road.cones or (own := road._file_cones) is None or len(road.obstacles):
        return ["the road was edited, so new cones replace the file's"]
    notes = []
    if own.start is None or (own.start + road.shift).any():
        notes.append("moved the cones together, so that the car starts at the origin, facing +x")
    if not len(own.orange) and (road.closed or not road.crossings):
        where = "the start" if road.closed else "the start and four at the finish"
        notes.append(f"added four big orange cones at {where}, as the file has none")
    if has_timing:
        notes.append("placed a new timing line, at the big orange cones")
    return notes


def _csv_rows(road: Road) -> str:
    cones = _from_the_start(road)
    tags = "blue,", "yellow,", "big_orange,", "orange,"
    groups = zip(tags, (*cones[:3], cones.small_orange), strict=True)
    return "".join(
        rows_text(points[:, :2], ",", decimals_for(road.width), tag, ",0.0,0.01,0.01,0.0")
        for tag, points in groups
    )


def _from_the_start(road: Road) -> Cones:
    origin, (x, y, _) = road.center[0], lines.normals(road.center, road.closed)[0]
    if road.cones and (own := road._file_cones) and own.start is not None:
        height = origin[2] if (own.start + road.shift).any() else 0.0
        origin, x, y = np.r_[own.start[:2], height], -np.sin(own.start[2]), np.cos(own.start[2])
    cones = place_cones(past_obstacles(road, 0.07 * road.width))  # cones stand a little wide
    turn = np.array([[y, x, 0.0], [-x, y, 0.0], [0.0, 0.0, 1.0]])
    return Cones(*((points - origin) @ turn for points in cones))
