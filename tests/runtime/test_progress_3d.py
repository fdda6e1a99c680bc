"""Progress, checkpoints, localization and spawning on banked, open and crossing roads."""

import dataclasses

import numpy as np
import pytest
import warp as wp
from scipy.spatial.transform import Rotation

from tests import roads3d
from tests.runtime.shapes import on, rows, square_gates
from track_gen import io
from track_gen.checkpoints import CheckpointSampler, CheckpointSet
from track_gen.localize import TrackLocalizer
from track_gen.progress import ProgressTracker
from track_gen.results import HasBand
from track_gen.spawn import Spawner
from track_gen.tools import Component, ComponentContext

ROADS = [
    roads3d.banked_circle(),
    roads3d.figure_eight(headroom=0.6, bank=0.2),
    roads3d.stage(bank=0.25),
    roads3d.skidpad(),
]
CIRCLE, EIGHT, STAGE, SKIDPAD = range(4)


def batch(roads=ROADS, device="cpu"):
    track = io.batch_of(roads, device)
    track.valid.fill_(1)
    return track


def arcs_of(road):
    line = np.vstack([road.center, road.center[: int(road.closed)]])
    return np.r_[0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))]


def surface(road, s, left=0.0):
    """The point that is `s` along the road, and the share `left` of the way to the left border."""
    arcs = arcs_of(road)
    index = np.arange(len(arcs)) % len(road.center)
    s = s % arcs[-1] if road.closed else s
    center, border = (
        np.array([np.interp(s, arcs, line[index, axis]) for axis in range(3)])
        for line in (road.center, road.left)
    )
    return center + left * (border - center)


def test_checkpoints_of_an_open_road_run_from_its_start_to_its_finish(device):
    sampler = CheckpointSampler(batch(device=device), 2.0)
    ring = sampler.result
    assert ring.open.numpy().tolist() == [0, 0, 1, 1]
    for e in (STAGE, SKIDPAD):
        length = arcs_of(ROADS[e])[-1]
        distances = np.linspace(0, length, round(length / 2) + 1)
        assert ring.count.numpy()[e] == len(distances)
        expected = [surface(ROADS[e], s) for s in distances]
        assert rows(ring.position, 4)[e, : len(distances)] == pytest.approx(
            np.array(expected), abs=1e-4
        )
    few = CheckpointSampler(batch(device=device), 2.0, 5)
    assert few.truncated.numpy().all()
    assert rows(few.result.position, 4)[STAGE, 4] == pytest.approx(
        ROADS[STAGE].center[-1], abs=1e-5
    )


@pytest.mark.parametrize(("steps", "cloned"), [(97, True), (500, False)])
def test_a_weaving_drive_passes_each_checkpoint_once_and_never_jumps(steps, cloned):
    track = batch()
    ring = CheckpointSampler(track, 2.5).result
    tracker = ProgressTracker(ring.clone() if cloned else ring)
    localizer = TrackLocalizer(track, warm_window=150)
    lengths = np.array([arcs_of(road)[-1] for road in ROADS])
    passed = np.zeros(4, int)
    for share in np.linspace(0, 0.9999, steps):
        points = [
            surface(r, share * n, 0.8 * np.sin(90 * share))
            for r, n in zip(ROADS, lengths, strict=True)
        ]
        points = on("cpu", np.add(points, [0, 0, 0.05]))
        events = tracker.update(points)
        passed += events.num_passed.numpy()
        assert events.lap_distance.numpy() == pytest.approx(share * lengths, abs=0.05)
        off = np.abs(localizer.query(points).s.numpy() - share * lengths)
        assert np.minimum(off, np.abs(lengths - off)).max() < 0.12
        assert (events.wrong_checkpoint.numpy() == -1).all() and not events.wrong_way.numpy().any()
    assert (ring.count.numpy() - passed).tolist() == [0, 0, 1, 1]
    assert events.laps.numpy().tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("first_target", ["start", "ahead"])
def test_a_finish_is_one_lap_once(device, first_target):
    road = roads3d.ribbon(np.arange(21.0)[:, None] * [1, 0, 0], 1.0, closed=False)
    ring = CheckpointSampler(batch([road], device), 5.0).result
    tracker = ProgressTracker(ring, first_target=first_target)
    start, before = (-0.7, 0) if first_target == "start" else (12.0, 3)
    seen = []
    for x in (start, 19.0, 21.0, 18.0, 21.5, -1.0, 21.0):
        e = tracker.update(on(device, [[x, 0.3, 0]]))
        fields = e.laps, e.progress, e.checkpoint_passed, e.next_checkpoint, e.lap_distance
        seen.append(tuple(round(float(field.numpy()[0]), 3) for field in fields))
    begun = max(start, 0)
    assert seen[:3] == [
        (0, 0, -1, before, 0),
        (0, 4 - before, 3, 4, 19 - begun),
        (1, 5 - before, 4, 4, 20 - begun),
    ]
    assert set(seen[3:]) == {(1, 5 - before, -1, 4, 20 - begun)}
    assert e.dist_to_next.numpy()[0] == 0
    tracker.reset(wp.ones(1, int, device))
    assert tracker.update(on(device, [[-0.5, 0, 0]])).laps.numpy()[0] == 0


