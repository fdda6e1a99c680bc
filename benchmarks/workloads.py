"""The work that `benchmarks.against` times, in public names that release 0.2.0 has too.

It runs as a script, with either checkout on the path, so `benchmarks` here is that checkout's own.
For each name on its input, it answers with the seconds that this work takes.
"""

import itertools
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import track_gen
from benchmarks.course_speed import driven_course
from benchmarks.measuring import FAST_GENERATORS
from benchmarks.scene_speed import Probes, tracks
from track_gen import TrackGenConfig, TrackGenerator, io, scene, settings, sim, tools
from track_gen.collision import CollisionChecker
from track_gen.heightfield import HeightFieldBaker
from track_gen.metrics import Meter

Call = Callable[[], object]
_TURN, _EPISODE = 0.15, 512
_FIRST_TRACKS = """
from track_gen import TrackGenConfig, TrackGenerator, settings
settings.start_warp_quietly()
TrackGenerator(TrackGenConfig(num_envs=64))
"""
_BY_CPU_TIME = "--cpu-time" in sys.argv
_held = ExitStack()


def _clock() -> float:
    if not _BY_CPU_TIME:
        return time.perf_counter()
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _timed(call: Call) -> float:
    start = _clock()
    call()
    return _clock() - start


def _shortest(build: Callable[..., Call], *arguments: Any, **options: Any) -> Iterator[float]:
    call = build(*arguments, **options)
    while True:
        times = [_timed(call)]
        while sum(times) < _TURN:
            times.append(_timed(call))
        yield min(times)


def _folder() -> Path:
    return Path(_held.enter_context(tempfile.TemporaryDirectory()))


def _generator(name: str, envs: int = 512) -> Call:
    return TrackGenerator(TrackGenConfig(generator=name, num_envs=envs)).generate


def _preset(name: str, envs: int) -> Any:
    return settings.preset(name).with_values(num_envs=envs).build()


def _course(*extra: tools.Component) -> Any:
    return driven_course(TrackGenConfig(num_envs=1024), "segments", *extra)


def _env(kind: Any, courses: str, envs: int, **options: Any) -> Call:
    """Each env is reset in its turn. Drones hover, as the releases' pilots differ."""
    env = kind(courses, envs, **{"new_courses": False} | options)
    hover = np.full((envs, 4), 0.5, np.float32)
    act = env.autopilot().act if kind is sim.CarEnv else lambda: hover
    turns = itertools.cycle(np.arange(envs) % _EPISODE == np.arange(_EPISODE)[:, None])

    def steps() -> None:
        for _ in range(1 if "camera" in options else 4):
            env.step(act())
            env.reset(next(turns))

    return steps


def _scene(ask: Callable[[Probes, scene.WarpScene], Call]) -> Call:
    track = tracks("f1tenth", "cpu", 128)
    return ask(
        Probes(track), scene.build_scene(track, [scene.Walls(), scene.Road(), scene.Cones()])
    )


def _files(name: str, preset: str, count: int, read: bool = False) -> Call:
    courses, out = io.courses_of(_preset(preset, count).result), _folder()
    write = partial(io.save, [each for each in courses if each.valid], f"{out}/", name, force=True)
    write()
    return partial(io.read, sorted(out.glob("*/*_map.yaml")) or [out]) if read else write


def _launch(*arguments: str, cold: bool = True) -> Iterator[float]:
    while True:
        cache = _folder()
        environment = os.environ | ({"WARP_CACHE_PATH": str(cache)} if cold else {})
        run = partial(subprocess.run, env=environment, cwd=cache, stdout=subprocess.DEVNULL)
        yield _timed(partial(run, [sys.executable, *arguments], check=True))


def _slider() -> Iterator[float]:
    from benchmarks.workbench_speed import change, running

    app = _held.enter_context(running(256))
    for low in itertools.count(0.1, 0.001):
        values = np.linspace(low, 0.6, 5).tolist()
        yield float(np.median([_timed(partial(change, app, "rad", value)) for value in values]))


def _overlays() -> Iterator[float]:
    """The median of the first preset of the checkout's own benchmark, with all of its overlays."""
    command = "from benchmarks.workbench_overlays import *; r = frames('cpu'); next(r)\n"
    command += "print(*next(r), sep='|')"
    while True:
        printed = subprocess.check_output([sys.executable, "-c", command], text=True)
        cell = printed.splitlines()[-1].split("|")[3 if _BY_CPU_TIME else 1]
        yield float(cell.split()[0]) / 1e3


