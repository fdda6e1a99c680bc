"""The courses of an environment: generated from settings, or dealt from a pool."""

import copy
import functools
import hashlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.checks import check_count, check_free, get_device, warn_caller
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.results import GateSequence, Layout, Track
from track_gen._src.core.results.batch import columns_of
from track_gen._src.core.seeds import SeedState
from track_gen._src.core.seeds.batches import env_seeds
from track_gen._src.core.seeds.draws import PICK_STREAM
from track_gen._src.core.seeds.hash import random_stream, seed_at_epoch
from track_gen._src.generate.pipeline.configs import GateGenConfig, TrackGenConfig
from track_gen._src.runtime.ahead.spares import next_seeds
from track_gen._src.runtime.shared import packed
from track_gen._src.runtime.shared.copies import row_copy
from track_gen._src.runtime.shared.packed import Packed, PackedTracks, Step, step_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job
from track_gen._src.study.settings.files import load
from track_gen._src.study.settings.presets import PRESETS, preset
from track_gen._src.study.settings.settings import Settings

PathLike = str | os.PathLike[str]
Courses = (
    PathLike | Sequence[PathLike] | Settings | TrackGenConfig | GateGenConfig | Track | GateSequence
)
"""A preset's name, a settings file, track files or folders, settings, a config, or a batch."""
_SPECIMENS = 8


