"""Relatives are measured here with NumPy alone, on parents that another generator made."""

from dataclasses import replace

import numpy as np
import pytest
import shapely

from tests.io.halls import FLOOR, OUTLINE, ROUND, SQUARE
from track_gen import TrackGenConfig, cli, io, settings, sim
from track_gen.venue import Venue

HALL = Venue(OUTLINE, [SQUARE.exterior.coords, ROUND.exterior.coords])
IN_HALL = settings.preset("f1tenth-hall").with_values(venue=HALL, num_envs=1)


def even(line, count=512):
    points = np.r_[line[:, :2], line[:1, :2]] @ [1, 1j]
    along = np.r_[0, np.cumsum(abs(np.diff(points)))]
    points = np.interp(np.linspace(0, along[-1], count, endpoint=False), along, points)
    return points - points.mean()


def apart(a, b):
    """In radii, after the best shift, turn, scale, start, mirror and direction."""
    a, b = (z / np.linalg.norm(z) for z in (even(a), even(b)))
    ways = b, b[::-1], b.conj(), b.conj()[::-1]
    best = max(abs(np.fft.ifft(np.fft.fft(a) * np.fft.fft(q).conj())).max() for q in ways)
    return np.sqrt(max(1 - best**2, 0))


def character(line):
    z = even(line, 128)  # coarser than the road's own points, whose vertices are no corners
    edges = np.roll(z, -1) - z
    turns = abs(np.angle(edges / np.roll(edges, 1)))
    compactness = 2 * np.pi * abs((z.conj() * edges).imag.sum()) / abs(edges).sum() ** 2
    return np.array([compactness, turns.sum() / (2 * np.pi), (turns * len(z) < 5).mean()])


def roads(made):
    return io.courses_of(made.build().result)


@pytest.fixture(scope="module")
def parents():
    return roads(settings.preset("club").with_values(num_envs=24))


@pytest.mark.parametrize("number", [0, 1, 2])
def test_by_default_they_are_relatives_and_no_copies(parents, number, device):
    parent = parents[number]
    children = roads(io.settings_like(parent, num_envs=16, device=device))
    assert all(child.valid for child in children)
    distances = [apart(child.center, parent.center) for child in children]
    assert min(distances) > 0.1 and max(distances) < 0.3
    assert min(apart(children[0].center, other.center) for other in children[1:]) > 0.05
    for child in children:
        assert child.length == pytest.approx(parent.length, rel=0.07)
        assert child.width == pytest.approx(parent.width, rel=0.05)
    ours, others = (np.array([character(r.center) for r in some]) for some in (children, parents))
    near, far = (abs((v - others[number]) / others.std(0)).mean() for v in (ours, others))
    assert near < 0.4 * far


def test_the_knob_goes_from_copies_to_new_layouts(parents):
    def median(variation):
        children = roads(io.settings_like(parents[0], num_envs=8, like_variation=variation))
        return np.median([apart(child.center, parents[0].center) for child in children])

    distances = [median(variation) for variation in (0, 0.2, 0.5, 1)]
    assert distances[0] < 0.01 and distances[-1] > 0.3 and (np.diff(distances) > 0.05).all()


def test_each_of_a_collection_has_children_and_the_batch_does_not_matter(parents):
    alike = io.settings_like(parents[:3], num_envs=18, like_variation=0.2)
    children = roads(alike)
    nearest = [np.argmin([apart(c.center, p.center) for p in parents[:6]]) for c in children]
    assert set(nearest) == {0, 1, 2}
    (alone,) = io.courses_of(alike.with_values(num_envs=1).build(first=7).result)
    np.testing.assert_array_equal(alone.center, children[7].center)


def test_a_base_gives_its_road_and_rules(parents):
    hall = io.settings_like(parents[0], settings.preset("f1tenth-hall"), num_envs=16)
    assert hall.config.advice() == []
    valid = [road for road in roads(hall) if road.valid]
    assert len(valid) >= 14
    for road in valid:
        assert road.width == pytest.approx(1.4, rel=1e-3)
        assert (np.ptp(np.r_[road.left, road.right][:, :2], axis=0) <= [20, 12]).all()


def test_the_command_stores_what_makes_them_again_without_the_file(parents, tmp_path):
    (path,) = io.save(parents[0], tmp_path / "parent.csv", "centerline")
    out = tmp_path / "out"
    options = ["-n", "3", "--format", "centerline", "--set", "like_variation=0.3"]
    assert cli.main(["generate", "--like", str(path), "--out", str(out), *options]) == 0
    path.unlink()
    stored = io.load_settings(out / "manifest.json")
    assert stored.config.like_variation == 0.3
    settings.save(stored, tmp_path / "like.toml")
    assert settings.load(tmp_path / "like.toml") == stored
    for written, again in zip(io.read(out), roads(stored), strict=False):
        assert apart(written.center, again.center) < 0.005


def fitting(made, least):
    valid = [road for road in roads(made) if road.valid]
    assert len(valid) >= least
    assert all(FLOOR.buffer(-0.249).contains(road.outline()) for road in valid)
    return valid


