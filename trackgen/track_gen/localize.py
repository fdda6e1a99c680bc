"""Places along a centerline: where an agent is, and how fast it may go there."""

from track_gen._src.runtime.localize.frame import TrackFrame, TrackLocalizer
from track_gen._src.runtime.localize.line import CourseLine
from track_gen._src.runtime.localize.profile import curvature, speed_profile

__all__ = ["CourseLine", "TrackFrame", "TrackLocalizer", "curvature", "speed_profile"]
