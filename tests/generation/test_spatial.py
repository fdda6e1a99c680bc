"""Open, banked and bridged roads, against a mesh check and closed forms."""

import dataclasses
import json

import numpy as np
import pytest
import shapely

from benchmarks import road_mesh
from benchmarks.drivability_3d import fault_of, lines_of, promise_of, survey
from tests import roads3d
from tests.generation.helpers import FAST, bits, circle, first_reasons, ints, rows, tracks
from track_gen import TrackGenConfig, TrackGenerator, io, tuning
from track_gen.pipeline import PipelineSpec, PlanError, StageRef, build, presets
from track_gen.rules import measure_rules
from track_gen.settings import Settings, preset
from track_gen.venue import Venue

pytestmark = pytest.mark.filterwarnings("ignore::track_gen.LowYieldWarning")
ALL = {"half_width": 0.04, "closed": False, "bridges": 1, "banking": "curvature"}


def own(line, half_width=1.1, **shape):
    """A track on this very centerline."""
    source = "external", {"with_z": line.shape[1] == 3, "num_points": len(line)}
    spec = presets.track(
        num_envs=1, device="cpu", generator=source, half_width=half_width, n_max=1024, **shape
    )
    program = build(spec)
    program.inputs["centerline.xy"].assign(line[:, :2].astype(np.float32))
    if line.shape[1] == 3:
        program.inputs["centerline.z"].assign(line[:, 2].astype(np.float32))
    return program.run()


def banks(track, env=0):
    left, _, right = lines_of(track, env)
    return np.degrees(np.arctan2((left - right)[:, 2], np.hypot(*(left - right).T[:2])))


def test_valid_means_drivable(thorough):
    count = 20_000 if thorough else 400
    verdicts, faults = survey(count)
    assert not faults
    assert verdicts["valid"] > 0.15 * count


EIGHT = road_mesh.Promise(bridges=1, headroom=0.8, crossing_angle=80, grade=0.1)
STAGE = road_mesh.Promise(closed=False)
ARC = np.column_stack([circle(10), np.zeros(200)])


@pytest.mark.parametrize(
    ("road", "promise", "changes", "fault"),
    [
        (roads3d.figure_eight(), EIGHT, {}, None),
        (roads3d.figure_eight(), EIGHT, {"headroom": 1.01}, "headroom"),
        (roads3d.figure_eight(headroom=0), EIGHT, {}, "headroom"),
        (roads3d.figure_eight(), EIGHT, {"bridges": 0}, "bridge"),
        (roads3d.figure_eight(), EIGHT, {"crossing_angle": 91}, "crossing_angle"),
        (roads3d.figure_eight(), EIGHT, {"grade": 0.02}, "grade"),
        (roads3d.banked_circle(1.5, 2.0), road_mesh.Promise(), {}, "fold"),
        (roads3d.banked_circle(), road_mesh.Promise(), {"bank": 17}, "bank"),
        (roads3d.stage(bank=0.2), STAGE, {"bank": 12, "twist": 3}, None),
        (roads3d.stage(bank=0.2), STAGE, {"bank": 12, "twist": 1}, "twist"),
        (roads3d.stage(climb=0, bank=0.2), STAGE, {"bank": 12, "grade": 0.02}, "grade"),
        (roads3d.ribbon(ARC[:-20], 1.0, closed=False), STAGE, {}, None),
        (roads3d.ribbon(ARC[:-8], 1.0, closed=False), STAGE, {}, "run_off"),
    ],
)
def test_the_mesh_check_finds_each_fault(road, promise, changes, fault):
    promise = dataclasses.replace(promise, **changes)
    assert road_mesh.fault_of(road.left, road.center, road.right, promise) == fault


@pytest.mark.parametrize("name", ["oval", "figure-eight", "stage"])
def test_presets_keep_their_promises_and_have_no_crest_that_launches_a_car(name, thorough):
    chosen = preset(name).with_values(num_envs=512 if thorough else 24)
    track = chosen.build().result
    assert track.valid.numpy().mean() > 0.9
    for env in np.flatnonzero(track.valid.numpy()):
        assert fault_of(track, env, promise_of(chosen.config)) is None
        center = lines_of(track, env)[1]
        steps = np.diff(center, axis=0)
        runs = np.hypot(*steps.T[:2])
        crest = -np.diff(steps[:, 2] / runs) / runs[1:]
        bend = abs(np.diff(np.unwrap(np.arctan2(steps[:, 1], steps[:, 0])))) / runs[1:]
        squared_speed = np.minimum(20.0**2, 1.05 * 9.81 / np.maximum(bend, 1e-9))  # F1TENTH's
        assert (crest * squared_speed).max() < 9.81
    assert tuning.evaluate(chosen, 24).mean("diversity") > 0.04


