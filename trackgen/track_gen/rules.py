"""How near each track comes to the limit of each rule, and where."""

from track_gen._src.generate.measure_rules import Reading, measure_rules

__all__ = ["Reading", "measure_rules"]
