"""Racing lines through gates, judged by NumPy from the line's points and times alone."""

import numpy as np
import pytest
import warp as wp

from tests.generation.races import EVERYTHING, axes_of, gaps, guide, openings_passed, races
from tests.runtime.shapes import bits_of, loop, on
from track_gen import GateSequence, Layout, io
from track_gen.course import Course
from track_gen.raceline import DroneLimits, FlightLineSolver
from track_gen.settings import preset
from track_gen.tools import RacingLines
from track_gen.venue import Venue

G = 9.81


def gates_at(position, forward, half, device="cpu"):
    """`position` and `forward` are `[envs, gates, 3]`."""
    from scipy.spatial.transform import Rotation

    position, forward = np.asarray(position, float), np.asarray(forward, float)
    forward = forward / np.linalg.norm(forward, axis=2, keepdims=True)
    left = np.cross([0, 0, 1], forward)
    left /= np.linalg.norm(left, axis=2, keepdims=True)
    gates = GateSequence.alloc(Layout(*position.shape[:2], device))
    axes = np.stack([forward, left, np.cross(forward, left)], -1).reshape(-1, 3, 3)
    gates.orientation.assign(Rotation.from_matrix(axes).as_quat().astype(np.float32))
    columns = {"position": position, "forward": forward, "tangent": forward}
    columns |= {"left": position + half * left, "right": position - half * left}
    for name, values in columns.items():
        getattr(gates, name).assign(values.reshape(-1, 3).astype(np.float32))
    for array in (gates.flag, gates.via, gates.via_forward):
        array.zero_()
    gates.half_size.fill_(half)
    gates.count.fill_(position.shape[1])
    gates.valid.fill_(1)
    return gates


def ring(radius, half=0.05, n=12, z=2.0):
    turn = np.arange(n) * 2 * np.pi / n
    out = np.c_[np.cos(turn), np.sin(turn), 0 * turn]
    return gates_at([out * radius + [0, 0, z]], [np.cross([0, 0, 1], out)], half)


def there_and_back(places, z=1.5):
    ways = [[1, 0, 0]] * len(places) + [[-1, 0, 0]] * len(places)
    return gates_at([[[x, 0, z] for x in [*places, *places[::-1]]]], [ways], 0.75)


def flight(line, e=0):
    """Dense points, and the velocity and thrust, all from a spline through the line's points."""
    from scipy.interpolate import CubicSpline

    points, lap = loop(line, "center", e), float(line.lap_time.numpy()[e])
    times = np.linspace(0, lap, len(points) + 1)
    np.testing.assert_allclose(loop(line, "time", e), times[:-1], atol=1e-5 * lap)
    spline = CubicSpline(times, np.vstack([points, points[:1]]), bc_type="periodic")
    dense = spline((np.arange(8 * len(points)) + 0.5) * lap / (8 * len(points)))
    return dense, spline(times[:-1], 1), spline(times[:-1], 2) + np.array([0, 0, G])


def check_flown(line, e, course, limits, margin, bar):
    """Returns the shares of the thrust, rate and speed limits that it uses."""
    dense, velocity, thrust = flight(line, e)
    assert min(gaps(course, bar, dense).min(), dense[:, 2].min()) > 0.998 * margin
    due = 1
    for _, gate in sorted(openings_passed(course, dense)):
        due += gate == due
    assert due == len(course.position)
    np.testing.assert_allclose(
        loop(line, "center", e)[0] @ course.forward[0],
        course.position[0] @ course.forward[0],
        atol=1e-3,
    )
    claimed = loop(line, "tangent", e) * loop(line, "speed", e)[:, None]
    # The spline rounds off each change of jerk, by a share of what a step does to the velocity.
    rounding = 0.03 * np.abs(np.diff(claimed, axis=0)).max()
    np.testing.assert_allclose(claimed, velocity, atol=rounding + 1e-3 * np.abs(velocity).max())
    pushed = loop(line, "acceleration", e) + np.array([0, 0, G])
    assert np.median(np.linalg.norm(pushed - thrust, axis=1)) < 0.02 * G
    force = np.linalg.norm(pushed, axis=1)
    axis = pushed / force[:, None]
    turned = 2 * np.arcsin(np.linalg.norm(np.roll(axis, -1, 0) - axis, axis=1) / 2)
    rate = turned.max() / loop(line, "time", e)[1]
    used = force.max() / (limits.thrust * G), rate / limits.body_rate
    used += (np.linalg.norm(claimed, axis=1).max() / limits.top_speed,)
    assert max(used) < 1.002
    steps = np.linalg.norm(np.roll(dense, -1, 0) - dense, axis=1)
    assert line.length.numpy()[e] == pytest.approx(steps.sum(), rel=5e-3)
    return used


@pytest.mark.parametrize(
    ("limits", "speed"),
    [
        ({"thrust": 1.2}, lambda r: np.sqrt(r * G * np.sqrt(1.2**2 - 1))),
        ({"thrust": 4}, lambda r: np.sqrt(r * G * np.sqrt(4**2 - 1))),
        ({"top_speed": 3}, lambda r: 3),
    ],
)
def test_a_level_circle_takes_the_time_that_mechanics_gives(limits, speed):
    line = FlightLineSolver(ring(5, n=24), limits).result
    assert line.valid.list() == [1]
    assert line.lap_time.numpy()[0] == pytest.approx(2 * np.pi * 5 / speed(5), rel=0.012)


