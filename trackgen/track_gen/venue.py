"""The hall or lot in which courses are generated."""

from track_gen._src.core.venue import Venue

__all__ = ["Venue"]
