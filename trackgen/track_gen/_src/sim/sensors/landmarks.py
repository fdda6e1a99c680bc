"""A detector of cones and gate corners, which stands in for a camera and its perception."""

import enum
import math

import warp as wp

from track_gen._src.core.checks import check_room
from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.cuda import StreamLike
from track_gen._src.core.knobs import Knob
from track_gen._src.core.seeds.draws import LANDMARK_STREAM, Draws, Seed, draws_of, episode_stream
from track_gen._src.core.structs import filled
from track_gen._src.core.warp_internals import view_of
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import check_positive, loaded_job, run_masked
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import CONE, GeomData, SceneData, world_of
from track_gen._src.scene.search.questions import cast_ray
from track_gen._src.scene.solids.furniture import Cones, Frames
from track_gen._src.sim.body import HasPose, Mask
from track_gen._src.sim.sensors.mount import Carrier, Mounted, MountLike, pose_on
from track_gen._src.sim.sensors.ranges import Geoms


class LandmarkKind(enum.IntEnum):
    """The last value of a detection. Left and right are as seen in the direction of the course."""

    NONE = 0
    LEFT_CONE = 1
    RIGHT_CONE = 2
    TOP_LEFT = 3
    TOP_RIGHT = 4
    BOTTOM_LEFT = 5
    BOTTOM_RIGHT = 6
    FLAG = 7


_CONES, _CORNERS, _FLAG = (int(LandmarkKind[name]) for name in ("LEFT_CONE", "TOP_LEFT", "FLAG"))


@wp.struct
class _Detector:
    sought: int
    hiding: int
    """Selections of geoms."""
    half_fov: wp.vec2
    max_range: float
    noise: float
    range_noise: float
    miss_rate: float


@wp.func
def _landmark(geom: GeomData, slot: int, end: int) -> tuple[wp.vec3, int]:
    """The point and the kind that a body stands for. Each of a gate's bars has one corner."""
    body = geom.bodies[slot]
    if geom.kind == CONE:
        middle = body.position + body.rotation @ wp.vec3(0.0, 0.0, 0.5 * body.size.z)
        return middle, _CONES + body.element % 2
    corner = body.element % 4
    if corner == 0 and (slot + 1 == end or geom.bodies[slot + 1].element != body.element + 1):
        return body.position + body.rotation @ wp.vec3(0.0, 0.0, body.size.z), _FLAG
    post = geom.bodies[slot - corner + corner % 2]
    inwards = wp.where(corner % 2 == 0, -post.size.y, post.size.y)
    up = (post.size.z - 2.0 * post.size.y) * wp.where(corner < 2, 1.0, -1.0)
    return post.position + post.rotation @ wp.vec3(0.0, inwards, up), _CORNERS + corner


@wp.func
def _in_view(detector: _Detector, point: wp.vec3) -> bool:
    if not wp.length_sq(point) <= detector.max_range * detector.max_range:
        return False
    elevation = wp.atan2(wp.abs(point.z), wp.length(wp.vec2(point.x, point.y)))
    bearing = wp.atan2(wp.abs(point.y), point.x)
    return bearing <= detector.half_fov.x and elevation <= detector.half_fov.y


@wp.func
def _range_of(detection: wp.vec4) -> float:
    if detection.w == 0.0:
        return wp.inf
    return wp.length(wp.vec3(detection.x, detection.y, detection.z))


