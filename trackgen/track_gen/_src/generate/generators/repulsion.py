"""One step down the energy of a curve that repels itself and is repelled by point charges.

With unit tangents T, vertex weights w and d = x_j - x_i, the energy is the sum of
`w_i w_j |T_i x d|^a / |d|^b` over pairs more than two apart, and of `m |x_i - o|^(a - b)`
over the charges.
"""

import warp as wp

from track_gen._src.geometry.loops import after, before
from track_gen._src.geometry.planar import cross2, heading, left_of, plan, raised

WALL_CHARGES, CHARGES_PER_DISC = 96, 12
_SOFTENING_SQ = 1.0e-8


@wp.struct
class Field:
    """Working space, with a row for each env."""

    charges: wp.array2d[wp.vec3]
    """x, y and mass."""
    frames: wp.array2d[wp.vec4]
    """Each point's tangent, weight, and the length of the chord between its neighbours."""
    sums: wp.array2d[wp.vec4]
    """The energy's derivatives by each point's x, y, tangent angle and weight."""
    gradients: wp.array2d[wp.vec4]
    """Of the energy and of the length, side by side."""
    filter: wp.array2d[float]
    """The smoothing kernel, written twice over so that no index wraps."""


@wp.func
def ring_of_charges(
    centre: wp.vec2, radius: float, weight: float, slot: int, n: int, charges_out: wp.array[wp.vec3]
) -> None:
    for k in range(n):
        place = centre + heading(wp.tau * float(k) / float(n)) * radius
        charges_out[slot + k] = raised(place, weight * wp.tau * radius / float(n))


@wp.func
def prepare_filter(field: Field, e: int, n: int, powers: wp.vec2) -> None:
    """Transform the Fourier multiplier. Leaving out its constant term frees steps of their mean."""
    order = (powers.y - 1.0) / (2.0 * powers.x)
    table = field.sums[e]
    for k in range(n):
        cosine = wp.cos(wp.tau * float(k) / float(n))
        table[k] = wp.vec4(cosine, 1.0 / (wp.pow(2.0 - 2.0 * cosine, order) + 0.001), 0.0, 0.0)
    for m in range(n):
        total = float(0.0)
        for k in range(1, n):
            total += table[k * m % n].x * table[k].y
        field.filter[e, m] = total / float(n)
        field.filter[e, m + n] = total / float(n)


@wp.func
def _power(x: float, exponent: float) -> float:
    """The exponents of the default energy need no call to pow."""
    if exponent == 1.0:
        return x
    if exponent == 3.0:
        return x * x * x
    if exponent == 2.5:
        return x * x * wp.sqrt(x)
    return wp.pow(x, exponent)


@wp.func
def _add_pairs(
    x: wp.array[wp.vec2],
    n: int,
    powers: wp.vec2,
    frames: wp.array[wp.vec4],
    sums: wp.array[wp.vec4],
) -> None:
    for i in range(n):
        here = x[i]
        frame = frames[i]
        t_i, w_i = wp.vec2(frame.x, frame.y), frame.z
        own = wp.vec4()
        for j in range(i + 3, wp.min(n, i + n - 2)):
            d, t_j, w_j = x[j] - here, wp.vec2(frames[j].x, frames[j].y), frames[j].z
            inverse = 1.0 / (wp.length_sq(d) + _SOFTENING_SQ)
            falloff = _power(inverse, 0.5 * powers.y)
            c_i, c_j = cross2(t_i, d), cross2(t_j, d)
            slope_i = c_i * _power(wp.abs(c_i) + 1.0e-12, powers.x - 2.0) * falloff
            slope_j = c_j * _power(wp.abs(c_j) + 1.0e-12, powers.x - 2.0) * falloff
            energy, both = slope_i * c_i + slope_j * c_j, w_i * w_j
            twist = powers.x * both
            by_d = left_of(t_i * slope_i + t_j * slope_j) * twist
            by_d -= d * (powers.y * both * energy * inverse)
            own += wp.vec4(-by_d.x, -by_d.y, -twist * slope_i * wp.dot(t_i, d), w_j * energy)
            theirs = wp.vec4(by_d.x, by_d.y, -twist * slope_j * wp.dot(t_j, d), w_i * energy)
            sums[j] = sums[j] + theirs
        sums[i] = sums[i] + own


