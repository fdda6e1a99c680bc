"""Components: the parts of a :class:`~track_gen.course.Course` that read its result."""

from track_gen._src.runtime.components.collisions import (
    BandCollision,
    DiscCollision,
    FrameCollision,
)
from track_gen._src.runtime.components.component import Component
from track_gen._src.runtime.components.context import ComponentContext
from track_gen._src.runtime.components.declaration import InputSpec
from track_gen._src.runtime.components.followers import Localizer, Progress
from track_gen._src.runtime.components.layouts import (
    CenterlineFromGates,
    Checkpoints,
    GateCheckpoints,
    HeightFieldBake,
    Props,
)
from track_gen._src.runtime.components.racing import RacingLines

__all__ = [
    "BandCollision",
    "CenterlineFromGates",
    "Checkpoints",
    "Component",
    "ComponentContext",
    "DiscCollision",
    "FrameCollision",
    "GateCheckpoints",
    "HeightFieldBake",
    "InputSpec",
    "Localizer",
    "Progress",
    "Props",
    "RacingLines",
]
