"""Maps as clubs make them, at random, each with the truth that it was painted from."""

from dataclasses import dataclass

import numpy as np
import shapely
from PIL import Image, ImageDraw
from scipy import ndimage
from scipy.spatial import KDTree
from shapely import affinity

from tests.io.shapes import evenly

CAR = 0.31


@dataclass
class Ring:
    road: shapely.Polygon
    middle: shapely.LinearRing
    width: float

    def moved(self, move):
        return Ring(move(self.road), move(self.middle), self.width)


@dataclass
class ClubMap:
    path: object
    rings: list
    obstacles: list
    dark: np.ndarray
    """The centres of the pixels that the gym collides with."""
    resolution: float


def save_map(folder, grey, resolution=0.05, origin=(0.0, 0.0)):
    """`grey` has its bottom row first."""
    Image.fromarray(grey[::-1].astype(np.uint8)).save(folder / "m.png", compress_level=1)
    (folder / "m.yaml").write_text(
        f"image: m.png\nresolution: {resolution}\norigin: [{origin[0]}, {origin[1]}, 0.0]\n"
        "negate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return folder / "m.yaml"


def painted(area, size=(30, 20), resolution=0.05, origin=(0.0, 0.0)):
    """Whether the centre of each pixel is in `area`."""
    x, y = (o + np.arange(resolution / 2, s, resolution) for o, s in zip(origin, size, strict=True))
    shapely.prepare(area)
    return shapely.contains_xy(area, *np.meshgrid(x, y))


def _snake(random, width, wall):
    """Lanes on both sides of a random tree of thin dividers."""
    cells, dividers = [(0, 0)], []
    for _ in range(random.integers(2, 7)):
        steps = [
            (a, b)
            for a in cells
            for b in [(a[0] + x, a[1] + y) for x, y in [(1, 0), (0, 1), (-1, 0), (0, -1)]]
            if b not in cells and 0 <= b[0] < 3 and 0 <= b[1] < 3
        ]
        dividers.append(steps[random.integers(len(steps))])
        cells.append(dividers[-1][1])
    tree = shapely.MultiLineString(list(np.array(dividers) * 2 * (width + wall)))
    corners = {"cap_style": "square", "join_style": "mitre"} if random.random() < 0.6 else {}
    road = tree.buffer(width + wall / 2, **corners) - tree.buffer(wall / 2)
    return Ring(road, tree.buffer((width + wall) / 2).exterior, width)


def _hall(random, width, wall):
    """A box with one slanted divider."""
    length, slant = random.uniform(4, 8) * width, random.uniform(-0.35, 0.35) * width
    divider = shapely.LineString([(0, -slant), (length, slant)])
    reach = 1.15 * width
    road = shapely.box(-reach, -reach, length + reach, reach) - divider.buffer(wall / 2)
    return Ring(road, divider.buffer(reach / 2).exterior, width)


def _circuit(random, width, _):
    angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    waves = [
        random.uniform(0, 0.4 / k) * np.cos(k * angle + random.uniform(0, 7)) for k in (2, 3, 4)
    ]
    radius = random.uniform(2.5, 4) * width * (1 + sum(waves))
    middle = shapely.LinearRing(evenly(radius[:, None] * np.c_[np.cos(angle), np.sin(angle)], 200))
    swell = 1 + 0.2 * np.sin(random.integers(1, 4) * angle)
    discs = shapely.buffer(shapely.points(middle.coords[:-1]), width / 2 * swell)
    return Ring(shapely.union_all(discs), middle, width)


def _side_room(random, ring, others):
    """Behind a door in the outer wall, and perhaps with a pillar. None where there is no room."""
    wall, width = shapely.geometry.polygon.orient(ring.road).exterior, ring.width
    at = random.uniform(0.5, wall.length - 0.5)
    before, door, after = (np.array(wall.interpolate(at + d).coords[0]) for d in (-0.4, 0, 0.4))
    mouth, depth, side = random.uniform([0.25, 0.2, 0.4], [1.0, 1.5, 1.1]) * width
    room = shapely.box(-side, -depth - 2 * side, side, -depth)
    if side > 0.9 and random.random() < 0.5:
        room -= room.centroid.buffer(0.2)
    heading = np.arctan2(*(after - before)[::-1])

    def placed(shape):
        return affinity.translate(affinity.rotate(shape, heading, (0, 0), True), *door)

    way = shapely.box(-mouth / 2, -depth - 0.1, mouth / 2, 0.25)
    beyond = placed((room | way) & shapely.box(-99, -99, 99, -0.4))
    if beyond.distance(ring.road) > 0.2 and all(beyond.distance(o) > 0.5 for o in others):
        return placed(room | way)
    return None


def _obstacles(random, ring):
    """Boxes, drums and sticks, each with a way past."""
    found = []
    for _ in range(random.integers(0, 7)):
        place = ring.middle.interpolate(random.random(), normalized=True)
        place = affinity.translate(place, *random.uniform(-0.25, 0.25, 2) * ring.width)
        x, y = random.uniform(0.05, 0.13, 2) * ring.width
        shape = [shapely.box(-x, -y, x, y), shapely.Point(0, 0).buffer(x)][random.integers(2)]
        shape = affinity.translate(affinity.rotate(shape, random.uniform(0, 90)), place.x, place.y)
        if ring.road.contains(shape) and all(shape.distance(o) > 1.5 * ring.width for o in found):
            found.append(shape)
    return found


def club_map(seed, folder):
    random = np.random.default_rng(seed)
    resolution, style = random.choice([0.04, 0.05, 0.07]), ["slam", "solid", "outline"][seed % 3]
    wall, turn = random.uniform(1.5, 4) * resolution, random.choice([0, random.uniform(0, 90)])
    rings = []
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        ring = [_snake, _hall, _circuit][random.integers(3)](random, random.uniform(1.5, 2.6), wall)
        ring = ring.moved(lambda shape: affinity.rotate(shape, turn, (0, 0)))
        x = (rings[-1].road.bounds[2] + random.uniform(0.6, 2) if rings else 0) - ring.road.bounds[
            0
        ]
        rings.append(ring.moved(lambda shape, x=x: affinity.translate(shape, x)))
    spaces = [ring.road for ring in rings]
    for _ in range(random.integers(0, 4)):
        k = random.integers(len(rings))
        if room := _side_room(random, rings[k], spaces[:k] + spaces[k + 1 :]):
            spaces.append(room)
    obstacles = [shape for ring in rings for shape in _obstacles(random, ring)]
    floor = shapely.union_all(spaces)

    # On some sides the picture ends before the wall does.
    margins = np.where(random.random(4) < 0.2, -0.1, random.uniform(0.5, 2.5, 4))
    origin = np.array(floor.bounds[:2]) - margins[:2]
    frame = floor.bounds[2:] + margins[2:] - origin, resolution, origin
    free = painted(floor - shapely.union_all(obstacles), *frame)
    depth = ndimage.distance_transform_edt(~free)
    dark = ~free if style == "solid" else ~free & (depth <= random.uniform(1.5, 3.5))
    grey = np.where(dark, 0, np.where(free | (style == "outline"), 254, 205))

    for _ in range(random.integers(0, 9)):  # gaps narrower than a car
        edge = rings[random.integers(len(rings))].road.boundary
        place = edge.interpolate(random.random(), normalized=True)
        hole = painted(place.buffer(0.4), *frame) & dark
        rows, columns = np.nonzero(hole)
        angle, size = random.uniform(0, np.pi), random.uniform(1.0, 0.22 / resolution)
        x, y = (np.array(place.coords[0]) - origin) / resolution - 0.5
        cut = np.abs((columns - x) * np.cos(angle) + (rows - y) * np.sin(angle)) < size / 2
        grey[rows[cut], columns[cut]] = 254
    if random.random() < 0.75:
        _add_noise(random, grey, free, style)
    if style != "solid" and margins[1] > 1.2:
        label = Image.new("1", (70, 12))
        ImageDraw.Draw(label).text((0, 0), "Room 808 B", 1)
        corner = grey[2:14, 5:75]
        corner[np.array(label)[::-1, : corner.shape[1]]] = 0
    rows, columns = np.nonzero(grey <= 128)
    dark = (np.c_[columns, rows] + 0.5) * resolution + origin
    return ClubMap(save_map(folder, grey, resolution, origin), rings, obstacles, dark, resolution)


def _add_noise(random, grey, free, style):
    """Ragged and holed walls, specks, and the streaks that lie between a lidar's beams."""
    dark, chance = grey == 0, random.random(grey.shape)
    grey[ndimage.binary_dilation(dark) & ~dark & (chance < random.uniform(0, 0.4))] = 0
    grey[dark & ndimage.binary_dilation(free) & (chance < random.uniform(0, 0.3))] = 254
    grey[free & (chance > 1 - random.choice([0, 1e-4, 3e-4]))] = 0
    if style == "slam":
        for _ in range(30):
            start, way = random.uniform(0, grey.shape), random.normal(size=2)
            ray = start + np.outer(np.arange(40), way / np.abs(way).max())
            ray = tuple(np.clip(ray, 0, np.subtract(grey.shape, 1)).astype(int).T)
            grey[ray] = np.select([grey[ray] == 254, grey[ray] == 205], [205, 254], 0)


def faults_of(roads, truth):
    """What is wrong with the roads that were read, by measures that the reader has no part in."""
    if len(roads) != len(truth.rings):
        return [f"{len(roads)} roads for {len(truth.rings)} rings"]
    faults, dark = [], KDTree(truth.dark)
    for ring in truth.rings:
        road = min(roads, key=lambda r: ring.middle.distance(shapely.points(r.center)).mean())
        line = shapely.LinearRing(road.center[:, :2])
        between = shapely.Polygon(road.right[:, :2], [road.left[:, :2]])
        infield = shapely.Polygon(max(ring.road.interiors, key=lambda hole: hole.length))
        room = dark.query(shapely.get_coordinates(line.segmentize(0.02)))[0].min()
        inside = shapely.contains_xy(between.buffer(-1.5 * truth.resolution), *truth.dark.T)
        walls = shapely.points(truth.dark[inside])
        boxes = shapely.union_all([_footprint(*box) for box in road.obstacles])
        checks = {
            f"invalid: {[str(problem) for problem in road.problems]}": road.valid,
            "does not go round the infield": line.is_simple
            and shapely.Polygon(line).contains(infield),
            "leaves the road": ring.road.buffer(0.1).contains(line),
            f"is {room:.2f} m from a wall": room - truth.resolution / 2 > CAR / 2,
            f"is {road.length:.1f} m long": abs(road.length / ring.middle.length - 1) < 0.15,
            "is not between its borders": between.is_valid and between.contains(line),
            "hits a box": not line.dwithin(boxes, CAR / 2),
            "has something on it that is not solid": shapely.dwithin(boxes, walls, 1e-6).all(),
            "is too narrow": (between & ring.road).area > 0.85 * ring.road.area,
        }
        faults += [fault for fault, holds in checks.items() if not holds]
    return faults


def _footprint(x, y, _, half_x, half_y, __, yaw):
    box = shapely.box(x - half_x, y - half_y, x + half_x, y + half_y)
    return affinity.rotate(box, yaw, use_radians=True)