@wp.func
def _from_charges(point: wp.vec2, charges: wp.array[wp.vec3], n: int, power: float) -> wp.vec2:
    total = wp.vec2()
    for k in range(n):
        offset = point - plan(charges[k])
        inverse = 1.0 / (wp.length_sq(offset) + _SOFTENING_SQ)
        total += offset * (charges[k].z * _power(inverse, 1.0 - 0.5 * power))
    return total * power


@wp.func
def _by_chord(frame: wp.vec4, sums: wp.vec4) -> wp.vec2:
    """The derivative by the chord between a point's neighbours, through its tangent."""
    return left_of(wp.vec2(frame.x, frame.y)) * (sums.z / frame.w)


@wp.func
def energy_gradient(
    field: Field,
    e: int,
    x: wp.array[wp.vec2],
    n: int,
    charges: int,
    powers: wp.vec2,
    tension: float,
) -> float:
    """Fill `field.gradients`, and return the mean edge length."""
    frames, sums = field.frames[e], field.sums[e]
    length = float(0.0)
    for i in range(n):
        arriving, leaving = x[i] - x[before(i, n)], x[after(i, n)] - x[i]
        tangent, chord = wp.normalize(arriving + leaving), wp.length(arriving + leaving)
        weight = 0.5 * (wp.length(arriving) + wp.length(leaving))
        frames[i] = wp.vec4(tangent.x, tangent.y, weight, wp.max(chord, 1.0e-9))
        sums[i] = wp.vec4()
        length += weight
    _add_pairs(x, n, powers, frames, sums)
    for i in range(n):
        h, j = before(i, n), after(i, n)
        arriving, leaving = wp.normalize(x[i] - x[h]), wp.normalize(x[j] - x[i])
        of_length = arriving - leaving
        total = wp.vec2(sums[i].x, sums[i].y) + of_length * tension
        total += _by_chord(frames[h], sums[h]) - _by_chord(frames[j], sums[j])
        total += 0.5 * (arriving * (sums[h].w + sums[i].w) - leaving * (sums[i].w + sums[j].w))
        total += _from_charges(x[i], field.charges[e], charges, powers.x - powers.y)
        field.gradients[e, i] = wp.vec4(total.x, total.y, of_length.x, of_length.y)
    return length / float(n)


@wp.func
def descend(field: Field, e: int, x: wp.array[wp.vec2], n: int, charges: int, how: wp.vec4) -> None:
    """`how` holds the two powers, the length penalty's tension, and the step in edges."""
    pitch = energy_gradient(field, e, x, n, charges, wp.vec2(how.x, how.y), how.z)
    gradients, smooth, kernel = field.gradients[e], field.sums[e], field.filter[e]
    along, norm = float(0.0), float(0.0)
    for i in range(n):
        total = wp.vec4()
        for j in range(n):
            total += gradients[j] * kernel[n - i + j]
        smooth[i] = total
        along += total.x * gradients[i].z + total.y * gradients[i].w
        norm += total.z * gradients[i].z + total.w * gradients[i].w
    lengthening, furthest = along / norm, float(0.0)
    for i in range(n):
        move = wp.vec2(smooth[i].x, smooth[i].y) - wp.vec2(smooth[i].z, smooth[i].w) * lengthening
        smooth[i] = wp.vec4(move.x, move.y, 0.0, 0.0)
        furthest = wp.max(furthest, wp.length(move))
    if furthest > 0.0:
        for i in range(n):
            x[i] = x[i] - wp.vec2(smooth[i].x, smooth[i].y) * (how.w * pitch / furthest)
