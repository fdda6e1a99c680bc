import numpy as np
import pytest
import warp as wp

from tests.runtime import shapes
from tests.runtime.shapes import along, arrays_of, at, loop, make_track, on
from track_gen import GateGenConfig, GateGenerator
from track_gen.checkpoints import CheckpointSampler, CheckpointSet
from track_gen.progress import ProgressTracker
from track_gen.spawn import Spawner


def drive(tracker, path):
    """Each event over a ``[steps, envs, 3]`` path, as ``[steps, envs]``."""
    device = tracker.result.laps.device
    history = [arrays_of(tracker.update(on(device, points))) for points in np.asarray(path, "f4")]
    return {name: np.array([events[name] for events in history]) for name in history[0]}


def lane(track, laps, across=0.0):
    """The path at these shares of a lap, a share `across` of the way to the outer border."""
    paths = []
    for e, length in enumerate(track.length.numpy()):
        center, outer = loop(track, "center", e), loop(track, "outer", e)
        shares = np.asarray(laps)
        places = along(center, (shares if shares.ndim == 1 else shares[:, e]) * length)
        paths.append(at(center, places) + np.reshape(across, (-1, 1)) * at(outer - center, places))
    return np.stack(paths, 1)


def tracker_of(track, spacing=0.5, **options):
    ring = CheckpointSampler(track, spacing).result
    return ProgressTracker(ring, **options), ring.count.numpy()


@pytest.fixture
def tracks(device):
    track = shapes.generated(device, 128)
    assert track.valid.numpy().mean() > 0.95
    return track


@pytest.mark.parametrize("across", [0.98, -0.98, 0.98 * np.sin(np.arange(700) / 3)])
def test_no_path_on_the_road_misses_a_checkpoint(tracks, across):
    tracker, count = tracker_of(tracks, 0.3)
    events = drive(tracker, lane(tracks, np.linspace(-0.01, 1.99, 700), across))
    valid = tracks.valid.numpy() == 1
    assert np.array_equal(events["progress"][-1], 2 * count)
    assert np.array_equal(events["laps"][-1], 2 * valid)
    assert not events["wrong_way"].any()
    assert np.all(events["wrong_checkpoint"] == -1)
    assert not events["reversing"].any()
    length = tracks.length.numpy() * valid
    np.testing.assert_allclose(events["lap_distance"][-1], 2 * length, atol=0.02)
    gains = np.diff(events["lap_distance"], axis=0)[:, valid] / (2 * length[valid] / 699)
    assert gains.min() > 0.3
    assert gains.max() < 2


@pytest.mark.parametrize(("scale", "origin"), [(1, 0), (750, 5000)])
def test_hills_windings_and_far_tracks(device, scale, origin):
    centers = [shapes.blob(seed, 150, hills=0.4) * scale + origin for seed in range(4)]
    track = make_track(device, centers, [0.1 * scale] * 4)
    tracker, count = tracker_of(track, 0.2 * scale)
    path = lane(track, np.linspace(0, 0.999, 400), 0.98) * [1, 1, 0]  # a planar simulator
    events = drive(tracker, path)
    assert np.array_equal(events["progress"][-1], count)
    np.testing.assert_allclose(events["lap_distance"][-1], 0.999 * track.length.numpy(), rtol=1e-3)


def test_a_step_counts_every_checkpoint_that_it_crosses(tracks):
    tracker, count = tracker_of(tracks, 0.04)
    events = drive(tracker, lane(tracks, np.linspace(-0.001, 1.999, 81)))
    assert np.array_equal(events["progress"][-1], 2 * count)
    assert np.array_equal(events["num_passed"].sum(0), 2 * count)
    assert events["num_passed"].max() >= 3
    assert np.all(events["wrong_checkpoint"] == -1)
    valid = count > 0
    last = (events["next_checkpoint"][1:, valid] - 1) % count[valid]
    assert np.array_equal(events["checkpoint_passed"][1:, valid], last)


