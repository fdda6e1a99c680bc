"""The number of slots that follows from the rules."""

import math

from track_gen._src.core.venue import Venue
from track_gen._src.generate.pipeline.batch_knobs import AUTO_SLOTS, AutoSlots, SlotKnobs
from track_gen._src.generate.plan import HostKnobs
from track_gen._src.generate.rules.knobs import FitKnobs, RuleKnobs, longest_lap
from track_gen._src.generate.stages.resample import host_spacing
from track_gen._src.generate.stages.width import WidthKnobs
from track_gen._src.generate.venue.room import LONGEST_LAP, way_round

_STEP = 128  # so that a slider seldom needs new buffers
_LONGEST_RAW_LAP = 8.0  # of the fast generators, at scale 1


def _set_rules(group: RuleKnobs | FitKnobs) -> list[str]:
    return [name for name in group._changed() if group.declared()[name].group in ("Rules", "Venue")]


def slots_for(knobs: HostKnobs, chosen: int, zoom: float, venue: Venue | None) -> int:
    """`chosen` if the user chose it and it will do; else enough for the longest lap.

    `zoom` is `scale` times `size`, which decide the lap unless a rule does.
    """
    road, rules, spacing = knobs.host(WidthKnobs), knobs.host(RuleKnobs), host_spacing(knobs)
    fit = FitKnobs() if venue else knobs.host(FitKnobs)
    lap = longest_lap(rules, fit, road.half_width * (1 + road.width_variation))
    if venue:
        lap = min(lap if rules.lap_length_range else math.inf, LONGEST_LAP * way_round(venue))
    needed = math.ceil(lap / spacing) + 1
    if isinstance(chosen, AutoSlots):
        most = SlotKnobs.declared()["N_max"].high or math.inf
        if needed > most:
            given = ", ".join(dict.fromkeys(n for g in (rules, fit) for n in _set_rules(g)))
            given = given or "the venue"
            raise ValueError(
                f"the rules allow laps of {lap:g} (by {given}), which at spacing {spacing:g} have "
                f"{needed} points, over the limit of {most}: raise half_width or spacing"
            )
        if not (venue or rules.lap_length_range or fit.fit_width or fit.fit_height):
            needed = max(needed, int(min(_LONGEST_RAW_LAP * zoom / spacing, most)))
        return AutoSlots(max(AUTO_SLOTS, _STEP * math.ceil(needed / _STEP)))
    if rules.lap_length_range and chosen < needed:
        raise ValueError(
            f"N_max must be >= {needed} for lap_length_range at spacing {spacing:g}, "
            f"or be left alone; got {chosen}"
        )
    return chosen
