"""Geoms of which each env has its own copy."""

import copy

import numpy as np

from track_gen._src.scene.geoms.posed import PosedGeom


def for_each_env(geom: PosedGeom, num_envs: int) -> PosedGeom:
    """A geom like `geom`, whose elements are repeated in each of `num_envs` scenes."""
    if not isinstance(geom, PosedGeom):
        raise TypeError(f"geom must be one with poses, such as a SphereGeom; got {geom!r:.60}")
    if geom._table is not None or not geom._shared or not 0 < geom.count == geom.capacity:
        raise ValueError(
            f"{geom!r} must be new and hold the elements of one env, with neither scene_offsets "
            "nor a capacity"
        )
    many = copy.copy(geom)
    many._initial = {name: np.concatenate([a] * num_envs) for name, a in geom._initial.items()}
    many._initial_offsets = np.arange(num_envs + 1, dtype=np.int32) * np.int32(geom.count)
    many._count = many._capacity = geom.count * num_envs
    many._shared = False
    if shapes := vars(geom).get("_shapes"):
        vars(many)["_shapes"] = shapes * num_envs
    return many