def test_in_a_venue_they_run_near_their_parent_by_the_knob(device):
    (parent,) = roads(IN_HALL)
    line, medians = shapely.LinearRing(parent.center[:, :2]), []
    for variation, furthest in (0, 0.15), (0.25, 0.7), (0.5, 1.3), (1, 3):
        alike = io.settings_like(
            parent, IN_HALL, num_envs=8, like_variation=variation, device=device
        )
        assert alike.config.advice() == []
        children = fitting(alike, 7)
        for child in children:
            assert child.length == pytest.approx(parent.length, rel=0.1)
            assert line.distance(shapely.points(child.center[:, :2])).mean() < furthest
        turns = np.median([character(child.center)[1] for child in children])
        assert turns == pytest.approx(character(parent.center)[1], rel=0.12), "no ripples"
        medians.append(np.median([apart(child.center, parent.center) for child in children]))
    assert medians[0] < 0.02 and 0.1 < medians[2] < 0.25 and (np.diff(medians) > 0.04).all()


def test_in_a_venue_the_rules_and_the_start_still_hold():
    (parent,) = roads(IN_HALL)
    alike = io.settings_like(parent, IN_HALL, num_envs=8)
    laps = 0.85 * parent.length, 0.9 * parent.length
    for child in fitting(alike.with_values(lap_length_range=laps), 6):
        assert laps[0] <= child.length <= laps[1] and apart(child.center, parent.center) < 0.3
    assert max(c.length for c in fitting(alike.with_values(max_barrier=2 * laps[1]), 6)) < laps[1]
    (thrifty,) = roads(few_cones := IN_HALL.with_values(max_cones=125))
    fitting(io.settings_like(thrifty, few_cones, num_envs=8), 6)
    for child in fitting(alike.with_values(venue=replace(HALL, start=(12, 2.5, 0))), 6):
        np.testing.assert_allclose(child.center[0, :2], (12, 2.5), atol=0.03)
        assert child.center[1, 0] > 12 and apart(child.center, parent.center) < 0.3


def test_a_parent_from_elsewhere_is_fitted_into_the_venue(parents):
    for child in fitting(io.settings_like(parents[0], IN_HALL, num_envs=6), 5):
        assert apart(child.center, parents[0].center) < 0.3 and child.length > 45


def test_the_command_keeps_a_parent_s_width_and_lap_in_a_venue(tmp_path, capsys):
    (parent,) = roads(IN_HALL.with_values(half_width=0.5))
    (path,) = io.save(parent, tmp_path / "parent.csv", "centerline")
    settings.save(IN_HALL, hall := tmp_path / "hall.toml")
    options = ["--like", path, "--venue", hall, "-n", 3, "--out", tmp_path / "out"]
    assert cli.main(["generate", "--format", "centerline", *map(str, options)]) == 0
    assert capsys.readouterr().err == ""
    for child in io.read(tmp_path / "out"):
        assert (child.width, child.length) == pytest.approx((1.0, parent.length), rel=0.1)
        assert FLOOR.contains(child.outline()) and apart(child.center, parent.center) < 0.3


def test_cars_train_on_them(parents):
    env = sim.CarEnv(io.settings_like(parents[0]), 2)
    np.testing.assert_allclose(env.course.result.length.numpy(), parents[0].length, rtol=0.07)
    pilot = env.autopilot()
    for _ in range(200):
        result = env.step(pilot.act())
        assert not result.crashed.numpy().any()
    assert result.distance.numpy().min() > 20


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Spa.csv", "track 1 must be a heading and then"),
        ("0 1,180 1,180; 0 1,90 1,90", "track 2 must turn by 360° in all; got 180"),
        ("0 1,180 -1,180", "lengths above 0"),
        ("0 1,nan", "finite"),
    ],
)
def test_bad_text_is_refused_by_name(text, cause):
    with pytest.raises(ValueError, match=cause):
        TrackGenConfig(generator="like", like_tracks=text)


def test_what_has_no_relatives_is_refused_by_name(parents):
    small = roads(settings.preset("f1tenth").with_values(num_envs=1))
    gates = roads(settings.preset("drone-arena").with_values(num_envs=1))
    mixed = parents[:1] + small
    for tracks, cause in (([], "1 to 200"), (mixed, "one width"), (gates, "no track")):
        with pytest.raises(ValueError, match=cause):
            io.settings_like(tracks)


def test_a_lap_that_is_thousands_of_widths_across_has_valid_relatives(tmp_path):
    turn = np.arange(2500) * 2 * np.pi / 2500
    line = (4000 + 400 * np.sin(5 * turn)) * np.exp(1j * turn)
    np.savetxt(tmp_path / "mountain.csv", np.c_[line.real, line.imag, 0 * turn + 8], delimiter=",")
    relatives = io.settings_like(tmp_path / "mountain.csv", num_envs=2).build().result
    assert relatives.valid.numpy().all()
