"""Whether a body has left the road, or touches a post or a gate's frame."""

from track_gen.collision._band import CollisionChecker
from track_gen.collision._boxes import BoxContact
from track_gen.collision._discs import DiscChecker, DiscContact
from track_gen.collision._frames import FrameChecker, FrameContact
from track_gen.collision._sdf import DistanceField

__all__ = [
    "BoxContact",
    "CollisionChecker",
    "DiscChecker",
    "DiscContact",
    "DistanceField",
    "FrameChecker",
    "FrameContact",
]
