"""COCO's boxes, masks and keypoints of one picture."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.io.dataset.categories import CORNERS, Categories
from track_gen._src.io.lines import Array
from track_gen._src.render.labels import BACKGROUND
from track_gen._src.render.renderer import Renderer
from track_gen._src.scene.solids.furniture import Frames

Record = dict[str, Any]

OUTSIDE, HIDDEN, VISIBLE = range(3)
MOST_THINGS = 2**16 - 1


def annotate(
    renderer: Renderer, categories: Categories, least_pixels: int
) -> tuple[list[Record], NDArray[np.uint16]]:
    """Of the renderer's one view, with an image of each annotation's `instance` number, or 0."""
    ids, classes = (renderer.images[name].numpy()[0].T.ravel() for name in ("instances", "classes"))
    height, width = renderer.height, renderer.width
    order = np.argsort(ids, kind="stable")  # COCO counts pixels column by column
    numbers, records = np.zeros(len(ids), np.uint16), list[Record]()
    assert renderer._things
    for pixels in np.split(order, np.flatnonzero(np.diff(ids[order])) + 1):
        if len(pixels) < least_pixels or ids[pixels[0]] == BACKGROUND:
            continue
        thing = renderer._things.instance(int(ids[pixels[0]]), remapped=False)
        if thing is None or not categories.counts(thing.label, category := int(classes[pixels[0]])):
            continue
        if len(records) == MOST_THINGS:
            raise ValueError(f"a picture shows over {MOST_THINGS:,} things: raise least_pixels")
        numbers[pixels] = len(records) + 1
        columns, rows = np.divmod(pixels, height)
        left, top = int(columns[0]), int(rows.min())
        record = {
            "category_id": category,
            "name": thing.name,
            "instance": len(records) + 1,
            "bbox": [left, top, int(columns[-1]) + 1 - left, int(rows.max()) + 1 - top],
            "area": len(pixels),
            "iscrowd": 0,
            "segmentation": {"size": [height, width], "counts": _run_lengths(pixels, len(ids))},
        }
        if categories.has_corners(category):
            record |= {"keypoints": [0] * 3 * len(CORNERS), "num_keypoints": 0}
        if isinstance(thing.geom, Frames) and thing.element is not None:
            record |= _keypoints(renderer, thing.geom, thing.element)
        records.append(record)
    return records, np.ascontiguousarray(numbers.reshape(width, height).T)


def _run_lengths(pixels: NDArray[np.intp], size: int) -> list[int]:
    """Of pixels that are not the thing's and pixels that are, in turn."""
    gaps = np.flatnonzero(np.diff(pixels) > 1)
    runs = np.stack([pixels[np.r_[0, gaps + 1]], pixels[np.r_[gaps, -1]] + 1], 1)
    counts: list[int] = np.diff(np.r_[0, runs.ravel(), size]).tolist()
    return counts if counts[-1] else counts[:-1]


def _keypoints(renderer: Renderer, frames: Frames, element: int) -> Record:
    """The opening's corners on the side that faces the camera, named as they are from there."""
    bars = frames._bodies(0)
    left, *others = bars[bars["element"] // 4 == element // 4]
    if not others:  # a flag's pole
        return {}
    eye, lens = renderer.eyes.positions.numpy()[0].astype(float), renderer.lens
    (deep, wide, long), axes = left["size"].astype(float), left["rotation"].astype(float).T
    middle = (left["position"].astype(float) + others[0]["position"]) / 2
    side = 1.0 if (middle - eye) @ axes[0] > 0 else -1.0
    half = long - 2 * wide
    square = [[-deep, y * half, z * half] for y, z in ((1, 1), (-1, 1), (-1, -1), (1, -1))]
    corners: Array = middle + (np.array(square) * [side, side, 1]) @ axes
    pixels = lens.project(corners, renderer.extrinsics()[0]) + 0.5  # COCO's origin is a corner
    inside: Any = ((pixels >= 0) & (pixels <= (lens.width, lens.height))).all(1)
    # A ray stops short of the face, so that the gate's own bars do not count as in its way.
    ways = corners - side * 0.1 * deep * axes[0] - eye
    hits = renderer.scene.cast_rays(np.tile(eye, (len(ways), 1)), ways)
    is_hidden = hits.distance.numpy() < np.linalg.norm(ways, axis=1)
    keypoints = [
        [round(x, 2), round(y, 2), HIDDEN if hidden else VISIBLE] if shown else [0, 0, OUTSIDE]
        for (x, y), shown, hidden in zip(pixels.tolist(), inside, is_hidden, strict=True)
    ]
    return {
        "keypoints": [number for keypoint in keypoints for number in keypoint],
        "num_keypoints": int(inside.sum()),
        "corners": corners.round(6).tolist(),
        "opening": round(2 * half, 6),
        "from_behind": side < 0,
    }
