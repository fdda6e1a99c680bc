"""The formats that can be written."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.files.faults import Fault
from track_gen._src.core.knobs import unknown_name
from track_gen._src.io.courses.fit import misfits
from track_gen._src.io.courses.records import AnyCourse, GateCourse, Road
from track_gen._src.io.errors import FileError
from track_gen._src.io.write import centerlines, cones, flight_lines, gates, meshes, racelines
from track_gen._src.io.write.mjcf import mjcf
from track_gen._src.io.write.opendrive.document import opendrive
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.io.write.shapes import check_shape

_TRACKS, _GATES, _BOTH = ("tracks",), ("gates",), ("tracks", "gates")
_CAR = racelines.LIMIT_NAMES
_MAP = ("resolution", *_CAR)
_Names = Callable[[str], list[str]]
_Encoder = Callable[[Any, str, ExportOptions], list[bytes]]
_F1TENTH = centerlines.f1tenth_names, centerlines.f1tenth
_FSSIM = cones.fssim_names, cones.fssim
_FLAT = ("raceline", "f1tenth", "fsds", "eufs", "fssim")
_CONES = ("fsds", "eufs", "fssim", "pacsim")
_GEOMETRY = ("edges", "wall_height", "ground", "frame_thickness")
_TABLES = ("centerline", "banked", "borders")
_LINES = (*_TABLES, *_CONES)
_OF_GATES, _OF_BOTH = ("frame_thickness", "thrust", "body_rate"), ("paper", "margin", "top_speed")
_LIMITS = (*_CAR, *_OF_GATES)


def _raceline(course: AnyCourse, options: ExportOptions) -> bytes:
    if isinstance(course, GateCourse):
        return flight_lines.trajectory(course, options)
    return racelines.raceline(course, options)


def _plan_names(entry: str) -> list[str]:
    stem = entry[:-4] if entry.lower().endswith((".pdf", ".svg")) else entry
    return [f"{stem}.pdf", entry] if entry.lower().endswith(".svg") else [entry, f"{stem}.svg"]


def _plan(course: AnyCourse, entry: str, options: ExportOptions) -> list[bytes]:
    from track_gen._src.io.write.plan.document import plan  # ReportLab is slow to import

    return plan(course, entry, options)


@dataclass(frozen=True)
class Format:
    """A kind of file that `save` and `generate` can write. `FORMATS` has them all, by name."""

    name: str
    """What to give as `format`."""
    description: str
    """A few words for a menu."""
    suffix: str
    """Such as `".csv"`. It is empty if each course is a folder."""
    kinds: tuple[str, ...]
    """Which of `"tracks"` and `"gates"` it can hold."""
    options: tuple[str, ...] = ()
    """The fields of `ExportOptions` that it reads."""
    _encode: Callable[[Any, ExportOptions], bytes] | None = field(default=None, repr=False)
    _several: tuple[_Names, _Encoder] | None = field(default=None, repr=False)
    """In place of `_encode`, where a course is several files that know its name."""

    def options_for(self, kind: str, given: Mapping[str, Any]) -> ExportOptions:
        """Check the options `given` for courses of this `kind`, and fill in the defaults.

        Raises `FileError` if the format cannot hold that kind, or an option would have no effect.
        """
        if kind not in self.kinds:
            fitting = ", ".join(name for name, other in FORMATS.items() if kind in other.kinds)
            raise FileError(f"{self.name} cannot hold {kind}; these can: {fitting}")
        if self.name == "usd":
            meshes.require_usd()
        usable = self.option_names(kind)
        if given.get("edges", "walls") != "walls":
            usable = tuple(name for name in usable if name != "wall_height")
        if idle := next((name for name in given if name not in usable), None):
            takes = f"takes only {', '.join(usable)}" if usable else "takes no options"
            raise FileError(f"{idle} has no effect here: {self.name} with these {kind} {takes}")
        try:
            return ExportOptions(**given)
        except (ValueError, TypeError) as error:
            raise FileError(str(error)) from None

    def option_names(self, kind: str) -> tuple[str, ...]:
        """Those of `options` that apply to "tracks", or to "gates"."""
        is_gates = kind == "gates"
        return tuple(n for n in self.options if n in _OF_BOTH or (n in _OF_GATES) == is_gates)

    def notes_for(self, course: AnyCourse) -> list[str]:
        """How `course` differs once it is written in this format, or misfits a plan's venue."""
        if self.name == "plan":
            return misfits(course)
        if self.name == "lsy" and isinstance(course, GateCourse):
            return gates.lsy_notes(course)
        boxes, notes = len(course.obstacles), []
        if boxes and self.name in _LINES:
            notes.append(f"{self.name} has no obstacles, so the road narrows to pass them")
        if boxes and self.name == "f1tenth":
            notes.append(
                "the map keeps the obstacles, and the centerline's widths narrow to pass them"
            )
        if self.name in _CONES and isinstance(course, Road):
            notes += cones.cone_notes(course, has_timing=self.name in ("fssim", "pacsim"))
        if self.name in _CONES and course.venue:
            notes.append(
                f"{self.name} starts its car at the origin, facing +x, so the cones are not in the "
                "venue's coordinates"
            )
        if boxes and self.name == "togt":
            notes.append(f"togt has no obstacles: left out {boxes}")
        if self.name == "togt" and isinstance(course, GateCourse) and course.flag.any():
            notes.append("togt has no flags: wrote the opening beside each as a gate")
        if self.name in _FLAT and isinstance(course, Road) and np.ptp(course.points[:, 2]):
            notes.append(f"{self.name} is flat: left out the heights")
        if self.name in _TABLES and isinstance(course, Road):
            notes += centerlines.table_notes(self.name, course)
        return notes

    def files_of(self, path: Path) -> list[Path]:
        """Every file of a course that is saved as `path`."""
        return [path.parent / name for name in self._names(path.name)]

    def _names(self, entry: str) -> list[str]:
        """The files of a course that is saved as `entry`."""
        return self._several[0](entry) if self._several else [entry]

    def _prepared(
        self, courses: Iterable[AnyCourse], options: ExportOptions
    ) -> Iterable[AnyCourse]:
        """The courses for `_files`, after any work that is quicker for several at once."""
        if self.name in ("raceline", "f1tenth"):
            return racelines.with_lines(courses, options, for_gym=self.name == "f1tenth")
        return courses

    def _files(
        self, course: AnyCourse, entry: str, options: ExportOptions, strict: bool = True
    ) -> dict[str, bytes]:
        if len(course.points) < 2 or not np.isfinite(course.length) or course.length <= 0:
            raise Fault("there is no geometry to write")
        if isinstance(course, Road):
            check_shape(self.name, course)
        if isinstance(course, GateCourse) and not course.half_size.min() > 0:
            raise Fault("the gates have no size: set gate_width above 0")
        if isinstance(course, GateCourse) and self.name == "lsy":
            if (misfit := gates.lsy_misfit(course)) and strict:
                raise Fault(misfit)
            if misfit:
                warn_caller(f"{course.name}: {misfit}", UserWarning)
        if self._encode:
            return {entry: self._encode(course, options)}
        assert self._several
        return dict(zip(self._names(entry), self._several[1](course, entry, options), strict=True))


