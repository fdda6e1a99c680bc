"""The place in which a course is laid out."""

import dataclasses
import math
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ring = tuple[tuple[float, float], ...]

MOST_CORNERS = 10_000
_FURTHEST = 1e4  # results are 32-bit floats, which are a millimetre apart there


@dataclass(frozen=True, init=False)
class Venue:
    """A hall or a lot, in metres, in coordinates of its own with z up from the floor.

    Give it to a config as `venue=`. Change one with `dataclasses.replace`.
    """

    outline: Ring
    """The corners (x, y) of the floor, in order, either way round."""
    keep_out: tuple[Ring, ...]
    """The corners of each pillar or other area to avoid. They may overlap each other and walls."""
    margin: float
    """The least distance from a road's border, or a gate's frame, to a wall or a keep-out area."""
    start: tuple[float, float, float] | None
    """Where the lap must start: x, y and the heading in radians, anticlockwise from +x."""
    ceiling: float | None
    """The height that gates stay under, by the margin."""
    path: Path | None = dataclasses.field(compare=False, repr=False)
    """The file that it was read from, which no export replaces. It is not compared or stored."""

    def __init__(
        self,
        outline: ArrayLike,
        keep_out: Iterable[ArrayLike] = (),
        margin: float = 0.25,
        start: Iterable[float] | None = None,
        ceiling: float | None = None,
        path: Path | None = None,
    ) -> None:
        if not isinstance(keep_out, Iterable):
            raise TypeError(f"keep_out must be a list of polygons; got {keep_out!r:.60}")
        areas = tuple(_ring(f"keep_out[{i}]", area) for i, area in enumerate(keep_out))
        fields = {
            "outline": _ring("outline", outline),
            "keep_out": areas,
            "margin": _length("margin", margin),
            "start": None if start is None else _pose(start),
            "ceiling": None if ceiling is None else _length("ceiling", ceiling),
            "path": path,
        }
        vars(self).update(fields)
        if (corners := len(self.outline) + sum(map(len, areas))) > MOST_CORNERS:
            raise ValueError(f"a venue must have at most {MOST_CORNERS:,} corners; got {corners:,}")

    @cached_property
    def floor(self) -> Any:
        """The outline less the keep-out areas, as a shapely geometry. It ignores the margin."""
        import shapely

        blocked = shapely.union_all([shapely.Polygon(area) for area in self.keep_out])
        return shapely.Polygon(self.outline).difference(blocked)

    @cached_property
    def walls(self) -> NDArray[np.float64]:
        """`[n, 2, 2]`, m: the two ends of each edge of `floor`, which lies to its left."""
        import shapely

        edges = [np.empty((0, 2, 2))]
        for part in shapely.get_parts(self.floor):
            for index, ring in enumerate(shapely.get_rings(part)):
                corners = shapely.get_coordinates(ring)[:: 1 if ring.is_ccw == (index == 0) else -1]
                edges.append(np.stack([corners[:-1], corners[1:]], axis=1))
        walls = np.concatenate(edges)
        walls.flags.writeable = False
        return walls

    def clearance(self, points: ArrayLike) -> NDArray[np.float64]:
        """`[...]`, m: from each point `[..., 2]` to the nearest wall; negative off the floor."""
        import shapely

        xy = np.asarray(points, float)[..., :2]
        distance = shapely.distance(shapely.points(xy), self.floor.boundary)
        on_floor = shapely.contains_xy(self.floor, xy[..., 0], xy[..., 1])
        return np.asarray(np.where(on_floor, distance, -distance))

    def as_record(self) -> dict[str, Any]:
        """Plain data that JSON and TOML can hold. It leaves out the fields that are None."""
        record = {
            "outline": [list(corner) for corner in self.outline],
            "keep_out": [[list(corner) for corner in area] for area in self.keep_out],
            "margin": self.margin,
            "start": self.start and list(self.start),
            "ceiling": self.ceiling,
        }
        return {name: value for name, value in record.items() if value is not None}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The inverse of `as_record`."""
        known = [field.name for field in dataclasses.fields(cls) if field.compare]
        if "outline" not in record or record.keys() - set(known):
            raise ValueError(
                f"a venue has an outline, and may have {', '.join(known[1:])}; "
                f"got {', '.join(map(str, record)) or 'nothing':.80}"
            )
        return cls(**record)

    def __str__(self) -> str:
        width, depth = np.ptp(self.outline, axis=0)
        count = len(self.keep_out)
        areas = f" with {count} keep-out area{'s' * (count > 1)}" * bool(count)
        return f"{width:.4g} x {depth:.4g} m{areas}"


def _numbers(value: object) -> NDArray[np.float64]:
    """`value` as floats, or a lone NaN if it is anything else."""
    try:
        array = np.asarray(value)
    except ValueError:
        return np.array(math.nan)
    return array.astype(float) if array.dtype.kind in "iuf" else np.array(math.nan)


def _ring(name: str, value: ArrayLike) -> Ring:
    import shapely

    corners = _numbers(value)
    if corners.ndim != 2 or corners.shape[1] != 2:
        raise ValueError(f"{name} must be a list of corners (x, y); got {value!r:.60}")
    if len(corners) > MOST_CORNERS + 1:
        raise ValueError(f"{name} must have at most {MOST_CORNERS:,} corners; got {len(corners):,}")
    if len(far := corners[~(np.abs(corners) <= _FURTHEST).all(axis=1)]):
        raise ValueError(
            f"{name} must lie within {_FURTHEST:,.0f} m of the origin; "
            f"got the corner ({far[0, 0]:.10g}, {far[0, 1]:.10g})"
        )
    corners = corners[(corners != np.roll(corners, -1, axis=0)).any(axis=1)]
    if len(corners) < 3:
        raise ValueError(f"{name} must have 3 or more different corners; got {len(corners)}")
    if not (polygon := shapely.Polygon(corners)).is_valid:
        place = shapely.is_valid_reason(polygon).partition("[")[2].rstrip("]").split()
        at = ", ".join(f"{float(number):.4g}" for number in place)
        raise ValueError(f"{name} must not cross or touch itself; it does at ({at})")
    return tuple((x, y) for x, y in corners.tolist())


def _length(name: str, value: object) -> float:
    problem = f"{name} must be a number from 0 to {_FURTHEST:,.0f} m; got {value!r:.60}"
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(problem)
    if not 0.0 <= float(value) <= _FURTHEST:
        raise ValueError(problem)
    return float(value)


def _pose(value: object) -> tuple[float, ...]:
    pose = _numbers(value)
    if pose.shape != (3,) or not (np.abs(pose) <= _FURTHEST).all():
        raise ValueError(f"start must be (x, y, heading in radians); got {value!r:.60}")
    return tuple(pose.tolist())
