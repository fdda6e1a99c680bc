"""Sensors that measure distance along a fixed bundle of rays."""

import math
from collections.abc import Iterable

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.checks import check_count, check_free
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import Knob
from track_gen._src.core.seeds.draws import LIDAR_STREAM, Draws, Seed, draws_of, episode_stream
from track_gen._src.runtime.shared.records import check_size
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import check_positive, loaded_job, run_masked
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import SceneData
from track_gen._src.scene.search.questions import cast_ray
from track_gen._src.scene.solids.strips import Walls
from track_gen._src.sim.body import HasPose, Mask
from track_gen._src.sim.sensors.fan import sweep_walls
from track_gen._src.sim.sensors.mount import Carrier, Mount, Mounted, pose_on

Geoms = Iterable[Geom | str] | Geom | str | None
F1TENTH_FOV = math.degrees(4.7)


@wp.kernel(enable_backward=False)
def _scan(
    first: int,
    mask: wp.array[int],
    scene: SceneData,
    geoms: int,
    swept: int,
    carrier: Carrier,
    directions: wp.array[wp.vec3],
    limit: float,
    noise: float,
    keys: wp.array[int],
    ranges: wp.array2d[float],
) -> None:
    """If `swept`, `ranges` already holds the distances to the geoms that are left out."""
    ray = first + wp.tid()
    e, k = ray // directions.shape[0], ray % directions.shape[0]
    if not selected(mask, e):
        return
    found = wp.where(swept != 0, ranges[e, k], wp.inf)
    if geoms != 0:
        origin, turn = pose_on(carrier, e)
        direction = wp.quat_rotate(turn, directions[k])
        hit = cast_ray(scene, e, origin, direction, wp.min(found, limit), geoms)
        found = wp.min(found, hit.distance)
    if noise > 0.0 and found <= limit:
        rng = wp.rand_init(keys[e], k)
        found = wp.clamp(found + noise * wp.randn(rng), 0.0, limit)
    ranges[e, k] = found


@wp.kernel(enable_backward=False)
def _next_key(
    first: int, mask: wp.array[int], anew: int, draws: Draws, keys: wp.array[int]
) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        rng = wp.rand_init(keys[e], -1)
        if anew != 0:
            rng = episode_stream(draws, e, LIDAR_STREAM)
        keys[e] = wp.randi(rng)


def _checked_rays(scene: WarpScene, rays: int) -> int:
    """Before anything of that size is made."""
    rays = check_count("rays", rays)
    if isinstance(scene, WarpScene):
        check_size(f"rays={rays:,}", scene.num_scenes * rays)
        # Each ray has a range and an observation in each env, and a direction to be worked out.
        check_free(f"rays={rays:,}", rays * (8 * scene.num_scenes + 100), scene.device)
    return rays


