"""Settings that make more tracks like some given ones."""

import math
import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from track_gen._src.core.results import Track
from track_gen._src.generate.generators.like_parents import MOST_PARENTS, parents_in, text_of
from track_gen._src.generate.pipeline.configs import TrackGenConfig
from track_gen._src.geometry.loops import NORMAL_EXTENT
from track_gen._src.io.courses.batches import courses_of
from track_gen._src.io.courses.records import Road
from track_gen._src.io.read.recognise import read
from track_gen._src.study.settings.settings import Settings

Source = Track | Road | str | os.PathLike[str]

_WIDEST_TO_NARROWEST = 3.0
_POINTS_A_LAP = 1024
_LEAST_MARGIN = 0.05
_SPARE_SLOTS = 1.6  # for longer relatives, and for the scale's slider


def settings_like(
    tracks: Source | Iterable[Source], base: Settings | None = None, **values: Any
) -> Settings:
    """Settings whose tracks are relatives of these, with their size, width and character.

    The settings hold the shapes, so they no longer need the files. Heights are not inherited.

    Args:
        tracks: Files, folders, `Road`s or batches. Each new track descends from one valid road.
        base: Settings to take the road's width, the rules and all but the generator from. The
            shapes are then resized to suit that width or those rules. In a venue, the relatives of
            a track that lies in it stay where that track is.
        values: Knobs to set afterwards, such as `like_variation` or `num_envs`.
    """
    roads = _roads_in(tracks)
    text = text_of(road.center[:, :2] + road.offset for road in roads)
    parents, widths = parents_in(text), np.array([road.width for road in roads])
    if widths.max() > _WIDEST_TO_NARROWEST * widths.min():
        narrow, wide = roads[widths.argmin()], roads[widths.argmax()]
        raise ValueError(
            f"{wide.name} is {wide.width:.3g} m wide and {narrow.name} {narrow.width:.3g} m, but a "
            f"batch has one width: choose tracks within a factor of {_WIDEST_TO_NARROWEST:g}"
        )
    half_width, lap = float(np.median(widths)) / 2, max(parent.lap for parent in parents)
    if base is None:
        radius = float(np.median([p.lap / np.abs(p.arcs[:, 1]).max() for p in parents]))
        spacing = _round(np.clip(lap / _POINTS_A_LAP, 0.3 * half_width, 0.8 * half_width))
        road = _road_for(roads, half_width, radius)
        base = Settings(TrackGenConfig().with_values(num_envs=64, spacing=spacing, **road))
    if not isinstance(config := base.config, TrackGenConfig):
        raise ValueError("only tracks can be made like others, and these settings make gates")
    zoom = config.half_width / half_width
    new: dict[str, Any] = {"generator": "like", "like_tracks": text}
    if values.get("venue", config.venue):  # where they keep their own metres, if those fit
        new["scale"] = new["size"] = 1.0
    elif not (config.lap_length_range or config.fit_width or config.fit_height):
        new["scale"] = _round(zoom * max(parent.extent() for parent in parents) / NORMAL_EXTENT)
        slots = _SPARE_SLOTS * zoom * lap * config.size / float(config.spacing or half_width)
        new["N_max"] = 128 * math.ceil(slots / 128)
        # The floor grows with the scale, and on a lap that is kilometres across it passes the road.
        thin = 0.5 * config.half_width * (1 - config.width_variation) / new["scale"]
        if thin < config.w_floor:
            new["w_floor"] = _round(thin)
    elif allowed := config.lap_length_range:
        laps = zoom * np.array([0.95 * min(parent.lap for parent in parents), 1.05 * lap])
        if (low := max(laps[0], allowed[0])) < (high := min(laps[1], allowed[1])):
            new["lap_length_range"] = max(_round(low), allowed[0]), min(_round(high), allowed[1])
    new["num_points"] = _POINTS_A_LAP
    idle = {knob.name for knob in config.active_knobs()}
    idle -= {knob.name for knob in config.with_values(**new).active_knobs()}
    defaults = {name: config.declared()[name].default for name in idle & config.changes().keys()}
    return base.with_values(**defaults | new).with_values(**values)


def _road_for(roads: list[Road], half_width: float, radius: float) -> dict[str, float]:
    """The width's variation and the spare room give way, rather than open up the hairpins."""
    low, high = np.median([np.percentile(road.half_width, [2, 98]) for road in roads], axis=0)
    spare = radius / half_width - 1
    margin = float(np.clip(spare, _LEAST_MARGIN, TrackGenConfig.relax_margin))
    variation = np.clip(min((high - low) / (high + low), spare - margin), 0, 0.4)
    shares = {"width_variation": round(float(variation), 2), "relax_margin": round(margin, 2)}
    return {"half_width": _round(half_width), **shares}


def _round(value: float) -> float:
    return float(f"{value:.4g}")


def _roads_in(tracks: Source | Iterable[Source]) -> list[Road]:
    roads = []
    for source in [tracks] if isinstance(tracks, Track | Road | str | os.PathLike) else tracks:
        if isinstance(source, str | os.PathLike):
            courses = read(source)
        elif isinstance(source, Track):
            courses = courses_of(source, np.flatnonzero(source.valid.numpy()).tolist())
        else:
            courses = [source]
        for course in courses:
            if not isinstance(course, Road):
                name = getattr(course, "name", type(course).__name__)
                raise ValueError(f"only tracks can be made like others, and {name} is no track")
            if not course.valid:
                raise ValueError(f"{course.name} is not a valid track: {course.problems[0]}")
            if course.crossings or not course.closed:
                fault, knob = (
                    ("crosses itself", "bridges") if course.closed else ("is open", "closed")
                )
                raise ValueError(
                    f"{course.name} {fault}, and only plain loops can be resembled. "
                    f"Leave it out, and set the knob {knob} on the relatives of other tracks"
                )
            roads.append(course)
    if not 0 < len(roads) <= MOST_PARENTS:
        raise ValueError(f"give 1 to {MOST_PARENTS} valid tracks to resemble; got {len(roads):,}")
    return roads
