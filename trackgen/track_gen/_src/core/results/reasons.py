"""Why a course can be invalid."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reason:
    """One validity check that a course can fail."""

    name: str
    """Its key in `fail_bits`, and in the counts of failures."""
    bit: int
    """Its position in `fail_mask`."""
    title: str
    """What people call it, in two or three words."""
    text: str
    """What is wrong, as a clause."""
    advice: str
    """Knobs that often bear on it. That is a guess: `tuning.advise` tries changes."""


def bits_of(reasons: tuple[Reason, ...]) -> dict[str, int]:
    return {reason.name: reason.bit for reason in sorted(reasons, key=lambda reason: reason.bit)}


_MORE_ROOM = "lower half_width, or raise scale, relax_iters or relax_margin (with relax_enable on)"
_LARGER_ROOM = "raise fit_width and fit_height"
_SMALLER = "lower venue_margin, half_width, min_corner_radius or start_straight"
_FLATTER = "raise z_valid_grade, or narrow z_min and z_max"

# Causes come before their consequences, and the validity kernels test in this order.
TRACK_REASONS = (
    Reason(
        "generator",
        0,
        "No shape",
        "the generator gave up on this seed",
        "check the generator's knobs",
    ),
    Reason(
        "finite",
        2,
        "Broken points",
        "a point is missing or not a number",
        "check the generator's knobs",
    ),
    Reason(
        "truncation",
        7,
        "Too many points",
        "the loop needs more than N_max points",
        "raise N_max or spacing, or lower scale",
    ),
    Reason(
        "w_floor",
        4,
        "Too thin",
        "the road is thinner than the floor",
        "raise half_width or lower w_floor",
    ),
    Reason(
        "thickness", 3, "Too tight", "a corner is too tight, or two stretches too close", _MORE_ROOM
    ),
    Reason("border", 5, "Borders cross", "the borders or the centerline cross", _MORE_ROOM),
    Reason(
        "narrow",
        8,
        "Corner cut",
        "a border comes within 0.9 half-widths of the centerline",
        "lower spacing, or raise relax_iters",
    ),
    Reason(
        "turning",
        1,
        "Extra loop",
        "the loop does not turn exactly once",
        "raise relax_iters or turning_tol",
    ),
    Reason(
        "bridge",
        21,
        "No place for a bridge",
        "the road does not cross itself as often as asked",
        "lower bridges, bridge_angle or half_width, or raise bridge_grade or scale",
    ),
    Reason(
        "crossing_angle",
        22,
        "Shallow crossing",
        "the road crosses itself at too small an angle",
        "lower bridge_angle",
    ),
    Reason(
        "headroom",
        23,
        "Bridge too low",
        "a bridge leaves too little headroom, as its ramps have no room to climb",
        "raise bridge_grade or scale, or lower bridge_headroom",
    ),
    Reason(
        "run_off",
        25,
        "No run-off",
        "the road is in the way of the run-off beyond its start or finish",
        "lower open_share or half_width",
    ),
    Reason(
        "twist",
        24,
        "Too twisted",
        "the bank changes too quickly",
        "turn on bank_ease, lower bank_angle or raise bank_twist",
    ),
    Reason("grade", 6, "Too steep", "a slope is too steep", _FLATTER),
    Reason(
        "lap_length",
        9,
        "Wrong lap length",
        "the lap's length is out of range",
        "widen lap_length_range",
    ),
    Reason("fit", 10, "Outside the area", "the road leaves the rectangle", _LARGER_ROOM),
    Reason(
        "corner_radius",
        11,
        "Corner too sharp",
        "a corner is under the least radius",
        "lower min_corner_radius",
    ),
    Reason(
        "straight",
        12,
        "Straight too long",
        "a straight is too long",
        "raise max_straight or straight_radius",
    ),
    Reason(
        "start_straight",
        13,
        "Bend at the start",
        "the road bends near the start line",
        "lower start_straight",
    ),
    Reason("gap", 14, "Gap too small", "two stretches are under the least gap", "lower min_gap"),
    Reason(
        "constant_turn",
        15,
        "Arc too wide",
        "a constant turn is too wide",
        "raise max_constant_radius",
    ),
    Reason("venue", 16, "Too near a wall", "the road is within the margin of a wall", _SMALLER),
    Reason(
        "ceiling", 17, "Too high", "the road is within the margin of the ceiling", "lower z_max"
    ),
    Reason("start", 18, "Off the start", "the lap misses the venue's start", "move the start"),
    Reason("barrier", 19, "Too much barrier", "the borders are too long", "raise max_barrier"),
    Reason("cones", 20, "Too many cones", "the borders take too many cones", "raise max_cones"),
)

GATE_REASONS = (
    Reason("count", 0, "Too few gates", "there are too few gates", "lower min_gates"),
    Reason(
        "finite",
        1,
        "Broken gates",
        "a gate's position is not a number",
        "check the generator's knobs",
    ),
    Reason(
        "spacing",
        3,
        "Gates too close",
        "two gates are closer than twice gate_radius",
        "lower gate_radius, or raise gate_solve_iters or scale",
    ),
    Reason("tangent", 2, "No direction", "a gate has no direction", "raise gate_radius"),
    Reason(
        "crossing",
        4,
        "Gates cross",
        "two gates cross in plan view",
        "turn on gate_fit_frames, lower gate_width or raise scale",
    ),
    Reason(
        "frames",
        6,
        "Frames collide",
        "two frames intersect",
        "lower gate_width or gate_frame_thickness, or raise gate_solve_iters or scale",
    ),
    Reason("grade", 5, "Too steep", "a climb is too steep", _FLATTER),
    Reason("fit", 7, "Outside the area", "a frame leaves the rectangle", _LARGER_ROOM),
    Reason(
        "floor",
        8,
        "Below the floor",
        "a frame reaches below the floor",
        "raise z_min or z_base, or lower gate_width",
    ),
    Reason(
        "exit",
        9,
        "No way out",
        "a gate opens onto a wall, the floor or another frame",
        "lower gate_width, or raise fit_width, fit_height or z_min",
    ),
    Reason(
        "venue",
        10,
        "Too near a wall",
        "a frame, or the flight on from it, is within the margin of a wall",
        "lower venue_margin, gate_width or gate_radius, or raise venue_effort",
    ),
    Reason("ceiling", 11, "Too high", "a frame is within the margin of the ceiling", "lower z_min"),
    Reason(
        "start", 12, "Off the start", "the first gate misses the venue's start", "move the start"
    ),
    Reason(
        "flight",
        13,
        "No way through",
        "the guide comes within the drone's radius of a frame, a flag or the floor",
        "lower race_drone_radius or gate_width, or raise fit_width, fit_height or race_height",
    ),
)
