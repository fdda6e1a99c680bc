"""The race generator: what its courses have, and that a drone can fly them."""

import numpy as np
import pytest
import shapely
import warp as wp

from tests.generation import races as oracle
from tests.generation.helpers import bits, first_reasons
from tests.generation.races import ELEMENTS, EVERYTHING, elements_of, races
from track_gen import GateGenConfig, GateGenerator, TrackGenConfig
from track_gen.knobs import ConfigWarning
from track_gen.pipeline import PipelineSpec, PlanError, presets
from track_gen.settings import preset
from track_gen.venue import Venue

L_SHAPE = Venue(
    [(0, 0), (40, 0), (40, 14), (18, 14), (18, 32), (0, 32)],
    [[(x, y), (x + 1, y), (x + 1, y + 1), (x, y + 1)] for x, y in ((8, 8), (24, 6), (8, 20))],
    margin=0.5,
    start=(14, 3, 0),
    ceiling=6,
)
HALLS = {
    "preset": ("drone-race", {}),
    "every element": ("drone-race", EVERYTHING),
    "venue": ("drone-race", {"venue": L_SHAPE}),
    "low and small": ("drone-race", {"fit_width": 12.0, "fit_height": 8.0, "race_height": 3.0}),
    "large drone": ("drone-race", {"race_drone_radius": 0.52, "race_tilt": 0.8}),
    "lsy": ("lsy-race", {}),
    "lsy's room": ("lsy-race", {"fit_width": 5.0, "fit_height": 3.0, "race_height": 2.0}),
}


def share(courses, element):
    return np.mean([element in elements_of(course) for course in courses])


@pytest.mark.parametrize("hall", HALLS)
def test_a_valid_race_is_clear_by_the_drones_radius(hall, thorough):
    name, knobs = HALLS[hall]
    settings, _, courses = races(256 if thorough else 16, name, **knobs)
    config, valid = settings.config, [course for course in courses if course.valid]
    assert len(valid) >= 0.93 * len(courses)
    bar, radius = config.gate_frame_thickness, config.race_drone_radius or config.gate_width / 4
    if venue := config.venue:
        floor, margin, top = venue.floor, venue.margin, venue.ceiling - venue.margin
    else:
        x, y = config.fit_width / 2, config.fit_height / 2
        floor, margin, top = shapely.box(-x, -y, x, y), 0, config.race_height
    for course in valid:
        legs = oracle.guide(course)
        line, corners = legs.reshape(-1, 3), oracle.corners(course, bar)
        assert oracle.gaps(course, bar, line).min() >= radius
        assert radius <= line[:, 2].min() and line[:, 2].max() <= top - radius
        assert corners[..., 2].min() >= -1e-6 and corners[..., 2].max() <= top
        flown, built = shapely.LinearRing(line[:, :2]), shapely.multipoints(corners[..., :2])
        assert floor.contains(flown) and floor.boundary.distance(flown) >= margin + radius
        assert floor.contains(built).all() and floor.boundary.distance(built).min() >= margin

        due = {(gate * legs.shape[1], gate) for gate in range(len(legs))}
        passed = oracle.openings_passed(course, line)
        assert due <= set(passed)
        assert all((course.position[g] == course.position[s // 200]).all() for s, g in passed)
        steps = np.roll(line, -1, 0) - line
        steps /= np.linalg.norm(steps, axis=1, keepdims=True)
        assert (steps * np.roll(steps, 1, 0)).sum(1).min() > np.cos(np.radians(15))  # no kink
        if venue:
            np.testing.assert_allclose(
                [*course.position[0, :2], course.yaw[0]], venue.start, 0, 1e-5
            )


def test_the_preset_yields_races_that_cross_stack_tilt_and_differ_in_size():
    courses = races(128)[2]
    assert np.mean([course.valid for course in courses]) >= 0.95
    assert share(courses, "crossover") >= 0.5 and share(courses, "crossing") >= 0.5
    assert share(courses, "stacked") >= 0.5
    assert np.mean([np.ptp(course.half_size) > 0.05 for course in courses]) > 0.5
    pitches = np.abs(np.concatenate([course.pitch for course in courses]))
    assert 0.3 < pitches[pitches < 1.5].max() <= 0.5 + 1e-6


@pytest.mark.parametrize("element", ELEMENTS)
def test_a_knob_is_the_share_of_courses_with_its_element(element):
    others = {f"race_{name}": 0.0 for name in ELEMENTS if element == "crossover"}
    never, half, always = (
        share(races(40, **others | {f"race_{element}": value})[2], element)
        for value in (0.0, 0.5, 1.0)
    )
    assert never == 0 and 0.25 <= half <= 0.75 and always >= 0.9


def test_a_course_depends_on_its_seed_alone(device):
    config = preset("drone-race").config.with_values(num_envs=6, device=str(device))
    whole = GateGenerator(config, seeds=3)
    before = bits(whole.result).copy()
    one = GateGenerator(config.with_values(num_envs=1), seeds=7)
    np.testing.assert_array_equal(bits(one.result)[0], before[4])
    whole.params["generator"].set("race_dive", [0, 0, 0, 0, 0, 1.0])
    whole.generate(advance=True, mask=wp.array([0, 0, 0, 0, 1, 1], dtype=int, device=device))
    assert (bits(whole.result) == before).all(1).tolist() == [True] * 4 + [False] * 2
    dives = np.nanmin(whole.result.forward.numpy()[:, 2].reshape(6, -1), 1) < -0.999
    assert dives[4:].tolist() == [False, True]
    again = GateGenerator(PipelineSpec.from_dict(whole.spec.to_dict()), seeds=3)
    np.testing.assert_array_equal(bits(again.result), before)


@pytest.mark.filterwarnings("ignore::track_gen.LowYieldWarning")
def test_a_hall_that_is_too_small_gives_no_valid_course():
    _, batch, _ = races(4, fit_width=3.0, fit_height=3.0)
    assert not batch.valid.numpy().any()
    assert {reason for (reason,) in first_reasons(batch)} <= {"fit", "frames", "flight"}


@pytest.mark.parametrize(
    ("knobs", "message"),
    [
        ({"gate_width": 0.0}, "gate_width must be above 0"),
        ({"race_drone_radius": 0.6}, "race_drone_radius must be at most 0.525"),
        ({"race_height": 2.0}, "race_height must be at least 2.1"),
        ({"venue": Venue(L_SHAPE.outline, ceiling=2)}, "ceiling must be at least 2.35"),
        ({"max_gates": 12}, "max_gates must be >= 17"),
    ],
)
def test_what_cannot_be_flown_is_refused(knobs, message):
    with pytest.raises(ValueError, match=message):
        preset("drone-race").with_values(**knobs).build()


def test_knobs_that_a_race_does_not_read_are_named():
    with pytest.raises(ValueError, match="makes gate courses"):
        TrackGenConfig(generator="race")
    with pytest.warns(ConfigWarning, match="z_base.*generator='race'"):
        GateGenerator(GateGenConfig(generator="race", gate_width=1.0, z_base=2.0))
    with pytest.raises(PlanError, match=r"gate_radius=1.0 would have no effect"):
        presets.gates(num_envs=1, device="cpu", generator="race", gate_width=1.0, gate_radius=1.0)
