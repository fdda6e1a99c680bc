"""Cubic curves through, or near, the points of a loop."""

import warp as wp

from track_gen._src.geometry.loops import after, before, edge_at


@wp.func
def hermite(start: wp.vec2, leave: wp.vec2, end: wp.vec2, arrive: wp.vec2, t: float) -> wp.vec2:
    """The cubic from `start` to `end` with those velocities at its ends."""
    chord = end - start
    square = 3.0 * chord - 2.0 * leave - arrive
    cube = leave + arrive - 2.0 * chord
    return start + (leave + (square + cube * t) * t) * t


@wp.func
def sample_hermite(
    start: wp.vec2,
    leave: wp.vec2,
    end: wp.vec2,
    arrive: wp.vec2,
    span: int,
    samples: int,
    curve_out: wp.array[wp.vec2],
) -> None:
    """Write span number `span` of a curve, without its end point."""
    step = 1.0 / float(samples)
    for k in range(samples):
        curve_out[span * samples + k] = hermite(start, leave, end, arrive, float(k) * step)


@wp.func
def catmull_rom_velocity(loop: wp.array[wp.vec2], n: int, i: int) -> wp.vec2:
    return 0.5 * (loop[after(i, n)] - loop[before(i, n)])


@wp.func
def sample_catmull_rom(
    loop: wp.array[wp.vec2], n: int, samples: int, curve_out: wp.array[wp.vec2]
) -> None:
    """Write the ``n * samples`` points of the closed uniform Catmull-Rom spline."""
    for i in range(n):
        j = after(i, n)
        leave, arrive = catmull_rom_velocity(loop, n, i), catmull_rom_velocity(loop, n, j)
        sample_hermite(loop[i], leave, loop[j], arrive, i, samples, curve_out)


@wp.func
def catmull_rom_at(loop: wp.array[wp.vec2], n: int, place: float) -> wp.vec2:
    i, t = edge_at(place, n)
    j = after(i, n)
    leave, arrive = catmull_rom_velocity(loop, n, i), catmull_rom_velocity(loop, n, j)
    return hermite(loop[i], leave, loop[j], arrive, t)


@wp.func
def b_spline_at(loop: wp.array[wp.vec2], n: int, place: float) -> wp.vec2:
    """Passes near the points rather than through them, so it bends no harder than they do."""
    i, t = edge_at(place, n)
    j = after(i, n)
    leave, arrive = catmull_rom_velocity(loop, n, i), catmull_rom_velocity(loop, n, j)
    chord = loop[j] - loop[i]
    start = loop[i] + (chord - leave) / 3.0
    end = loop[j] + (arrive - chord) / 3.0
    return hermite(start, leave, end, arrive, t)