def test_stepping_exactly_onto_each_checkpoint(tracks):
    ring = CheckpointSampler(tracks, 0.08).result
    count, centres = ring.count.numpy(), shapes.rows(ring.position, 128)
    path = [centres[np.arange(128), k % np.maximum(count, 1)] for k in range(150)]
    assert np.all(drive(ProgressTracker(ring), path)["progress"][-1][count > 0] >= 149)


@pytest.mark.parametrize("across", [0.0, 0.9, -0.9])
@pytest.mark.parametrize("start", [0.0, -1e-4, 1e-4, 0.05 * 0.2])
def test_a_spawn_at_the_start_line_keeps_its_first_lap(tracks, start, across):
    tracker, _ = tracker_of(tracks)
    laps = np.linspace(0, 2, 300)[:, None] + start / tracks.length.numpy()
    events = drive(tracker, lane(tracks, laps, across))
    assert np.array_equal(events["laps"][-1], 2 * tracks.valid.numpy())
    assert not events["passed"][0].any()


def test_a_spawn_well_past_the_line_has_to_come_round_to_it(tracks):
    tracker, _ = tracker_of(tracks)
    assert not drive(tracker, lane(tracks, np.linspace(0.03, 0.99, 150)))["progress"].any()


def test_the_first_target_can_be_the_one_ahead(tracks):
    tracker, count = tracker_of(tracks, first_target="ahead")
    start, valid = np.random.default_rng(0).uniform(0, 1, 128), count > 0
    events = drive(tracker, lane(tracks, start + np.linspace(0, 2, 301)[:, None]))
    ahead = np.ceil(start * count)[valid] % count[valid]
    assert np.array_equal(events["next_checkpoint"][0, valid], ahead)
    assert np.array_equal(events["progress"][-1], 2 * count)
    assert np.array_equal(events["laps"][-1], 2 * valid)
    assert not events["laps"][100].any()


def test_rocking_over_the_start_line_earns_nothing(device):
    track = shapes.assorted(device)
    tracker, _ = tracker_of(track)
    laps = np.tile([-0.01, 0.0, 0.01, 0.0], 20)
    events = drive(tracker, lane(track, laps))
    assert events["progress"].max() == 1
    assert not events["laps"].any()
    assert np.all(events["reversing"][1:] == (np.diff(laps) < 0)[:, None])
    expected = (laps[:, None] + 0.01) * track.length.numpy()
    np.testing.assert_allclose(events["lap_distance"], expected, atol=1e-4)


def test_driving_backwards(device):
    track = shapes.assorted(device)
    tracker, count = tracker_of(track)
    events = drive(tracker, lane(track, np.linspace(0.02, -0.97, 200)))
    assert events["reversing"][1:].all()
    assert not events["progress"].any()
    assert np.all(events["wrong_way"].sum(0) == 1)
    assert np.array_equal((events["wrong_checkpoint"] >= 0).sum(0), count - 1)
    np.testing.assert_allclose(events["lap_distance"][-1], -0.99 * track.length.numpy(), rtol=1e-4)


def hairpin(device):
    """Two straights 0.21 apart, of a road 0.2 wide. It starts at (0, 0), towards +x."""
    angle, straight = np.linspace(-np.pi / 2, np.pi / 2, 12), np.arange(0, 2, 0.05)
    bend = np.c_[2 + 0.105 * np.cos(angle), 0.105 * (1 + np.sin(angle))]
    half = np.r_[np.c_[straight, 0 * straight], bend[:-1]]
    plan = np.r_[half, [2, 0.21] - half]
    return make_track(device, [np.c_[plan, np.zeros(len(plan))]], [0.1])


def test_the_other_leg_of_a_hairpin_fires_nothing(device):
    tracker, _ = tracker_of(hairpin(device), 1.5)
    drive(tracker, [[(0, 0, 0)], [(0.1, 0, 0)], [(np.nan,) * 3]])
    events = drive(tracker, [[(x, 0.12, 0)] for x in np.linspace(1.9, 1.4, 30)])
    assert events["next_checkpoint"].tolist() == [[1]] * 30
    assert not (events["passed"].any() or events["wrong_way"].any() or events["reversing"].any())
    assert np.all(events["wrong_checkpoint"] == -1)


