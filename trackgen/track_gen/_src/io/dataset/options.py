"""What a user may choose about a data set."""

from dataclasses import dataclass

from track_gen._src.core.knobs import KnobGroup, knob
from track_gen._src.scene.looks.look import FIDELITIES

SIZE, FOV = (640, 480), 100.0
IMAGES = ("depth", "classes", "instances", "normals")
"""Those that can be written beside each picture."""


@dataclass(kw_only=True)
class DataSetOptions(KnobGroup, title="Data set"):
    """Where the cameras of a data set stand, and how its pictures are drawn and labelled."""

    per_course: int = knob(16, "How many pictures in turn show one course.", low=1, unit="N")
    edges: str = knob(
        "auto",
        "What lines a road; auto is cones for a cone map and for settings 3 to 5 m wide.",
        choices=("auto", "walls", "cones", "none"),
    )
    views: str = knob(
        "around",
        "Whether a model without courses is seen from outside, or is a room.",
        choices=("around", "inside"),
    )
    height: float = knob(
        0.0,
        "Of the camera over a road or a room's floor; 0 for one that suits its size.",
        low=0,
        high=1e4,
        unit="m",
    )
    jitter: float = knob(
        1.0, "A factor on how far the camera strays and turns from its way.", low=0, high=3
    )
    fidelity: str = knob("high", "The renderer's tier.", choices=FIDELITIES)
    randomize: bool = knob(True, "Whether each picture has its own light and paint, above low.")
    samples: int = knob(4, "For anti-aliasing, in each pixel.", low=1, high=256, unit="N")
    blur_way: float = knob(
        0.0, "The most that the camera advances with its shutter open.", low=0, high=100, unit="m"
    )
    blur_turn: float = knob(0.0, "The most that it turns meanwhile.", low=0, high=90, unit="deg")
    least_pixels: int = knob(4, "A thing that covers fewer is not annotated.", low=1, unit="N")
