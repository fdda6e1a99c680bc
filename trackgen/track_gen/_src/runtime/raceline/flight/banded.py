"""Newton's equations for a lap, solved in time that is linear in its control points.

The unknowns are a move of each point, and the relative growth of the squared duration. A term of
the cost ties four points in a row. Taken from both ends in turn, the points of the loop give a
plain band of 3 x 3 blocks, and the duration is one more row and column.
"""

from typing import Any

import warp as wp

from track_gen._src.runtime.raceline.flight.spline import wrap

BAND = 7
mat43: Any = wp.types.matrix((4, 3), wp.float32)


@wp.struct
class Equations:
    blocks: wp.array[wp.mat33d]
    """Element `BAND * row + d` is the block that lies `d` to the left of the diagonal."""
    gradient: wp.array[wp.vec3d]
    """After `solve`, the move of each row's point."""
    border: wp.array[wp.vec3d]
    corner: wp.array[wp.vec2d]
    """Element 0 is the duration's own slope and stiffness."""


@wp.struct
class Term:
    """The cost of one limit on one span, as a function of a number that measures its room."""

    by_points: mat43
    by_duration: float
    """The derivatives of that number."""
    slope: float
    stiffness: float
    """The cost's first two derivatives by it."""
    stencil: wp.vec4
    stretch: wp.vec3
    roundness: float
    """A limit on a vector's length also resists moves across it. The vector changes by `stencil`
    with the points, and by `stretch` with the duration."""


@wp.func
def row_of(point: int, n: int) -> int:
    return wp.where(2 * point < n, 2 * point, 2 * (n - point) - 1)


@wp.func
def clear(equations: Equations, n: int, damping: float) -> None:
    for k in range(BAND * n):
        equations.blocks[k] = wp.mat33d()
    for row in range(n):
        equations.blocks[BAND * row] = wp.diag(wp.vec3d(wp.float64(damping)))
        equations.gradient[row] = wp.vec3d()
        equations.border[row] = wp.vec3d()
    equations.corner[0] = wp.vec2d(wp.float64(n), wp.float64(0.0))


@wp.func
def add_term(equations: Equations, n: int, span: int, term: Term) -> None:
    slope, stiffness = wp.float64(term.slope), wp.float64(term.stiffness)
    by_duration, stretch = wp.float64(term.by_duration), wp.vec3d(term.stretch)
    roundness = wp.float64(term.roundness)
    own = stiffness * by_duration * by_duration + roundness * wp.length_sq(stretch)
    equations.corner[0] = equations.corner[0] + wp.vec2d(slope * by_duration, own)
    for k in range(4):
        row, pull = row_of(wrap(span + k, n), n), wp.vec3d(term.by_points[k])
        stiff, across = pull * stiffness, roundness * wp.float64(term.stencil[k])
        equations.gradient[row] = equations.gradient[row] + pull * slope
        equations.border[row] = equations.border[row] + stiff * by_duration + stretch * across
        for j in range(4):
            column = row_of(wrap(span + j, n), n)
            if column <= row:
                block = wp.outer(stiff, wp.vec3d(term.by_points[j]))
                block += wp.diag(wp.vec3d(across * wp.float64(term.stencil[j])))
                at = BAND * row + row - column
                equations.blocks[at] = equations.blocks[at] + block


@wp.func
def _inverse_root(block: wp.mat33d) -> wp.mat33d:
    """The inverse of the block's Cholesky factor."""
    one, zero = wp.float64(1.0), wp.float64(0.0)
    a = one / wp.sqrt(block[0, 0])
    yx, zx = block[1, 0] * a, block[2, 0] * a
    b = one / wp.sqrt(block[1, 1] - yx * yx)
    zy = (block[2, 1] - zx * yx) * b
    c = one / wp.sqrt(block[2, 2] - zx * zx - zy * zy)
    return wp.mat33d(
        a, zero, zero, -yx * a * b, b, zero, (zy * yx * b - zx) * a * c, -zy * b * c, c
    )


@wp.func
def solve(equations: Equations, n: int) -> tuple[float, float]:
    """Returns the duration's step, and by how much the whole step would lower a linear cost."""
    blocks, moves, border = equations.blocks, equations.gradient, equations.border
    slope, stiffness = wp.float64(equations.corner[0][0]), wp.float64(equations.corner[0][1])
    gain = wp.float64(0.0)
    for j in range(n):
        root = _inverse_root(blocks[BAND * j])
        pull, tie = root @ moves[j], root @ border[j]
        for a in range(1, wp.min(BAND, n - j)):
            row = j + a
            factor = blocks[BAND * row + a] @ wp.transpose(root)
            blocks[BAND * row + a] = factor
            for b in range(1, a + 1):
                at = BAND * row + a - b
                blocks[at] = blocks[at] - factor @ wp.transpose(blocks[BAND * (j + b) + b])
            moves[row] = moves[row] - factor @ pull
            border[row] = border[row] - factor @ tie
        blocks[BAND * j] = root
        moves[j] = pull
        border[j] = tie
        gain += wp.length_sq(pull)
        slope -= wp.dot(tie, pull)
        stiffness -= wp.length_sq(tie)
    # The duration is held back as if it were tied to its present value.
    growth = -slope / (stiffness + wp.float64(n))
    for j in range(n - 1, -1, -1):
        move = -moves[j] - border[j] * growth
        for a in range(1, wp.min(BAND, n - j)):
            move -= moves[j + a] @ blocks[BAND * (j + a) + a]
        moves[j] = move @ blocks[BAND * j]
    return float(growth), float(gain - slope * growth)
