"""The built-in body of a car: an open-wheeled racer that fills the box which collides."""

import numpy as np

from track_gen._src.scene.models.model import Material, Mesh, Model, Part
from track_gen._src.sim.bodies import shapes
from track_gen._src.sim.bodies.shapes import CARBON, METAL, WHITE, box, hull, rod, slab, turned
from track_gen._src.sim.vehicles.car_model import CarParams

CAMERA_HEIGHT = 0.8
"""Of the usual mount, in widths of the car."""
_TYRE = 0.075  # half its width, in widths of the car


def _height(car: CarParams) -> float:
    return car.mass_height + 0.5 * car.width


def encloses(car: CarParams, point: tuple[float, float, float]) -> bool:
    """Whether a camera there is in the car's box, or above it and no higher than the usual one."""
    top = 1.001 * max(_height(car), CAMERA_HEIGHT * car.width)
    return 2 * abs(point[0]) <= car.length and 2 * abs(point[1]) <= car.width and point[2] <= top


def _wheel(radius: float, half: float) -> tuple[Mesh, ...]:
    """About y. Its spokes and the mark on its tyre show it roll."""
    side = (-0.5, 0.6), (-0.9, 0.64), (-0.95, 0.88), (-0.65, 1.0)
    profile = [(y * half, r * radius) for y, r in (*side, *((-y, r) for y, r in side[::-1]))]
    meshes = [turned(profile, shapes.RUBBER, 1, sides=20)]
    meshes.append(turned([(-0.9 * half, 0.17 * radius), (0.9 * half, 0.17 * radius)], METAL, 1))
    spoke = np.array([0.1 - 0.07j, 0.62 - 0.05j, 0.62 + 0.05j, 0.1 + 0.07j]) * radius
    for k in range(5):
        outline = [(z.real, z.imag) for z in spoke * np.exp(0.4j * np.pi * k)]
        meshes.append(slab(outline, (-0.8 * half, 0.8 * half), METAL))
    low, high = (-0.22 * radius, -half, 0.71 * radius), (0.22 * radius, half, 0.82 * radius)
    return (*meshes, box(low, high, shapes.YELLOW))


def _wing(back: float, front: float, low: float, high: float, half: float, paint: Material) -> Mesh:
    chord, rise = front - back, high - low
    outline = (front, low), (front - 0.1 * chord, low + 0.3 * rise), (back, high)
    return slab([*outline, (back + 0.4 * chord, low)], (-half, half), paint)


def _bodywork(car: CarParams, radius: float, paint: Material) -> list[Mesh]:
    x, y, z = car.length / 2, car.width / 2, _height(car)

    def shell(sections: list[tuple[float, ...]], material: Material, aside: float = 0.0) -> Mesh:
        return hull((np.array(sections) * (x, y, z, z)).tolist(), material, aside * y)

    tub = [(-0.9, 0.1, 0.2, 0.33), (-0.6, 0.25, 0.09, 0.44), (-0.2, 0.34, 0.07, 0.53)]
    tub += [(0.18, 0.31, 0.07, 0.52), (0.55, 0.2, 0.13, 0.43), (0.85, 0.12, 0.12, 0.28)]
    cover = [(-0.8, 0.02, 0.3, 0.4), (-0.5, 0.11, 0.3, 0.62), (-0.2, 0.17, 0.3, 0.86)]
    pod = [(-0.45, 0.06, 0.08, 0.18), (-0.28, 0.19, 0.07, 0.32), (0.0, 0.23, 0.07, 0.4)]
    head = np.array([0.0, 0.0, 0.58 * z])
    meshes = [
        shell([*tub, (0.99, 0.04, 0.13, 0.18)], paint),
        shell([*cover, (-0.12, 0.15, 0.3, 0.84)], paint),
        shell([(-0.13, 0.1, 0.68, 0.8), (-0.115, 0.1, 0.68, 0.8)], CARBON),
        shell([(-0.12, 0.22, 0.4, 0.55), (0.1, 0.22, 0.4, 0.545), (0.22, 0.12, 0.4, 0.53)], CARBON),
        shell(
            [(0.26, 0.07, 0.4, 0.512), (0.55, 0.055, 0.3, 0.437), (0.85, 0.03, 0.2, 0.287)], WHITE
        ),
        shapes.ball(head, 0.17 * y, WHITE),
        shapes.ball(head + np.array([0.06, 0, 0.01]) * y, 0.13 * y, shapes.GLASS),
        box((-0.8 * x, -0.66 * y, 0.05 * z), (0.3 * x, 0.66 * y, 0.075 * z), CARBON),
        _wing(0.8 * x, x, 0.06 * z, 0.15 * z, 0.92 * y, WHITE),
        _wing(-0.99 * x, -0.78 * x, 0.72 * z, 0.88 * z, 0.62 * y, WHITE),
        box((-0.9 * x, -0.02 * y, 0.3 * z), (-0.82 * x, 0.02 * y, 0.74 * z), CARBON),
        box((-0.92 * x, -0.06 * y, 0.22 * z), (-0.89 * x, 0.06 * y, 0.31 * z), shapes.TAIL_LIGHT),
    ]
    plates = {
        0.62: [(-1.0, 0.92), (-1.0, 0.6), (-0.9, 0.5), (-0.76, 0.55), (-0.76, 0.84)],
        0.92: [(0.79, 0.05), (1.0, 0.05), (1.0, 0.12), (0.79, 0.22)],
    }
    for side in (-1, 1):
        meshes.append(shell([*pod, (0.16, 0.19, 0.11, 0.38)], paint, 0.45 * side))
        meshes.append(
            shell([(0.15, 0.14, 0.17, 0.34), (0.165, 0.14, 0.17, 0.34)], CARBON, 0.47 * side)
        )
        for out, outline in plates.items():
            across = side * out * y, side * (out + 0.03) * y
            meshes.append(slab([(a * x, b * z) for a, b in outline], across, paint))
        for axle in (car.front_axle, -car.rear_axle):
            for ahead in (-0.12 * x, 0.1 * x):
                hub = axle, side * (1 - 3 * _TYRE) * y, radius
                meshes.append(rod((axle + ahead, 0, 0.3 * z), hub, 0.022 * y, CARBON))
    return meshes


def car_model(car: CarParams, paint: Material) -> Model:
    radius = min(0.17 * car.width, 0.2 * (car.front_axle + car.rear_axle))
    wheel = _wheel(radius, _TYRE * car.width)
    parts = [Part("body", tuple(_bodywork(car, radius, paint)))]
    for end, x in (("front", car.front_axle), ("rear", -car.rear_axle)):
        for name, side in (("left", 1), ("right", -1)):
            hub = x, side * (0.5 - _TYRE) * car.width, radius
            parts.append(Part(f"wheel_{end}_{name}", wheel, shapes.at(hub)))
    return Model(tuple(parts), name="car")
