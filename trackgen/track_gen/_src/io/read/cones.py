"""Cones in YAML."""

from dataclasses import replace

from track_gen._src.core.files.text import plain_name
from track_gen._src.core.files.tree import Node
from track_gen._src.io.courses.cones import ConeLayout, Points, road_from_cones
from track_gen._src.io.courses.ends import Request
from track_gen._src.io.courses.records import Road

_CLASSES = ("blue", "yellow", "bigorange", "smallorange", "orange")


def read_fssim(root: Node, request: Request) -> Road:
    def cones(group: Node | None) -> Points:
        return [cone.vector(2) for cone in group.items("cones")] if group else []

    pose = root.get("starting_pose_front_wing") or root.get("starting_pose_cg")
    layout = ConeLayout(
        cones(root.need("cones_left")),
        cones(root.need("cones_right")),
        cones(root.get("cones_orange_big")),
        pose.vector(2) if pose else None,
        small_orange=cones(root.get("cones_orange")),
    )
    return replace(road_from_cones(layout, request), format="fssim")


def read_pacsim(root: Node, request: Request) -> Road:
    track = root.need("track")
    groups: dict[str, Points] = {name: [] for name in ("left", "right", "unknown", *_CLASSES)}
    for name in ("left", "right", "unknown"):
        listed = track.get(name)
        for cone in listed.items("cones") if listed else ():
            colour = cone.get("class") if name == "unknown" else None
            group = plain_name(colour.text()) if colour else name
            groups[group if group in _CLASSES else name].append(cone.need("position").vector(2))
    for side, colour_name in ("left", "blue"), ("right", "yellow"):
        # A layout whose sides have no order, such as a skidpad, may list all its cones as unknown.
        groups["unknown" if groups[side] else side] += groups[colour_name]
    start = None
    if pose := track.get("start"):
        turned = pose.get("orientation")
        start = [*pose.need("position").vector(2)[:2], turned.vector()[2] if turned else 0.0]
    joined = track.get("lanesFirstWithLastConnected")
    closed = not joined or joined.text().lower() not in ("false", "no", "off", "0")
    cones = groups["left"], groups["right"], groups["bigorange"]
    small = groups["smallorange"] + groups["orange"]
    layout = ConeLayout(*cones, start, closed, len(groups["unknown"]), small)
    return replace(road_from_cones(layout, request), format="pacsim")