class RangeSensor(Mounted):
    """Distances along `directions`, which are ``[rays, 3]`` in the sensor's axes.

    If they are an even `fan` in its xy plane, that is their first angle and the rays in a radian.
    """

    def __init__(
        self,
        scene: WarpScene,
        body: HasPose,
        directions: NDArray[np.float64],
        max_range: float,
        noise: float,
        mount: Mount | None,
        geoms: Geoms,
        seed: Seed,
        fan: tuple[float, float] | None = None,
    ) -> None:
        super().__init__(scene, body, mount)
        self.directions, self.max_range = directions, check_positive("max_range", max_range)
        self.noise = Knob(name="noise", low=0).check(noise)
        count, device = self.num_envs, self.device
        self.ranges: wp.array2d[float] = wp.full((count, len(directions)), math.inf, float, device)
        """`[num_envs, rays]`, in metres from the sensor: the live result. A miss is infinite."""
        keys, draws = wp.zeros(count, int, device), draws_of(seed, count, device)
        self._keys = keys
        rays: wp.array[wp.vec3] = wp.array(directions, dtype=wp.vec3, device=device)
        seen, walls, self._sweep = scene.select(geoms), 0, None
        # A GPU does better with a thread for each ray.
        if fan is not None and device.is_cpu:
            walls = seen & scene.select(geom for geom in scene.geoms if isinstance(geom, Walls))
        if fan is not None and walls:
            args = [None, scene.data, walls, self._carrier, rays, *fan, self.max_range, self.ranges]
            self._sweep = loaded_job(sweep_walls, count, args, device)
        view = scene.data, seen & ~walls, int(walls != 0), self._carrier, rays, self.max_range
        args = [None, *view, self.noise, keys, self.ranges]
        self._scan = loaded_job(_scan, self.ranges.size, args, device)
        self._tick = loaded_job(_next_key, count, [None, 0, draws, keys], device)
        self._restart = loaded_job(_next_key, count, [None, 1, draws, keys], device)
        self.reset()

    def scan(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> wp.array2d[float]:
        """Measure from the bodies as they are now, in all envs or those in `mask`."""
        ctx = self._context(stream, ctx, mask)
        selection = self._masks(mask, ctx)
        if self._sweep is not None:
            run_masked(self._sweep, ctx, selection)
        run_masked(self._scan, ctx, selection)
        if self.noise:
            run_masked(self._tick, ctx, selection)
        return self.ranges

    def reset(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> None:
        """Begin the noise of a new episode."""
        ctx = self._context(stream, ctx, mask)
        run_masked(self._restart, ctx, self._masks(mask, ctx))


class Lidar(RangeSensor):
    """A fan of rays in the sensor's xy plane, from right to left. The defaults are F1TENTH's.

    Args:
        body: Read in place, such as a vehicle's `state`.
        fov: Degrees from the first ray to the last. At 360 the last stops one step short.
        noise: The standard deviation of each range.
        geoms: The geoms, or their names, that it sees. By default all.
    """

    def __init__(
        self,
        scene: WarpScene,
        body: HasPose,
        rays: int = 1080,
        *,
        fov: float = F1TENTH_FOV,
        max_range: float = 30.0,
        noise: float = 0.01,
        mount: Mount | None = None,
        geoms: Geoms = None,
        seed: Seed = 0,
    ) -> None:
        half = math.radians(Knob(name="fov", low=0, low_excluded=True, high=360).check(fov)) / 2
        half = half if _checked_rays(scene, rays) > 1 else 0.0
        self.angles = np.linspace(-half, half, rays, endpoint=fov < 360)
        """Each ray's, in radians to the left."""
        directions = np.column_stack([np.cos(self.angles), np.sin(self.angles), np.zeros(rays)])
        apart = float(self.angles[1] + half) if rays > 1 else math.tau
        fan = (-half, 1 / apart) if apart > 1e-6 else None  # or a ray's number would overflow
        super().__init__(scene, body, directions, max_range, noise, mount, geoms, seed, fan)


class Probes(RangeSensor):
    """Clearance all round: ray 0 looks ahead, and the others spread evenly over the sphere.

    The arguments are as for :class:`Lidar`.
    """

    def __init__(
        self,
        scene: WarpScene,
        body: HasPose,
        rays: int = 16,
        *,
        max_range: float = 30.0,
        noise: float = 0.0,
        mount: Mount | None = None,
        geoms: Geoms = None,
        seed: Seed = 0,
    ) -> None:
        others = _checked_rays(scene, rays) - 1
        k = np.arange(others)
        up, turn = 1 - (2 * k + 1) / max(others, 1), k * math.pi * (3 - math.sqrt(5))
        level = np.sqrt(1 - up**2)
        spiral = np.column_stack([level * np.cos(turn), level * np.sin(turn), up])
        directions = np.vstack([[1.0, 0.0, 0.0], spiral])
        super().__init__(scene, body, directions, max_range, noise, mount, geoms, seed)
