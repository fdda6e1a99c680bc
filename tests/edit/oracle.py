"""Where a course breaks its limits, by shapely and a linear program. It shares no code with edit.

Each function gives the places of the faults as points. With `slack` above 0 it forgives that
share of each limit, and below 0 it is that much stricter.
"""

import itertools

import numpy as np
import shapely
from scipy.optimize import linprog


def segments(line):
    return shapely.linestrings(np.stack([line, np.roll(line, -1, 0)], 1)[..., :2])


def radii(line):
    a, b, c = (np.roll(line[:, :2], k, 0) for k in (1, 0, -1))
    area = shapely.area(shapely.polygons(np.stack([a, b, c], 1)))
    sides = np.prod([np.linalg.norm(side, axis=1) for side in (a - b, b - c, c - a)], axis=0)
    return sides / np.maximum(4 * area, 1e-30)


def crossings(road):
    n, edges = len(road.center), np.r_[*map(segments, (road.center, road.left, road.right))]
    i, j = shapely.STRtree(edges).query(edges, "intersects")
    strangers = (i // n != j // n) | ~np.isin((i - j) % n, [0, 1, n - 1])
    return road.center[i[strangers] % n, :2]


def road_faults(road, limits, slack):
    center, half, keep = road.center[:, :2], road.half_width, 1 - slack
    edges, onward = segments(center), np.roll(half, -1)
    tree, bad = shapely.STRtree(edges), radii(center) < keep * limits.min_radius
    for border in road.left[:, :2], road.right[:, :2]:
        middles = (border + np.roll(border, -1, 0)) / 2
        for points, size in (border, half), (middles, (half + onward) / 2):
            near = tree.query(shapely.points(points), "dwithin", keep * limits.clearance * size)
            bad[near[0]] = True
        least = np.minimum(half, onward) if slack > 0 else np.maximum(half, onward)
        bad[tree.query(segments(border), "dwithin", keep * limits.clearance * least)[0]] = True
    steps = shapely.length(edges)
    if limits.min_gap:
        at, span = np.cumsum(steps) - steps, limits.min_gap + 2 * half.max()
        points = shapely.points(center)
        i, j = tree.query(shapely.box(*(center - span).T, *(center + span).T))
        along = np.minimum(abs(at[i] - at[j]), steps.sum() - abs(at[i] - at[j]))
        i, j = np.array([i, j])[:, along > np.pi / 2 * span + steps.mean() * (1 + slack)]
        theirs = (np.minimum if slack > 0 else np.maximum)(half, onward)[j]
        between = shapely.distance(points[i], edges[j]) - half[i] - theirs
        bad[i[between < keep * limits.min_gap]] = True
    if limits.max_grade:
        rise = abs(np.roll(road.center[:, 2], -1) - road.center[:, 2])
        bad |= keep * rise > limits.max_grade * steps
    if venue := limits.venue:
        corners = [road.left, road.right, np.roll(road.right, -1, 0), np.roll(road.left, -1, 0)]
        slabs = shapely.convex_hull(shapely.multipoints(np.stack(corners, 1)[..., :2]))
        bad |= _off_the_floor(venue, slabs, slack, road.width)
    faults = [center[bad], crossings(road)]
    if len(road.obstacles):
        boxes = shapely.union_all([footprint(box) for box in road.obstacles])
        free = road.outline().difference(boxes).buffer(-keep * limits.passage * road.width / 2)
        infield = min(map(shapely.Polygon, (road.left, road.right)), key=shapely.area)
        holes = [shapely.Polygon(hole) for p in shapely.get_parts(free) for hole in p.interiors]
        if not any(hole.area >= infield.area for hole in holes) or len(faults[1]):
            near = shapely.dwithin(boxes, edges, 2 * half.max())
            faults.append(center[near])
    return np.vstack(faults)


def footprint(box):
    x, y, _, long, wide, _, yaw = box
    plain = shapely.box(x - long, y - wide, x + long, y + wide)
    return shapely.affinity.rotate(plain, yaw, use_radians=True)


def _off_the_floor(venue, shapes, slack, size):
    floor = shapely.Polygon(venue.outline).difference(
        shapely.union_all([shapely.Polygon(area) for area in venue.keep_out])
    )
    near = shapely.distance(floor.boundary, shapes) < venue.margin - slack * size
    return near | ~shapely.covers(floor.buffer(slack * size), shapes)


def _meet(boxes):
    """Whether some point is in all of these (centre, axes, half sizes)."""
    rows = np.vstack([sign * axes for _, axes, _ in boxes for sign in (1, -1)])
    most = np.concatenate([half + sign * axes @ at for at, axes, half in boxes for sign in (1, -1)])
    return linprog(np.zeros(3), rows, most, bounds=(None, None)).status == 0


def _distance(point, box):
    at, axes, half = box
    return np.linalg.norm((abs(axes @ (point - at)) - half).clip(0))


def gate_faults(course, limits, slack):
    at, half, bar, keep = course.position, course.half_size, limits.bar, 1 - slack
    n, bad = len(at), np.zeros(len(at), bool)
    bad[0] = n < limits.min_gates
    left = np.cross([0, 0, 1], course.forward)
    left /= np.linalg.norm(left, axis=1)[:, None]
    axes = np.stack([course.forward, left, np.cross(course.forward, left)], 1)
    sizes = np.column_stack([np.full(n, bar / 2), half + bar, half + bar])
    for i, j in itertools.permutations(range(n), 2):
        apart = np.linalg.norm(at[i] - at[j])
        if apart < 1e-9:  # one gate, flown twice
            bad[i] |= (j - i) % n == 1
            if half[i] == half[j] and abs(axes[i, 0] @ axes[j, 0]) > 0.999999:
                continue
        bad[i] |= np.linalg.norm((at[i] - at[j])[:2]) < keep * limits.min_gap
        if apart < 2 * (half[i] + half[j] + 2 * bar):
            bad[i] |= i < j and _meet([(at[k], axes[k], keep * sizes[k]) for k in (i, j)])
            for side, sign, step in itertools.product((1, 2), (1, -1), range(4 * bool(bar))):
                size = np.where(np.arange(3) == 3 - side, half[j] + bar, bar / 2)
                post = at[j] + sign * (half[j] + bar / 2) * axes[j, side], axes[j], size
                room = _distance(at[i] + step * half[i] / 4 * axes[i, 0], post)
                bad[i] |= room < (0.24 if slack > 0 else 0.36) * half[i]
    corners = (
        at[:, None] + np.array([*itertools.product((1, -1), repeat=3)]) * sizes[:, None] @ axes
    )
    beyond = at + 1.34 * half[:, None] * course.forward
    if limits.floor is not None:
        bad |= np.minimum(corners[..., 2].min(1), beyond[:, 2]) < limits.floor - slack * half
    if venue := limits.venue:
        shadows = shapely.convex_hull(shapely.multipoints(corners[..., :2]))
        bad |= _off_the_floor(venue, shadows, slack, half.min())
        bad |= venue.clearance(beyond) < -slack * half
        bad |= corners[..., 2].max(1) > (venue.ceiling or np.inf) - venue.margin + slack * half
    if course.limits is not None:
        bad |= (at.clip(*course.limits) != at).any(1)
    for box in course.obstacles:
        cos, sin = np.cos(box[6]), np.sin(box[6])
        solid = box[:3], np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]), box[3:6]
        bad |= np.array([_distance(point, solid) for point in at]) < keep * half / 4
    return at[bad, :2]