class Workload(NamedTuple):
    title: str
    turns: Callable[[], Iterator[float]]
    most_turns: int = sys.maxsize


def _work(title: str, build: Callable[..., Call], *arguments: Any, **options: Any) -> Workload:
    return Workload(title, partial(_shortest, build, *arguments, **options))


def _small() -> Any:
    return TrackGenerator(TrackGenConfig(num_envs=256)).result


_CARS, _CAMERA = (_env, sim.CarEnv, "f1tenth"), {"width": 64, "height": 64}
_CONES = "formula-student"
WORKLOADS = {
    **{name: _work(f"`{name}`, 512 envs", _generator, name) for name in FAST_GENERATORS},
    "step": _work("`Course.step`, 1,024 envs", lambda: _course().step),
    "camera": _work("`CarEnv`, a 64 x 64 camera, 64 envs", *_CARS, 64, camera=_CAMERA),
    "lidar": _work("`CarEnv`, 64 rays, 4 steps of 1,024 envs", *_CARS, 1024, lidar={"rays": 64}),
    "write-maps": _work("Writing 8 `f1tenth` maps", _files, "f1tenth", "f1tenth", 8),
    "read-centerlines": _work("Reading 16 centerlines", _files, "centerline", _CONES, 16, True),
    "slider": Workload("256 tracks follow a slider", _slider),
    "overlays": Workload("A frame with every overlay, on `club`", _overlays, 1),
    "cold": Workload("64 tracks, from an empty cache", partial(_launch, "-c", _FIRST_TRACKS), 2),
    "cold-window": Workload(
        "The window's first tracks, from an empty cache",
        partial(_launch, "-m", "workbench", "--frames", "1"),
        1,
    ),
    "warm": Workload(
        "64 tracks, from a warm cache", partial(_launch, "-c", _FIRST_TRACKS, cold=False), 3
    ),
    "circuit": _work("`circuit`, 256 envs", _generator, "circuit", 256),
    "repulsive": _work("`repulsive`, 2 envs", _generator, "repulsive", 2),
    **{
        name: _work(f"`{name}`, 128 envs", lambda name: _preset(name, 128).generate, name)
        for name in ("f1tenth", "grand-prix", "drone-arena")
    },
    "collision": _work("`CollisionChecker.query`, 1,024 envs", lambda: _course().collision.query),
    "localizer": _work(
        "`TrackLocalizer.query`, 1,024 envs", lambda: _course(tools.Localizer()).localizer.query
    ),
    "sdf": _work(
        "SDF bake, 256 envs",
        lambda: CollisionChecker(_small(), 1, method="sdf", sdf_resolution=64).bake,
    ),
    "heightfield": _work("Heightfield bake, 256 envs", lambda: HeightFieldBaker(_small(), 64).bake),
    "metrics": _work("All metrics of 256 tracks", lambda: Meter(_small()).update),
    "queries": _work("32,768 distances in a scene", _scene, Probes.queries),
    "rays": _work("32,768 rays in a scene", _scene, Probes.rays),
    "cars": _work("`CarEnv`, 4 steps of 1,024 envs", *_CARS, 1024),
    "resets": _work("The same with new courses", *_CARS, 1024, new_courses=True),
    "drones": _work("`DroneEnv`, 4 steps of 1,024 envs", _env, sim.DroneEnv, "drone-arena", 1024),
    "write-centerlines": _work("Writing 16 centerlines", _files, "centerline", _CONES, 16),
    "write-glb": _work("Writing 4 `glb` files", _files, "glb", _CONES, 4),
    "read-cones": _work("Reading 4 `fsds` files", _files, "fsds", _CONES, 4, True),
    "read-maps": _work("Reading an `f1tenth` map", _files, "f1tenth", "f1tenth", 1, True),
}


def _serve(checkout: Path) -> None:
    if not Path(track_gen.__file__).is_relative_to(checkout):
        sys.exit(f"track_gen came from {track_gen.__file__}, and not from {checkout}")
    settings.start_warp_quietly()
    answers = sys.stdout
    for name, asked in itertools.groupby(sys.stdin, str.strip):
        with _held, redirect_stdout(sys.stderr):
            turns = WORKLOADS[name].turns()
            for _ in asked:
                print(next(turns), file=answers, flush=True)


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
