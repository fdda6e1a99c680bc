"""A batch of spheres that solids stop, however fast they go."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import Knob
from track_gen._src.core.results import Layout
from track_gen._src.core.results.batch import per_env
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.binding import Inputs
from track_gen._src.runtime.shared.records import OnDevice, Record, allocate, on_device, per_slot
from track_gen._src.runtime.shared.rows import nowhere, selected
from track_gen._src.runtime.shared.utility import Utility, check_positive
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import ALL_GEOMS, SceneData
from track_gen._src.sim.contacts.solver import MAX_CONTACTS
from track_gen._src.sim.contacts.step import AUTO_GAP, ContactSettings, step_sphere

Gap = float | Literal["auto"]


@dataclass(eq=False)
class Contacts(Record):
    """One step's contacts: ``[num_scenes * MAX_CONTACTS]`` slots, empty from `count` on."""

    count: wp.array[int] = per_env(wp.int32)
    """`[num_scenes]`: the number of contacts."""
    blocked: wp.array[int] = per_env(wp.int32)
    """`[num_scenes]`: 1 where a contact changed the sphere's velocity."""
    point: wp.array[wp.vec3f] = per_slot(wp.vec3f)
    """`[num_scenes * MAX_CONTACTS]`, in metres in the world frame: the point on the solid."""
    normal: wp.array[wp.vec3f] = per_slot(wp.vec3f)
    """`[num_scenes * MAX_CONTACTS]`, a unit vector in the world frame: out of the solid."""
    gap: wp.array[float] = per_slot(wp.float32)
    """`[num_scenes * MAX_CONTACTS]`, in metres along the normal, as the step began.

    It runs from surface to surface, and is negative for an overlap.
    """
    impulse: wp.array[float] = per_slot(wp.float32, 0.0)
    """`[num_scenes * MAX_CONTACTS]`, in m/s: the speed that it added along the normal.

    It is 0 for a contact that was only near.
    """
    geom: wp.array[int] = per_slot(wp.int32, -1)
    """`[num_scenes * MAX_CONTACTS]`: the solid's index in `scene.geoms`, or -1."""
    element: wp.array[int] = per_slot(wp.int32, -1)
    """`[num_scenes * MAX_CONTACTS]`: which of that geom's elements it is, or -1."""


def contact_settings(
    radius: float,
    *,
    gap: Gap,
    speculative_scale: float = 1.0,
    gap_gate: float | None = None,
    friction: float = 0.0,
    restitution: float = 0.0,
    geoms: int = ALL_GEOMS,
) -> ContactSettings:
    """The checked argument of :func:`step_sphere`. `geoms` comes from ``scene.select()``."""
    if isinstance(gap, str) and gap != "auto":
        raise ValueError(f"gap must be a finite number >= 0, or 'auto'; got {gap!r:.60}")
    gate = Knob(name="gap_gate", low=0, optional=True).check(gap_gate)
    settings: ContactSettings = filled(
        ContactSettings,
        radius=check_positive("radius", radius),
        gap=AUTO_GAP if isinstance(gap, str) else Knob(name="gap", low=0).check(gap),
        speculative_scale=Knob(name="speculative_scale", low=0, high=1).check(speculative_scale),
        gap_gate=math.inf if gate is None else gate,
        friction=Knob(name="friction", low=0).check(friction),
        restitution=Knob(name="restitution", low=0, high=1).check(restitution),
        geoms=Knob(name="geoms", kind="int").check(geoms),
    )
    return settings


