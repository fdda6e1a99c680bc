"""What a glTF file says besides its surfaces: lights, surroundings and classes."""

import math
from collections.abc import Mapping
from typing import Any

from track_gen._src.core.files.faults import Fault
from track_gen._src.scene.models.files.document import Document
from track_gen._src.scene.models.files.entries import Entry
from track_gen._src.scene.models.model import LIGHT_KINDS, Environment, Light, numbered_names

LIGHTS = "KHR_lights_punctual"


def read_light(document: Document, node: Entry, transform: Any) -> Light:
    """`transform` leads from the node's frame, in the file's axes, to the model's."""
    listed = document.root.extension(LIGHTS)
    index = node.extension(LIGHTS).whole("light", below=len(listed.listed("lights")))
    light = listed.item("lights", index)
    spot = light.child("spot")
    with light.blamed():
        return Light(
            light.choice("type", {kind: kind for kind in LIGHT_KINDS}),
            tuple(transform[:3, 3].tolist()),
            tuple((-transform[:3, 2]).tolist()),
            light.numbers("color", (1, 1, 1)),
            light.number("intensity", 1),
            light.number("range", 0) or math.inf,
            (spot.number("innerConeAngle", 0), spot.number("outerConeAngle", math.pi / 4)),
        )


def read_environment(scene: Entry) -> Environment | None:
    holder = _holder(scene, "environment")
    if not isinstance(holder.values.get("environment"), dict):
        return None
    given = holder.child("environment")
    if not (given.has("ambient") or given.has("background")):
        return None
    given.choice("mode", {"solid": None}, "solid")
    with given.blamed():
        return Environment(*(given.numbers(key, (0, 0, 0)) for key in ("ambient", "background")))


def read_classes(scene: Entry) -> dict[int, str]:
    if not (holder := _holder(scene, "classes")):
        return {}
    with holder.blamed():
        return numbered_names("classes", holder.values["classes"])


def read_label(node: Entry, mesh: Entry | None, classes: Mapping[int, str]) -> str | None:
    """The class of a node, or else of its mesh, which the file gives by name or by number."""
    return _label(node, classes) or _label(mesh or Entry({}), classes)


def _label(entry: Entry, classes: Mapping[int, str]) -> str | None:
    if not (holder := _holder(entry, "class")):
        return None
    if isinstance(holder.values["class"], str):
        return holder.text("class").strip() or None
    if (number := holder.whole("class")) not in classes:
        raise Fault(
            f"{holder.name}.class must be a name, or a number in the scene's extras.classes; "
            f"got {number}"
        )
    return classes[number]


def _holder(entry: Entry, key: str) -> Entry:
    """The extras that have `key`. They may be anything, and RLtools nests its own in them."""
    for name in "extras", "rl_tools":
        if not isinstance(entry.values.get(name), dict):
            break
        if (entry := entry.child(name)).has(key):
            return entry
    return Entry({})
