"""Runs that can be saved, reopened and replayed: bodies, their poses and what befell them."""

from track_gen.recording._files import SUFFIX, load, save
from track_gen.recording._group import Event, Group
from track_gen.recording._offsets import local_positions
from track_gen.recording._recorder import Recorder, typical_width
from track_gen.recording._recording import Recording, RecordingError
from track_gen.recording._referee import Referee
from track_gen.recording._stages import Snapshot, trace_stages
from track_gen.recording._tables import from_csv, is_pose_table

__all__ = [
    "SUFFIX",
    "Event",
    "Group",
    "Recorder",
    "Recording",
    "RecordingError",
    "Referee",
    "Snapshot",
    "from_csv",
    "is_pose_table",
    "load",
    "local_positions",
    "save",
    "trace_stages",
    "typical_width",
]
