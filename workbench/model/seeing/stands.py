"""Where the live camera stands when no vehicle carries it."""

import math
from weakref import WeakKeyDictionary

import numpy as np

from track_gen import sim
from workbench.model.arrays import Floats, floats, rotations, unit
from workbench.model.batches.batch import Batch
from workbench.model.driving.field import Size
from workbench.model.driving.racing import box_round
from workbench.model.viewing.camera import Camera

_BEFORE_A_GATE = 2.5  # openings
_sizes = WeakKeyDictionary[Batch, dict[int | None, Size | None]]()  # each frame asks


def usual_size(batch: Batch, env: int) -> Size:
    """Of the vehicle that an environment has on the batch, or else on that course alone."""
    known = _sizes.setdefault(batch, {})
    for part in (None, env):
        if part not in known:
            known[part] = _size_on(batch, part)
        if size := known[part]:
            return size
    return (0.0, 0.0, 0.0)


def _size_on(batch: Batch, env: int | None) -> Size | None:
    """None if the files need different vehicles, or gates have no opening."""
    try:
        return box_round(sim.vehicle_for(batch.result if env is None else batch.part([env])))
    except ValueError:
        return None


def on_course(batch: Batch, env: int, along: float) -> Floats:
    """The pose of a vehicle on the centerline, or of one that flies at the nearest gate."""
    count = max(int(batch.count[env]), 1)
    slot = round(along * (count - batch.is_open[env])) % count
    if batch.is_gates:
        axes = rotations(batch["orientation"][env, slot])
        return _pose(batch.points[env, slot] - _BEFORE_A_GATE * batch.width_of(env) * axes[0], axes)
    ahead = batch["tangent"][env, slot]
    up = unit(np.cross(ahead, batch["outer"][env, slot] - batch["inner"][env, slot]))
    up = up if up[2] > 0 else -up
    return _pose(batch.points[env, slot], floats([ahead, np.cross(up, ahead), up]))


def at_view(camera: Camera, offset: Floats, fov: float) -> Floats:
    """It looks as the view does, from where a lens of `fov` takes in as much at the target."""
    right, up, back = camera.pose.axes()
    half = camera.viewport.width / 2 / camera.pixels_per_unit
    away = half / math.tan(math.radians(min(fov, 120)) / 2)
    return _pose(floats(camera.pose.target + away * back - offset), floats([-back, -right, up]))


def _pose(origin: Floats, axes: Floats) -> Floats:
    pose = np.eye(4, dtype=np.float32)
    pose[:3, :3], pose[:3, 3] = np.nan_to_num(axes.T), np.nan_to_num(origin)
    return pose