def test_cutting_across_to_another_stretch_earns_no_distance(device):
    tracker, _ = tracker_of(hairpin(device))
    path = [[(1, y, 0)] for y in np.linspace(0, 0.21, 8)] + [[(0.9, 0.21, 0)]]
    events = drive(tracker, path)
    assert events["lap_distance"][-1, 0] == pytest.approx(0.1, abs=1e-5)
    assert not events["reversing"].any()


@pytest.mark.parametrize("step", [1e-3, 0.1, 3.0, 1000.0])
def test_a_gate_is_passed_only_through_its_opening_and_forwards(device, step):
    offsets = np.array([(0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)])
    through = np.r_[0.19 * offsets, 0.21 * offsets] + np.array([0, 0, 1])
    ring = CheckpointSet.from_gates(shapes.square_gates(device, 8))
    path = [through - [0.4 * step, 0, 0], through + np.array([0.6 * step, 0, 0])]
    assert drive(ProgressTracker(ring), path)["passed"][1].tolist() == [1] * 4 + [0] * 4
    backwards = drive(ProgressTracker(ring), path[::-1])
    assert not backwards["passed"].any()
    assert backwards["wrong_way"][1].tolist() == [1] * 4 + [0] * 4


@pytest.mark.parametrize(("generator", "direction"), [("bezier", 1), ("polar", 1), ("polar", -1)])
def test_laps_and_distance_through_gates(device, generator, direction):
    config = GateGenConfig(num_envs=64, device=device, generator=generator, gate_width=0.05)
    gates = GateGenerator(config).result
    valid, count = gates.valid.numpy() == 1, gates.count.numpy()
    centres = [loop(gates, "position", e) for e in range(64)]
    lap = np.array([np.linalg.norm(c - np.roll(c, 1, 0), axis=1).sum() for c in centres])
    spawner, start = Spawner(gates), np.random.default_rng(0).uniform(0, 1, 64)
    path = [
        spawner.place(on(device, (start + direction * laps) * lap, float)).position.numpy().copy()
        for laps in np.linspace(0, 2, 1200)
    ]
    events = drive(ProgressTracker(CheckpointSet.from_gates(gates), first_target="ahead"), path)
    assert np.mean(events["progress"][-1] == (direction > 0) * 2 * count * valid) > 0.98
    # At bezier's hairpins the path loops back through the gate, which counts as reversing.
    slack = 0.05 if generator == "bezier" else 0.001
    covered = events["lap_distance"][-1] / (2 * direction * lap)
    assert np.mean(np.abs(covered[valid] - 1) < slack) > 0.95
    assert abs(events["reversing"][1:, valid].mean() - (direction < 0)) < slack
    assert np.abs(np.diff(events["lap_distance"], axis=0) / (2 * lap / 1199)).max() < 8


def test_circling_a_post_earns_no_distance(device):
    angle = np.linspace(0, 6 * np.pi, 91) - 1
    path = np.c_[0.3 * np.sin(angle), 0.3 - 0.3 * np.cos(angle), 1 + 0 * angle][:, None]
    events = drive(ProgressTracker(CheckpointSet.from_gates(shapes.square_gates(device))), path)
    assert events["progress"][-1, 0] == 1
    distance = events["lap_distance"][:, 0]
    np.testing.assert_allclose(distance[60:], distance[30:61], atol=1e-5)


def test_backing_out_of_a_gate_loses_distance(device):
    path = [[(x, 0.1, 1)] for x in np.r_[-1:1:21j, 0.9:-1:20j]]
    events = drive(ProgressTracker(CheckpointSet.from_gates(shapes.square_gates(device))), path)
    assert events["reversing"][:, 0].tolist() == [0] * 21 + [1] * 20
    assert events["lap_distance"][-1, 0] == pytest.approx(0, abs=1e-6)


def test_rocking_in_a_lone_gate_earns_one_lap(device):
    gates = shapes.square_gates(device)
    gates.count.fill_(1)
    events = drive(
        ProgressTracker(CheckpointSet.from_gates(gates)), [[(-1, 0, 1)], [(1, 0, 1)]] * 5
    )
    assert events["laps"][-1, 0] == 1


