"""Whether a body has left the road, or touches a post or a gate's frame."""

from track_gen.collision._band import CollisionChecker
from track_gen.collision._boxes import BoxContact, SweptBoxContact
from track_gen.collision._discs import DiscChecker, DiscContact, SweptDiscContact
from track_gen.collision._frames import FrameChecker, FrameContact, SweptFrameContact
from track_gen.collision._sdf import DistanceField
from track_gen.collision._sweeps import Sweep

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
