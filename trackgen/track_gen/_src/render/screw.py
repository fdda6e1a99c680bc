"""The way between two poses that a body takes at a constant twist."""

import warp as wp


@wp.func
def screw(a: wp.transform, b: wp.transform, t: float) -> wp.transform:
    """It is the same for every point of a body, so a camera and its carrier stay together."""
    start = wp.transform_get_rotation(a)
    whole = wp.quat_inverse(start) * wp.transform_get_rotation(b)
    turn = whole * wp.sign(whole.w)
    way = wp.transform_get_translation(b) - wp.transform_get_translation(a)
    sine = wp.length(wp.vec3(turn.x, turn.y, turn.z))
    if sine < 1.0e-9:
        return wp.transform(wp.transform_get_translation(a) + way * t, start)
    axis, half = wp.vec3(turn.x, turn.y, turn.z) / sine, wp.atan2(sine, turn.w)
    own = wp.quat_rotate_inv(start, way)
    along = axis * wp.dot(own, axis)
    # Across the axis it goes round a circle, whose chords turn half as fast as it does.
    chord = wp.quat_rotate(wp.quat_from_axis_angle(axis, (t - 1.0) * half), own - along)
    moved = along * t + chord * (wp.sin(t * half) / wp.sin(half))
    position = wp.transform_get_translation(a) + wp.quat_rotate(start, moved)
    return wp.transform(position, start * wp.quat_from_axis_angle(axis, 2.0 * t * half))
