"""A box or a sphere put to the library's checkers, alone or by the hundred."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen.collision import CollisionChecker, FrameChecker
from track_gen.localize import TrackLocalizer
from workbench.model.arrays import Floats, on_cpu
from workbench.model.batches.batch import Batch
from workbench.model.driving.lines import Fix, Lines
from workbench.model.probing import fields

_MOST_TEXELS = 4e6
_STRAY = 0.8  # of the width: how far scattered bodies lie from the line, or from a gate's centre


@dataclass(frozen=True)
class Bodies:
    """`halves` is half the length and width of every box; a sphere's radius is the first."""

    centres: Floats
    yaws: Floats
    halves: tuple[float, float]


@dataclass(frozen=True)
class Verdicts:
    """`results` maps each back end to its result's fields; the first one's `hits` count."""

    bodies: Bodies
    hits: NDArray[np.bool_]
    results: dict[str, dict[str, NDArray[Any]]]


class Prober:
    """Checks `count` bodies on one course."""

    def __init__(self, batch: Batch, env: int, count: int, resolution: int | None) -> None:
        self.batch, self.env, self.count = batch, env, count
        self._course = batch.part([env])
        self.lines = Lines(self._course)
        self._localizer = TrackLocalizer(self.lines.source)
        self.resolution = 0
        self._checkers: dict[str, CollisionChecker] = {}
        if batch.is_gates:  # a checker has one sphere in each env
            self._copies = batch.part([env] * count)
        else:
            self.resolution = fields.resolution_for(
                self._course, batch.width, resolution, _MOST_TEXELS
            )
            self._checkers["segments"] = CollisionChecker(self._course, count)
            self._checkers["sdf"] = fields.baked(self._course, count, self.resolution)
        self.judge(Bodies(np.zeros((count, 3)), np.zeros(count), (1.0, 1.0)))  # loads the kernels
        self.locate(np.zeros(3))

    def judge(self, bodies: Bodies) -> Verdicts:
        if self.batch.is_gates:
            checker = FrameChecker(self._copies, bodies.halves[0], self.batch.bar, self.batch.bar)
            contact = checker.query(on_cpu(bodies.centres, wp.vec3f))
            result = {"hit": contact.hit.numpy(), "depth": contact.depth.numpy()}
            return Verdicts(bodies, result["hit"] != 0, {"frames": result})
        results = {}
        for method, boxes in self._checkers.items():
            found = fields.check(boxes, bodies.centres, bodies.yaws, bodies.halves)
            names = "oob", "distance", "nearest", "normal", "boundary"
            results[method] = {name: getattr(found, name).numpy() for name in names}
        return Verdicts(bodies, results["segments"]["oob"] != 0, results)

    def locate(self, position: Floats) -> Fix:
        frame = self._localizer.query(on_cpu(position, wp.vec3f))
        readings = (a.numpy()[0].item() for a in (frame.s, frame.n, frame.n_up, frame.segment))
        return Fix(self.env, position, *readings)

    def scattered(self, count: int) -> tuple[Floats, Floats]:
        """Centres and yaws along the road or about the gates: the same ones every time."""
        batch, lines = self.batch, self.lines
        along, turn, *aside = np.random.default_rng(0).random((count, 5)).T
        strays = _STRAY * batch.width * (2 * np.transpose(aside) - 1)
        if batch.is_gates:
            gates = (along * batch.count[self.env]).astype(int)
            return batch.points[self.env, gates] + strays, 0 * turn
        s = along * lines.length[0]
        left = np.cross([0, 0, 1], lines.at(lines.tangent, 0, s))
        middles, half = lines.at(lines.center, 0, s), batch.width_of(self.env) / 2
        middles[:, 2] += strays[:, 0].clip(-half, half) * batch.lean_at(self.env, middles)
        return middles + strays[:, :1] * left, 2 * np.pi * turn
