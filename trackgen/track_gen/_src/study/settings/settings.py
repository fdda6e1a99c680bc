"""Everything that decides a batch."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.knobs.held import changed
from track_gen._src.core.seeds.batches import env_seeds, parse_seed
from track_gen._src.generate.pipeline.configs import GateGenConfig, TrackGenConfig
from track_gen._src.generate.pipeline.facades import GateGenerator, TrackGenerator, check_memory
from track_gen._src.generate.pipeline.removed_knobs import without_removed
from track_gen._src.study.settings.limits import Limits, suiting, with_margin

Config = TrackGenConfig | GateGenConfig
CONFIGS: Mapping[str, type[Config]] = {"tracks": TrackGenConfig, "gates": GateGenConfig}

_SURELY_FEW = 1 << 20


@dataclass(frozen=True, eq=False)
class Settings:
    """A config, and the seed of the whole batch. Equal settings give equal batches."""

    config: Config
    seed: int = 0
    limits: Limits | None = None
    """The vehicle for racing lines and `best_lap`: a `CarLimits` on tracks, a `DroneLimits` on
    gates, or None for those that suit the course. The batch does not depend on them."""

    def __post_init__(self) -> None:
        if not isinstance(self.config, Config):
            got = type(self.config).__name__
            raise TypeError(f"config must be a TrackGenConfig or a GateGenConfig; got {got}")
        object.__setattr__(self, "seed", parse_seed(self.seed))
        if self.limits is not None:
            object.__setattr__(self, "limits", changed("limits", suiting(self.config), self.limits))

    def __eq__(self, other: object) -> bool:
        """Unlike configs, these tell an automatic spacing from the same number typed in."""
        if not isinstance(other, Settings):
            return NotImplemented
        return self.limits == other.limits and self.same_batch(other)

    def same_batch(self, other: "Settings") -> bool:
        """Whether they are equal but for their `limits`."""
        return (self.kind, self.seed, self._fields()) == (other.kind, other.seed, other._fields())

    @property
    def kind(self) -> str:
        """Either "tracks" or "gates"."""
        return "gates" if isinstance(self.config, GateGenConfig) else "tracks"

    def with_values(self, **changes: Any) -> "Settings":
        """These settings with some knobs changed."""
        return replace(self, config=self.config.with_values(**changes))

    def with_limits(self, **changes: Any) -> "Settings":
        """These settings with some limits changed. Without any, the rest suit the course."""
        return replace(self, limits=changed("limits", self.limits or suiting(self.config), changes))

    def limits_in_force(self) -> Limits:
        """`limits`, or those that suit the course, with a number for an automatic margin."""
        return with_margin(self.limits or suiting(self.config), self.config)

    def values(self) -> dict[str, Any]:
        """The generator, the batch size, and every other knob that is not at its default."""
        values = self._fields()
        params = dict(values.pop("generator_params", {}))
        values |= {k.name: params.pop(k.name) for k in self.config.knobs() if k.name in params}
        return values | ({"generator_params": params} if params else {})

    def as_record(self) -> dict[str, Any]:
        """Plain data that JSON can hold, as manifests and projects store it."""
        knobs = self.values()
        if self.config.venue:
            knobs["venue"] = self.config.venue.as_record()
        limits = {"limits": asdict(self.limits)} if self.limits else {}
        return {"kind": self.kind, "seed": self.seed, "knobs": knobs} | limits

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "Settings":
        """The inverse of `as_record`."""
        config, knobs = CONFIGS[record["kind"]](), {**record["knobs"]}
        config = config.with_values(generator=knobs.get("generator", config.generator))
        knobs = without_removed(knobs, [knob.name for knob in config.knobs()])
        return cls(config.with_values(**knobs), record["seed"], record.get("limits"))

    def env_seeds(self) -> NDArray[np.int32]:
        """The seed of each env."""
        return env_seeds(self.seed, self.config.num_envs)

    def build(self, first: int = 0) -> TrackGenerator | GateGenerator:
        """A generator whose `result` is the batch. Its env 0 is env `first` of this seed."""
        if self.config.num_envs > _SURELY_FEW:  # before their seeds fill the memory
            check_memory(self.config)
        seeds = env_seeds(self.seed, self.config.num_envs, first)
        if isinstance(self.config, GateGenConfig):
            return GateGenerator(self.config, seeds=seeds)
        return TrackGenerator(self.config, seeds=seeds)

    def as_python(self) -> str:
        """A script that leaves the batch in `tracks` or `gates`, and with `limits`, `lines`."""
        config = type(self.config).__name__
        generator = "GateGenerator" if self.kind == "gates" else "TrackGenerator"
        arguments = "".join(f"    {name}={value!r},\n" for name, value in self._fields().items())
        venue = "from track_gen.venue import Venue\n" * bool(self.config.venue)
        imports = lines = ""
        if self.limits:
            imports = f"from track_gen.raceline import {type(self.limits).__name__}, solver_for\n"
            lines = f"limits = {self.limits_in_force()!r}\n"
            lines += f"lines = solver_for({self.kind}, limits, config).result\n"
        return (
            f"from track_gen import {config}, {generator}\n{imports}"
            f"from track_gen.settings import env_seeds\n{venue}\n"
            f"config = {config}(\n{arguments})\n"
            f"generator = {generator}(config, seeds=env_seeds({self.seed}, config.num_envs))\n"
            f"{self.kind} = generator.generate()\n{lines}"
        )

    def _fields(self) -> dict[str, Any]:
        always = {"generator": self.config.generator, "num_envs": self.config.num_envs}
        return always | self.config.changes()