@pytest.mark.parametrize("generator", [*FAST, "circuit", "stadium", "like"])
def test_every_generator_makes_them(generator):
    gen = tracks(12, generator=generator, direction="cw", **ALL | {"half_width": 0.025}, N_max=1024)
    track = gen.result
    assert track.valid.numpy().mean() > 0.7
    assert (track.open.numpy() == 1).all() and (track.winding.numpy() == -1).all()
    for env in np.flatnonzero(track.valid.numpy()):
        assert track.crossings.numpy()[env] == 1
        assert fault_of(track, env, promise_of(gen.config)) is None


def test_an_open_road_is_that_share_of_the_loop_and_climbs_between_level_ends(device):
    loops = tracks(8, half_width=0.03, device=device).result
    roads = tracks(
        8, half_width=0.03, device=device, closed=False, open_share=0.5, climb=0.2
    ).result
    columns = (rows(roads, name) for name in ("center", "arclen", "tangent"))
    for loop, length, line, arclen, tangent in zip(
        rows(loops, "center"), roads.length.numpy(), *columns, strict=True
    ):
        ring = shapely.LinearRing(loop[:, :2])
        assert shapely.distance(ring, shapely.points(line[:, :2])).max() < 1e-6
        assert shapely.LineString(line).length == pytest.approx(ring.length / 2, abs=0.02)
        legs = np.linalg.norm(np.diff(line, axis=0), axis=1)
        assert length == arclen[-1] == pytest.approx(legs.sum(), rel=1e-5)
        assert line[[0, -1], 2] == pytest.approx([0, 0.2]) and (np.diff(line[:, 2]) > 0).all()
        assert abs(tangent[[0, -1], 2]).max() < 0.01
        assert tangent[-1] == pytest.approx((line[-1] - line[-2]) / legs[-1], abs=1e-4)


@pytest.mark.parametrize(
    ("knobs", "sense", "angle"),
    [({}, 1, -12), ({}, -1, 12), ({"bank_adverse": 1.0}, 1, 12), ({"bank_radius": 5.0}, 1, -3)],
)
def test_the_bank_of_a_circle(knobs, sense, angle):
    track = own(circle(20, 2000)[::sense], bank=("curvature", {"bank_angle": 12.0} | knobs))
    assert banks(track) == pytest.approx(angle, abs=0.15)
    assert track.valid.numpy().all() and not rows(track, "center")[0][:, 2].any()


def test_banking_moves_nothing_in_plan_and_a_share_of_corners_is_adverse():
    level = tracks(64, half_width=0.02, N_max=768).result
    banked = tracks(64, half_width=0.02, N_max=768, banking="curvature", bank_adverse=0.3).result
    for name in ("inner", "outer"):
        np.testing.assert_array_equal(*(getattr(t, name).numpy()[:, :2] for t in (level, banked)))
    outward = []
    for env, line in enumerate(rows(banked, "center")):
        steps = np.diff(line[:, 0] + 1j * line[:, 1])
        turn, bank = np.angle(steps[1:] / steps[:-1]), banks(banked, env)[1:-1]
        outward += list((turn * bank > 0)[abs(turn) > 0.1])
    assert np.mean(outward) == pytest.approx(0.3, abs=0.08)


def test_a_centerline_that_crosses_itself_gets_its_bridge():
    flat = roads3d.figure_eight(headroom=0).center
    track = own(flat[:, :2], bridges={"bridges": 1, "bridge_headroom": 1.5, "bridge_grade": 0.08})
    promise = road_mesh.Promise(bridges=1, headroom=1.5, grade=0.08)
    assert track.valid.numpy().all() and fault_of(track, 0, promise) is None
    heights = rows(track, "center")[0][:, 2]
    assert (heights.min(), heights.max()) == pytest.approx((0, 1.5), abs=0.01)
    high = own(roads3d.figure_eight(headroom=2).center, bridges={"bridges": 1})
    assert rows(high, "center")[0][:, 2].max() == pytest.approx(2, abs=0.01)  # and gets no higher


@pytest.mark.parametrize(
    ("squeeze", "knobs", "reason"),
    [(1, {"bridge_grade": 0.02}, "headroom"), (0.5, {"bridge_angle": 60.0}, "crossing_angle")],
)
def test_a_bad_bridge_is_named_at_its_place(squeeze, knobs, reason):
    line = roads3d.figure_eight().center[:, :2] * [1, squeeze]
    track = own(line, bridges={"bridges": 1} | knobs)
    assert first_reasons(track) == [[reason]]
    assert np.hypot(*rows(track, "center")[0][track.fail_index.numpy()[0], :2]) < 1


