"""Generation in a venue, judged by shapely."""

import dataclasses
import math

import numpy as np
import pytest
import shapely
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation

from benchmarks.venues import random_hall
from tests.generation.helpers import bits, first_reasons, ints, length, rows
from track_gen import ConfigWarning, TrackGenConfig, TrackGenerator, io
from track_gen._src.io.write.cone_layout import place_cones
from track_gen.pipeline import load_centerlines
from track_gen.settings import preset
from track_gen.venue import Venue

quietly = pytest.mark.filterwarnings("ignore::track_gen.LowYieldWarning")


def box(*bounds):
    return shapely.box(*bounds).exterior.coords


PILLARS = [box(5.5, 5.5, 6.3, 6.3), box(18, 5, 18.8, 5.8), box(5.5, 15, 6.3, 15.8)]
L_HALL = Venue([(0, 0), (30, 0), (30, 11), (12, 11), (12, 24), (0, 24)], PILLARS)


def made(venue, name="f1tenth-hall", num_envs=24, **knobs):
    return preset(name).with_values(venue=venue, num_envs=num_envs, **knobs).build().result


def floor_of(venue):
    floor = shapely.Polygon(venue.outline)
    for area in venue.keep_out:
        floor -= shapely.Polygon(area)
    return floor


def spare(venue, shape):
    """The distance to the nearest wall, or -1 for what is not all on the floor."""
    floor = floor_of(venue)
    return floor.boundary.distance(shape) if floor.covers(shape) else -1.0


def roads(track):
    borders = zip(rows(track, "outer"), rows(track, "inner"), strict=True)
    return [shapely.Polygon(outer[:, :2], [inner[:, :2]]) for outer, inner in borders]


def has_room(venue):
    """Whether the preset's least oval fits, with 15% to spare across and 50% on its straight."""
    centres = floor_of(venue).buffer(-1.15 * (1.05 + 0.7 + venue.margin))
    points = shapely.get_coordinates(centres.buffer(-1e-3).segmentize(0.5))
    pairs = np.stack(np.broadcast_arrays(points[:, None], points[None]), 2).reshape(-1, 2, 2)
    straights = shapely.linestrings(
        pairs[abs(np.linalg.norm(np.diff(pairs, axis=1)[:, 0], axis=1) - 4.8) < 0.3]
    )
    return shapely.covers(centres, straights).any()


@quietly
def test_tracks_clear_the_walls_of_random_halls_and_most_are_valid(thorough):
    for seed in range(50 if thorough else 7):
        venue = random_hall(seed)
        try:
            track = made(venue, num_envs=64 if thorough else 16)
        except ValueError:
            assert not has_room(venue)
            continue
        valid = track.valid.numpy() == 1
        assert all(spare(venue, road) >= venue.margin for road in np.array(roads(track))[valid])
        assert valid.mean() >= 0.9 or not has_room(venue), seed


def test_tracks_use_both_arms_pass_pillars_on_either_side_and_differ():
    laps = [shapely.Polygon(line[:, :2]) for line in rows(made(L_HALL), "center")]
    bounds = shapely.bounds(laps)
    assert ((bounds[:, 2] > 22) & (bounds[:, 3] > 18)).mean() >= 0.85
    inside = np.array([shapely.contains(laps, shapely.Polygon(pillar)) for pillar in PILLARS])
    assert 0.2 < inside.mean() < 0.9
    assert len({tuple(column) for column in inside.T}) >= 3
    overlaps = [(a & b).area / (a | b).area for i, a in enumerate(laps) for b in laps[:i]]
    assert np.median(overlaps) < 0.7
    assert max(overlaps) < 0.9


def test_the_generator_lends_its_character():
    hall = Venue(box(0, 0, 36, 24))
    plain = made(hall, circuit_folding=0.0, circuit_corners=5).length.numpy().mean()
    assert made(hall, circuit_folding=1.0, circuit_corners=20).length.numpy().mean() > 1.15 * plain


@pytest.mark.parametrize("size", [(10, 5), (20, 12), (80, 50)])
def test_a_venue_takes_the_place_of_a_presets_room(size):
    track = made(Venue(box(100, 200, 100 + size[0], 200 + size[1])))
    assert track.valid.numpy().mean() >= 0.9
    assert np.median([np.ptp(line[:, 0]) for line in rows(track, "outer")]) > 0.8 * size[0]


def test_a_lap_goes_round_a_ring_of_corridors():
    inner = shapely.Polygon(L_HALL.outline).buffer(-2.8, join_style="mitre")
    track = made(Venue(L_HALL.outline, [inner.exterior.coords], 0.15), num_envs=8)
    assert track.valid.numpy().all()
    assert all(shapely.Polygon(line[:, :2]).contains(inner) for line in rows(track, "inner"))


