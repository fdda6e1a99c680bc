"""What some of an environment's agents observe: which arrays, and which rows of each."""

from typing import Any, NamedTuple

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.render.flow import FlowStatus
from track_gen._src.sim.sensors.camera import Camera
from track_gen._src.sim.sensors.pixels import Feed
from track_gen._src.sim.tasks.onboard import OnboardSensors

Rows = NDArray[np.intp]
Observations = NDArray[Any] | dict[str, NDArray[Any]]


class Entry(NamedTuple):
    """A live array, of which the agents have `rows`."""

    live: wp.array[Any]
    rows: Rows
    feed: Feed | None = None
    """For an image as its camera takes it."""

    def read(self) -> NDArray[Any]:
        values = self.live.numpy().take(self.rows, 0)
        if self.feed and values.dtype == np.float32:
            np.clip(values, *bounds_of(self.feed, values.dtype), out=values)
        return values


def entries_of(sensors: OnboardSensors, vector: Any, rows: Rows) -> dict[str, Entry]:
    """The vector, if it has columns, and the stacks of pixels or else the cameras' images."""
    entries = {"vector": Entry(vector, rows)} if vector.shape[1] else {}
    images: dict[str, tuple[Any, Camera, Feed | None]]
    if pixels := sensors.pixels:
        images = {n: (stack, pixels.cameras[n], None) for n, stack in pixels.stacks.items()}
    else:
        images = {name: (feed.image, feed.camera, feed) for name, feed in sensors.feeds.items()}
    for name, (live, camera, feed) in images.items():
        if (carried := np.isin(rows, camera.rows)).all():
            entries[name] = Entry(live, np.searchsorted(camera.rows, rows), feed)
        elif carried.any():
            raise ValueError(
                f"agents of {camera.name!r} must hold all of those that observe together, or none; "
                f"got {list(camera.agents)}. track_gen.pettingzoo lets each agent have its own"
            )
    if not entries:
        raise ValueError(
            f"observe leaves row {rows[0]} with nothing to see: it names no block, and that agent "
            "is not among the agents of an observed camera"
        )
    return entries


def bare(parts: dict[str, Any]) -> Any:
    """A single array or space needs no name."""
    return next(iter(parts.values())) if len(parts) == 1 else parts


def bounds_of(feed: Feed, dtype: Any) -> tuple[float, float]:
    far = 100.0 * max(feed.camera.width, feed.camera.height)
    bounds: dict[str, tuple[float, float]] = {
        "depth": (0, feed.camera.max_depth),
        "normals": (-1, 1),
        "flow": (-far, far),
        "flow_status": (0, int(max(FlowStatus))),
    }
    return bounds.get(feed.channel) or (int(np.iinfo(dtype).min), int(np.iinfo(dtype).max))
