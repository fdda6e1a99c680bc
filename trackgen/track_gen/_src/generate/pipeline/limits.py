"""What a pipeline promises about every course it can make, for sizing other buffers."""

from track_gen._src.generate.pipeline.resolve import Resolved
from track_gen._src.generate.spatial.fitting import SPATIAL_KINDS
from track_gen._src.generate.stages.external import ExternalKnobs
from track_gen._src.generate.stages.resample import host_spacing
from track_gen._src.generate.stages.width import WidthKnobs

# The relaxation stretches the spacing by a quarter at most; the rest is for the outer border.
_HEADROOM = 1.5


def capacity_of(resolved: Resolved) -> dict[str, float]:
    if resolved.spec.family != "track" or resolved.host(WidthKnobs).width_variation:
        return {}
    if any(bound.stage.kind in SPATIAL_KINDS for bound in resolved.stages):
        return {}  # its climb, bank and ramps can be changed at any time
    given = next((g for g in resolved.stages[0].groups if isinstance(g, ExternalKnobs)), None)
    if given and given.with_half_width:
        return {}
    length = _HEADROOM * resolved.spec.batch.n_max * host_spacing(resolved)
    profiles = {bound.stage.name for bound in resolved.of_kind("elevation")}
    if profiles <= {"flat"} and not (given and given.with_z):
        return {"max_loop_length": length}
    # z_min and z_max can be changed at any time, so only the grade check bounds a hill.
    grades = [bound.values()["z_valid_grade"] for bound in resolved.of_kind("validity")]
    grade = min((grade for grade in grades if grade > 0), default=None)
    return {} if grade is None else {"max_loop_length": length * (1.0 + grade)}


def bounds_of(resolved: Resolved) -> dict[str, float]:
    drawn = [draw.hi for draw in resolved.draws if draw.knob.name == "size"]
    fixed = [bound.values()["size"] for bound in resolved.stages if "size" in bound.values()]
    return {"size_hi": max(drawn or fixed)} if fixed else {}
