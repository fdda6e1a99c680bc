"""Opening, drawing and changing the venue, which is one of the knobs."""

import math
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from track_gen import io
from track_gen.venue import Venue
from workbench.model.document.bench import Bench
from workbench.model.document.document import Design
from workbench.model.jobs.task import Task

Mode = Literal["shape", "outline", "area", "start"]
Point = tuple[float, float]

SMALL_PRESETS = {"tracks": ("f1tenth-hall",), "gates": ("drone-arena", "lsy")}
_STEP = 0.05  # metres, to which the mouse's places are rounded


def on_grid(point: ArrayLike) -> Point:
    x, y = (np.round(np.asarray(point, float)[:2] / _STEP) * _STEP).round(2).tolist()
    return x + 0.0, y + 0.0


def rectangle(one: Point, other: Point) -> list[Point]:
    return [one, (other[0], one[1]), other, (one[0], other[1])]


class VenueEditor:
    """Ring 0 is the outline, and the keep-out areas follow. Each change is one undo step, and so
    are all those with `dragging`, until `Bench.end_drag`. One that cannot be made is refused.
    """

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.mode: Mode | None = None
        self.drawn: list[Point] = []  # the corners so far, of an outline or an area
        self.reading: Task[tuple[Venue, list[str]]] | None = None

    @property
    def venue(self) -> Venue | None:
        return self._bench.settings.config.venue

    @property
    def rings(self) -> list[Sequence[Point]]:
        return [self.venue.outline, *self.venue.keep_out] if self.venue else []

    def switch_to(self, mode: Mode | None) -> None:
        self.mode, self.drawn = mode, []

    def open(self, path: Path, width: float | None = None, layers: Sequence[str] = ()) -> None:
        """In the background, until `poll` takes it in."""

        def work(_: object) -> tuple[Venue, list[str]]:
            with warnings.catch_warnings(record=True) as said:
                warnings.filterwarnings("always", category=UserWarning)
                venue = io.read_venue(path, width=width, layers=layers)
            notes = (str(warning.message).partition(f"{path}: ")[2] for warning in said)
            return venue, [f"Opened {path.name}, {venue}", *filter(None, notes)]

        self.reading = Task(work)

    def poll(self) -> None:
        if (done := self.reading) is not None and not done.running:
            self.reading = None
            if done.result is None:
                self._bench.tell(done.problem or "Cancelled", is_error=True)
            else:
                self.adopt(done.result[0], *done.result[1])

    def adopt(self, venue: Venue, *remarks: str) -> bool:
        """A whole new venue. If the knobs ask for more room than it has, a preset replaces them."""
        bench = self._bench
        if objection := bench.objection("venue", venue):
            for name in SMALL_PRESETS[bench.settings.kind]:
                with suppress(ValueError):
                    design = Design.of_preset(name, bench.settings)
                    design = replace(design, settings=design.settings.with_values(venue=venue))
                    bench.edit(bench.document.with_design(design))
                    remarks += (f"the knobs needed more room, so they are now those of {name}",)
                    break
            else:
                bench.tell(objection, is_error=True)
                return False
        else:
            bench.set("venue", venue)
        if remarks:
            bench.tell("; ".join(remarks))
        return True

    def remove(self) -> None:
        self.switch_to(None)
        self._bench.set("venue", None)

    def change(self, *, dragging: bool = False, **fields: Any) -> bool:
        """Sets fields of the venue, or makes one from an `outline`. False if that was refused."""
        try:
            venue = replace(self.venue, **fields) if self.venue else Venue(**fields)
        except (ValueError, TypeError) as error:
            self._bench.tell(str(error), is_error=True)
            return False
        if self.venue is None:
            return self.adopt(venue)
        self._bench.set("venue", venue, dragging=dragging)
        if refusal := self._bench.refusals.pop("venue", None):
            self._bench.tell(refusal.message, is_error=True)
        return refusal is None

    def set_ring(self, ring: int, corners: ArrayLike, *, dragging: bool = False) -> bool:
        """One past the last adds a keep-out area."""
        rings: list[Any] = self.rings
        rings[ring : ring + 1] = [corners]
        return self.change(outline=rings[0], keep_out=rings[1:], dragging=dragging)

    def remove_area(self, ring: int) -> None:
        self.change(keep_out=[area for k, area in enumerate(self.rings) if k not in (0, ring)])

    def finish_drawing(self) -> None:
        ring = 0 if self.mode == "outline" else len(self.rings)
        if self.set_ring(ring, np.reshape(self.drawn, (-1, 2))):
            self.switch_to("shape" if self.mode == "outline" else self.mode)

    def place_start(self, at: Point, towards: Point | None, *, dragging: bool = False) -> bool:
        """Without a place to face, it keeps its heading, or else runs along the nearest wall."""
        assert self.venue is not None
        if towards is not None and towards != at:
            way = np.subtract(towards, at)
        elif self.venue.start:
            return self.change(start=(*at, self.venue.start[2]), dragging=dragging)
        else:
            way = np.subtract(*self.venue.walls[nearest_edge(self.venue.walls, at)[0], ::-1])
        degrees = round(math.degrees(math.atan2(way[1], way[0])))
        return self.change(start=(*at, math.radians(degrees)), dragging=dragging)


def nearest_edge(edges: ArrayLike, point: ArrayLike) -> tuple[int, float]:
    """Which of `[n, 2, 2]` edges is nearest, and how far it is."""
    tails, tips = np.moveaxis(np.asarray(edges, float), 1, 0)
    ways, offsets = tips - tails, np.asarray(point) - tails
    shares = np.clip((offsets * ways).sum(1) / np.maximum((ways * ways).sum(1), 1e-12), 0, 1)
    distances = np.linalg.norm(offsets - shares[:, None] * ways, axis=1)
    return int(distances.argmin()), float(distances.min())