FORMATS: Mapping[str, Format] = MappingProxyType(
    {
        entry.name: entry
        for entry in (
            Format("centerline", "TUMFTM centerline", ".csv", _TRACKS, (), centerlines.centerline),
            Format("banked", "Banked centerline", ".csv", _TRACKS, (), centerlines.banked),
            Format(
                "borders", "Pairs of border points", ".csv", _TRACKS, (), centerlines.border_pairs
            ),
            Format("raceline", "Racing line with speeds", ".csv", _BOTH, _LIMITS, _raceline),
            Format(
                "f1tenth", "F1TENTH map, centerline and raceline", "", _TRACKS, _MAP, None, _F1TENTH
            ),
            Format("fsds", "FSDS cones", ".csv", _TRACKS, (), cones.fsds),
            Format("eufs", "EUFS cones", ".csv", _TRACKS, (), cones.eufs),
            Format("fssim", "FSSIM cones", ".yaml", _TRACKS, (), None, _FSSIM),
            Format("pacsim", "PacSim cones", ".yaml", _TRACKS, (), cones.pacsim),
            Format("togt", "TOGT-Planner gates", ".yaml", _GATES, (), gates.togt),
            Format("lsy", "lsy_drone_racing gates", ".toml", _GATES, (), gates.lsy),
            Format("obj", "OBJ mesh", ".obj", _BOTH, _GEOMETRY, meshes.obj),
            Format("stl", "STL mesh", ".stl", _BOTH, _GEOMETRY, meshes.stl),
            Format("glb", "glTF mesh", ".glb", _BOTH, _GEOMETRY, meshes.glb),
            Format("usd", "USD for Isaac Lab", ".usd", _BOTH, _GEOMETRY, meshes.usd),
            Format("mjcf", "MuJoCo model", ".xml", _BOTH, _GEOMETRY, mjcf),
            Format("opendrive", "OpenDRIVE road", ".xodr", _TRACKS, (), opendrive),
            Format(
                "plan",
                "A plan to lay it out from, as PDF and SVG",
                ".pdf",
                _BOTH,
                ("paper", "edges", "point_spacing"),
                None,
                (_plan_names, _plan),
            ),
            Format("npz", "A whole batch, with its settings", ".npz", _BOTH),
        )
    }
)
"""Every format that can be written, by name."""


def find_format(name: str) -> Format:
    """The format of this name, in any letter case. Raises `FileError`."""
    if (found := FORMATS.get(str(name).strip().lower())) is None:
        raise FileError(unknown_name(str(name), FORMATS, "format"))
    return found
