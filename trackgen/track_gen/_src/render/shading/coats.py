"""What painting leaves for lighting at each pixel, and how much of a surface a pixel covers."""

import warp as wp

from track_gen._src.render.buffers import Eyes, Surface, direction_at


@wp.struct
class Coat:
    """In linear light. A pixel shows `glow`, and `albedo` times the light that falls on it."""

    albedo: wp.vec3
    glow: wp.vec3
    normal: wp.vec3
    """For shading. It may differ from the surface's own."""
    shadow: float
    """The share of the sunlight that does not arrive."""
    occlusion: float
    """That of the ambient light."""


@wp.func
def ray_steps(eyes: Eyes, view: int, row: int, column: int) -> tuple[wp.vec3, wp.vec3]:
    """From a ray to its neighbours beside and below it, either way round."""
    height, width = eyes.rays.shape[0], eyes.rays.shape[1]
    # Towards the middle, because a lens may be blind beyond its image circle.
    beside = wp.min(wp.where(2 * column < width, column + 1, column - 1), width - 1)
    below = wp.min(wp.where(2 * row < height, row + 1, row - 1), height - 1)
    own, turn = eyes.rays[row, column], eyes.orientations[view]
    across = wp.quat_rotate(turn, eyes.rays[row, beside] - own)
    return across, wp.quat_rotate(turn, eyes.rays[below, column] - own)


@wp.func
def on_surface(step: wp.vec3, direction: wp.vec3, hit: Surface) -> wp.vec3:
    """How far a step of the ray moves the point that it meets."""
    closing = wp.min(wp.dot(direction, hit.normal), -1.0e-5)
    return (step - direction * (wp.dot(step, hit.normal) / closing)) * hit.distance


@wp.func
def point_at(eyes: Eyes, view: int, row: int, column: int, hit: Surface) -> wp.vec3:
    return eyes.positions[view] + direction_at(eyes, view, row, column) * hit.distance
