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
from track_gen._src.core.structs import filled
from track_gen._src.runtime.shared.records import check_size
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import check_positive, loaded_job, run_masked
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.packets.casting import LANES
from track_gen._src.sim.body import HasPose, Mask
from track_gen._src.sim.sensors.beam_packets import scan_packets
from track_gen._src.sim.sensors.beams import Beams, scan_rays
from track_gen._src.sim.sensors.mount import Mounted, MountLike

Geoms = Iterable[Geom | str] | Geom | str | None
F1TENTH_FOV = math.degrees(4.7)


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
    """Distances along `directions`, which are ``[rays, 3]`` in the sensor's axes."""

    def __init__(
        self,
        scene: WarpScene,
        body: HasPose,
        directions: NDArray[np.float64],
        max_range: float,
        noise: float,
        mount: MountLike,
        geoms: Geoms,
        seed: Seed,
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
        beams = filled(Beams, directions=rays, limit=self.max_range, noise=self.noise, keys=keys)
        args = [None, scene.data, scene.select(geoms), self._carrier, beams, self.ranges]
        if device.is_cpu:
            packets = count * math.ceil(len(directions) / LANES)
            self._scan = loaded_job(scan_packets, packets, args, device)
        else:
            self._scan = loaded_job(scan_rays, self.ranges.size, args, device)
        self._tick = loaded_job(_next_key, count, [None, 0, draws, keys], device)
        self._restart = loaded_job(_next_key, count, [None, 1, draws, keys], device)
        self.reset()

    def scan(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> wp.array2d[float]:
        """Measure from the bodies as they are now, in all envs or those in `mask`."""
        ctx = self._context(stream, ctx, mask)
        selection = self._masks(mask, ctx)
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
        mount: MountLike = None,
        geoms: Geoms = None,
        seed: Seed = 0,
    ) -> None:
        half = math.radians(Knob(name="fov", low=0, low_excluded=True, high=360).check(fov)) / 2
        half = half if _checked_rays(scene, rays) > 1 else 0.0
        self.angles = np.linspace(-half, half, rays, endpoint=fov < 360)
        """Each ray's, in radians to the left."""
        directions = np.column_stack([np.cos(self.angles), np.sin(self.angles), np.zeros(rays)])
        super().__init__(scene, body, directions, max_range, noise, mount, geoms, seed)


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
        mount: MountLike = None,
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
