"""The built-in body of a multirotor: a racing frame whose propellers reach its radius."""

import math

import numpy as np

from track_gen._src.scene.models.model import Material, Mesh, Model, Part
from track_gen._src.sim.bodies import shapes
from track_gen._src.sim.bodies.shapes import CARBON, METAL, WHITE, box, hull, rod, turned
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams

ROTORS = (1, -1), (-1, -1), (-1, 1), (1, 1)
"""The signs of their x and y, in the order of the actions."""
SPINS = 1, -1, 1, -1
"""About z. Each turns against the twist that it gives to the body."""
_FUSELAGE = 0.38, 0.17, 0.12  # its half extents, in radii
_THRUST_COEFFICIENT, _AIR_DENSITY = 0.11, 1.225


def _blade_length(drone: MultirotorParams) -> float:
    return float(
        np.clip(drone.radius - math.sqrt(2) * drone.arm, 0.4 * drone.arm, 0.95 * drone.arm)
    )


def top_rotor_speed(drone: MultirotorParams) -> float:
    """In rad/s: that at which a typical propeller of this size gives the full thrust."""
    disc = _THRUST_COEFFICIENT * _AIR_DENSITY * (2 * _blade_length(drone)) ** 4
    return 2 * math.pi * math.sqrt(drone.max_thrust / disc)


def encloses(drone: MultirotorParams, point: tuple[float, float, float]) -> bool:
    """Whether a camera there is in the box round the fuselage."""
    return bool((np.abs(point) <= drone.radius * np.array(_FUSELAGE)).all())


def _propeller(length: float, spin: int, paint: Material) -> tuple[Mesh, ...]:
    """Two twisted blades, whose leading edges are the higher ones."""
    out = np.array([0.04, 0.2, 0.42, 0.7, 0.92, 0.998])[:, None]
    chord = np.array([0.04, 0.08, 0.115, 0.09, 0.05, 0.015])[:, None]
    section = np.array([1, 0.12j, -1, -0.05j]) * chord * np.exp(1j * (0.5 - 0.35 * out))
    blade = length * np.stack(np.broadcast_arrays(out, spin * section.real, section.imag), -1)
    nut = [(z * length, r * length) for z, r in ((-0.04, 0.07), (0.05, 0.07), (0.11, 0.02))]
    blades = (shapes.skin(blade * (way, way, 1), paint) for way in (1, -1))
    return (*blades, turned(nut, METAL, 2, sides=8))


def multirotor_model(drone: MultirotorParams, paint: Material) -> Model:
    r, blade = drone.radius, _blade_length(drone)

    def shell(sections: list[tuple[float, float, float, float]], material: Material) -> Mesh:
        return hull((r * np.array(sections)).tolist(), material)

    canopy = [(-0.37, 0.05, -0.02, 0.03), (-0.25, 0.13, -0.045, 0.08), (0.02, 0.165, -0.05, 0.115)]
    canopy += [(0.22, 0.135, -0.045, 0.09), (0.33, 0.075, -0.035, 0.05)]
    meshes = [
        shell(canopy, paint),
        shell([(-0.25, 0.03, 0, 0.083), (0.02, 0.04, 0, 0.118), (0.22, 0.03, 0, 0.093)], WHITE),
        box((-0.22 * r, -0.09 * r, -0.12 * r), (0.18 * r, 0.09 * r, -0.04 * r), CARBON),
        box((-0.05 * r, -0.095 * r, -0.123 * r), (0.01 * r, 0.095 * r, -0.04 * r), shapes.YELLOW),
        box((-0.378 * r, -0.04 * r, -0.01 * r), (-0.36 * r, 0.04 * r, 0.02 * r), shapes.TAIL_LIGHT),
        turned([(0.3 * r, 0.04 * r), (0.37 * r, 0.04 * r)], CARBON, 0, (0, 0, 0.005 * r)),
        turned([(0.37 * r, 0.03 * r), (0.379 * r, 0.015 * r)], shapes.GLASS, 0, (0, 0, 0.005 * r)),
    ]
    propellers = []
    for k, (x, y) in enumerate(ROTORS):
        end = np.array([x, y, 0.0]) * drone.arm
        bell = [(0.015 * r, 0.05 * r), (0.075 * r, 0.05 * r), (0.09 * r, 0.03 * r)]
        meshes += [
            rod((0.08 * x * r, 0.04 * y * r, 0), end, 0.03 * r, CARBON),
            turned([(-0.025 * r, 0.06 * r), (0.015 * r, 0.06 * r)], CARBON, 2, end),
            turned(bell, METAL, 2, end),
            turned([(-0.17 * r, 0.01 * r), (-0.02 * r, 0.028 * r)], paint, 2, end, 6),
        ]
        blades = _propeller(blade, SPINS[k], paint if x > 0 else WHITE)
        propellers.append(Part(f"prop_{k}", blades, shapes.at((*end[:2], 0.1 * r))))
    return Model((Part("body", tuple(meshes)), *propellers), name="multirotor")
