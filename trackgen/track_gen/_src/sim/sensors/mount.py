"""Where a sensor sits on its body, and what every sensor that looks at a scene needs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.knobs import Knob, unknown_name
from track_gen._src.core.structs import filled
from track_gen._src.scene.scene import WarpScene
from track_gen._src.sim.body import Batched, HasPose, check_pose


@dataclass(frozen=True)
class Mount:
    """A sensor's place in the body's axes. It looks along its own x, with y to its left.

    The angles are in degrees, and turn it about z, then its own y, then its own x. So a positive
    `yaw` looks left, and a positive `pitch` looks down.
    """

    position: tuple[float, float, float] = (0.0, 0.0, 0.0)
    roll: float = 0.0
    pitch: float = 0.0
    yaw: float = 0.0

    def __post_init__(self) -> None:
        if np.shape(self.position) != (3,):
            raise ValueError(f"position must be three numbers; got {self.position!r:.60}")
        position = tuple(Knob(name="position").check(value) for value in self.position)
        object.__setattr__(self, "position", position)
        for name in ("roll", "pitch", "yaw"):
            object.__setattr__(self, name, Knob(name=name).check(getattr(self, name)))

    @property
    def orientation(self) -> tuple[float, float, float, float]:
        """xyzw, from the sensor's axes to the body's."""
        turn = wp.quat_rpy(*np.radians([self.roll, self.pitch, self.yaw]).tolist())
        return float(turn.x), float(turn.y), float(turn.z), float(turn.w)


MountLike = Mount | Mapping[str, Any] | None


def mount_of(given: object, usual: Mount | None = None) -> Mount:
    """A dict changes the fields of `usual` that it names."""
    if not isinstance(given, Mount | Mapping | None):
        raise TypeError(f"mount must be a Mount, a dict of its fields or None; got {given!r:.60}")
    if not isinstance(given, Mapping):
        return given or Mount()
    for key in given.keys() - (known := vars(Mount())):
        raise ValueError(f"mount: {unknown_name(key, known, 'key')}")
    return replace(usual or Mount(), **given)


@wp.struct
class Carrier:
    """The bodies, and a sensor's pose on them."""

    positions: wp.array[wp.vec3]
    orientations: wp.array[wp.quat]
    offset: wp.vec3
    turn: wp.quat


@wp.func
def pose_on(carrier: Carrier, e: int) -> tuple[wp.vec3, wp.quat]:
    body = carrier.orientations[e]
    return carrier.positions[e] + wp.quat_rotate(body, carrier.offset), body * carrier.turn


class Mounted(Batched):
    """A sensor on a body in each scene."""

    def __init__(self, scene: WarpScene, body: HasPose, mount: MountLike) -> None:
        if not isinstance(scene, WarpScene):
            raise TypeError(f"scene must be a WarpScene; got {scene!r:.60}")
        super().__init__(scene.num_scenes, scene.device)
        check_pose("body", body, self.num_envs, self.device)
        self.scene, self.body, self.mount = scene, body, mount_of(mount)
        self._carrier: Any = filled(
            Carrier,
            positions=body.position,
            orientations=body.orientation,
            offset=wp.vec3(*self.mount.position),
            turn=wp.quat(*self.mount.orientation),
        )