def test_pauses_resets_and_invalid_envs(device):
    gates = shapes.square_gates(device, 5)
    tracker = ProgressTracker(CheckpointSet.from_gates(gates))
    before, beyond = np.tile([-1.0, 0, 1], (5, 1)), np.tile([1.0, 0, 1], (5, 1))
    paused = drive(tracker, [before, before * np.nan, beyond])
    assert not paused["passed"].any()
    assert np.isnan(paused["dist_to_next"][1]).all()
    assert drive(tracker, [before, beyond])["progress"][-1].tolist() == [1] * 5
    tracker.reset(on(device, [0, 7, 0, 0, 0], int))
    assert tracker.next_checkpoint_state.list() == [1, 0, 1, 1, 1]
    gates.generation.assign([0, 0, 1, 0, 0])
    gates.valid.assign([1, 1, 1, 0, 1])
    gates.count.assign([4, 4, 4, 4, 0])
    events = drive(tracker, [beyond])
    assert events["progress"][0].tolist() == [1, 0, 0, 1, 1]
    np.testing.assert_allclose(events["dist_to_next"][0], [41**0.5, 1, 1, 0, np.nan], 1e-6)
    with pytest.raises(ValueError, match="mask"):
        tracker.reset(wp.zeros(4, int, device))


def test_looping_back_through_a_hairpin_gate_loses_no_distance(device):
    config = GateGenConfig(num_envs=32, device=device, gate_width=0.14, gate_fit_frames=True)
    gates = GateGenerator(config).result
    centres = [loop(gates, "position", e) for e in range(32)]
    lap = np.array([np.linalg.norm(c - np.roll(c, 1, 0), axis=1).sum() for c in centres])
    spawner = Spawner(gates)
    path = [
        spawner.place(on(device, laps * lap, float)).position.numpy().copy()
        for laps in np.linspace(0, 2, 800)
    ]
    events = drive(ProgressTracker(CheckpointSet.from_gates(gates)), path)
    assert events["reversing"].any(axis=0).sum() > 16
    np.testing.assert_allclose(events["lap_distance"][-1], 2 * lap, rtol=0.02)
    # Making up a loss never runs ahead of the gates that were passed.
    for e, ring in enumerate(centres):
        legs = np.tile(np.linalg.norm(np.roll(ring, -1, 0) - ring, axis=1), 3)
        assert (
            events["lap_distance"][:, e] <= legs.cumsum()[events["progress"][:, e] - 1] + 1e-3
        ).all()


@pytest.mark.parametrize("steps", [1, 2, 3])
@pytest.mark.parametrize("generator", ["bezier", "polar"])
def test_distance_is_right_when_a_step_covers_a_whole_leg(device, generator, steps):
    config = GateGenConfig(num_envs=32, device=device, generator=generator, gate_width=0.05)
    gates = GateGenerator(config).result
    valid, paths, wanted = gates.valid.numpy() == 1, [], []
    for e in range(32):
        order = np.arange(26) % gates.count.numpy()[e]
        centres, nudge = loop(gates, "position", e)[order], 1e-3 * loop(gates, "forward", e)[order]
        shares = np.linspace(0, 1, steps + 1)[:, None, None]
        legs = (centres + nudge)[:-1] * (1 - shares) + (centres - nudge)[1:] * shares
        paths.append(np.r_[(centres - nudge)[:1], legs.transpose(1, 0, 2).reshape(-1, 3)])
        wanted.append(np.linalg.norm(np.diff(centres, axis=0), axis=1).cumsum())
    events = drive(ProgressTracker(CheckpointSet.from_gates(gates)), np.stack(paths, 1))
    assert valid.mean() > 0.7 and np.all(events["progress"][-1, valid] == 25)
    arrivals = events["lap_distance"][steps + 1 :: steps + 1]
    slack = 0.002 if steps == 1 else 0.015  # a hairpin's loss is made up without a jump
    np.testing.assert_allclose(arrivals[:, valid], np.transpose(wanted)[:, valid], atol=slack)
