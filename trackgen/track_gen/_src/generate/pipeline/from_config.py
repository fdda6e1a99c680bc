"""From the flat configs to specs. A config is only a short way to write one."""

from typing import Any

from track_gen._src.generate.pipeline import presets
from track_gen._src.generate.pipeline.configs import Config, GateGenConfig, TrackGenConfig, picked
from track_gen._src.generate.pipeline.spec import PipelineSpec
from track_gen._src.generate.race.knobs import RACE, RaceKnobs
from track_gen._src.generate.rules.knobs import FitKnobs, RuleKnobs
from track_gen._src.generate.spatial.knobs import BankKnobs, BridgeKnobs, OpenKnobs
from track_gen._src.generate.stages.elevation import ElevationKnobs, GradeKnobs
from track_gen._src.generate.stages.gate_frames import FrameKnobs
from track_gen._src.generate.stages.gate_layout import SeparationKnobs
from track_gen._src.generate.stages.relax import RelaxKnobs
from track_gen._src.generate.stages.validity_knobs import ValidityKnobs
from track_gen._src.generate.stages.width import WidthKnobs
from track_gen._src.generate.venue.knobs import SupplyKnobs, VenueKnobs


def to_pipeline_spec(cfg: TrackGenConfig) -> PipelineSpec:
    """The spec of the tracks that `cfg` describes."""
    _check(cfg, TrackGenConfig)
    checks = [("default", picked(cfg, ValidityKnobs, GradeKnobs))]
    rules = picked(cfg, RuleKnobs, FitKnobs, *(VenueKnobs, SupplyKnobs) * bool(cfg.venue))
    return presets.track(**_shared(cfg), **_line(cfg), **_shape(cfg), checks=checks, rules=rules)


def to_gate_pipeline_spec(cfg: GateGenConfig) -> PipelineSpec:
    """The spec of the gate courses that `cfg` describes."""
    _check(cfg, GateGenConfig)
    rules = picked(cfg, VenueKnobs if cfg.venue else FitKnobs)
    if cfg.generator == RACE:
        names = ["num_envs", "device", "retries", "max_gates"]
        names += ["gate_width", "gate_fit_frames", "gate_frame_thickness"]
        values = {name: cfg.value(name) for name in names}
        rules = {name: value for name, value in rules.items() if name != "venue_effort"}
        return presets.gates(**values, generator=(RACE, picked(cfg, RaceKnobs)), rules=rules)
    arguments = _shared(cfg) | dict(picked(cfg, SeparationKnobs, FrameKnobs, GradeKnobs))
    if cfg.gate_source == "relaxed_stations":
        arguments |= _line(cfg)
    if cfg.gate_source != "anchors":
        arguments["gates"] = cfg.gate_count
    # Stations are already in order, and sorting them would cut across the loop's folds.
    if cfg.gate_source == "anchors" or cfg.gate_ordering == "random_pairs":
        arguments["order"] = cfg.gate_ordering
    return presets.gates(
        **arguments,
        rules=rules,
        source=cfg.gate_source,
        min_gates=cfg.min_gates,
        max_gates=cfg.max_gates,
    )


def spec_of(source: Config | PipelineSpec) -> PipelineSpec:
    if isinstance(source, PipelineSpec):
        return source
    if isinstance(source, GateGenConfig):
        return to_gate_pipeline_spec(source)
    return to_pipeline_spec(source)


def _check(cfg: object, wanted: type[Config]) -> None:
    if not isinstance(cfg, wanted):
        raise TypeError(f"config must be a {wanted.__name__}; got {type(cfg).__name__}")
    cfg.check()


def _shared(cfg: Config) -> dict[str, Any]:
    stage = cfg._source_stage()
    params = dict(picked(cfg, *stage.groups))
    if stage.open_params:
        params |= cfg.generator_params or {}
    params.pop("scale", None)
    heights = dict(picked(cfg, ElevationKnobs))
    return {
        "num_envs": cfg.num_envs,
        "device": cfg.device,
        "scale": cfg.value("scale"),
        "size": cfg.value("size"),
        "generator": cfg.generator,
        "generator_params": params,
        "elevation": (heights.pop("z_profile"), heights),
        "retries": cfg.retries,
        "direction": "native" if cfg._start_is_fixed() else cfg.direction,
    }


def _shape(cfg: TrackGenConfig) -> dict[str, Any]:
    shape: dict[str, Any] = {}
    if not cfg.closed:
        shape |= {"closed": False, "cut": ("default", picked(cfg, OpenKnobs))}
    if cfg.banking != "none":
        bank = dict(picked(cfg, BankKnobs))
        shape["bank"] = bank.pop("banking"), bank
    if cfg.bridges:
        shape["bridges"] = picked(cfg, BridgeKnobs)
    return shape


def _line(cfg: Config) -> dict[str, Any]:
    method = "steered" if cfg._ruled() else "xpbd"
    if cfg._ruled() and cfg.venue and cfg.generator == "like":
        method = "walled"
    return {
        "n_max": cfg.N_max,
        "spacing": cfg.value("spacing"),
        "width": ("constant", picked(cfg, WidthKnobs)),
        "relax": (method, picked(cfg, RelaxKnobs))
        if cfg.relax_enable and not cfg._laid_out()
        else None,
    }
