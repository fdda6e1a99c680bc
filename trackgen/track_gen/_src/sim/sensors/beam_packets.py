"""How a CPU casts the rays of a range sensor: a packet for each run of neighbours."""

import warp as wp

from track_gen._src.runtime.shared.rows import selected
from track_gen._src.scene.search.data import WALL, SceneData, world_of
from track_gen._src.scene.search.packets.casting import (
    LANES,
    Floats,
    Packet,
    cast_packet,
    hit_in,
    set_ray,
)
from track_gen._src.sim.sensors.beams import Beams, measured
from track_gen._src.sim.sensors.mount import Carrier, pose_on


# Calls of log and cos would cost as much as the rays. As series, the loop runs in vector registers.
@wp.func_native("""
#if !defined(__CUDA_ARCH__)
    for (int lane = 0; lane < sizeof(normals) / sizeof(float); ++lane) {
        wp::uint32 rng = wp::rand_init(key, start + lane);
        float u = wp::randf(rng) + 5.96e-8f, turns = wp::randf(rng);
        // u is m * 2^exponent with m near 1, and log(m) is 2 atanh(s).
        int bits = __builtin_bit_cast(int, u), exponent = (bits - 0x3F3504F3) >> 23;
        float m = __builtin_bit_cast(float, bits - exponent * (1 << 23));
        float s = (m - 1.0f) / (m + 1.0f), ss = s * s;
        float log_m = 2.0f * s * (1.0f + ss * (1 / 3.0f + ss * (1 / 5.0f + ss * (1 / 7.0f))));
        float radius = __builtin_elementwise_sqrt(-2.0f * (log_m + 0.69314718f * exponent));
        // The cosine of so many turns is the sine of x, which is within a right angle of 0.
        float x = 6.2831853f * (__builtin_fabsf(turns - 0.5f) - 0.25f), sine = 1.0f;
        for (int n = 10; n > 0; n -= 2) sine = 1.0f - sine * x * x * (1.0f / (n * (n + 1)));
        normals[lane] = radius * sine * x;
    }
#endif
""")
def _draw_normals(key: int, start: int, normals: wp.ref[Floats]) -> None:
    """For each lane, `wp.randn(wp.rand_init(key, start + lane))` up to rounding."""


# Waiting for memory would cost nearly as much as the search.
@wp.func_native("""
#if !defined(__CUDA_ARCH__)
    for (int g = 0; g < scene.count.data[0]; ++g) {
        const auto& geom = scene.geoms.data[g];
        int row = wp::min(world, geom.count.shape[0] - 1), first = geom.first.data[row];
        int leaves = geom.kind == walls ? wp::min(geom.count.data[row], 2048) : 1;
        for (int leaf = 0; leaf < leaves; leaf += 32) {
            __builtin_prefetch(geom.tree.data + 2 * (first + leaf));
            __builtin_prefetch(&geom.tree.data[2 * (first + leaf) + 1].high);
        }
    }
#endif
""")
def _prefetch(scene: SceneData, world: int, walls: int) -> None:
    """Each tree's root, and the upper levels for geoms of the kind `walls`."""


@wp.kernel(enable_backward=False)
def scan_packets(
    first: int,
    mask: wp.array[int],
    scene: SceneData,
    geoms: int,
    carrier: Carrier,
    beams: Beams,
    ranges: wp.array2d[float],
) -> None:
    item, packets = first + wp.tid(), (ranges.shape[1] + LANES - 1) // LANES
    e, start = item // packets, LANES * (item % packets)
    if not selected(mask, e):
        return
    if start == 0 and e + 1 < scene.num_scenes:
        _prefetch(scene, world_of(scene, e + 1), WALL)
    origin, turn = pose_on(carrier, e)
    packet, lanes = Packet(), wp.min(LANES, ranges.shape[1] - start)
    for lane in range(lanes):
        direction = wp.quat_rotate(turn, beams.directions[start + lane])
        set_ray(packet, lane, origin, direction, beams.limit)
    cast_packet(scene, e, geoms, 0, False, packet)
    errors = Floats()
    if beams.noise > 0.0:
        _draw_normals(beams.keys[e], start, errors)
    for lane in range(lanes):
        ranges[e, start + lane] = measured(beams, hit_in(packet, lane).distance, errors[lane])
