"""Everything that asks where on the road a point is, against shapely and against the others."""

import numpy as np
import pytest
import shapely
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

from tests.runtime.shapes import blob, loop, make_track, on
from track_gen import sim
from track_gen.checkpoints import CheckpointSampler
from track_gen.heightfield import HeightFieldBaker
from track_gen.localize import TrackLocalizer
from track_gen.progress import ProgressTracker
from track_gen.spawn import Spawner

ENVS = 24


def random_roads(device, seed, hills):
    """Either winding, a radius of 1 to 1,000, and up to five radii from the origin."""
    rng = np.random.default_rng(seed)
    size = 10 ** rng.uniform(0, 3, ENVS)
    loops = [blob(ENVS * seed + e, rng.integers(150, 400), hills) for e in range(ENVS)]
    centers = [(c + rng.uniform(-5, 5, 3)) * k for c, k in zip(loops, size, strict=True)]
    return make_track(device, centers, 0.1 * size), size, rng


def by_shapely(track, points):
    """The distance along the centerline, the offset to the right, and the height: in plan view."""
    rows = []
    for e, point in enumerate(shapely.points(points[:, :2])):
        ring = shapely.LinearRing(loop(track, "center", e))
        side = -1 if shapely.Polygon(ring).contains(point) == ring.is_ccw else 1
        along = ring.project(point)
        rows.append((along, side * ring.distance(point), ring.interpolate(along).z))
    return np.transpose(rows)


def apart(a, b, lap):
    return np.abs((a - b + lap / 2) % lap - lap / 2)


@pytest.mark.parametrize("seed", range(3))
def test_spawning_localization_progress_and_cars_agree_on_the_place(device, seed):
    track, size, rng = random_roads(device, seed, hills=0.0)
    lap, spawner, car = track.length.numpy(), Spawner(track), sim.Car(ENVS, track=track)
    localizers = TrackLocalizer(track), TrackLocalizer(track, warm_window=40)
    tracker = ProgressTracker(CheckpointSampler(track, 1e4).result.clone())
    asked = (rng.uniform(-2, 2, ENVS) + rng.uniform(-0.03, 0.08, (60, ENVS)).cumsum(0)) * lap
    for s in asked:
        n = rng.uniform(-0.09, 0.09, ENVS) * size
        poses = spawner.place(on(device, s, float), on(device, n, float))
        along, right, _ = by_shapely(track, poses.position.numpy())
        # Off the line, the nearest point is up to the offset times half a corner's angle away.
        assert (apart(along, s, lap) < 0.06 * np.abs(n) + 1e-5 * size).all()
        assert right / size == pytest.approx(n / size, abs=2e-4)
        for localizer in localizers:
            frame = localizer.query(poses.position)
            assert np.median(apart(frame.s.numpy(), along, lap) / size) < 1e-5
            assert (apart(frame.s.numpy(), s, lap) < 0.06 * np.abs(n) + 1e-5 * size).all()
            assert frame.n.numpy() / size == pytest.approx(right / size, abs=1e-5)
        covered = tracker.update(poses.position).lap_distance.numpy()
        assert covered / size == pytest.approx((s - asked[0]) / size, abs=5e-4)
        for e, segment in enumerate(car.reset(spawn_points=poses).segment.numpy()):
            start, end = np.r_[loop(track, "arclen", e), lap[e]][segment : segment + 2]
            assert apart((start + end) / 2, s[e], lap[e]) < 0.51 * (end - start)


@pytest.mark.parametrize("seed", range(3))
def test_spawning_localization_cars_and_the_heightfield_agree_on_the_surface(device, seed):
    track, size, rng = random_roads(device, seed, hills=0.05)
    lap, spawner, car = track.length.numpy(), Spawner(track), sim.Car(ENVS, track=track)
    localizer, field = TrackLocalizer(track), HeightFieldBaker(track, 128).result
    lo, hi, grids = field.lo.numpy(), field.hi.numpy(), field.height.numpy().reshape(-1, 128, 128)

    def set_down(points):
        return car.reset(spawn_points={"position": points, "orientation": [[0, 0, 0, 1]] * ENVS})

    for _ in range(10):
        s, n = rng.uniform(0, lap), rng.uniform(-0.09, 0.09, ENVS) * size
        poses = spawner.place(on(device, s, float), on(device, n, float))
        points = poses.position.numpy().copy()
        texels = ((points[:, :2] - lo) / (hi - lo) * 128 - 0.5)[:, ::-1, None]
        heights = {
            "shapely": by_shapely(track, points)[2],
            "field": [map_coordinates(*at, order=1)[0] for at in zip(grids, texels, strict=True)],
            "localizer": points[:, 2] - localizer.query(poses.position).n_up.numpy(),
            "car": set_down(points + size[:, None] * [0, 0, 0.05]).position.numpy()[:, 2],
        }
        for name, height in heights.items():
            assert np.abs((height - points[:, 2]) / size).max() < 6e-4, name
        nose = Rotation.from_quat(car.state.orientation.numpy()).apply([1, 0, 0])
        step = size[:, None] * [0.01, 0, 0]
        ahead, behind = (set_down(points + k * step).position.numpy()[:, 2].copy() for k in (1, -1))
        assert nose[:, 2] / nose[:, 0] == pytest.approx((ahead - behind) / (0.02 * size), abs=0.02)


def test_an_environment_counts_the_distance_that_a_tracker_does(device):
    env = sim.CarEnv("hills", 8, observe=["lane", "lap"], new_courses=False, device=device)
    track, pilot, position = env.course.result, env.autopilot(), env.vehicle.state.position
    tracker = ProgressTracker(CheckpointSampler(track, 1.0).result, position)
    localizer, lap = TrackLocalizer(track, position=position), track.length.numpy()
    tracker.update()
    while (env.result.laps.numpy() < 1).any():
        result, frame = env.step(pilot.act()), localizer.query()
        assert not result.done.numpy().any()
        covered = tracker.update().lap_distance.numpy()
        assert result.distance.numpy() == pytest.approx(covered, abs=5e-4)
        left, _, _, _, share = env.observe().numpy().T
        assert -left == pytest.approx(frame.n.numpy(), abs=2e-3)
        assert apart(share * lap, frame.s.numpy(), lap).max() < 5e-3


def test_repeated_points_change_no_place(device):
    center = blob(0, 100)
    track = make_track(
        device, [center, np.repeat(center, 1 + (np.arange(100) % 3 == 0), 0)], [0.1] * 2
    )
    spawner, localizer = Spawner(track), TrackLocalizer(track)
    tracker = ProgressTracker(CheckpointSampler(track, 0.5).result)
    for s in np.linspace(0, 8, 200):
        position = spawner.place(s).position
        assert tracker.update(position).lap_distance.numpy() == pytest.approx([s, s], abs=1e-4)
        assert apart(localizer.query(position).s.numpy(), s, track.length.numpy()).max() < 1e-4