@pytest.mark.parametrize(
    ("knobs", "reason"),
    [
        ({"banking": "random", "bank_angle": 40.0, "bank_ease": False}, "twist"),
        ({"banking": "random", "z_valid_grade": 0.03}, "grade"),  # on the borders alone
        ({"closed": False, "open_share": 0.95}, "run_off"),
        ({"bridges": 2, "fit_width": 1.6, "fit_height": 1.6}, "bridge"),
    ],
)
def test_a_failure_has_its_reason_and_a_remedy(knobs, reason, thorough):
    chosen = Settings(TrackGenConfig(**knobs))
    found = tuning.evaluate(chosen, 32)
    assert found.mean("yield") < 0.5 and next(iter(found.failures())) == reason
    if thorough or reason == "twist":
        remedy = tuning.advise(chosen).remedies[0]
        assert tuning.evaluate(remedy.settings, 64).mean("yield") > found.mean("yield") + 0.3


@pytest.mark.parametrize("name", ["figure-eight", "stage"])
def test_rules_are_read_on_the_finished_road(name):
    chosen = preset(name).with_values(num_envs=6, max_straight=200.0)
    track = chosen.build().result
    readings = measure_rules(track, chosen.config)
    for env, line in enumerate(rows(track, "center")):
        steps = np.diff(line[:, 0] + 1j * line[:, 1])
        radius = (abs(steps[1:]) / np.maximum(abs(np.angle(steps[1:] / steps[:-1])), 1e-9)).min()
        assert readings["corner_radius"].value[env] == pytest.approx(radius, rel=0.02)
        apart = np.linalg.norm(line[:, None, :2] - line[:, :2], axis=2)
        around = [np.roll(apart, (a, b), (0, 1)) for a in (-1, 0, 1) for b in (-1, 0, 1)]
        waists = apart[(apart <= np.min(around, 0)) & (apart > 1)]
        assert 2 <= readings["gap"].value[env] <= waists.min(initial=np.inf) - 2.2 + 0.05


def test_a_road_depends_on_its_seed_alone(device):
    gen = tracks(6, seeds=10, device=device, **ALL)
    before = bits(gen.result)
    np.testing.assert_array_equal(
        bits(tracks(1, seeds=13, device=device, **ALL).result)[0], before[3]
    )
    after = bits(gen.generate(advance=True, mask=ints([0, 1, 0, 0, 0, 0], device)))
    assert (after != before).any(1).tolist() == [False, True, False, False, False, False]
    level = TrackGenerator(TrackGenConfig(num_envs=6, device=device), out=gen.result).result
    assert not level.open.numpy().any() and not level.crossings.numpy().any()


def test_a_spec_holds_them_and_a_level_loop_has_none_of_their_stages():
    gen = tracks(4, **ALL)
    spec = PipelineSpec.from_dict(json.loads(json.dumps(gen.spec.to_dict())))
    assert not spec.batch.closed
    np.testing.assert_array_equal(bits(build(spec).result), bits(gen.result))
    assert {*spec.ids} - {*tracks(4).spec.ids} == {"cut", "splice", "climb", "bank", "ramps"}
    for broken, words in [
        (spec.remove("climb"), "closed must be True without a climb stage"),
        (spec.remove("ramps"), "needs a ramps stage"),
        (spec.replace("validity", StageRef("validity", "default")), "must be 'spatial'"),
    ]:
        with pytest.raises(PlanError, match=words):
            build(broken)


def test_only_plain_loops_can_be_resembled():
    for road, words in (roads3d.stage(), "is open"), (roads3d.figure_eight(), "crosses itself"):
        with pytest.raises(ValueError, match=words):
            io.settings_like(road)


HALL = Venue([(0, 0), (5, 0), (5, 5), (0, 5)])


@pytest.mark.parametrize(
    ("knobs", "words"),
    [
        (
            {"closed": False, "generator": "external"},
            "closed must be True with generator='external'",
        ),
        (
            {"closed": False, "lap_length_range": (4, 6)},
            "closed must be True with lap_length_range",
        ),
        ({"closed": False, "start_straight": 0.5}, "closed must be True with start_straight"),
        ({"closed": False, "venue": HALL}, "closed must be True in a venue"),
        ({"bridges": 1, "venue": HALL}, "bridges must be 0 in a venue"),
        ({"banking": "random", "venue": HALL}, "banking must be 'none' in a venue"),
        ({"bridges": 9}, "bridges must be an integer >= 0 and <= 8; got 9"),
    ],
)
def test_what_cannot_go_together_is_refused_by_name(knobs, words):
    with pytest.raises(ValueError, match=words):
        TrackGenConfig(**knobs)


@pytest.mark.parametrize(
    ("knobs", "words"),
    [
        ({"climb": 1.0}, "climb has no effect with closed=True"),
        ({"bank_angle": 5.0}, "bank_angle has no effect with banking='none'"),
        ({"bridge_grade": 0.1}, "bridge_grade has no effect with bridges=0"),
        ({"bridges": 1, "turning_tol": 7.0}, "turning_tol has no effect on a road that is open or"),
    ],
)
def test_an_idle_knob_is_named(knobs, words):
    assert any(words in sentence for sentence in TrackGenConfig(**knobs).advice())
