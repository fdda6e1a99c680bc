"""Whether a body has left the road, or touches a post or a gate's frame."""

from track_gen._src.runtime.collision.band import CollisionChecker
from track_gen._src.runtime.collision.boxes import BoxContact, SweptBoxContact
from track_gen._src.runtime.collision.discs import DiscChecker, DiscContact, SweptDiscContact
from track_gen._src.runtime.collision.frames import FrameChecker, FrameContact, SweptFrameContact
from track_gen._src.runtime.collision.sdf import DistanceField
from track_gen._src.runtime.collision.sweeps import Sweep

__all__ = [
    "BoxContact",
    "CollisionChecker",
    "DiscChecker",
    "DiscContact",
    "DistanceField",
    "FrameChecker",
    "FrameContact",
    "Sweep",
    "SweptBoxContact",
    "SweptDiscContact",
    "SweptFrameContact",
]