def test_a_range_of_laps_is_kept():
    track = made(L_HALL, lap_length_range=(60.0, 70.0))
    assert track.valid.numpy().mean() >= 0.9
    assert 60 < np.median(track.length.numpy()) < 70


@pytest.mark.parametrize("name", ["f1tenth-hall", "drone-arena"])
def test_a_fixed_start_gives_the_place_and_the_heading(name):
    batch = made(dataclasses.replace(L_HALL, start=(12.0, 2.5, 3.0)), name)
    valid, is_track = batch.valid.numpy() == 1, name == "f1tenth-hall"
    assert valid.mean() >= 0.9
    for field, wanted in (
        ("center" if is_track else "position", (12.0, 2.5)),
        ("tangent" if is_track else "forward", (math.cos(3.0), math.sin(3.0))),
    ):
        first = np.array([row[0, :2] for row in rows(batch, field)])
        assert np.abs(first[valid] - wanted).max() < 0.02


def test_the_barrier_suffices_and_is_used():
    track = made(L_HALL, max_barrier=130.0)
    borders = zip(rows(track, "inner"), rows(track, "outer"), strict=True)
    metres = [length(inner) + length(outer) for inner, outer in borders]
    assert track.valid.numpy().all()
    assert 110 < np.median(metres) <= max(metres) <= 130


@pytest.mark.parametrize("variation", [0.0, 0.3])
def test_the_cones_suffice_for_the_cone_file(variation):
    track = made(L_HALL, max_cones=110, width_variation=variation)
    assert track.valid.numpy().mean() >= 0.9
    cones = [place_cones(road) for road in io.courses_of(track) if road.valid]
    counts = [len(c.blue) + len(c.yellow) + len(c.orange) for c in cones]
    assert 90 < np.median(counts) <= max(counts) <= 110


def given(lines, venue, **knobs):
    config = TrackGenConfig(
        generator="external",
        num_envs=len(lines),
        half_width=0.5,
        relax_enable=False,
        venue=venue,
        **knobs,
    )
    generator = TrackGenerator(config)
    load_centerlines(generator, lines)
    return generator.generate()


def circles(centres, radius=4.0):
    turn = np.linspace(0, math.tau, 200, endpoint=False)
    return [centre + radius * np.c_[np.cos(turn), np.sin(turn)] for centre in np.array(centres)]


@pytest.mark.parametrize("margin", [0.0, 0.3])
def test_validity_is_exact_and_names_the_place(margin):
    """With a needle that fits under the road, and a wall thinner than a cell of the grid."""
    venue = Venue(box(0, 0, 24, 20), [box(7, 7, 7.01, 7.01), box(16, 0, 16.01, 8)], margin)
    rng = np.random.default_rng(0)
    grazing = np.c_[4.5 + margin + rng.uniform(-0.005, 0.005, 20), np.full(20, 14.0)]
    track = given(circles([*rng.uniform(3, 20, (100, 2)), *grazing, (60, 60), (7, 11)]), venue)
    truth = np.array([spare(venue, road) for road in roads(track)])
    clear = np.abs(truth - margin) > 1e-4
    assert ((track.valid.numpy() == 1) == (truth >= margin))[clear].all()
    assert 10 < track.valid.numpy().sum() < 110
    for line, index in zip(rows(track, "center"), track.fail_index.numpy(), strict=True):
        assert index < 0 or spare(venue, shapely.Point(line[index, :2])) < margin + 0.6
    assert {name for names in first_reasons(track) for name in names} == {"venue"}


@quietly
@pytest.mark.parametrize(
    ("reason", "changes", "knobs"),
    [
        ("barrier", {}, {"max_barrier": 50.0}),
        ("cones", {}, {"max_cones": 30}),
        ("start", {"start": (14.0, 10.0, -math.pi / 2)}, {}),
        ("ceiling", {"ceiling": 2.0}, {"z_base": 1.9}),
    ],
)
def test_each_limit_has_its_reason(reason, changes, knobs):
    track = given(circles([(10, 10)]), Venue(box(0, 0, 20, 20), **changes), **knobs)
    assert first_reasons(track) == [[reason]]


def frame_and_flight(gates, env, side, bar):
    """The corners of each frame `[n, 8, 3]`, and points of the spline through the gates."""
    position, turn = (
        rows(gates, "position")[env],
        Rotation.from_quat(rows(gates, "orientation")[env]),
    )
    signs = np.stack(np.meshgrid(*[(-1, 1)] * 3), -1).reshape(8, 3)
    corners = position[:, None] + np.stack(
        [turn.apply(s * (bar / 2, side, side)) for s in signs], 1
    )
    velocity, n = (np.roll(position, -1, 0) - np.roll(position, 1, 0)) / 2, len(position)
    closed = [*range(n), 0]
    spline = CubicHermiteSpline(range(n + 1), position[closed], velocity[closed])
    return corners, spline(np.linspace(0, n, 60 * n))


