"""The velocity nearest a free one that a few contacts all allow."""

from typing import Any

import warp as wp

MAX_CONTACTS = 8
"""How many contacts one sphere can have in one step."""

PerContact: Any = wp.types.vector(MAX_CONTACTS, float)
IdPerContact: Any = wp.types.vector(MAX_CONTACTS, int)
VectorPerContact: Any = wp.types.matrix((MAX_CONTACTS, 3), float)


@wp.struct
class Solution:
    velocity: wp.vec3
    impulse: PerContact
    """The speed that each contact added along its normal."""


@wp.func
def solve(free: wp.vec3, n: int, normal: VectorPerContact, least: PerContact) -> Solution:
    """Project `free` onto all of ``dot(normal[i], velocity) >= least[i]``.

    This is exact, where iterating crawls in a sharp corner. A broken contact must hold with
    equality in the answer for those so far, and in space at most three do: so go to its plane, then
    to a line in that, then to a point on that. Of two that contradict, the later wins.
    """
    velocity = wp.vec3(free)
    slack = 2.0e-7 * wp.length(free)
    face, edge, corner = int(-1), int(-1), int(-1)
    for i in range(n):
        a = normal[i]
        if wp.dot(a, velocity) < least[i] - slack:
            on_plane = free + a * (least[i] - wp.dot(a, free))
            velocity = wp.vec3(on_plane)
            face, edge, corner = int(i), int(-1), int(-1)
            for j in range(i):
                b = normal[j]
                across = b - a * wp.dot(a, b)
                apart = wp.length_sq(across)
                distinct = apart > wp.where(wp.dot(a, b) > 0.0, 1.0e-10, 1.0e-6)
                if distinct and wp.dot(b, velocity) < least[j] - slack:
                    velocity = on_plane + across * ((least[j] - wp.dot(b, on_plane)) / apart)
                    edge, corner = int(j), int(-1)
                    line = wp.normalize(wp.cross(a, across))
                    for k in range(j):
                        short = least[k] - wp.dot(normal[k], velocity)
                        rate = wp.dot(normal[k], line)
                        if short > slack and wp.abs(rate) > 1.0e-4:
                            velocity += line * (short / rate)
                            corner = k
    impulse, change = PerContact(), velocity - free
    if edge >= 0:
        a, b = normal[face], normal[edge]
        c = wp.cross(a, b)
        if corner >= 0:
            c = normal[corner]
        volume = wp.dot(a, wp.cross(b, c))
        impulse[face] = wp.max(wp.dot(change, wp.cross(b, c)) / volume, 0.0)
        impulse[edge] = wp.max(wp.dot(change, wp.cross(c, a)) / volume, 0.0)
        if corner >= 0:
            impulse[corner] = wp.max(wp.dot(change, wp.cross(a, b)) / volume, 0.0)
    elif face >= 0:
        impulse[face] = wp.length(change)
    solution = Solution()
    solution.velocity = velocity
    solution.impulse = impulse
    return solution


@wp.func
def solve_with_friction(
    free: wp.vec3, n: int, normal: VectorPerContact, least: PerContact, friction: float
) -> Solution:
    """Each contact then takes up to `friction` times its impulse off the sliding speed."""
    solution = solve(free, n, normal, least)
    if friction > 0.0:
        velocity = wp.vec3(solution.velocity)
        for i in range(n):
            sliding = velocity - normal[i] * wp.dot(normal[i], velocity)
            speed = wp.length(sliding)
            if speed > 0.0:
                velocity -= sliding * wp.min(friction * solution.impulse[i] / speed, 1.0)
        solution.velocity = solve(velocity, n, normal, least).velocity
    return solution
