import itertools

import numpy as np
import pytest
import shapely
from scipy.optimize import linprog
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from tests.generation.helpers import FAST, area, bits, first_reasons, gates, rows, tracks
from track_gen import ConfigWarning, GateGenerator, LowYieldWarning
from track_gen.pipeline import presets
from track_gen.settings import preset

quiet = pytest.mark.filterwarnings("ignore::track_gen.LowYieldWarning")


@pytest.mark.parametrize(
    ("generator", "counts"),
    list(zip(FAST, [range(9, 14), range(9, 14), [12], [18], [12]], strict=True)),
)
def test_default_courses_are_valid_apart_and_clockwise(generator, counts, device):
    result = gates(128, generator=generator, device=device, gate_width=0.05).result
    assert result.valid.numpy().all()
    assert set(result.count.numpy()) == set(counts)
    for loop in rows(result, "position"):
        assert pdist(loop).min() >= 0.05 - 1e-6
        assert area(loop) < 0


@pytest.mark.parametrize("align", ["yaw_only", "full_tangent"])
def test_poses_agree_with_scipy(align):
    result = gates(z_profile="uniform", z_max=0.5, gate_width=0.04, gate_align=align).result
    names = "position", "tangent", "forward", "orientation", "left", "right", "half_size"
    for position, tangent, forward, quat, left, right, half in zip(
        *(rows(result, name) for name in names), strict=True
    ):
        chord = np.roll(position, -1, 0) - np.roll(position, 1, 0)
        facing = chord * [1, 1, align == "full_tangent"]
        x, y, z = Rotation.from_quat(quat).as_matrix().transpose(2, 0, 1)
        assert np.allclose(tangent, chord / np.linalg.norm(chord, axis=1)[:, None], atol=1e-5)
        assert np.allclose(
            [forward, x], facing / np.linalg.norm(facing, axis=1)[:, None], atol=1e-5
        )
        assert np.allclose([left, right], [position + 0.02 * y, position - 0.02 * y], atol=1e-6)
        assert np.allclose(half, 0.02)
        assert np.allclose(y[:, 2], 0, atol=1e-6)
        assert (z[:, 2] > 0).all()
    assert np.isnan(result.orientation.numpy().reshape(16, 32, 4)[:, 13:]).all()


@quiet
def test_crossing_bars_agree_with_shapely():
    result = gates(200, gate_width=0.2).result
    assert 0.2 < result.valid.numpy().mean() < 0.8
    for e, ends in enumerate(zip(rows(result, "left"), rows(result, "right"), strict=True)):
        bars = shapely.linestrings(np.stack(ends, 1)[..., :2])
        crossed = shapely.crosses(bars[:, None], bars).any()
        assert first_reasons(result)[e] == (["crossing"] if crossed else [])


@pytest.mark.parametrize("width", [0.1, 0.2])
@pytest.mark.parametrize("generator", FAST)
def test_fitting_makes_room_for_frames(generator, width):
    result = gates(256, generator=generator, gate_width=width, gate_fit_frames=True).result
    assert result.valid.numpy().all()


def plates_meet(positions, quats, half):
    axes = np.vstack(Rotation.from_quat(quats).as_matrix().transpose(0, 2, 1))
    centres, halves = (axes * positions.repeat(3, 0)).sum(1), np.tile(half, 2)
    limits = np.r_[centres + halves, halves - centres]
    return linprog(np.zeros(3), np.vstack([axes, -axes]), limits, bounds=(None, None)).success


@quiet
def test_frame_collisions_agree_with_a_linear_program():
    hills = {"z_profile": "uniform", "z_max": 0.3, "gate_align": "full_tangent"}
    fit = {"gate_width": 0.12, "gate_fit_frames": True, "gate_frame_thickness": 0.02}
    result = gates(60, gate_solve_iters=0, gate_radius=0.0, **hills, **fit).result
    assert 5 < result.valid.numpy().sum() < 55
    for e, (at, quats) in enumerate(
        zip(rows(result, "position"), rows(result, "orientation"), strict=True)
    ):
        pairs = map(list, itertools.combinations(range(len(at)), 2))
        near = (pair for pair in pairs if pdist(at[pair])[0] < 0.25)
        meet = any(plates_meet(at[pair], quats[pair], [0.01, 0.08, 0.08]) for pair in near)
        assert first_reasons(result)[e] in ([["frames"]] if meet else [[], ["exit"]])


def test_a_course_that_cannot_fit_names_the_clearance():
    with pytest.warns(LowYieldWarning, match="spacing.*gate_radius"):
        gates(gate_radius=0.4, gate_solve_iters=1)


def test_orderings_visit_the_same_points():
    def points(generator, ordering):
        gen = gates(generator=generator, gate_ordering=ordering, gate_radius=0.0)
        return rows(gen.result, "position")

    for generator, ordering in [("hull", "random_pairs"), ("polar", "raw")]:
        for ours, in_order in zip(
            points(generator, ordering), points(generator, None), strict=True
        ):
            assert sorted(map(tuple, ours)) == sorted(map(tuple, in_order))
            assert not np.array_equal(ours, in_order)


@pytest.mark.parametrize(
    ("knobs", "message"),
    [
        ({"gate_ordering": "raw"}, "gate_ordering must be 'ccw' or 'random_pairs' for bezier"),
        ({"generator": "polar", "gate_ordering": "random_pairs"}, "'ccw' or 'raw' for polar"),
        ({"generator": "voronoi", "max_gates": 10}, "max_gates must be >= 18"),
        ({"min_gates": 20}, "min_gates must be <= 13"),
        ({"generator": "repulsive"}, "no anchors.*stations"),
        ({"gate_source": "stations", "gate_count": 40}, "max_gates must be >= 40"),
    ],
)
def test_impossible_courses_are_refused(knobs, message):
    with pytest.raises(ValueError, match=message):
        gates(**knobs)


