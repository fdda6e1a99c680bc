"""What a course costs in a training loop."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import warp as wp

from benchmarks.measuring import (
    PRESETS_3D,
    Row,
    duration,
    figure,
    memory_in_use,
    run_parts,
    seconds,
)
from track_gen import TrackGenConfig, tools
from track_gen.collision import CollisionChecker
from track_gen.course import Course
from track_gen.heightfield import HeightFieldBaker
from track_gen.settings import preset
from track_gen.spawn import Spawner


def driven_course(config: TrackGenConfig, collision: str, *extra: tools.Component) -> Course:
    """A course with one car in each env, anywhere on its road or a little over the edge."""
    course = Course.track(config, checkpoint_spacing=0.5, collision=collision, extra=extra)
    rng, count, device = np.random.default_rng(0), config.num_envs, config.device
    distance: wp.array[float] = wp.array(rng.uniform(0, 5, count), dtype=float, device=device)
    offset: wp.array[float] = wp.array(rng.uniform(-0.1, 0.1, count), dtype=float, device=device)
    poses = Spawner(course.result).place(distance, offset)
    course.bind(poses.position, poses.orientation, wp.full(count, (0.04, 0.02), wp.vec2f, device))
    return course


def calls(device: str) -> Iterator[Row]:
    def costs(spacing: float) -> dict[str, float]:
        config = TrackGenConfig(num_envs=1024, device=device, spacing=spacing, N_max=1600)
        plain = driven_course(config, "segments")
        course = driven_course(config, "segments", tools.Localizer())
        field = CollisionChecker(plain.result, 1, method="sdf", sdf_resolution=64)
        timed = {
            "`Course.step`": plain.step,
            "`Course.step` with a localizer": course.step,
            "`CollisionChecker.query`": course.collision.query,
            "`TrackLocalizer.query`": course.localizer.query,
            "SDF bake, 64 x 64": field.bake,
            "Heightfield bake, 64 x 64": HeightFieldBaker(plain.result, 64).bake,
        }
        return {name: seconds(call, device, 0.15) for name, call in timed.items()}

    yield "1,024 envs", "Envs a second", "Cost of ten times the points"
    coarse, fine = costs(0.06), costs(0.006)
    for name, cost in coarse.items():
        yield name, figure(1024 / cost), f"{fine[name] / cost:.1f}x"


def roads_3d(device: str) -> Iterator[Row]:
    yield "`Course.step` with a localizer, 1,024 envs", "Steps a second"
    for name in ("f1tenth", *PRESETS_3D):
        config = preset(name).with_values(num_envs=1024, device=device).config
        assert isinstance(config, TrackGenConfig)
        course = driven_course(config, "segments", tools.Localizer())
        yield f"`{name}`", f"{round(1024 / seconds(course.step, device), -3):,.0f}"


def masked_regeneration(device: str) -> Iterator[Row]:
    config = TrackGenConfig(num_envs=1000, device=device)
    course = driven_course(config, "sdf", tools.HeightFieldBake(128))
    mask = course.inputs["regen_mask"]
    renew = partial(course.regenerate, mask=mask, advance=True)
    whole = seconds(partial(course.regenerate, advance=True), device)
    yield "`Course.regenerate`, 1,000 envs with an SDF and a heightfield", "Time"
    yield "Every env", duration(whole)
    yield "An empty mask", duration(seconds(renew, device))
    mask.assign((np.arange(1000) % 100 == 0).astype(np.int32))
    yield "1% of the envs", duration(seconds(renew, device))


def memory_growth(device: str) -> Iterator[Row]:
    course = driven_course(TrackGenConfig(num_envs=8, device=device), "sdf")
    mask = course.inputs["regen_mask"]
    mask.assign([1, 0, 0, 0, 0, 0, 0, 0])
    sizes = []
    for repeats in (100, 10_000):
        for _ in range(repeats):
            course.regenerate(mask=mask, advance=True)
        sizes.append(memory_in_use(device))
    yield "Regenerations", "Growth of memory"
    yield "10,000", f"{(sizes[1] - sizes[0]) / 1024:.0f} kB"


if __name__ == "__main__":
    run_parts(__doc__, calls, roads_3d, masked_regeneration, memory_growth)
