"""A venue among the settings."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from track_gen._src.core.knobs import KnobGroup, knob
from track_gen._src.core.venue import Venue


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

    def venue_in_force(self) -> Venue | None:
        """The venue, with `venue_margin` as its margin if that is set."""
        if self.venue is None or self.venue_margin is None:
            return self.venue
        return dataclasses.replace(self.venue, margin=self.venue_margin)
