"""Courses built with NumPy alone, and other things that these tests share."""

import dataclasses

import numpy as np
import warp as wp

from track_gen import GateGenConfig, GateSequence, Layout, Track, TrackGenConfig, TrackGenerator


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def on(device, values, dtype=wp.vec3f):
    return wp.array(np.ascontiguousarray(values), dtype=dtype, device=device)


def rows(array, num_envs):
    values = array.numpy()
    return values.reshape(num_envs, -1, *values.shape[1:]).astype(float)


def loop(track, name, e):
    return rows(getattr(track, name), len(track.count))[e, : track.count.numpy()[e]]


def arrays_of(record):
    members = {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return {n: a.numpy().copy() for n, a in members.items() if isinstance(a, wp.array)}


def bits_of(*records):
    return [values.tobytes() for record in records for values in arrays_of(record).values()]


def _fill(batch, per_env):
    stride = batch.layout.stride
    for name in per_env[0]:
        values = getattr(batch, name).numpy().copy()
        for e, columns in enumerate(per_env):
            if np.ndim(columns[name]) == 0:
                values[e] = columns[name]
            else:
                values[e * stride : e * stride + len(columns[name])] = columns[name]
        getattr(batch, name).assign(values)
    return batch


def make_track(device, centers, half_widths):
    """One env for each ``[n, 3]`` centerline."""
    per_env = []
    for center, half_width in zip(centers, half_widths, strict=True):
        half_width = np.broadcast_to(half_width, len(center))
        tangent = unit(np.roll(center, -1, 0) - np.roll(center, 1, 0))
        normal = unit(np.cross([0, 0, 1], tangent))
        winding = np.sign(np.cross(center - center[0], np.roll(center, -1, 0) - center)[:, 2].sum())
        spans = np.linalg.norm(np.roll(center, -1, 0) - center, axis=1)
        inward = winding * normal * half_width[:, None]
        per_env.append(
            {"center": center, "inner": center + inward, "outer": center - inward}
            | {"tangent": tangent, "normal": normal, "half_width": half_width, "winding": winding}
            | {"arclen": np.cumsum(spans) - spans, "length": spans.sum()}
            | {"count": len(center), "valid": 1}
        )
    return _fill(Track.alloc(Layout(len(centers), max(map(len, centers)) + 3, device)), per_env)


def make_gates(device, positions, width):
    per_env = []
    for position in np.asarray(positions, float):
        forward = unit((np.roll(position, -1, 0) - np.roll(position, 1, 0)) * [1, 1, 0])
        side = np.cross([0, 0, 1], forward) * width / 2
        per_env.append(
            {"position": position, "forward": forward, "tangent": forward}
            | {"left": position + side, "right": position - side}
            | {"half_size": np.full(len(position), width / 2), "count": len(position), "valid": 1}
        )
    return _fill(GateSequence.alloc(Layout(len(positions), len(positions[0]) + 2, device)), per_env)


def square_gates(device, num_envs=1, width=0.4):
    """Gate 0 is at (0, 0, 1), and is flown towards +x."""
    return make_gates(device, [[(0, 0, 1), (5, 5, 1), (0, 10, 1), (-5, 5, 1)]] * num_envs, width)


def blob(seed, n, hills=0.0):
    """A wavy loop of radius about 1. Odd seeds run clockwise."""
    rng = np.random.default_rng(seed)
    angle = np.linspace(0, 2 * np.pi, n, endpoint=False) * (-1) ** seed
    radius = 1 + sum(0.25 / k * np.sin(k * angle + rng.uniform(0, 7)) for k in (2, 3))
    return np.c_[radius * np.cos(angle), radius * np.sin(angle), hills * np.sin(3 * angle + 1)]


def circle(radius, n):
    angle = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return radius * np.c_[np.cos(angle), np.sin(angle), 0 * angle]


def assorted(device, hills=0.3):
    """Both windings, hills, varying widths, and counts on either side of a power of two."""
    counts = (64, 65, 127, 90, 33, 300)
    centers = [blob(seed, n, hills=hills * (seed >= 2)) for seed, n in enumerate(counts)]
    widths = [0.1 + 0.04 * (e % 3 > 0) * np.cos(3 * c[:, 0]) for e, c in enumerate(centers)]
    return make_track(device, centers, widths)


def track_config(device, num_envs=4, **knobs):
    return TrackGenConfig(num_envs=num_envs, device=device, **knobs)


def gate_config(device, num_envs=4, gate_width=0.05):
    return GateGenConfig(num_envs=num_envs, device=device, gate_width=gate_width)


def generated(device, num_envs, **knobs):
    return TrackGenerator(track_config(device, num_envs, **knobs)).result


def along(points, distances):
    """The places at these distances round a closed polyline, as fractional indices."""
    spans = np.linalg.norm(np.roll(points, -1, 0) - points, axis=1)
    arcs = np.r_[0, np.cumsum(spans)]
    return np.interp(np.mod(distances, arcs[-1]), arcs, np.arange(len(arcs)))


def at(points, places):
    first, share = np.floor(places).astype(int), np.mod(places, 1)[..., None]
    return points[first % len(points)] * (1 - share) + points[(first + 1) % len(points)] * share


def boxes(device, position, yaw, half):
    """The three arrays of a box query."""
    yaw = np.broadcast_to(yaw, len(position))
    rotation = np.c_[0 * yaw, 0 * yaw, np.sin(yaw / 2), np.cos(yaw / 2)]
    half = np.broadcast_to(half, (len(position), 2))
    return on(device, position), on(device, rotation, wp.quatf), on(device, half, wp.vec2f)
