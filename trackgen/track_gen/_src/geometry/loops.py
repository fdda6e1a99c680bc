"""Closed polygons, held in the first `n` elements of an array."""

import warp as wp

from track_gen._src.geometry.planar import cross2

NORMAL_EXTENT = 1.44
"""The longer side of a normalised loop at scale 1."""


@wp.func
def after(i: int, n: int) -> int:
    return wp.where(i + 1 == n, 0, i + 1)


@wp.func
def before(i: int, n: int) -> int:
    return wp.where(i == 0, n - 1, i - 1)


@wp.func
def perimeter(loop: wp.array[wp.vec2], n: int) -> float:
    total = float(0.0)
    last = loop[wp.max(n - 1, 0)]
    for i in range(n):
        total += wp.length(loop[i] - last)
        last = loop[i]
    return total


@wp.func
def longest_edge(loop: wp.array[wp.vec2], n: int) -> float:
    longest = float(0.0)
    for i in range(n):
        longest = wp.max(longest, wp.length_sq(loop[after(i, n)] - loop[i]))
    return wp.sqrt(longest)


@wp.func
def edges_within(distance: float, per_edge: float, n: int) -> int:
    """How many whole edges fit into `distance`, up to `n`. NaN gives 0."""
    edges = distance * per_edge
    if edges >= 1.0:
        return int(wp.min(edges, float(n)))
    return 0


@wp.func
def signed_area(loop: wp.array[wp.vec2], n: int) -> float:
    """Positive for a counter-clockwise loop."""
    twice = float(0.0)
    for i in range(1, n - 1):
        twice += cross2(loop[i] - loop[0], loop[i + 1] - loop[0])
    return 0.5 * twice


@wp.func
def mean_point(loop: wp.array[wp.vec2], n: int) -> wp.vec2:
    total = wp.vec2()
    for i in range(n):
        total += loop[i]
    return total / float(n)


@wp.func
def copy_points(source: wp.array[wp.vec2], n: int, target: wp.array[wp.vec2]) -> None:
    for i in range(n):
        target[i] = source[i]


@wp.func
def reverse_points(loop: wp.array[wp.vec2], n: int, first: int, last: int) -> None:
    """Reverse the stretch from `first` to `last`, both included. It may run past the end."""
    for k in range((last - first + 1) // 2):
        i, j = (first + k) % n, (last - k) % n
        kept = loop[i]
        loop[i] = loop[j]
        loop[j] = kept


@wp.func
def reverse_values(values: wp.array[float], first: int, last: int) -> None:
    for k in range((last - first + 1) // 2):
        kept = values[first + k]
        values[first + k] = values[last - k]
        values[last - k] = kept


@wp.func
def largest(values: wp.array[float], n: int) -> float:
    most = float(-wp.inf)
    for i in range(n):
        most = wp.max(most, values[i])
    return most


@wp.func
def sort_clockwise(points: wp.array[wp.vec2], n: int, keys: wp.array[float]) -> None:
    """Sort about the mean, starting from -y."""
    middle = mean_point(points, n)
    for i in range(n):
        point = points[i]
        key = wp.atan2(point.x - middle.x, point.y - middle.y)
        slot = i
        while slot > 0 and keys[slot - 1] > key:
            keys[slot] = keys[slot - 1]
            points[slot] = points[slot - 1]
            slot -= 1
        keys[slot] = key
        points[slot] = point


@wp.func
def zoom_points(points: wp.array[wp.vec2], n: int, origin: wp.vec2, factor: float) -> None:
    """Move `origin` to (0, 0), then scale."""
    for i in range(n):
        points[i] = (points[i] - origin) * factor


@wp.func
def curvature_at(loop: wp.array[wp.vec2], n: int, i: int) -> float:
    """Of the circle through a point and its neighbours; positive in a left turn."""
    arriving, leaving = loop[i] - loop[before(i, n)], loop[after(i, n)] - loop[i]
    sine = cross2(wp.normalize(arriving), wp.normalize(leaving))
    return 2.0 * sine / wp.length(arriving + leaving)


@wp.func
def bounding_box(points: wp.array[wp.vec2], n: int) -> tuple[wp.vec2, wp.vec2]:
    low, high = wp.vec2(points[0]), wp.vec2(points[0])
    for i in range(1, n):
        low = wp.min(low, points[i])
        high = wp.max(high, points[i])
    return low, high


@wp.func
def normalising(points: wp.array[wp.vec2], n: int) -> tuple[wp.vec2, float]:
    """The origin and factor that centre the bounding box and give it the normal extent."""
    low, high = bounding_box(points, n)
    side = wp.max(high.x - low.x, high.y - low.y)
    return 0.5 * (low + high), wp.where(side > 0.0, NORMAL_EXTENT / side, 1.0)


@wp.func
def even_places(
    loop: wp.array[wp.vec2], n: int, length: float, count: int, places_out: wp.array[float]
) -> None:
    """`count` places at equal arc length from point 0, each as an edge index plus a fraction."""
    pitch = length / float(count)
    edge = int(0)
    span = wp.length(loop[after(0, n)] - loop[0])
    start = float(0.0)
    for k in range(count):
        goal = float(k) * pitch
        while start + span < goal and edge < n - 1:
            start += span
            edge += 1
            span = wp.length(loop[after(edge, n)] - loop[edge])
        places_out[k] = float(edge) + wp.where(span > 0.0, wp.min((goal - start) / span, 1.0), 0.0)


@wp.func
def edge_at(place: float, n: int) -> tuple[int, float]:
    edge = edges_within(place, 1.0, n - 1)
    return edge, place - float(edge)


@wp.func
def value_at(values: wp.array[float], n: int, place: float) -> float:
    edge, fraction = edge_at(place, n)
    return values[edge] + (values[after(edge, n)] - values[edge]) * fraction


@wp.func
def point_at(loop: wp.array[wp.vec2], n: int, place: float) -> wp.vec2:
    edge, fraction = edge_at(place, n)
    return loop[edge] + (loop[after(edge, n)] - loop[edge]) * fraction


@wp.func
def respace(
    loop: wp.array[wp.vec2],
    n: int,
    count: int,
    places_out: wp.array[float],
    points_out: wp.array[wp.vec2],
) -> None:
    """`count` points at equal arc length along the polygon."""
    even_places(loop, n, perimeter(loop, n), count, places_out)
    for k in range(count):
        points_out[k] = point_at(loop, n, places_out[k])
