"""One L-shaped hall with two pillars, as the files that a club might have of it."""

import numpy as np
import shapely
from PIL import Image

OUTLINE = [(2, 1), (24, 1), (24, 9), (13, 9), (13, 17), (2, 17)]
SQUARE, ROUND = shapely.box(7, 5, 7.6, 5.6), shapely.Point(18, 5).buffer(0.3, 64)
FLOOR = shapely.Polygon(OUTLINE).difference(SQUARE).difference(ROUND)


def svg(folder, body, root='width="260mm" height="180mm" viewBox="0 0 26 18"', name="hall.svg"):
    path = folder / name
    path.write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n<!-- drawn by us -->\n'
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" '
        f'xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape" {root}>\n{body}\n</svg>\n'
    )
    return path


def ros_map(folder, floor=FLOOR, seed=None, yaw=0.0, outside=205, doors=(), pixel=0.05):
    """With a `seed`, as SLAM leaves it. Returns its YAML, and the centres of its walls' pixels."""
    turn = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]])
    corners = shapely.get_coordinates(floor) @ turn.T
    low, high = corners.min(0).round() - 3, corners.max(0) + 3
    x, y = np.meshgrid(
        *(np.arange(a + pixel / 2, b, pixel) for a, b in zip(low, high, strict=True))
    )
    x, y = np.moveaxis(np.stack([x, y], -1) @ turn, -1, 0)
    inside = shapely.contains_xy(floor, x, y)
    walls = shapely.contains_xy(floor.buffer(2 * pixel, join_style="mitre"), x, y) & ~inside
    grey = np.select([inside, walls], [254, 0], outside).astype(np.uint8)
    for door in doors:
        grey[shapely.contains_xy(door, x, y)] = 254
    if seed is not None:
        random = np.random.default_rng(seed)
        near = inside & ~shapely.contains_xy(floor.buffer(-pixel), x, y)
        grey[near & (random.random(x.shape) < 0.25)] = 0
        grey[walls & (random.random(x.shape) < 0.08)] = 254
        open_floor = shapely.contains_xy(floor.buffer(-0.5), x, y)
        grey[open_floor & (random.random(x.shape) < 2e-4)] = 0
        grey[open_floor & (random.random(x.shape) < 5e-3)] = 205
        walls |= near
    Image.fromarray(grey[::-1]).save(folder / "hall.pgm")
    origin = [*(low @ turn).tolist(), yaw]
    (folder / "hall.yaml").write_text(
        f"image: hall.pgm\nmode: trinary\nresolution: {pixel}\norigin: {origin}\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.25\n"
    )
    return folder / "hall.yaml", np.column_stack([v[walls & (grey == 0)] for v in (x, y)])
