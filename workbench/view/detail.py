"""How much detail the camera can see, in steps so that meshes are seldom rebuilt."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from workbench.model.viewing.camera import Camera
from workbench.model.viewing.grid import Grid

_FLATTEST = 0.3  # the sine of a pitch: from lower down the ground in view has no useful end


@dataclass(frozen=True)
class Detail:
    """`pixel` is the length of one, and all that is in view lies within `reach` of `centre`."""

    pixel: float
    centre: tuple[float, float]
    reach: float
    slant: float
    """How much more ground a pixel covers upward than across."""

    @classmethod
    def seen_by(cls, camera: Camera) -> Self:
        """Where it is going, so that a glide rebuilds once."""
        pose, view = camera.goal, camera.viewport
        pixel = 2 ** (round(-2 * math.log2(camera.scale_of(pose))) / 2)
        sine = max(math.sin(pose.pitch), _FLATTEST)
        reach = pixel * math.hypot(view.width, view.height / sine) * (0.75 + 0.2 * pose.perspective)
        reach = 2 ** (math.ceil(2 * math.log2(reach)) / 2)
        x, y = (round(6 * each / reach) * reach / 6 for each in pose.target[:2])
        return cls(pixel, (x, y), reach, round(1 / sine))

    def in_view(self, grid: Grid, envs: NDArray[np.intp]) -> NDArray[np.intp]:
        """Those of `envs` whose cells may be seen."""
        away = np.maximum(np.abs(grid.centres[envs, :2] - self.centre) - grid.pitch / 2, 0)
        return np.asarray(envs[np.linalg.norm(away, axis=1) < self.reach])


def round_length(longest: float) -> float:
    """The greatest of 1, 2 or 5 times a power of ten that is not longer."""
    decade = 10.0 ** math.floor(math.log10(longest))
    return max(step * decade for step in (1, 2, 5) if step == 1 or step * decade <= longest)
