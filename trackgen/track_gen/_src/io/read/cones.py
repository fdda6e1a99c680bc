"""Cones in YAML."""

from dataclasses import replace

from track_gen._src.core.files.text import plain_name
from track_gen._src.io.courses.cones import ConeLayout, Points, road_from_cones
from track_gen._src.io.courses.ends import Request
from track_gen._src.io.courses.records import Road
from track_gen._src.io.text.tree import Node


def read_fssim(root: Node, request: Request) -> Road:
    def cones(group: Node | None) -> Points:
        return [cone.vector(2) for cone in group.items("cones")] if group else []

    pose = root.get("starting_pose_front_wing") or root.get("starting_pose_cg")
    layout = ConeLayout(
        cones(root.need("cones_left")),
        cones(root.need("cones_right")),
        cones(root.get("cones_orange_big")),
        pose.vector(2) if pose else None,
        others=len(cones(root.get("cones_orange"))),
    )
    return replace(road_from_cones(layout, request), format="fssim")


def read_pacsim(root: Node, request: Request) -> Road:
    track = root.need("track")
    groups: dict[str, Points] = {"left": [], "right": [], "unknown": [], "orange": []}
    for name in ("left", "right", "unknown"):
        listed = track.get(name) if name == "unknown" else track.need(name)
        for cone in listed.items("cones") if listed else ():
            position, colour = cone.need("position").vector(2), cone.get("class")
            groups[name].append(position)
            if name == "unknown" and colour and plain_name(colour.text()) == "bigorange":
                groups["orange"].append(position)
    start = None
    if pose := track.get("start"):
        turned = pose.get("orientation")
        start = [*pose.need("position").vector(2)[:2], turned.vector()[2] if turned else 0.0]
    joined = track.get("lanesFirstWithLastConnected")
    closed = not joined or joined.text().lower() not in ("false", "no", "off", "0")
    others = len(groups["unknown"]) - len(groups["orange"])
    layout = ConeLayout(groups["left"], groups["right"], groups["orange"], start, closed, others)
    return replace(road_from_cones(layout, request), format="pacsim")
