"""`TrackGenerator` and `GateGenerator`: a program made from a config."""

import copy
import numbers
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, TypeVar

import warp as wp

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import ConfigWarning
from track_gen._src.core.results import GateSequence, Track
from track_gen._src.core.seeds.rng import PerEnvSeededRNG
from track_gen._src.generate.pipeline.configs import Config, GateGenConfig, TrackGenConfig
from track_gen._src.generate.pipeline.from_config import spec_of
from track_gen._src.generate.pipeline.resolve import resolve
from track_gen._src.generate.pipeline.running.memory import bytes_of, refuse_too_large
from track_gen._src.generate.pipeline.running.program import Mask, Program, SeedsLike
from track_gen._src.generate.pipeline.spec import PipelineSpec

C = TypeVar("C", TrackGenConfig, GateGenConfig)
R = TypeVar("R", Track, GateSequence)


class _Generator(Generic[C, R]):
    _family: ClassVar[str]
    _config_type: type[C]

    def __init__(
        self,
        config_or_spec: C | PipelineSpec | None = None,
        rng: PerEnvSeededRNG | None = None,
        *,
        seeds: SeedsLike = None,
        stream: StreamLike = None,
        out: R | None = None,
        config: C | None = None,
    ) -> None:
        if config is not None and config_or_spec is not None:
            raise TypeError("config is another name for the first argument: pass only one")
        if rng is not None and seeds is not None:
            raise ValueError("pass rng or seeds, not both")
        if rng is not None and not isinstance(rng, PerEnvSeededRNG):
            raise TypeError(f"rng must be a PerEnvSeededRNG (else pass seeds=); got {rng!r:.60}")
        spec, own = self._spec_and_copy(config or config_or_spec)
        self.config: C | None = own
        """A copy of the config, or None if it was made from a spec."""
        self.program = Program(spec, seeds=rng or seeds, stream=stream, out=out, _config=own)
        self.result: R = self.program.result
        """The batch that every generation overwrites."""
        self.layout, self.seeds = self.program.layout, self.program.seeds
        self.params, self.inputs = self.program.params, self.program.inputs
        self.num_envs, self.device = self.layout.num_envs, self.layout.device
        self.rng, self.stream, self.capturable = self.seeds.rng, stream, self.program.capturable

    @property
    def spec(self) -> PipelineSpec:
        """The pipeline that it runs."""
        return self.program.spec

    @property
    def graph(self) -> wp.Graph | None:
        """On CUDA, the graph that a plain `generate` replays, once there has been one."""
        return self.program.graph

    @property
    def capacity(self) -> Mapping[str, float]:
        """`max_loop_length` bounds the centerline and borders of valid tracks, where known."""
        return self.program.capacity

    @property
    def bounds(self) -> Mapping[str, float]:
        """`size_hi` is the largest `size` in the spec."""
        return self.program.bounds

    def generate(
        self,
        num_or_ids: int | None = None,
        *,
        stream: StreamLike = None,
        sync: bool = True,
        advance: bool = False,
        mask: Mask = None,
    ) -> R:
        """Overwrite and return `result`: the same courses again, until something changes.

        `advance` moves every env to its next epoch, which has an unrelated course. With `mask`
        too, only the envs where it is not 0 do, and only they cost time.
        """
        if num_or_ids is not None:
            if not isinstance(num_or_ids, numbers.Integral):
                raise TypeError(
                    f"num_or_ids must be None or {self.num_envs}; got {num_or_ids!r:.60}. "
                    "To renew some envs, pass advance=True and a mask"
                )
            if num_or_ids != self.num_envs:
                raise ValueError(f"num_or_ids must be None or {self.num_envs}; got {num_or_ids}")
        self.program.run(stream=stream, sync=sync, advance=advance, mask=mask)
        return self.result

    def enqueue(
        self,
        ctx: LaunchContext | None = None,
        *,
        stream: StreamLike = None,
        advance: bool = False,
        mask: Mask = None,
    ) -> R:
        """As `generate`, with plain launches and no waiting."""
        self.program.enqueue(ctx, stream=stream, advance=advance, mask=mask)
        return self.result

    def retune(self, config: C | PipelineSpec) -> bool:
        """Take new settings for the next generation, without allocating or compiling.

        Returns False, and changes nothing, if they need a new generator.
        """
        spec, own = self._spec_and_copy(config)
        taken = self.program.retune(spec)
        if taken:
            if own is not None and (idle := own._idle_advice([])):
                known = self.config._idle_advice([]) if self.config else []
                for sentence in (sentence for sentence in idle if sentence not in known):
                    warn_caller(sentence, ConfigWarning)
            self.config = own
        return taken

    def _spec_and_copy(self, config: Any) -> tuple[PipelineSpec, C | None]:
        if isinstance(config, self._config_type):
            return spec_of(config), copy.deepcopy(config)
        if isinstance(config, PipelineSpec) and config.family == self._family:
            return config, None
        found = (
            f"a {config.family} spec" if isinstance(config, PipelineSpec) else type(config).__name__
        )
        raise TypeError(
            f"config must be a {self._config_type.__name__} or a {self._family} PipelineSpec; "
            f"got {found}"
        )


class TrackGenerator(_Generator[TrackGenConfig, Track]):
    """Makes a batch of tracks, the first as it is built.

    Seeds come from `rng` or `seeds`; an integer `k` gives env `e` the seed `k + e`.
    """

    _family, _config_type = "track", TrackGenConfig

    @property
    def n_max(self) -> int:
        """The slots for each track's points, which is the result's `stride`."""
        return self.layout.stride


class GateGenerator(_Generator[GateGenConfig, GateSequence]):
    """Makes a batch of gate courses, as `TrackGenerator` does tracks."""

    _family, _config_type = "gates", GateGenConfig

    @property
    def max_gates(self) -> int:
        """The slots for each course's gates, which is the result's `stride`."""
        return self.layout.stride


def memory_needed(config: Config | PipelineSpec) -> int:
    """The bytes that a generator would allocate, a plugin's own scratch space aside."""
    return bytes_of(resolve(spec_of(config)))


def check_memory(config: Config | PipelineSpec) -> None:
    """Raise ValueError if the generator could not be built, saying its size if that is why."""
    refuse_too_large(resolve(spec_of(config)))
