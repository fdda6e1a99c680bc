"""What a solid scene costs: distance queries, rays and contacts."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import warp as wp

from benchmarks.measuring import Row, figure, one_thread, run_parts, seconds
from track_gen import Track, TrackGenerator
from track_gen.scene import Cones, Geom, MeshGeom, Obstacles, Road, Walls, WarpScene, build_scene
from track_gen.settings import preset
from track_gen.sim import SphereContacts

Call = Callable[..., Any]
ENVS, PER_ENV = 256, 256


def tracks(name: str, device: str, num_envs: int = ENVS, **values: Any) -> Track:
    config: Any = preset(name).with_values(num_envs=num_envs, device=device, **values).config
    return TrackGenerator(config, seeds=np.arange(num_envs, dtype=np.int32)).result


class Probes:
    """Places just above each env's road, with a level fan of 64 rays from each."""

    def __init__(self, track: Track, per_env: int = PER_ENV) -> None:
        rng, count, device = np.random.default_rng(0), track.count.numpy(), track.layout.device
        envs = np.arange(len(count))[:, None]
        at = (rng.random((len(count), per_env)) * count[:, None]).astype(int)
        inner, outer = (
            line.numpy().reshape(len(count), -1, 3)[envs, at] for line in (track.inner, track.outer)
        )
        self.width = float(np.nanmedian(np.linalg.norm(outer - inner, axis=-1)))
        points = inner + (outer - inner) * rng.uniform(0.1, 0.9, (*at.shape, 1))
        points[..., 2] += 0.05 * self.width
        turn = np.tile(np.linspace(0, 2 * np.pi, 64, endpoint=False), at.size // 64)
        vectors: Any = partial(wp.array, dtype=wp.vec3, device=device)
        self.points = vectors(points.reshape(-1, 3))
        self.origins = vectors(np.repeat(points.reshape(-1, 3)[::64], 64, 0))
        self.directions = vectors(np.stack([np.cos(turn), np.sin(turn), 0 * turn], 1))
        self.offsets: Any = wp.array(np.arange(len(count) + 1) * per_env, int, device=device)

    def queries(self, scene: WarpScene) -> Call:
        return partial(scene.query_sdf, self.points, self.offsets)

    def rays(self, scene: WarpScene) -> Call:
        return partial(scene.cast_rays, self.origins, self.directions, self.offsets)


def _rate(call: Call, scene: WarpScene) -> float:
    out = call()
    return len(out[0]) / seconds(partial(call, out=out), str(scene.device), 0.15)


def _cost_ratio(first: Call, second: Call, device: str) -> float:
    """They take turns, and the CPU counts only its own time, so that other programs cancel out."""
    clock = time.process_time if device == "cpu" else time.perf_counter

    def cost(call: Call) -> float:
        start = clock()
        call()
        wp.synchronize_device(device)
        return clock() - start

    with one_thread():
        return float(np.median([cost(second) / cost(first) for _ in range(9)]))


def _millions(rate: float) -> str:
    return figure(rate / 1e6)


def throughput(device: str) -> Iterator[Row]:
    yield "Millions a second", "Distance queries", "Rays"
    for name in ("f1tenth", "club"):
        track = tracks(name, device)
        probes = Probes(track)
        choices: dict[str, list[Geom]] = {
            "walls alone": [Walls()],
            "with a road, cones and obstacles": [
                Walls(),
                Road(),
                Cones(),
                Obstacles(8, gap=0.4 * probes.width),
            ],
        }
        for label, parts in choices.items():
            scene = build_scene(track, parts)
            rates = (_rate(ask(scene), scene) for ask in (probes.queries, probes.rays))
            yield f"`{name}`, {label}", *map(_millions, rates)
    yield from _meshes(device)


def contacts(device: str) -> Iterator[Row]:
    track = tracks("default", device, 4096)
    probes = Probes(track, 1)
    balls = SphereContacts(build_scene(track), 0.02 * probes.width, gap="auto", restitution=1.0)
    velocity = probes.directions * (30 * probes.width)
    took = seconds(partial(balls.step, probes.points, velocity, 1 / 60), device)
    yield "Of half a road width each", "Millions a second"
    yield 'Steps of `SphereContacts` with `gap="auto"`', _millions(len(velocity) / took)


def _meshes(device: str) -> Iterator[Row]:
    import trimesh

    ring = trimesh.creation.torus(0.5, 0.2, major_sections=100, minor_sections=50)
    points: Any = wp.array(
        np.random.default_rng(0).uniform(-0.8, 0.8, (20_000, 3)), wp.vec3, device=device
    )
    for label, geom in {
        "searched exactly": MeshGeom(ring),
        "baked into grids": MeshGeom(ring, enable_sdf=True, sdf_voxel_size=0.03),
    }.items():
        scene = WarpScene(1, device).add(geom)
        rate = _rate(partial(scene.query_sdf, points), scene)
        yield f"A mesh of 10,000 triangles, {label}", _millions(rate), ""


def growth(device: str) -> Iterator[Row]:
    """On the same roads, from the same places: the cost of ten times the elements."""
    coarse = tracks("default", device, 64, spacing=0.06)
    fine = tracks("default", device, 64, spacing=0.006, N_max=4096)
    probes = Probes(coarse, 1024)
    pairs = {
        "walls": [build_scene(track, [Walls()]) for track in (coarse, fine)],
        "cones": [build_scene(coarse, [Cones(step, 0.005)]) for step in (0.15, 0.015)],
    }
    yield "In each env", "Cost of a query", "Cost of a ray"
    for name, (few, many) in pairs.items():
        sizes = " to ".join(f"{s[name].counts.numpy().mean():.0f}" for s in (few, many))
        ratios = (_cost_ratio(ask(few), ask(many), device) for ask in (probes.queries, probes.rays))
        yield f"{sizes} {name}", *(f"{ratio:.1f}x" for ratio in ratios)


if __name__ == "__main__":
    run_parts(__doc__, throughput, contacts, growth)