@wp.kernel(enable_backward=False)
def _detect(
    first: int,
    mask: wp.array[int],
    scene: SceneData,
    carrier: Carrier,
    detector: _Detector,
    keys: wp.array[int],
    detections: wp.array2d[wp.vec4],
    ids: wp.array2d[int],
) -> None:
    e = first + wp.tid()
    if not selected(mask, e):
        return
    origin, turn = pose_on(carrier, e)
    last, world = detections.shape[1] - 1, world_of(scene, e)
    for k in range(last + 1):
        detections[e, k] = wp.vec4()
        ids[e, k] = -1
    for g in range(scene.count[0]):
        if (detector.sought >> g) & 1 == 0:
            continue
        geom = scene.geoms[g]
        end, together = geom.first[world] + geom.count[world], wp.where(geom.kind == CONE, 1, 4)
        for slot in range(geom.first[world], end):
            point, kind = _landmark(geom, slot, end)
            seen, element = wp.quat_rotate_inv(turn, point - origin), int(geom.bodies[slot].element)
            if not _in_view(detector, seen):
                continue
            name, distance = (g << 24) | element, wp.length(seen)
            rng = wp.rand_init(keys[e], name)
            missed = wp.randf(rng) < detector.miss_rate
            seen *= 1.0 + detector.range_noise * wp.randn(rng)
            for axis in range(3):
                seen[axis] = seen[axis] + detector.noise * wp.randn(rng)
            if missed or wp.length(seen) >= _range_of(detections[e, last]):
                continue
            # A landmark lies in or on its own cone or gate, which does not hide it.
            hit = cast_ray(scene, e, origin, (point - origin) / distance, distance, detector.hiding)
            if hit.geom >= 0 and (hit.geom != g or hit.element // together != element // together):
                continue
            at = int(last)
            while at > 0 and _range_of(detections[e, wp.max(at - 1, 0)]) > wp.length(seen):
                detections[e, at] = detections[e, at - 1]
                ids[e, at] = ids[e, at - 1]
                at -= 1
            detections[e, at] = wp.vec4(seen.x, seen.y, seen.z, float(kind))
            ids[e, at] = name
    following = wp.rand_init(keys[e], -1)
    keys[e] = wp.randi(following)


@wp.kernel(enable_backward=False)
def _first_key(first: int, mask: wp.array[int], draws: Draws, keys: wp.array[int]) -> None:
    e = first + wp.tid()
    if selected(mask, e):
        rng = episode_stream(draws, e, LANDMARK_STREAM)
        keys[e] = wp.randi(rng)


class Landmarks(Mounted):
    """Lists the nearest cones, gate corners and flags that are in view and not hidden.

    Args:
        scene: With `Cones` or `Frames` among its geoms.
        body: Read in place, such as a vehicle's `state`.
        count: The length of the list.
        fov, vertical_fov: Degrees from edge to edge, of bearing and of elevation.
        noise: The standard deviation of each coordinate, in metres.
        range_noise: That of a further error along the line of sight, as a share of the distance.
        miss_rate: The chance that a landmark in view is left out of a scan.
        geoms: The geoms, or their names, that can hide a landmark. By default all.
    """

    def __init__(
        self,
        scene: WarpScene,
        body: HasPose,
        count: int = 16,
        *,
        fov: float = 120.0,
        vertical_fov: float = 90.0,
        max_range: float = 20.0,
        noise: float = 0.01,
        range_noise: float = 0.01,
        miss_rate: float = 0.02,
        mount: MountLike = None,
        geoms: Geoms = None,
        seed: Seed = 0,
    ) -> None:
        super().__init__(scene, body, mount)
        if not (sought := [geom for geom in scene.geoms if isinstance(geom, Cones | Frames)]):
            names = [geom.name for geom in scene.geoms]
            raise ValueError(f"landmarks need Cones or Frames among the scene's parts; got {names}")
        rows, device = self.num_envs, self.device
        self.count = count = Knob(name="count", kind="int", low=1, high=1024).check(count)
        check_room(f"count={count}", 4 * rows * count, 20 * rows * count, device)
        self.fov = Knob(name="fov", low=0, low_excluded=True, high=360).check(fov)
        upright = Knob(name="vertical_fov", low=0, low_excluded=True, high=180)
        self.vertical_fov = upright.check(vertical_fov)
        self.max_range = check_positive("max_range", max_range)
        self.noise = Knob(name="noise", low=0).check(noise)
        self.range_noise = Knob(name="range_noise", low=0, high=0.25).check(range_noise)
        self.miss_rate = Knob(name="miss_rate", low=0, high=1).check(miss_rate)
        self.detections: wp.array2d[wp.vec4] = wp.zeros((rows, count), wp.vec4, device)
        """`[num_envs, count]`: x, y and z in metres in the sensor's axes, and a `LandmarkKind`.

        The nearest comes first, and the unused entries are zero.
        """
        self.ids: wp.array2d[int] = wp.full((rows, count), -1, int, device)
        """`[num_envs, count]`: which landmark each detection truly is, or -1.

        As in a camera's segmentation, the geom's index is above the element's 24 bits.
        """
        self._values: wp.array2d[float] = view_of(self.detections, float, (rows, 4 * count))
        self._keys: wp.array[int] = wp.zeros(rows, int, device)
        detector = filled(
            _Detector,
            sought=scene.select(sought),
            hiding=scene.select(geoms),
            half_fov=wp.vec2(math.radians(self.fov / 2), math.radians(self.vertical_fov / 2)),
            max_range=self.max_range,
            noise=self.noise,
            range_noise=self.range_noise,
            miss_rate=self.miss_rate,
        )
        args = [scene.data, self._carrier, detector, self._keys, self.detections, self.ids]
        self._detect = loaded_job(_detect, rows, [None, *args], device)
        draws = draws_of(seed, rows, device)
        self._restart = loaded_job(_first_key, rows, [None, draws, self._keys], device)
        self.reset()

    def scan(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> wp.array2d[wp.vec4]:
        """Look from the bodies as they are now, in all envs or those in `mask`."""
        ctx = self._context(stream, ctx, mask)
        run_masked(self._detect, ctx, self._masks(mask, ctx))
        return self.detections

    def reset(
        self, mask: Mask = None, stream: StreamLike = None, *, ctx: LaunchContext | None = None
    ) -> None:
        """Begin the noise of a new episode."""
        ctx = self._context(stream, ctx, mask)
        run_masked(self._restart, ctx, self._masks(mask, ctx))
