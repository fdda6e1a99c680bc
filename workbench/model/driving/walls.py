"""How far a vehicle was from the road's borders, at many of its poses."""

import numpy as np
import warp as wp

from track_gen.collision import CollisionChecker
from workbench.model.arrays import Floats, on_cpu
from workbench.model.batches.batch import Batch

_SLOTS = 128


class Walls:
    """Of one course. The first to be made may compile kernels."""

    def __init__(self, batch: Batch, env: int) -> None:
        self.env, self._checker = env, CollisionChecker(batch.part([env]), _SLOTS)

    def distances(self, positions: Floats, orientations: Floats, half: Floats) -> Floats:
        """From a box of that half length and width, on its own level; below 0 off the road."""
        poses, sizes = np.hstack([positions, orientations]), np.tile(half, (_SLOTS, 1))
        unused = np.full((-len(poses) % _SLOTS, 7), np.nan)
        found = []
        for part in np.vstack([poses, unused]).reshape(-1, _SLOTS, 7):
            boxes = on_cpu(part[:, :3], wp.vec3f), on_cpu(part[:, 3:], wp.quatf)
            contact = self._checker.query(*boxes, on_cpu(sizes, wp.vec2f))
            found.append(contact.distance.numpy().copy())
        return np.concatenate(found)[: len(poses)]