@wp.kernel(enable_backward=False)
def _pick(
    first: int,
    mask: wp.array[int],
    seeds: wp.array[int],
    epoch: wp.array[int],
    turns: wp.array[int],
    usable: wp.array[int],
    pins: wp.array[wp.vec2i],
    dealt_out: wp.array[int],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    pick = int(turns[e])
    if epoch[e] > 0:
        rng = random_stream(seed_at_epoch(seeds[e], epoch[e]), PICK_STREAM)
        pick = wp.randi(rng, 0, usable.shape[0])
    dealt_out[e] = wp.where(pins[e][0] == epoch[e], pins[e][1], usable[pick])


def _room_for_obstacles(pool: Track | GateSequence, dealt: Track | GateSequence) -> set[str]:
    """If the pool's files had any, gives `dealt` an array for them and returns its name."""
    if (boxes := getattr(pool, "obstacles", None)) is None:
        return set()
    slots, layout = len(boxes) // pool.layout.num_envs, dealt.layout
    vars(dealt)["obstacles"] = wp.zeros((layout.num_envs * slots, 7), float, layout.device)
    return {"obstacles"}


class CoursePool:
    """A producer that deals a batch's valid courses to envs: in turn at first, then at random."""

    pool: Any
    lines: Packed | None = None
    """The racing lines that came with the courses."""

    def __init__(self, pool: Track | GateSequence, num_envs: int, device: wp.Device) -> None:
        pool.validate()
        size, valid = pool.layout.num_envs, np.flatnonzero(pool.valid.numpy())
        if len(valid) < size:
            index = int(np.flatnonzero(pool.valid.numpy() == 0)[0])
            origins: Sequence[Any] = getattr(pool, "courses", ())
            origin = origins[index] if origins else None
            which = f"{origin.path or origin.name}: {origin.problems[0]}" if origin else index
            message = f"{size - len(valid)} of {size} courses are invalid; the first is {which}"
            if not len(valid):
                raise ValueError(message)
            warn_caller(f"{message}. They are left out", UserWarning)
        self._kind: Any = Track if isinstance(pool, Track) else GateSequence
        arrays = (getattr(pool, name) for name in columns_of(self._kind))
        self._bytes_each = sum(array.capacity for array in arrays if array is not None) // size
        check_free(f"num_envs={num_envs:,}", num_envs * self._bytes_each, device)
        self.pool, self.size = copy.copy(pool), len(valid)
        for name, array in vars(pool).items():  # the caller's batch may be generated again
            if isinstance(array, wp.array):
                setattr(self.pool, name, wp.clone(array, device=device))
        self.capacity: Mapping[str, float] = {}
        self._usable: wp.array[int] = wp.array(valid, dtype=int, device=device)
        self.playable = pool.valid.numpy() != 0
        self._seat(SeedState(0, num_envs, device))

    def for_spares(self, depth: int) -> Self:
        """Deals the same courses to `depth` slots for each of our envs."""
        size = depth * self.layout.num_envs * self._bytes_each
        check_free(f"courses_ahead={depth}", size, self.layout.device)
        twin = copy.copy(self)
        twin._seat(next_seeds(self, depth))
        return twin

    def _seat(self, seeds: SeedState) -> None:
        pool, count, device = self.pool, seeds.num_envs, seeds.device
        self._turns: wp.array[int] = wp.array(np.arange(count) % self.size, int, device=device)
        self.layout = Layout(count, pool.layout.stride, device)
        self.result, self.seeds = self._kind.alloc(self.layout), seeds
        self.dealt: wp.array[int] = wp.zeros(count, int, device)
        """The index in `pool` of each env's course."""
        self.pins: wp.array[wp.vec2i] = wp.full(count, wp.vec2i(-1), wp.vec2i, device)
        """An epoch, and the index that the env is dealt then."""
        args = [None, seeds.seeds, seeds.epoch, self._turns, self._usable, self.pins, self.dealt]
        self._steps = [step_of(loaded_job(_pick, count, args, device)), *self._copies()]
        self.result.generation = seeds.epoch
        self.enqueue(LaunchContext.for_call(device))

    def _copies(self) -> list[Step]:
        pool, result = self.pool, self.result
        names = (columns_of(self._kind).keys() | _room_for_obstacles(pool, result)) - {"generation"}
        pairs = [(getattr(result, n), a) for n in names if (a := getattr(pool, n)) is not None]
        return [step_of(row_copy(pairs, self.dealt, pool.layout.num_envs))]

    @functools.cached_property
    def digest(self) -> str:
        """Tells this pool from one with other courses, or the same in another order."""
        pool = self.pool
        sides = (pool.inner, pool.outer) if isinstance(pool, Track) else (pool.left, pool.right)
        points = np.nan_to_num([side.numpy() for side in sides])
        return f"{self.size} courses, {hashlib.blake2b(points.data, digest_size=8).hexdigest()}"

    def cut(self, envs: NDArray[np.intp], starts: Sequence[tuple[int, int]]) -> None:
        """Have `envs` begin with other courses. Each has a batch's seed, and its place in that.

        The seed says where the dealing begins, and seed 0 begins with the first course.
        """
        first = {seed: int(env_seeds(seed, 1)[0]) for seed in {0, *(seed for seed, _ in starts)}}
        turns = self._turns.numpy().copy()
        turns[envs] = [(first[seed] - first[0] + place) % self.size for seed, place in starts]
        self._turns.assign(turns)

    def enqueue(
        self, ctx: LaunchContext, *, advance: bool = False, mask: wp.array[int] | None = None
    ) -> Any:
        if advance:
            with ctx.scope():
                self.seeds.advance(mask)
        for step in self._steps:
            step(ctx, mask)
        return self.result


class PackedPool(CoursePool):
    """Deals tracks without their padding. A CPU reads those of a large file as it deals them."""

    def __init__(self, pool: PackedTracks, num_envs: int, device: wp.Device) -> None:
        self._kind, self.pool, self.size, self.capacity = Track, pool, len(pool.courses), {}
        points = (pool.tracks[name] for name, c in columns_of(Track).items() if c.per_point)
        self._bytes_each = pool.layout.stride * sum(4 * values.columns for values in points)
        check_free(f"num_envs={num_envs:,}", num_envs * self._bytes_each, device)
        size = sum(values.nbytes for part in (pool.tracks, pool.lines) for values in part.values())
        if held := device.is_cuda or size <= packed.MOST_BYTES_HELD:
            check_free(str(pool.courses[0].path), size, device)
        self.tracks = Packed(pool.tracks, device, held)
        self.lines = Packed(pool.lines, device, held) if pool.lines else None
        self._usable = wp.array(np.arange(self.size), dtype=int, device=device)
        self.playable, self.digest = np.ones(self.size, bool), pool.digest
        self._seat(SeedState(0, num_envs, device))

    def _copies(self) -> list[Step]:
        return self.tracks.copies(self.result, self.dealt)


def producer_of(
    courses: Courses, kind: str, num_envs: int | None, device: wp.Device | str | None
) -> tuple[Any, Settings | None]:
    """What makes `courses`, which must be of this `kind`, and its settings if it has any."""
    source = _resolved(courses, kind)
    found = "tracks" if isinstance(source, Track | PackedTracks) else "gates"
    if (found := source.kind if isinstance(source, Settings) else found) != kind:
        other = "CarEnv (TrackGen/Car-v0)" if found == "tracks" else "DroneEnv (TrackGen/Drone-v0)"
        raise ValueError(f"courses must be {kind}; got {found}, which {other} takes")
    own = source.config if isinstance(source, Settings) else source.layout
    count = own.num_envs if num_envs is None else check_count("num_envs", num_envs)
    where = get_device(own.device if device is None else device)
    if isinstance(source, Settings):
        source = source.with_values(num_envs=count, device=where.alias)
        return source.build(), source
    pool = (
        PackedPool(source, count, where)
        if isinstance(source, PackedTracks)
        else CoursePool(source, count, where)
    )
    pool.seeds.set(env_seeds(0, count))
    return pool, None


def specimens_of(producer: Any, settings: Settings | None) -> Track | GateSequence | PackedTracks:
    """Courses to choose a vehicle by, which are the same for any seed and any size of batch."""
    if settings is None:
        return producer.pool  # type: ignore[no-any-return]
    return Settings(settings.config.with_values(num_envs=_SPECIMENS)).build().result


def _resolved(courses: Courses, kind: str) -> Settings | Track | GateSequence | PackedTracks:
    if isinstance(courses, Settings | Track | GateSequence):
        return courses
    if isinstance(courses, TrackGenConfig | GateGenConfig):
        return Settings(courses)
    if isinstance(courses, str) and courses in PRESETS:
        return preset(courses)
    # Only now, as it brings several libraries with it.
    from track_gen._src.io.mapped import mapped_tracks
    from track_gen._src.io.read.recognise import is_settings_file, load_gates, load_tracks

    if isinstance(courses, str | os.PathLike):
        path = Path(courses)
        if is_settings_file(path):
            return load(path)
        if isinstance(courses, str) and courses == path.stem and not path.exists():
            return preset(courses)
    elif not (
        isinstance(courses, Sequence) and all(isinstance(c, str | os.PathLike) for c in courses)
    ):
        raise TypeError(
            "courses must be a preset's name, a settings file, track files, Settings, a config or "
            f"a batch; got {courses!r:.60}"
        )
    paths = [courses] if isinstance(courses, str | os.PathLike) else courses
    if kind == "tracks" and len(paths) == 1 and (tracks := mapped_tracks(paths[0])):
        return tracks
    return load_tracks(courses) if kind == "tracks" else load_gates(courses)