@quietly
@pytest.mark.parametrize("align", ["yaw_only", "full_tangent"])
def test_frames_and_flight_clear_walls_pillars_and_ceiling(align, thorough):
    yields = []
    for seed in range(50 if thorough else 4):
        venue = dataclasses.replace(random_hall(seed), ceiling=3.6)
        gates = made(venue, "drone-arena", 16, gate_align=align)
        for env in np.flatnonzero(gates.valid.numpy()):
            corners, flight = frame_and_flight(gates, env, 0.9, 0.15)
            frames = shapely.convex_hull(shapely.multipoints(corners[..., :2]))
            assert min(spare(venue, frame) for frame in frames) >= venue.margin
            for line in flight, rows(gates, "position")[env]:
                assert spare(venue, shapely.LinearRing(line[:, :2])) >= venue.margin + 0.375
            assert max(corners[..., 2].max(), flight[:, 2].max() + 0.375) <= 3.6 - venue.margin
            assert corners[..., 2].min() >= 0
        # Eight gates that are 4 m apart need this much floor.
        yields += [gates.valid.numpy().mean()] if floor_of(venue).area > 300 else []
    assert np.mean(yields) >= 0.9


@pytest.mark.parametrize("name", ["f1tenth-hall", "drone-arena"])
def test_a_course_depends_on_its_seed_alone(name, device):
    settings = preset(name).with_values(venue=L_HALL, num_envs=4, device=str(device))
    generator = settings.build()
    field = "center" if settings.kind == "tracks" else "position"
    before = rows(generator.result, field)
    alone = settings.with_values(num_envs=1).build(first=2)
    assert np.array_equal(rows(alone.result, field)[0], before[2])
    after = rows(generator.generate(advance=True, mask=ints([0, 0, 1, 0], device)), field)
    assert [np.array_equal(a, b) for a, b in zip(before, after, strict=True)] == [1, 1, 0, 1]
    assert np.array_equal(rows(alone.generate(advance=True), field)[0], after[2])


def test_the_margin_changes_in_place():
    settings = preset("f1tenth-hall").with_values(venue=L_HALL, num_envs=8)
    generator, wider = settings.build(), settings.with_values(venue_margin=0.9)
    assert generator.retune(wider.config)
    assert np.array_equal(bits(generator.generate()), bits(wider.build().result))
    assert min(spare(L_HALL, road) for road in roads(generator.result)) >= 0.9
    assert not generator.retune(wider.config.with_values(venue=Venue(L_HALL.outline)))


@pytest.mark.parametrize(
    ("name", "venue", "knobs", "words"),
    [
        ("f1tenth-hall", Venue(box(10, 20, 40, 23)), {}, r"no room.* 3 m across, at \(25, 21.5\)"),
        ("f1tenth-hall", Venue(box(0, 0, 9, 9), [box(-1, -1, 10, 10)]), {}, "cover all"),
        (
            "f1tenth-hall",
            dataclasses.replace(L_HALL, start=(4.5, 6, 0)),
            {},
            r"start at \(4.5, 6\)",
        ),
        ("f1tenth-hall", L_HALL, {"venue_margin": 6.0}, "no room.*margin"),
        ("f1tenth-hall", L_HALL, {"max_barrier": 10.0}, "max_barrier must be at least 24.57"),
        ("f1tenth", L_HALL, {}, "lap_length_range must begin under"),
        ("drone-arena", Venue(box(0, 0, 30, 2)), {}, r"no room.*\(15, 1\)"),
        ("drone-arena", dataclasses.replace(L_HALL, ceiling=2.0), {}, "z_min must be at most 0.85"),
    ],
)
def test_a_venue_without_room_says_so(name, venue, knobs, words):
    with pytest.raises(ValueError, match=words):
        preset(name).with_values(venue=venue, **knobs)


@quietly
def test_a_hall_too_short_for_the_start_straight_shows_where():
    venue = Venue(box(0, 0, 6, 5))
    track = made(venue, num_envs=2)
    assert first_reasons(track) == [["venue"]] * 2
    place = rows(track, "center")[0][track.fail_index.numpy()[0], :2]
    assert spare(venue, shapely.Point(place)) < 0.25 + 0.7 + 0.42


@pytest.mark.parametrize(
    ("knobs", "words"),
    [
        ({"max_cones": 50}, "max_cones has no effect without a venue"),
        ({"venue_margin": 1.0}, "venue_margin has no effect without a venue"),
        ({"venue": L_HALL, "relax_iters": 3}, "relax_iters has no effect in a venue"),
        ({"venue": Venue(box(0, 0, 9, 9), start=(4, 2, 0)), "direction": "cw"}, "direction has no"),
    ],
)
def test_idle_knobs_are_pointed_out(knobs, words):
    with pytest.warns(ConfigWarning, match=words):
        TrackGenerator(TrackGenConfig(**knobs))