@wp.kernel(enable_backward=False)
def _step(
    first: int,
    position: wp.array[wp.vec3],
    velocity: wp.array[wp.vec3],
    mask: wp.array[int],
    dt: float,
    scene: SceneData,
    settings: wp.array[ContactSettings],
    out: OnDevice[Contacts],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    own = settings[wp.min(e, settings.shape[0] - 1)]
    step = step_sphere(scene, e, position[e], velocity[e], dt, own)
    position[e] = step.position
    velocity[e] = step.velocity
    for k in range(wp.clamp(out.count[e], step.count, MAX_CONTACTS)):
        slot, used = e * MAX_CONTACTS + k, k < step.count
        out.point[slot] = wp.where(used, step.point[k], nowhere())
        out.normal[slot] = wp.where(used, step.normal[k], nowhere())
        out.gap[slot] = wp.where(used, step.gap[k], wp.nan)
        out.impulse[slot] = wp.where(used, step.impulse[k], 0.0)
        out.geom[slot] = wp.where(used, step.geom[k], -1)
        out.element[slot] = wp.where(used, step.element[k], -1)
    out.count[e] = step.count
    out.blocked[e] = wp.where(step.strongest >= 0, 1, 0)


class SphereContacts(Utility[Contacts]):
    """Moves one sphere in each scene, with speculative contacts: a contact that is still a
    distance `phi` away lets the sphere approach at no more than ``speculative_scale * phi / dt``.

    Each number may also be a sequence, with one value for each scene.

    Args:
        gap: How near a solid must be, surface to surface, to become a contact. Less than a step's
            travel lets the sphere tunnel, and more also stops near misses. ``"auto"`` does neither:
            it makes contacts of just what the sphere's path runs into.
        speculative_scale: The share of the distance that one step may close.
        gap_gate: Contacts further off than this are dropped.
        friction: Coulomb's coefficient. The sphere slides, and does not spin.
        restitution: The share of the approach speed with which it leaves again.
        geoms: The geoms, or their names, that are solid to it. By default all.
    """

    def __init__(
        self,
        scene: WarpScene,
        radius: float | Sequence[float],
        *,
        gap: Gap | Sequence[Gap],
        speculative_scale: float | Sequence[float] = 1.0,
        gap_gate: float | Sequence[float | None] | None = None,
        friction: float | Sequence[float] = 0.0,
        restitution: float | Sequence[float] = 0.0,
        geoms: Iterable[Geom | str] | Geom | str | None = None,
    ) -> None:
        if not isinstance(scene, WarpScene):
            raise TypeError(f"scene must be a WarpScene; got a {type(scene).__name__}")
        super().__init__(None, Layout(scene.num_scenes, 1, scene.device))
        self.scene = scene
        given = {
            "radius": radius,
            "gap": gap,
            "speculative_scale": speculative_scale,
            "gap_gate": gap_gate,
            "friction": friction,
            "restitution": restitution,
            "geoms": scene.select(geoms),
        }
        entries = [contact_settings(**values) for values in _by_scene(given, scene.num_scenes)]
        settings: Any = wp.array(entries, ContactSettings, device=scene.device)
        self._inputs: Inputs = self._new_inputs(position=wp.vec3f, velocity=wp.vec3f)
        self._result = allocate(Contacts, scene.num_scenes, MAX_CONTACTS, scene.device)
        args = scene.data, settings, on_device(Contacts, self._result)
        self._step = self._job(_step, None, None, None, 0.0, *args)

    def step(
        self,
        position: wp.array[wp.vec3f],
        velocity: wp.array[wp.vec3f],
        dt: float,
        stream: StreamLike = None,
        *,
        ctx: LaunchContext | None = None,
        mask: wp.array[int] | None = None,
    ) -> Contacts:
        """Advance the ``[num_scenes]`` spheres, or those in `mask`, in place. Can be recorded.

        Add gravity and other forces to `velocity` first. Each call overwrites the same result.
        """
        ctx = self._masked_context(stream, ctx, mask)
        self._step.set_arg(3, check_positive("dt", dt))
        self._step.set_arg(2, mask)
        self._inputs.feed(self._step, ctx, self, position, velocity)
        if position.ptr == velocity.ptr:
            raise ValueError("position and velocity must be two arrays; got the same one twice")
        self._step(ctx)
        return self._result


def _by_scene(given: dict[str, Any], num_scenes: int) -> list[dict[str, Any]]:
    """One set of values if all scenes share them, else one for each."""
    varying = {}
    for name, values in given.items():
        values = values.numpy() if isinstance(values, wp.array) else values
        if isinstance(values, list | tuple) or (isinstance(values, np.ndarray) and values.ndim):
            if len(values) != num_scenes:
                raise ValueError(
                    f"{name} must be one value, or one for each of {num_scenes} scenes; "
                    f"got {len(values)}"
                )
            varying[name] = values
    scenes = range(num_scenes if varying else 1)
    return [given | {name: values[e] for name, values in varying.items()} for e in scenes]
