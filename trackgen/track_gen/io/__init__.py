"""Real tracks in, simulator files out. ``docs/files.md`` describes the formats."""

from track_gen.io._batches import LoadedGates, LoadedTracks, batch_of, courses_of
from track_gen.io._courses import GateCourse, Problem, Road
from track_gen.io._errors import LIMITS, FileError
from track_gen.io._formats import FORMATS, Format
from track_gen.io._generate import Generated, generate
from track_gen.io._manifest import Origin, load_settings, remake, write_manifest
from track_gen.io._options import ExportOptions
from track_gen.io._read import SUFFIXES, is_settings_file, load_gates, load_tracks, read
from track_gen.io._rules import RULES, Rules, breaches
from track_gen.io._save import save
from track_gen.io._spelling import file_stem

__all__ = [
    "FORMATS",
    "LIMITS",
    "RULES",
    "SUFFIXES",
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
    "remake",
    "save",
    "write_manifest",
]