def test_open_checkpoints_without_a_road_end_at_their_last():
    gates = square_gates("cpu", width=2.0)
    ring = dataclasses.replace(CheckpointSet.from_gates(gates), open=wp.ones(1, int, "cpu"))
    centres, forward = rows(gates.position, 1)[0, :4], rows(gates.forward, 1)[0, :4]
    tracker = ProgressTracker(ring)
    for k in [0, 1, 2, 3] * 2:
        for ahead in (-0.01, 0.01):
            events = tracker.update(on("cpu", [centres[k] + ahead * forward[k]]))
    assert (events.laps.numpy()[0], events.progress.numpy()[0]) == (1, 4)
    assert events.lap_distance.numpy()[0] == pytest.approx(3 * np.hypot(5, 5), abs=0.02)


def test_leaving_the_road_under_a_bridge_neither_climbs_it_nor_passes_its_checkpoints():
    road = ROADS[EIGHT]
    length = arcs_of(road)[-1]
    low, high = (surface(road, share * length) for share in (0.24, 0.74))
    under = (road.center[300] - road.center[299]) * [1, 1, 0]
    under /= np.linalg.norm(under)
    tracker = ProgressTracker(CheckpointSampler(batch([road]), 0.5).result, first_target="ahead")
    assert low[2] < 0.01 < 0.59 < high[2]
    tracker.update(on("cpu", [low]))
    for aside in np.r_[np.linspace(0, 3, 20), np.linspace(3, 0, 20)]:
        events = tracker.update(on("cpu", [under * aside]))
        assert events.lap_distance.numpy()[0] == pytest.approx(np.linalg.norm(low), abs=0.1)
        assert events.wrong_checkpoint.numpy()[0] == -1 or aside == 0


def test_an_agent_that_pauses_on_a_skidpad_keeps_its_lap():
    road = ROADS[SKIDPAD]
    length = arcs_of(road)[-1]
    tracker = ProgressTracker(CheckpointSampler(batch([road]), 3.0).result)
    for k, s in enumerate(np.linspace(0, length, 400)):
        point = np.add(surface(road, s), [0, 0.1 * (k == 399), 0])
        events = tracker.update(on("cpu", [point]))
        if k % 50 == 25:
            tracker.update(on("cpu", [[np.nan] * 3]))
            tracker.update(on("cpu", [point]))
    assert events.laps.numpy()[0] == 1
    assert events.lap_distance.numpy()[0] == pytest.approx(length, abs=0.01)


def test_spawned_poses_lie_on_the_surface_and_are_located_there(device):
    roads, rng = ROADS[:3], np.random.default_rng(0)
    track = batch(roads, device)
    spawner, localizer = Spawner(track), TrackLocalizer(track)
    lengths = np.array([arcs_of(road)[-1] for road in roads])
    for share in (0.25, 0.75, *rng.uniform(0.02, 0.95, 20)):
        s, left = share * lengths, rng.uniform(-0.9, 0.9)
        offset = -left * np.array([road.half_width[0] for road in roads])
        poses = spawner.place(on(device, s, wp.float32), on(device, offset, wp.float32))
        frame, axes = localizer.query(poses.position), Rotation.from_quat(poses.orientation.numpy())
        for e, road in enumerate(roads):
            assert poses.position.numpy()[e] == pytest.approx(surface(road, s[e], left), abs=0.01)
            across = surface(road, s[e], 1) - surface(road, s[e])
            normal = np.cross(surface(road, s[e] + 0.2) - surface(road, s[e] - 0.2), across)
            assert axes[e].apply([0, 0, 1]) == pytest.approx(
                normal / np.linalg.norm(normal), abs=0.01
            )
            bank = np.arctan2(across[2], np.hypot(*across[:2]))
            assert frame.bank.numpy()[e] == pytest.approx(bank, abs=0.005)
            assert frame.n.numpy()[e] == pytest.approx(offset[e] / np.cos(bank), abs=0.01)
        assert frame.s.numpy() == pytest.approx(s, abs=0.08)
        assert frame.n_up.numpy() == pytest.approx(0, abs=0.01)


def test_spawning_stays_on_an_open_road_and_short_of_its_finish():
    road = roads3d.ribbon(np.arange(21.0)[:, None] * [1, 0, 0], 1.0, closed=False)
    distances = on("cpu", [-50, -0.4, 0, 7, 20, 47], wp.float32)
    poses = Spawner(batch([road] * 6)).place(distances)
    assert poses.position.numpy()[:, 0] == pytest.approx([-1, -0.4, 0, 7, 18, 18])


def test_a_component_that_needs_loops_refuses_an_open_road():
    class Laps(Component):
        name, requires = "laps", (HasBand,)

    track = batch()
    with pytest.raises(ValueError, match=r"'laps' has topology='closed'.*open road in env 2"):
        ComponentContext(track.layout).add(Laps(), track)
    loops = batch(ROADS[:2])
    assert ComponentContext(loops.layout).add(Laps(), loops).layout == loops.layout
