"""Real tracks in, simulator files out. `docs/files.md` describes the formats."""

from typing import TYPE_CHECKING

from track_gen._src.core.lazy import on_first_use

if TYPE_CHECKING:
    from track_gen._src.core.files.faults import LIMITS
    from track_gen._src.io.courses.batches import LoadedGates, LoadedTracks, batch_of, courses_of
    from track_gen._src.io.courses.levels import Bridge
    from track_gen._src.io.courses.records import GateCourse, Problem, Road
    from track_gen._src.io.courses.rules import RULES, Rules, breaches
    from track_gen._src.io.errors import FileError
    from track_gen._src.io.generate import Generated, generate
    from track_gen._src.io.like import settings_like
    from track_gen._src.io.manifest import Origin, load_settings, remake, write_manifest
    from track_gen._src.io.read.recognise import (
        SUFFIXES,
        is_settings_file,
        load_gates,
        load_tracks,
        read,
    )
    from track_gen._src.io.read.venues import VENUE_SUFFIXES, read_venue
    from track_gen._src.io.save import save
    from track_gen._src.io.text.spelling import file_stem
    from track_gen._src.io.write.formats import FORMATS, Format
    from track_gen._src.io.write.options import ExportOptions
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "FORMATS",
    "LIMITS",
    "RULES",
    "SUFFIXES",
    "VENUE_SUFFIXES",
    "Bridge",
    "ExportOptions",
    "FileError",
    "Format",
    "GateCourse",
    "Generated",
    "LoadedGates",
    "LoadedTracks",
    "Origin",
    "Problem",
    "Road",
    "Rules",
    "batch_of",
    "breaches",
    "courses_of",
    "file_stem",
    "generate",
    "is_settings_file",
    "load_gates",
    "load_settings",
    "load_tracks",
    "read",
    "read_venue",
    "remake",
    "save",
    "settings_like",
    "write_manifest",
]
