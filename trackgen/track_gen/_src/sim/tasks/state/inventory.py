"""Every array that a later step can depend on, under the name that it has in a file.

What is missing here is constant, scratch space, or built again from these. A test holds all of an
environment's arrays against this list. Stored files rely on the names.
"""

from collections.abc import Iterator
from typing import Any

import warp as wp

from track_gen._src.core.results.batch import columns_of
from track_gen._src.render.buffers import OVERLAY
from track_gen._src.render.rigs.geom import RigGeom
from track_gen._src.scene.geoms.posed import PosedGeom
from track_gen._src.sim.tasks.own_scenes import DealtMesh
from track_gen._src.sim.tasks.sources import CoursePool
from track_gen._src.sim.vehicles.parameters import OPERATING

Live = dict[str, wp.array[Any]]
OPTIONAL = ("knobs.", "line.", "eyes.", *(f"driving.parameters.{name}" for name in OPERATING))
"""Releases differ in their knobs, racing lines exist only once they are asked for, and each frame
poses the cameras anew."""
ZERO_IF_ABSENT = (
    *("course.open", "course.crossings", "vehicle.airborne", "episode.current.arrived"),
    *("joints.", f"seen.geom{OVERLAY}"),
)
"""What the first states did not store."""


def per_env(env: Any) -> Live:
    """Arrays whose first axis is the env, or a whole number of slots for each."""
    seeding, vehicle = env._seeding, env.vehicle
    parts = {
        "course": _columns(env.course.result),
        "source": _source(env.course.generator, seeding.choice._dealer),
        "knobs": _knobs(env.course.generator),
        "seeds": _members(seeding._seeds, "own", "count", "episode"),
        "episode": {"current": env._episodes.current, **_columns(env._poses)},
        "result": _columns(env.result),
        "vehicle": _columns(vehicle.state),
        "driving": {"actions": vehicle.actions, "parameters": vehicle._table.array},
        "spawned": _columns(vehicle._spawned),
        "observed": {"values": env.observe(), **env._truth},
        **dict(_sensors(env)),
        "scenario": env._stage._live() | _staged_images(env),
    }
    if (goals := getattr(env, "goals", None)) is not None:
        parts["free"] = {"goals": goals}
    if (gates := getattr(env, "gates", None)) is not None:
        parts["gates"] = _columns(gates.result) | _columns(gates.events)
        parts["swing"] = _members(gates, "_swings", "velocity", "acceleration")
    if delay := vehicle._delay:
        parts["delay"] = {"sent": delay.queue.sent, "arrived": delay.arrived}
    if air := getattr(vehicle, "_air", None):
        parts["wind"] = _members(air, "velocity", "gusts")
    if env._latency:
        parts["latency"] = env._latency.past
    if race := env.race:
        parts["seeds"]["agent"] = seeding.agent_seeds
        parts["race"] = _columns(race.standings) | _members(
            race._field, "size", "touched_at", "head_start", "ahead_of"
        )
        parts["race"] |= {f"seen.{name}": block.source for name, block in race._blocks.items()}
        parts["bodies"] = _members(race._bodies._data, "count", "tree", "bodies")
    if env.bodies:
        parts["joints"] = _members(env.bodies, "coordinates")
    if opponents := env.opponents:
        parts["opponents"] = _members(opponents, "paces", "_ranges")
    if types := env.vehicle_types:
        parts["types"] = _members(types, "present", "_chosen") | {"seen": types._block.source}
    if env.curriculum:
        parts["curriculum"] = _members(env.curriculum._lessons, "offsets", "origin", "verdict")
    if env._lines is not None:
        solver = getattr(env._lines, "solver", env._lines)
        parts["line"] = _columns(solver.result) | {"limits": solver._table}
        parts["line"]["mark"] = env._lines.marks
        if getattr(env._lines, "stored", None):
            parts["line"]["from_file"] = env._lines.from_file
    live = _flat(parts)
    for camera in env._sensors.by_prefix.values():
        live |= camera._live()
    return {name: array for name, array in live.items() if array.size}


def shared(env: Any) -> Live:
    """Arrays that belong to the batch as a whole."""
    parts = {"episode": {"max_steps": env._episodes.max_steps}}
    if env.curriculum:
        scores = "entries", "offsets", "learnability", "running_sums", "totals"
        parts["ledger"] = _members(env.curriculum._ledger, *scores)
    for geom in posed_geoms(env):
        parts[f"geom{geom.index}"] = dict(geom._arrays)
        for prefix, camera in env._sensors.by_prefix.items():
            if (poses := camera._shared_poses().get(geom.index)) is not None:
                parts[f"geom{geom.index}"][f"{prefix}seen"] = poses
    parts |= {f"geom{geom.index}": dict(geom._arrays) for geom in rig_geoms(env)}
    return _flat(parts)


def rig_geoms(env: Any) -> list[RigGeom]:
    return [geom for geom in env.scene.geoms if isinstance(geom, RigGeom)]


def posed_geoms(env: Any) -> list[PosedGeom]:
    """A scenario's entities belong to their envs, and a dealt mesh follows from its course."""
    posed = (geom for geom in env.scene.geoms if isinstance(geom, PosedGeom))
    return [g for g in posed if g not in env._stage._entities and not isinstance(g, DealtMesh)]


def _source(producer: Any, dealer: Any) -> Live:
    arrays = _members(dealer, "seeds", "epoch", "wanted", "pins", "own_seeds")
    if isinstance(producer, CoursePool):
        arrays |= _members(producer, "_turns", "dealt")
        if (boxes := getattr(producer.result, "obstacles", None)) is not None:
            arrays["obstacles"] = boxes
    return arrays


def _knobs(producer: Any) -> Live:
    arrays: Live = {}
    for stage, knobs in getattr(producer, "params", {}).items():
        for name in knobs:
            arrays[f"{stage}.{name}.next"] = knobs[name]
            arrays[f"{stage}.{name}.now"] = knobs.in_effect(name)
    return arrays


def _sensors(env: Any) -> Iterator[tuple[str, Live]]:
    for name in ("lidar", "probes"):
        if sensor := getattr(env, name):
            yield name, _members(sensor, "ranges", "_keys")
    if env.landmarks:
        yield "landmarks", _members(env.landmarks, "detections", "ids", "_keys")
    if env.imu:
        yield "imu", _members(env.imu, "readings", "bias", "_memory")
    yield "camera", {name: feed.image for name, feed in env._sensors.feeds.items() if feed.on_board}
    yield "pixels", dict(env.pixels)


def _staged_images(env: Any) -> Live:
    return {f"image.{n}": feed.image for n, feed in env._sensors.feeds.items() if not feed.on_board}


def _columns(record: Any) -> Live:
    arrays = {name: getattr(record, name) for name in columns_of(type(record))}
    return {name: array for name, array in arrays.items() if array is not None}


def _members(owner: Any, *names: str) -> Live:
    return {name.lstrip("_"): getattr(owner, name) for name in names}


def _flat(parts: dict[str, Live]) -> Live:
    return {f"{part}.{name}": a for part, arrays in parts.items() for name, a in arrays.items()}