def test_relaxed_stations_lie_evenly_on_the_track_of_the_same_seed():
    result = gates(gate_source="relaxed_stations", gate_count=9, gate_radius=0.0).result
    for stations, line in zip(
        rows(result, "position"), rows(tracks().result, "center"), strict=True
    ):
        expected = shapely.LinearRing(line).interpolate(np.arange(9) / 9, normalized=True)
        assert np.allclose(stations[:, :2], shapely.get_coordinates(expected), atol=0.01)


def test_the_preset_equals_the_config():
    spec = presets.gates(num_envs=16, device="cpu", generator="polar", source="stations", gates=7)
    config = gates(generator="polar", gate_source="stations", gate_count=7)
    assert spec == config.spec
    assert np.array_equal(bits(GateGenerator(spec).result), bits(config.result))


@pytest.mark.parametrize(("direction", "signs"), [("ccw", {1}), ("cw", {-1}), ("random", {-1, 1})])
def test_direction(direction, signs):
    assert {np.sign(area(p)) for p in rows(gates(direction=direction).result, "position")} == signs


def test_size_of_ring_gates_is_on_the_normalize_stage():
    gen = gates(2, generator="polar", gate_radius=0.0)
    gen.params["normalize"].set("size", [1.0, 3.0])
    sides = [np.ptp(loop, axis=0).max() for loop in rows(gen.generate(), "position")]
    assert sides == pytest.approx([1.44, 4.32], rel=1e-5)


def test_curve_knobs_warn_on_anchors_only():
    with pytest.warns(ConfigWarning, match="rad has no effect"):
        gates(rad=0.2)
    gates(rad=0.2, gate_source="stations")


def arena(**changes):
    return preset("drone-arena").with_values(num_envs=200, **changes).build().result


def failed(result, reason):
    return result.fail_mask.numpy() >> result.fail_bits[reason] & 1 == 1


@quiet
@pytest.mark.parametrize("align", ["yaw_only", "full_tangent"])
@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("drone-arena", {"gate_width": 2.6}),
        ("drone-arena", {"z_min": 0.0, "z_max": 9.0}),
        ("gates-3d", {"gate_width": 0.24}),
    ],
)
def test_no_corner_of_a_valid_frame_is_under_the_floor(name, changes, align):
    settings = preset(name).with_values(num_envs=200, gate_align=align, **changes)
    result, bar = settings.build().result, settings.config.gate_frame_thickness
    half = np.array([0, 1, 1]) * (settings.config.gate_width + bar) / 2 + bar / 2
    corners = np.array(list(itertools.product([-1, 1], repeat=3))) * half
    lowest = [
        (position[:, 2:] + Rotation.from_quat(quat).as_matrix()[:, 2] @ corners.T).min()
        for position, quat in zip(
            rows(result, "position"), rows(result, "orientation"), strict=True
        )
    ]
    assert np.array_equal(failed(result, "floor"), np.less(lowest, 0))
    assert 0.1 < failed(result, "floor").mean() < 0.9
    assert not result.valid.numpy()[np.less(lowest, 0)].any()


@quiet
def test_gates_that_are_asked_to_lie_in_or_under_the_plane_have_no_floor():
    for changes in ({"z_profile": "flat"}, {"z_min": -2.0}):
        assert not failed(arena(**changes), "floor").any()
    assert failed(arena(z_profile="flat", z_base=0.8), "floor").all()
    assert gates(z_profile="uniform", z_max=0.1, gate_width=0.04).result.valid.numpy().all()


@quiet
@pytest.mark.parametrize("order", ["ccw", "random_pairs"])
def test_no_valid_gate_opens_onto_a_wall(order):
    result, walls = arena(generator="bezier", gate_ordering=order), shapely.box(-15, -10, 15, 10)
    blocked = []
    for position, forward in zip(rows(result, "position"), rows(result, "forward"), strict=True):
        ways = shapely.linestrings(np.stack([position, position + 1.005 * forward], 1)[..., :2])
        blocked.append(not walls.contains(ways).all())
    assert np.array_equal(failed(result, "exit"), blocked)
    assert np.array_equal(result.valid.numpy() == 0, blocked)
    assert 0.1 < np.mean(blocked) < 0.9


@quiet
def test_no_valid_gate_opens_onto_another_frame():
    result = gates(400, gate_width=0.2, gate_fit_frames=True, gate_solve_iters=0).result
    assert (failed(result, "exit") & ~failed(result, "frames")).any()
    ends = zip(*(rows(result, n) for n in ("position", "forward", "left", "right")), strict=True)
    for valid, (position, forward, left, right) in zip(result.valid.numpy(), ends, strict=True):
        ways = shapely.linestrings(np.stack([position, position + 0.075 * forward], 1)[..., :2])
        gaps = shapely.distance(ways[:, None], shapely.points(np.r_[left, right][:, :2]))
        assert not valid or gaps.min() > 0.02


@quiet
def test_a_blocked_exit_draws_no_other_course_for_a_stored_seed():
    once, retried = (arena(generator="bezier", retries=retries) for retries in (0, 3))
    assert failed(once, "exit").any()
    assert np.array_equal(bits(once), bits(retried))


@pytest.mark.parametrize("name", ["drone-arena", "gates", "gates-3d"])
def test_the_gate_presets_keep_their_yield(name):
    valid = preset(name).with_values(num_envs=1024).build().result.valid.numpy()
    assert valid.mean() >= (0.96 if name == "drone-arena" else 1.0)