def test_the_body_rate_limits_a_small_circle():
    """The thrust goes round a cone, so it turns at the lap's rate times the sine of the tilt."""
    from scipy.optimize import brentq

    line = FlightLineSolver(ring(1, half=0.01), {"thrust": 20, "body_rate": 2}).result
    lap_rate = brentq(lambda w: w**3 / np.hypot(w**2, G) - 2, 0.1, 50)
    assert line.lap_time.numpy()[0] == pytest.approx(2 * np.pi / lap_rate, rel=0.015)


def test_there_and_back_is_nearly_full_thrust_to_and_fro():
    """A drone that turned in no time would push all the way, between half a margin beyond the
    last gates. The floor and the gates between keep it about level."""
    gates, limits = there_and_back([0, 5, 10, 15]), DroneLimits(thrust=2, body_rate=40, margin=0.7)
    line = FlightLineSolver(gates, limits).result
    assert line.valid.list() == [1]
    level = 4 * np.sqrt(15.7 / (G * np.sqrt(3)))
    assert line.lap_time.numpy()[0] == pytest.approx(level, rel=0.02)
    check_flown(line, 0, io.courses_of(gates)[0], limits, 0.7, 0.15)


@pytest.mark.parametrize(
    "limits",
    [DroneLimits(), DroneLimits(margin=0.55, thrust=1.4, body_rate=2.5), DroneLimits(top_speed=6)],
)
def test_races_are_flown_clear_and_at_the_limits(limits):
    settings, batch, courses = races(6, **EVERYTHING)
    line = FlightLineSolver(batch, limits, hall=settings.config).result
    assert line.valid.list() == batch.valid.list() and sum(line.valid.list()) >= 4
    for e in np.flatnonzero(line.valid.numpy()):
        margin = limits.margin or courses[e].min_width / 4
        assert max(check_flown(line, e, courses[e], limits, margin, 0.15)) > 0.99
        room = np.array([settings.config.fit_width, settings.config.fit_height]) / 2
        assert (np.abs(loop(line, "center", e)[:, :2]) < room - 0.998 * margin).all()
        passed = loop(line, "last_gate", e)
        assert np.unique(passed).tolist() == list(range(len(courses[e].position)))


def rounding(course, gate, leg):
    """How often a leg goes backwards through a gate, and its turns about a flag's pole."""
    x, y, z = ((leg - course.position[gate]) @ axes_of(course.forward[gate]).T).T
    half, side = course.half_size[gate], course.flag[gate]
    backwards = (x[:-1] > 1e-4) & (x[1:] <= 1e-4) & (np.maximum(abs(y), abs(z))[1:] < half)
    bearing = np.unwrap(np.arctan2(y - side * (half + 0.075), x))
    return backwards.sum(), side * (bearing[-1] - bearing[0]) / (2 * np.pi)


@pytest.mark.parametrize("limits", [{}, {"margin": 0.1, "thrust": 6, "body_rate": 20}])
def test_gates_and_flags_are_rounded_as_the_guide_rounds_them(limits):
    settings, batch, courses = races(24)
    line = FlightLineSolver(batch, limits, hall=settings.config).result
    assert line.valid.numpy().all()
    for e, course in enumerate(courses):
        points, passed = loop(line, "center", e), loop(line, "last_gate", e)
        for leg, guided in enumerate(guide(course)):
            ends = [leg, (leg + 1) % len(course.position)]
            start, end = course.position[ends]
            for gate in ends:
                (backwards, turns), (allowed, wanted) = (
                    rounding(course, gate, np.vstack([start, way, end]))
                    for way in (points[passed == leg], guided)
                )
                assert backwards <= allowed and abs(turns - wanted) < 0.01, (e, leg, gate)


@pytest.mark.parametrize("size", [8, 150])
def test_gates_that_face_any_way_get_a_line(size):
    rng, limits = np.random.default_rng(size), DroneLimits(top_speed=15)
    position = rng.uniform([-size, -size, 1.5], [size, size, 8], (8, 5, 3))
    gates = gates_at(position, rng.normal(size=(8, 5, 3)), 0.75)
    line = FlightLineSolver(gates, limits).result
    assert line.valid.numpy().all()
    for e, course in enumerate(io.courses_of(gates)):
        check_flown(line, e, course, limits, 0.375, 0.15)


def test_time_goes_as_the_root_of_size_and_not_with_place_or_heading():
    rng = np.random.default_rng(1)
    position, forward = rng.uniform([-9, -9, 2], [9, 9, 5], (1, 6, 3)), rng.normal(size=(1, 6, 3))
    turned = np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]])

    def lap(scale=1.0, turn=np.eye(3), shift=0):  # noqa: B008
        gates = gates_at(scale * position @ turn + shift, forward @ turn, 0.75 * scale)
        limits = {"body_rate": 8 / scale**0.5, "top_speed": 14 * scale**0.5}
        return FlightLineSolver(gates, limits).result.lap_time.numpy()[0] / scale**0.5

    others = [lap(0.01), lap(100), lap(turn=turned, shift=np.array([3000, -2000, 0]))]
    np.testing.assert_allclose(others, lap(), rtol=5e-3)


