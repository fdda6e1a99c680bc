"""A venue among the settings."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from track_gen._src.core.knobs import KnobGroup, knob
from track_gen._src.core.venue import Venue
from track_gen._src.generate.rules.knobs import FitKnobs


def _in_venue(knobs: Any) -> bool:
    return knobs.venue is not None


@dataclass(kw_only=True)
class VenueKnobs(KnobGroup, title="Venue"):
    venue: Venue | None = knob(
        None,
        "The walls and pillars within which courses are made, in that place's own coordinates.",
        when=_in_venue,
    )
    venue_margin: float | None = knob(
        None,
        "Least distance from the course to a wall or a pillar. Automatic is the venue's own.",
        low=0.0,
        high=1e4,
        slider=(0.0, 2.0),
        unit="m",
        when=_in_venue,
    )
    venue_effort: int = knob(
        600,
        "Random changes that are tried on each course, to make it use the room.",
        label="Layout effort",
        low=1,
        high=1_000_000,
        slider=(100, 10_000),
        log=True,
        when=_in_venue,
    )

    def venue_in_force(self) -> Venue | None:
        """The venue, with `venue_margin` as its margin if that is set."""
        if self.venue is None or self.venue_margin is None:
            return self.venue
        return dataclasses.replace(self.venue, margin=self.venue_margin)


@dataclass(kw_only=True)
class SupplyKnobs(KnobGroup, title="Venue"):
    max_barrier: float | None = knob(
        None,
        "Most metres of barrier that a track may take, for both of its borders together.",
        label="Barrier",
        above=0.0,
        high=1e9,
        slider=(20.0, 600.0),
        log=True,
        unit="m",
    )
    max_cones: int | None = knob(
        None,
        "Most cones that a track may take, spaced as in its cone file, with the four at the start.",
        label="Cones",
        low=20,
        slider=(30, 600),
        log=True,
    )


def venue_and_margin(knobs: VenueKnobs) -> tuple[Venue, float]:
    if knobs.venue is None:
        raise ValueError("venue must be a Venue in a pipeline with a venue stage; got None")
    return knobs.venue, knobs.venue.margin if knobs.venue_margin is None else knobs.venue_margin


def split_rules(rules: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The rules of any course, and those of its venue, which takes the place of a rectangle."""
    names = VenueKnobs.declared().keys() | SupplyKnobs.declared().keys()
    own = {name: value for name, value in rules.items() if name in names}
    dropped = names | FitKnobs.declared().keys() if own else names
    return {name: value for name, value in rules.items() if name not in dropped}, own
