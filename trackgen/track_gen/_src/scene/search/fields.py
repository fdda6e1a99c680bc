"""Distances to, and casts at, meshes and grids, in their own frames."""

import warp as wp

from track_gen._src.scene.search.convex import cast_at_piece, piece_of
from track_gen._src.scene.search.data import FAR, ROAD, Asset, direction_of, joined, missed
from track_gen._src.scene.search.tree import distance_to_bounds, passage, reciprocal

EXACT_WITHIN = 2.0
"""Within this many voxels of a mesh, its grid gives way to its triangles."""


@wp.func
def grid_distance(asset: Asset, x: wp.vec3) -> wp.vec4:
    """The gradient and value of the trilinear grid, which outside grows with the distance."""
    inside = wp.min(wp.max(x, asset.bounds.low), asset.bounds.high)
    cell = (inside - asset.bounds.low) / asset.voxel
    grid = asset.grid
    i = wp.clamp(int(cell.x), 0, grid.shape[0] - 2)
    j = wp.clamp(int(cell.y), 0, grid.shape[1] - 2)
    k = wp.clamp(int(cell.z), 0, grid.shape[2] - 2)
    u, v, w = cell.x - float(i), cell.y - float(j), cell.z - float(k)
    near = wp.vec4(grid[i, j, k], grid[i, j, k + 1], grid[i, j + 1, k], grid[i, j + 1, k + 1])
    i += 1
    far = wp.vec4(grid[i, j, k], grid[i, j, k + 1], grid[i, j + 1, k], grid[i, j + 1, k + 1])
    face = near + (far - near) * u
    weights = wp.vec4((1.0 - v) * (1.0 - w), (1.0 - v) * w, v * (1.0 - w), v * w)
    gradient = wp.vec3(
        wp.dot(far - near, weights),
        wp.lerp(face.z - face.x, face.w - face.y, w),
        wp.lerp(face.y - face.x, face.w - face.z, v),
    )
    gradient = gradient / asset.voxel
    beyond = x - inside
    for axis in range(3):
        if beyond[axis] != 0.0:
            gradient[axis] = beyond[axis] / wp.length(beyond)
    return joined(gradient, wp.dot(face, weights) + wp.length(beyond))


@wp.func
def mesh_distance(asset: Asset, x: wp.vec3, limit: float) -> wp.vec4:
    """By the triangles. Inside is where they wind round the point."""
    sign, face, u, v = float(1.0), int(-1), float(0.0), float(0.0)
    if asset.solid != 0 and distance_to_bounds(asset.bounds, x) == 0.0:
        signed = wp.mesh_query_point_sign_winding_number(asset.mesh, x, FAR, 3.0, 0.55)
        if signed.result:
            sign = signed.sign
            face, u, v = int(signed.face), float(signed.u), float(signed.v)
    else:
        plain = wp.mesh_query_point_no_sign(asset.mesh, x, wp.min(limit * 1.0001, FAR))
        if plain.result:
            face, u, v = int(plain.face), float(plain.u), float(plain.v)
    if face < 0:
        return missed()
    offset = x - wp.mesh_eval_position(asset.mesh, face, u, v)
    distance = wp.length(offset)
    if distance <= 1.0e-6 * wp.length(x):
        return joined(wp.mesh_eval_face_normal(asset.mesh, face), sign * distance)
    return joined(offset * (sign / distance), sign * distance)


@wp.func
def cascade_distance(asset: Asset, x: wp.vec3, limit: float) -> wp.vec4:
    """The cheapest of three answers that will do: by the box, the grid or the triangles."""
    if asset.grid.shape[0] > 0:
        beyond = x - wp.min(wp.max(x, asset.bounds.low), asset.bounds.high)
        if wp.length_sq(beyond) > 0.0:
            return joined(wp.normalize(beyond), wp.length(beyond) + asset.padding)
        sampled = grid_distance(asset, x)
        if wp.abs(sampled.w) > EXACT_WITHIN * asset.voxel:
            return sampled
    return mesh_distance(asset, x, limit)


@wp.func
def ray_at_mesh(
    asset: Asset, origin: wp.vec3, direction: wp.vec3, limit: float
) -> tuple[wp.vec4, int]:
    """What the ray finds, and on which face."""
    enclosed = asset.solid != 0 and distance_to_bounds(asset.bounds, origin) == 0.0
    ray = wp.mesh_query_ray(asset.mesh, origin, direction, wp.where(enclosed, FAR, limit))
    if not ray.result:
        return missed(), 0
    from_behind = wp.dot(ray.normal, direction) > 0.0
    if enclosed and from_behind:
        here = mesh_distance(asset, origin, FAR)
        if here.w < 0.0:
            return joined(direction_of(here), 0.0), int(ray.face)
    return joined(wp.where(from_behind, -ray.normal, ray.normal), ray.t), int(ray.face)


@wp.func
def sphere_at_mesh(
    asset: Asset, origin: wp.vec3, direction: wp.vec3, radius: float, limit: float
) -> wp.vec4:
    span = passage(asset.bounds, origin, reciprocal(direction), radius)
    start, end = float(span.x), wp.min(span.y, limit)
    # In stretches, because the box round a long slanted path would hold most of the mesh.
    stretch = wp.max(4.0 * radius, (end - start) / 16.0)
    best = missed()
    for _ in range(17):
        if start > wp.min(end, best.w):
            break
        a, b = origin + direction * start, origin + direction * wp.min(start + stretch, end)
        margin = wp.vec3(1.001 * radius)
        for face in wp.mesh_query_aabb(asset.mesh, wp.min(a, b) - margin, wp.max(a, b) + margin):
            corner = wp.mesh_get_point(asset.mesh, 3 * face)
            second = wp.mesh_get_point(asset.mesh, 3 * face + 1) - corner
            third = wp.mesh_get_point(asset.mesh, 3 * face + 2) - corner
            triangle = piece_of(ROAD, second, third, 0.0)
            found = cast_at_piece(
                triangle, origin - corner, direction, radius, wp.min(limit, best.w)
            )
            if found.w < best.w:
                best = found
        start += stretch
    return best


@wp.func
def cast_at_grid(
    asset: Asset, origin: wp.vec3, direction: wp.vec3, radius: float, limit: float
) -> wp.vec4:
    """March until the field falls to `radius`, then bisect."""
    span = passage(asset.bounds, origin, reciprocal(direction), radius)
    end = wp.min(span.y, limit)
    if span.x > end:
        return missed()
    free, travel, level = float(span.x), float(span.x), float(radius)
    found = grid_distance(asset, origin + direction * travel)
    if found.w <= radius:
        normal = wp.normalize(direction_of(found))
        if radius == 0.0 or travel > 0.0 or wp.dot(normal, direction) < -1.0e-6:
            return joined(normal, travel)
        level = found.w - 1.0e-3 * radius
    least = wp.max(0.25 * asset.voxel, 1.0e-6 * end)
    while found.w > level:
        if travel >= end:
            return missed()
        free = travel
        # Between its nodes, and outside them, a grid can be steeper than a true distance.
        travel = wp.min(travel + wp.max(0.7 * (found.w - level), least), end)
        found = grid_distance(asset, origin + direction * travel)
    while travel - free > 1.0e-3 * least + 1.0e-6 * travel:
        middle = 0.5 * (free + travel)
        found = grid_distance(asset, origin + direction * middle)
        if found.w > level:
            free = middle
        else:
            travel = middle
    return joined(wp.normalize(direction_of(found)), free)