def test_easier_limits_give_a_faster_lap():
    solver = FlightLineSolver(
        races(6, **EVERYTHING)[1], {"thrust": 2, "body_rate": 3, "top_speed": 8}
    )
    for name, value in {"top_speed": 30, "body_rate": 9, "thrust": 4, "margin": 0.1}.items():
        before = solver.result.lap_time.numpy().copy()
        setattr(solver.limits, name, value)
        assert np.nanmean(solver.solve().lap_time.numpy() / before) < 0.99


def test_it_keeps_off_pillars_walls_and_the_ceiling():
    gates, pillar = ring(8, half=0.75, n=4), [(4.6, 4.6), (6, 4.6), (6, 6), (4.6, 6)]
    corners = np.array([[-9, -9, 0], [9, 9, 2.4]])
    venue = Venue([(-9, -9), (9, -9), (9, 9), (-9, 9)], [pillar], margin=0.2, ceiling=2.6)
    free, boxed, indoors = (
        flight(FlightLineSolver(gates, {"margin": 0.4}, hall=hall).result)[0]
        for hall in (None, corners, venue)
    )
    assert venue.clearance(free).min() < 0
    assert 0.6 <= venue.clearance(indoors).min() < 0.7
    assert max(boxed[:, 2].max(), indoors[:, 2].max()) < 2.001


def test_a_files_poles_and_room_are_kept_clear(tmp_path):
    from dataclasses import replace

    (course,) = io.courses_of(ring(1.2, half=0.2, n=4, z=1.0))
    pole = [0.8, 0.8, 0.775, 0.015, 0.015, 0.775, 0]
    course = replace(
        course, obstacles=np.array([pole]), limits=np.array([[-2, -2, 0], [2, 2, 1.12]])
    )
    line = FlightLineSolver(io.batch_of([course]), {"margin": 0.15}).result
    dense = flight(line)[0]
    assert line.valid.list() == [1] and dense[:, 2].max() < 0.9701
    assert np.linalg.norm((np.abs(dense - pole[:3]) - pole[3:6]).clip(0), axis=1).min() > 0.1499


def test_a_line_without_room_says_where_and_keeps_its_points():
    gates = ring(8, half=0.75, n=6)
    gates.half_size[3:4].fill_(0.3)
    line = FlightLineSolver(gates, {"margin": 0.4}).result
    assert line.valid.list() == [0] and 2 < line.lap_time.numpy()[0] < 5
    pinch = loop(line, "center", 0)[line.fail_index.list()[0]]
    assert np.linalg.norm(pinch - gates.position.numpy()[3]) < 0.6


def test_gates_that_are_no_course_get_no_line():
    gates = gates_at(np.random.default_rng(0).uniform(1, 9, (5, 4, 3)), np.ones((5, 4, 3)), 0.5)
    gates.position[1:2].fill_(np.nan)
    gates.position[5:6].fill_(1e30)
    gates.half_size[9:10].zero_()
    gates.count[3:4].fill_(1)
    line = FlightLineSolver(gates).result
    assert (line.count.numpy() > 0).tolist() == [False] * 4 + [True]
    assert not line.valid.numpy()[:4].any() and np.isnan(line.lap_time.numpy()[:4]).all()


def test_a_course_solves_only_what_it_regenerates(device):
    generator = preset("lsy").with_values(num_envs=130, device=str(device)).build()
    generator.result.valid[2:3].zero_()
    lone = FlightLineSolver(generator.result.view(1, 3)).result
    assert lone.count.list()[1] == 0 and np.isnan(lone.lap_time.numpy()[1])
    course = Course(generator, components=[RacingLines({"thrust": 2})])
    course.generate()
    line, mask = course.components["raceline"].result, np.arange(130) % 43 == 0
    before = line.lap_time.numpy().copy()
    course.regenerate(mask=on(device, mask, wp.int32), advance=True)
    assert ((line.lap_time.numpy() != before) == mask).all()
    alone = FlightLineSolver(course.result.view(129, 130), {"thrust": 2}, hall=generator.config)
    assert bits_of(alone.result) == bits_of(line.view(129, 130))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"limits": {"thrust": 1}}, "thrust must be"),
        ({"limits": {"grip": 3}}, "grip"),
        ({"hall": [[0, 0, 0], [1, -1, 1]]}, "hall must be"),
        ({"hall": "large"}, "hall must be"),
        ({"thickness": 0}, "thickness must be"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        FlightLineSolver(ring(5), **arguments)


def test_a_line_that_is_caught_without_room_starts_again_from_the_guide():
    settings = preset("lsy-race").with_values(num_envs=1)
    assert FlightLineSolver(
        settings.build(388).result, hall=settings.config
    ).result.valid.list() == [1]
