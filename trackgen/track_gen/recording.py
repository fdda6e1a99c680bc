"""Runs that can be saved, reopened and replayed: bodies, their poses and what befell them."""

from typing import TYPE_CHECKING

from track_gen._src.core.lazy import on_first_use

if TYPE_CHECKING:
    from track_gen._src.recording.files import SUFFIX, load, save
    from track_gen._src.recording.group import Event, Group
    from track_gen._src.recording.offsets import local_positions
    from track_gen._src.recording.racing import race_channels
    from track_gen._src.recording.recorder import Recorder, typical_width
    from track_gen._src.recording.recording import Recording, RecordingError
    from track_gen._src.recording.referee import Referee
    from track_gen._src.recording.stages import Snapshot, trace_stages
    from track_gen._src.recording.standings import Standing, is_race, standings
    from track_gen._src.recording.tables import from_csv, is_pose_table
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "SUFFIX",
    "Event",
    "Group",
    "Recorder",
    "Recording",
    "RecordingError",
    "Referee",
    "Snapshot",
    "Standing",
    "from_csv",
    "is_pose_table",
    "is_race",
    "load",
    "local_positions",
    "race_channels",
    "save",
    "standings",
    "trace_stages",
    "typical_width",
]
