"""Time and memory from one env to 65,536. Every figure comes from a process of its own."""

from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from multiprocessing import get_context

from benchmarks.course_speed import driven_course
from benchmarks.measuring import FAST_GENERATORS, Row, memory_in_use, one_thread, run_parts, seconds
from track_gen import TrackGenConfig, TrackGenerator, tools
from track_gen.collision import CollisionChecker
from track_gen.exec import get_num_threads
from track_gen.heightfield import HeightFieldBaker
from track_gen.settings import start_warp_quietly

Work = Callable[[TrackGenConfig], Callable[[], object]]
_SIZES, _REPULSIVE_SIZES = (1, 64, 512, 4096, 65536), (1, 8, 64)
_TEXELS = 64  # at 128, the grids of the largest batch would take 5 GB


@dataclass(frozen=True)
class _Cost:
    """For each env."""

    alone: float
    shared: float
    peak_bytes: float


def _generate(generator: str, config: TrackGenConfig) -> Callable[[], object]:
    return partial(TrackGenerator(config.with_values(generator=generator)).generate, advance=True)


def _bake_sdf(config: TrackGenConfig) -> Callable[[], object]:
    track = TrackGenerator(config).result
    return CollisionChecker(track, 1, method="sdf", sdf_resolution=_TEXELS).bake


def _bake_heights(config: TrackGenConfig) -> Callable[[], object]:
    return HeightFieldBaker(TrackGenerator(config).result, _TEXELS).bake


def _collide(config: TrackGenConfig) -> Callable[[], object]:
    return partial(driven_course(config, "segments").collision.query)


def _localize(config: TrackGenConfig) -> Callable[[], object]:
    return partial(driven_course(config, "segments", tools.Localizer()).localizer.query)


def _step(config: TrackGenConfig) -> Callable[[], object]:
    return driven_course(config, "segments").step


def _measure(work: Work, num_envs: int, device: str) -> _Cost:
    start_warp_quietly()
    work(TrackGenConfig(device=device))()  # loads the kernels
    before = memory_in_use(device)
    call = work(TrackGenConfig(num_envs=num_envs, device=device))
    shared = seconds(call, device)
    with one_thread():
        alone = seconds(call, device)
    # Nothing is allocated or freed after building, so the present size is also the peak.
    grown = memory_in_use(device) - before
    return _Cost(alone / num_envs, shared / num_envs, grown / num_envs)


def _table(
    title: str, works: dict[str, Work], sizes: tuple[int, ...], device: str
) -> Iterator[Row]:
    threads = f"{title}: µs an env, 1 / {get_num_threads()} threads"
    yield threads, *(f"{size:,}" for size in sizes), f"kB an env at {sizes[-3]:,} / {sizes[-1]:,}"
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name, work in works.items():
            costs = [pool.submit(_measure, work, size, device).result() for size in sizes]
            times = [f"{_micro(cost.alone)} / {_micro(cost.shared)}" for cost in costs]
            yield name, *times, " / ".join(f"{costs[i].peak_bytes / 1e3:.0f}" for i in (-3, -1))


def _micro(time: float) -> str:
    return f"{1e6 * time:,.{(time < 1e-5) + (time < 1e-6)}f}"


def generation(device: str) -> Iterator[Row]:
    works: dict[str, Work] = {n: partial(_generate, n) for n in (*FAST_GENERATORS, "circuit")}
    return _table("Generation", works, _SIZES, device)


def repulsive(device: str) -> Iterator[Row]:
    works: dict[str, Work] = {"repulsive": partial(_generate, "repulsive")}
    return _table("Generation", works, _REPULSIVE_SIZES, device)


def runtime(device: str) -> Iterator[Row]:
    works: dict[str, Work] = {
        f"SDF bake, {_TEXELS}²": _bake_sdf,
        f"Heightfield bake, {_TEXELS}²": _bake_heights,
        "`CollisionChecker.query`": _collide,
        "`TrackLocalizer.query`": _localize,
        "`Course.step`": _step,
    }
    return _table("Runtime", works, _SIZES, device)


if __name__ == "__main__":
    run_parts(__doc__, generation, repulsive, runtime)
