"""One ball, fired at a scene with one set of contact options."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen import sim
from track_gen.knobs import KnobGroup, knob
from workbench.model.viewing.camera import Vector

if TYPE_CHECKING:
    from track_gen.scene import WarpScene

_MOST_STEPS = 2000


@dataclass(kw_only=True)
class ShotKnobs(KnobGroup):
    speed: float = knob(
        40.0, "The ball's.", label="Speed", low=0.01, high=10_000.0, slider=(1.0, 200.0), unit="m/s"
    )
    step_rate: float = knob(
        240.0,
        "Steps a second.",
        label="Step rate",
        low=1.0,
        high=10_000.0,
        slider=(15.0, 2000.0),
        log=True,
        unit="Hz",
    )
    gap: float | None = knob(
        0.2,
        "How near a solid must be to become a contact. Automatic: whatever the step would reach.",
        label="Contact gap",
        low=0.0,
        slider=(0.001, 2.0),
        log=True,
        unit="m",
    )
    scale: float = knob(
        1.0,
        "The share of a contact's distance that a step may close.",
        label="Gap scale",
        low=0.0,
        high=1.0,
    )
    gated: bool = knob(
        False, "Drop the contacts that are further off than the gate.", label="Gated"
    )
    gate: float = knob(
        0.01,
        "Contacts further off than this are dropped.",
        label="Gate distance",
        low=0.0,
        slider=(0.001, 2.0),
        log=True,
        unit="m",
        when=lambda k: k.gated,
    )
    restitution: float = knob(
        0.0, "The share of its speed that a bounce keeps.", label="Restitution", low=0.0, high=1.0
    )

    @property
    def label(self) -> str:
        """The gap, and whatever else is not as usual."""
        usual = ShotKnobs()
        words = [f"gap {self.gap:g}" if self.gap is not None else "gap auto"]
        words += [f"scale {self.scale:g}"] * (self.scale != usual.scale)
        words += [f"gate {self.gate:g}"] * self.gated
        words += [f"{self.speed:g} m/s"] * (self.speed != usual.speed)
        words += [f"{self.step_rate:g} Hz"] * (self.step_rate != usual.step_rate)
        words += [f"restitution {self.restitution:g}"] * (self.restitution != usual.restitution)
        return ", ".join(words)


@dataclass(frozen=True)
class Shot:
    """Row 0 of each array is the start, and row `k` the end of step `k`."""

    time: Vector
    position: Vector
    velocity: Vector
    clearance: Vector
    """From the ball's surface to the nearest solid's."""
    blocked: NDArray[np.bool_]
    tunnelled: NDArray[np.bool_]
    outcome: str


def fire(
    scene: WarpScene, radius: float, start: Vector, heading: Vector, reach: float, knobs: ShotKnobs
) -> Shot:
    """For as long as a free ball would need to fly `reach`."""
    dt = 1 / knobs.step_rate
    steps = max(math.ceil(reach / (knobs.speed * dt)), 2)
    if steps > _MOST_STEPS:
        raise ValueError(
            f"{knobs.speed:g} m/s at {knobs.step_rate:g} Hz takes {steps:,} steps, and the lab "
            f"allows {_MOST_STEPS:,}: raise the speed or lower the step rate"
        )
    contacts = sim.SphereContacts(
        scene,
        radius,
        gap="auto" if knobs.gap is None else knobs.gap,
        speculative_scale=knobs.scale,
        gap_gate=knobs.gate if knobs.gated else None,
        restitution=knobs.restitution,
    )
    state: list[Any] = [
        wp.array([value], wp.vec3, device=scene.device) for value in (start, knobs.speed * heading)
    ]
    rows, pushes = [[array.numpy()[0].copy() for array in state]], [False]
    for _ in range(steps):
        pushes.append(bool(contacts.step(state[0], state[1], dt).blocked.numpy()[0]))
        rows.append([array.numpy()[0].copy() for array in state])
    position, velocity = np.array(rows, float).transpose(1, 0, 2)
    distance = scene.query_sdf(position, distance_only=True).numpy().astype(float)
    tunnelled, blocked = _tunnelled(scene, position, distance), np.array(pushes)
    # Sliding along a wall takes pushes of the size of rounding errors.
    blocked[1:] &= np.linalg.norm(np.diff(velocity, axis=0), axis=1) > 1e-3 * knobs.speed
    outcome = _outcome(velocity, distance[-1] - radius, radius, blocked, tunnelled)
    time = np.asarray(dt * np.arange(steps + 1), np.float64)
    return Shot(time, position, velocity, distance - radius, blocked, tunnelled, outcome)


def _tunnelled(scene: WarpScene, path: Vector, distance: Vector) -> NDArray[np.bool_]:
    """The steps that bring the centre out of a solid, beyond the face by which it went in."""
    moves = np.diff(path, axis=0)
    hits = scene.cast_rays(path[:-1], moves)
    enters = (hits.distance.numpy() <= np.linalg.norm(moves, axis=1)) & (distance[:-1] > 0)
    doors, normals = hits.point.numpy(), hits.normal.numpy()
    through, entry = np.zeros(len(path), bool), None
    for step in range(len(moves)):
        entry = step if enters[step] else entry
        if entry is not None and distance[step + 1] > 0:
            through[step + 1] = (path[step + 1] - doors[entry]) @ normals[entry] < 0
            entry = None
    return through


def _outcome(
    velocity: Vector,
    clearance: float,
    radius: float,
    blocked: NDArray[np.bool_],
    tunnelled: NDArray[np.bool_],
) -> str:
    if tunnelled.any():
        return f"tunnels in step {tunnelled.argmax()}"
    if not blocked.any():
        return "flies free"
    first, last = velocity[0], velocity[-1]
    kept = float(np.linalg.norm(last) / np.linalg.norm(first))
    if kept < 0.01:
        return (
            "stops at the surface"
            if clearance < 0.01 * radius
            else f"stops {clearance:.2g} m short"
        )
    if first @ last < 0:
        return f"bounces, at {kept:.0%} of its speed"
    return f"goes on, at {kept:.0%} of its speed"
