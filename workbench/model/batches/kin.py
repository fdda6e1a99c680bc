"""The settings that make relatives of courses on screen, within the rules that those keep."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from track_gen import edit, io
from track_gen.settings import Settings
from track_gen.venue import Venue
from workbench.model.batches.batch import Batch
from workbench.model.batches.edited import Edited, EditedBatch
from workbench.model.batches.stars import stars_of

_RULE_OF_LIMIT = {
    "min_radius": "min_corner_radius",
    "min_gap": "min_gap",
    "max_barrier": "max_barrier",
    "max_cones": "max_cones",
    "max_grade": "z_valid_grade",
}


def settings_like(batch: Batch, envs: Sequence[int], at_hand: Venue | None) -> Settings:
    """Tracks that bring no venue get the one `at_hand` if they lie in it. Raises ValueError."""
    if isinstance(batch, EditedBatch):
        return _like_edited(batch.edited)
    if not batch.is_loaded:
        return io.settings_like(batch.part(envs), batch.settings)
    stars = stars_of(batch, [env for env in envs if batch.valid[env]] or envs)
    roads: list[Any] = [star.named_course for star in stars]
    made = {str(star.settings and _rules_of(star.settings)) for star in stars}
    if len(made) == 1 and stars[0].settings is not None:
        return io.settings_like(roads, stars[0].settings)
    for venue in dict.fromkeys([*(road.venue for road in roads), at_hand]):
        if venue and all(venue.clearance(road.center + road.shift).min() > 0 for road in roads):
            return io.settings_like(roads, venue=venue)
    return io.settings_like(roads)


def _rules_of(settings: Settings) -> list[object]:
    """What relatives take from the settings of their parents."""
    config = settings.config
    names = (knob.name for knob in config.knobs() if knob.group in ("Rules", "Venue"))
    return [config.half_width, *map(config.value, names)]


def _like_edited(edited: Edited) -> Settings:
    road: Any = replace(edited.course, name=edited.name)
    limits, base, before = edited.draft.limits, None, edit.Limits()
    if "settings" in edited.recipe:
        base = Settings.from_record(edited.recipe["settings"])
        before = edit.Limits.of(edited.first, base)
    rules: dict[str, Any] = {
        rule: getattr(limits, name) or (0.0 if name == "max_grade" else None)
        for name, rule in _RULE_OF_LIMIT.items()
        if getattr(limits, name) != getattr(before, name)
    }
    if limits.venue != before.venue:
        rules |= {"venue": limits.venue, "venue_margin": None}
        rules |= {"fit_width": None, "fit_height": None}
    if base is None:
        return io.settings_like(road, **rules)
    first: Any = edited.first
    if not np.isclose(road.width, first.width, rtol=0.01):
        rules["half_width"] = float(f"{base.config.half_width * road.width / first.width:.4g}")
    if laps := base.config.value("lap_length_range"):
        if not laps[0] <= road.length <= laps[1]:  # edits are free of this rule
            rules["lap_length_range"] = None
    return io.settings_like(road, base.with_values(**rules))
