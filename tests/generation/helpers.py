import dataclasses

import numpy as np
import warp as wp

from track_gen import GateGenConfig, GateGenerator, TrackGenConfig, TrackGenerator

FAST = ("bezier", "hull", "polar", "voronoi", "checkpoint")


def tracks(num_envs=16, seeds=0, **knobs):
    return TrackGenerator(TrackGenConfig(num_envs=num_envs, **knobs), seeds=seeds)


def gates(num_envs=16, seeds=0, **knobs):
    return GateGenerator(GateGenConfig(num_envs=num_envs, **knobs), seeds=seeds)


def rows(result, name):
    """Each env's real points of one field."""
    table = getattr(result, name).numpy()
    table = table.reshape(len(result.count), -1, *table.shape[1:])
    return [row[:n].astype(float) for row, n in zip(table, result.count.numpy(), strict=True)]


def bits(result, skip=()):
    """Every array of every env, as one row of words for each env."""
    arrays = [getattr(result, f.name) for f in dataclasses.fields(result) if f.name not in skip]
    return np.hstack([a.numpy().view(np.int32).reshape(len(result.count), -1) for a in arrays])


def first_reasons(result):
    return [[r.name for r in result.reasons(mask)][:1] for mask in result.fail_mask.numpy()]


def edges(loop):
    return np.roll(loop, -1, 0) - loop


def area(loop):
    return 0.5 * (loop[:, 0] * edges(loop)[:, 1] - loop[:, 1] * edges(loop)[:, 0]).sum()


def length(loop):
    return np.linalg.norm(edges(loop), axis=1).sum()


def circle(radius, n=200):
    angle = np.linspace(0, 2 * np.pi, n, endpoint=False)
    return radius * np.stack([np.cos(angle), np.sin(angle)], 1)


def ints(values, device="cpu"):
    return wp.array(np.asarray(values, np.int32), dtype=wp.int32, device=device)
