"""The standard pipelines, as specs. With their defaults they equal the default configs.

A stage is given by its name, as `(name, {knob: value})`, or as a `StageRef`.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from track_gen._src.core.knobs import Knob
from track_gen._src.generate.generators.common import Anchors
from track_gen._src.generate.pipeline.batch_knobs import AUTO_SLOTS
from track_gen._src.generate.pipeline.limits import bounds_of
from track_gen._src.generate.pipeline.registry import Registry
from track_gen._src.generate.pipeline.registry import registry as _global_registry
from track_gen._src.generate.pipeline.resolve import find_stage, resolve
from track_gen._src.generate.pipeline.slots import slots_for
from track_gen._src.generate.pipeline.spec import BatchSpec, FrozenMap, PipelineSpec, StageRef
from track_gen._src.generate.plan import PlanError
from track_gen._src.generate.race.knobs import RACE
from track_gen._src.generate.venue.knobs import VenueKnobs, split_rules

_Choice = str | tuple[str, Mapping[str, Any]] | StageRef
_Ranges = Mapping[str, tuple[float, float]] | None
_OF_A_RACE = {
    *("num_envs", "device", "generator", "generator_params", "on_invalid", "registry", "randomize"),
    *("max_gates", "gate_width", "gate_fit_frames", "gate_frame_thickness", "retries", "rules"),
}
_SOURCE = Knob(
    name="source", kind="choice", choices=("auto", "anchors", "stations", "relaxed_stations")
)


def track(
    *,
    num_envs: int,
    device: str,
    n_max: int = AUTO_SLOTS,
    scale: float = 1.0,
    size: float = 1.0,
    generator: _Choice = "bezier",
    generator_params: Mapping[str, Any] | None = None,
    num_points: int = 256,
    half_width: float = 0.1,
    spacing: float | None = None,
    relax: _Choice | None = "auto",
    width: _Choice = "constant",
    elevation: _Choice = "flat",
    checks: Sequence[_Choice] = ("default",),
    on_invalid: str = "keep",
    z_base: float = 0.0,
    registry: Registry | None = None,
    randomize: _Ranges = None,
    retries: int = 0,
    direction: str = "native",
    rules: Mapping[str, Any] | None = None,
    closed: bool = True,
    cut: _Choice = "default",
    bank: _Choice | None = None,
    bridges: Mapping[str, Any] | None = None,
) -> PipelineSpec:
    """Roads. `relax="auto"` relaxes all but external centerlines; None never does.

    `rules` maps names such as `min_corner_radius` to values, and raises the default `n_max`
    to what they need. It also takes `venue` and the knobs that go with that.

    `closed=False` makes open roads, and `cut` holds their knobs. `bank` is "curvature" or
    "random". `bridges` maps that knob, and those such as `bridge_headroom`, to values.
    """
    batch = BatchSpec(num_envs, device, n_max, closed, scale, on_invalid, None, retries)
    if closed and cut != "default":
        raise PlanError(f"cut={cut!r} would have no effect with closed=True")
    rules, venue = split_rules(_in_force(rules))
    source, method = _ref("generator", generator).name, "steered" if rules else "xpbd"
    chain = _Chain(registry, "track")
    chain.add("generator", generator, {"size": size, "num_points": num_points}, generator_params)
    if venue and source == "like":
        chain.add("resize", "relatives")
        method = "walled"
    elif venue and source != "external":  # the layout leaves room for the road
        chain.add("resize", "venue")
        relax = None if relax == "auto" else relax
    elif rules and source != "external":
        chain.add("resize", "rules")
    chain.add_line(spacing, width, half_width, relax, method)
    chain.add("uniform", "arc_length", {"direction": direction})
    if not closed:
        chain.add("cut", cut)
    if bridges:
        chain.add("splice", "default")
    chain.add("frames", "central")
    chain.add("offset", "normal")
    chain.add("elevation", elevation, {"z_base": z_base})
    if not closed:
        chain.add("climb", "default")
    if bank is not None:
        chain.add("bank", bank)
    if bridges:
        chain.add("ramps", "default", bridges)
    chain.add_checks(checks, {}, spatial=not closed or bank is not None or bool(bridges))
    if rules or venue:
        chain.add("rules", "default", rules)
    if venue:
        chain.add("venue", "default", venue)
    chain.add("lift", "elevated")
    spec = chain.spec(batch, randomize)
    if rules or venue:
        resolved = resolve(spec)
        zoom = batch.scale * bounds_of(resolved).get("size_hi", 0.0)
        place = resolved.host(VenueKnobs).venue if venue else None
        batch = dataclasses.replace(batch, n_max=slots_for(resolved, n_max, zoom, place))
    return dataclasses.replace(spec, batch=batch)


def gates(
    *,
    num_envs: int,
    device: str,
    n_max: int = 384,
    scale: float = 1.0,
    size: float = 1.0,
    generator: _Choice = "bezier",
    generator_params: Mapping[str, Any] | None = None,
    num_points: int = 256,
    half_width: float = 0.1,
    spacing: float | None = None,
    relax: _Choice | None = "auto",
    width: _Choice = "constant",
    elevation: _Choice = "flat",
    checks: Sequence[_Choice] = ("gate_default",),
    on_invalid: str = "keep",
    z_base: float = 0.0,
    registry: Registry | None = None,
    randomize: _Ranges = None,
    source: str = "auto",
    gates: int | None = None,
    order: str | None = None,
    min_gates: int = 4,
    max_gates: int | None = None,
    gate_radius: float = 0.025,
    gate_solve_iters: int = 8,
    gate_width: float = 0.0,
    gate_align: str = "yaw_only",
    z_valid_grade: float = 0.0,
    gate_fit_frames: bool = False,
    gate_frame_thickness: float = 0.01,
    retries: int = 0,
    direction: str = "native",
    rules: Mapping[str, Any] | None = None,
) -> PipelineSpec:
    """Gate courses, on a generator's anchors or at `gates` stations along its loop.

    `source="auto"` takes anchors where the generator has them and `gates` is not given.
    `rules` may give `fit_width` and `fit_height`, or `venue` and the knobs that go with that.
    The `race` generator places and turns its own gates, and refuses the arguments that do so.
    """
    arguments = dict(locals())
    rules, venue = split_rules(_in_force(rules))
    slots = 32 if max_gates is None else max_gates
    batch = BatchSpec(num_envs, device, n_max, True, scale, on_invalid, slots, retries)
    fit = {"gate_fit_frames": gate_fit_frames, "gate_frame_thickness": gate_frame_thickness}
    if _ref("generator", generator).name == RACE:
        idle = {name: value for name, value in arguments.items() if name not in _OF_A_RACE}
        _refuse_unused(idle, f"generator={RACE!r}")
        chain = _Chain(registry, RACE)
        chain.add("generator", generator, generator_params)
        chain.add("gate_frames", RACE, {"gate_width": gate_width}, fit)
        chain.add("hall", RACE, rules, venue)
        return chain.spec(batch, randomize)
    if _SOURCE.check(source) == "auto":
        anchored = _ref("generator", generator).name in (registry or _global_registry).available(
            "anchors"
        )
        source = "anchors" if anchored and gates is None else "stations"
    line = {"spacing": spacing, "width": width, "half_width": half_width, "relax": relax}
    unused = {} if source == "relaxed_stations" else line | {"n_max": n_max}
    unused |= {"num_points": num_points, "gates": gates} if source == "anchors" else {}
    _refuse_unused(unused, f"source={source!r}")

    chain = _Chain(registry, source)
    if source == "anchors":
        chain.add_anchors(generator, size, generator_params)
        chain.add("order", "default", {"gate_ordering": order or "ccw"})
    else:
        chain.add(
            "generator", generator, {"size": size, "num_points": num_points}, generator_params
        )
        if source == "relaxed_stations":
            chain.add_line(spacing, width, half_width, relax)
        chain.add("stations", "arc_length", {} if gates is None else {"gate_count": gates})
        if order is not None:
            chain.add("order", "default", {"gate_ordering": order})
    if rules or venue:
        chain.add("fit", "venue" if venue else "hall")
    separation = {"gate_radius": gate_radius, "gate_solve_iters": gate_solve_iters}
    chain.add("separate", "pairwise", separation, {"direction": direction})
    chain.add("elevation", elevation, {"z_base": z_base})
    if venue:
        chain.add("ceiling", "default")
    opening = {"gate_width": gate_width, "gate_align": gate_align}
    chain.add("gate_frames", "default", opening, fit)
    chain.add_checks(checks, {"min_gates": min_gates, "z_valid_grade": z_valid_grade})
    if rules or venue:
        chain.add("hall", "venue" if venue else "default", rules, venue)
    return chain.spec(batch, randomize)


def _in_force(rules: Mapping[str, Any] | None) -> dict[str, Any]:
    return {name: value for name, value in FrozenMap("rules", rules).items() if value is not None}


def _refuse_unused(arguments: Mapping[str, object], choice: str) -> None:
    defaults = gates.__kwdefaults__ or {}
    for name, value in arguments.items():
        if value != defaults[name] and value is not None:
            raise PlanError(f"{name}={value!r} would have no effect with {choice}")


def _ref(kind: str, choice: object) -> StageRef:
    match choice:
        case str():
            return StageRef(kind, choice)
        case (str() as name, Mapping() as params):
            return StageRef(kind, name, params)
        case StageRef() if choice.kind == kind:
            return choice
    raise TypeError(
        f"{kind} must be a name, (name, params) or a StageRef of that kind; got {choice!r:.80}"
    )


class _Chain:
    """Collects stages, with only the knobs that differ from their defaults."""

    def __init__(self, registry: Registry | None, family: str) -> None:
        self._registry, self._family = registry, family
        self._refs: list[StageRef] = []

    def add(self, kind: str, choice: _Choice, *layers: Mapping[str, Any] | None) -> None:
        ref = _ref(kind, choice)
        declared = find_stage(kind, ref.name, self._family, self._registry).declared()
        given = {k: v for layer in (*layers, ref.params) for k, v in (layer or {}).items()}
        params = {k: declared[k].check(v) if k in declared else v for k, v in given.items()}
        kept = {k: v for k, v in params.items() if k not in declared or v != declared[k].default}
        if ref.name == "external" and kept.get("size") == 1.0:
            del kept["size"]  # it has no such knob: any other value is refused
        taken = sum(other.id == ref.id for other in self._refs)
        id = f"{ref.id}.{len(self._refs)}" if taken else ref.id
        self._refs.append(dataclasses.replace(ref, params=kept, id=id))

    def add_anchors(self, choice: _Choice, size: float, params: Mapping[str, Any] | None) -> None:
        ref = _ref("generator", choice)
        stage = find_stage("generator", ref.name, "anchors", self._registry)
        given = {"size": size, **(params or {}), **(ref.params or {})}
        normalised = isinstance(stage, Anchors) and stage.normalised
        sizing = {"size": given.pop("size")} if normalised else None
        self.add("generator", dataclasses.replace(ref, params=given))
        if sizing:
            self.add("normalize", "bounding_box", sizing)

    def add_line(
        self,
        spacing: float | None,
        width: _Choice,
        half_width: float,
        relax: _Choice | None,
        method: str = "xpbd",
    ) -> None:
        self.add("resample", "constant_spacing", {"spacing": spacing})
        self.add("width", width, {"half_width": half_width})
        if relax is not None and (ref := _ref("relax", relax)).name == "auto":
            skipped = self._refs[0].name == "external" and not ref.params
            relax = None if skipped else dataclasses.replace(ref, name=method)
        if relax is not None:
            self.add("relax", relax)

    def add_checks(
        self, checks: Sequence[_Choice], params: Mapping[str, Any], *, spatial: bool = False
    ) -> None:
        single = isinstance(checks, str | StageRef) or any(isinstance(c, Mapping) for c in checks)
        choices: Any = [checks] if single else checks
        for check in choices:
            ref = _ref("validity", check)
            name = "spatial" if spatial and ref.name == "default" else ref.name
            self.add("validity", dataclasses.replace(ref, name=name), params)

    def spec(self, batch: BatchSpec, randomize: _Ranges) -> PipelineSpec:
        spec = PipelineSpec(batch, self._refs, registry=self._registry).with_randomize(randomize)
        resolve(spec)
        return spec
