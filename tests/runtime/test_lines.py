"""Props, checkpoints, heightfields, localization, speeds and spawn poses against plain NumPy."""

import numpy as np
import pytest
import shapely
import warp as wp
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation

from tests.runtime import shapes
from tests.runtime.shapes import along, assorted, at, loop, make_track, on, rows, unit
from track_gen.checkpoints import CheckpointSampler
from track_gen.exec import CaptureError
from track_gen.heightfield import HeightFieldBaker
from track_gen.localize import CourseLine, TrackLocalizer, curvature, speed_profile
from track_gen.props import PropSampler
from track_gen.spawn import Spawner


def spans_of(points):
    return np.linalg.norm(np.roll(points, -1, 0) - points, axis=1)


def stops(points, spacing, capacity):
    perimeter = spans_of(points).sum()
    count = int(np.clip(round(perimeter / spacing), 3, capacity))
    return along(points, np.arange(count) * perimeter / count), perimeter / count


def assert_row(array, e, expected, num_envs=6, atol=2e-5):
    row = rows(array, num_envs)[e]
    np.testing.assert_allclose(row[: len(expected)], expected, atol=atol)
    assert np.isnan(row[len(expected) :]).all()


@pytest.mark.parametrize("mode", ["points", "segments"])
@pytest.mark.parametrize(("spacing", "slots"), [(0.13, None), (0.13, 9), (50.0, None)])
def test_props(device, mode, spacing, slots):
    track = assorted(device)
    sampler = PropSampler(track, spacing, "inner", mode, slots)
    sampler.result.position.fill_(7.0)
    props = sampler.sample()
    for e in range(6):
        border = loop(track, "inner", e)
        places, step = stops(border, spacing, sampler.max_props)
        points, length = at(border, places), np.full(len(places), step)
        edges = at(border, np.floor(places) + 1) - at(border, np.floor(places))
        if mode == "segments":
            edges = np.roll(points, -1, 0) - points
            points, length = points + edges / 2, np.linalg.norm(edges, axis=1)
        assert_row(props.position, e, points)
        assert_row(props.length, e, length)
        assert_row(props.tangent, e, unit(edges[:, :2]))
        assert_row(props.yaw, e, np.arctan2(edges[:, 1], edges[:, 0]))
        assert props.step.list()[e] == pytest.approx(step)
        assert (props.count.list()[e], props.truncated.list()[e]) == (len(places), slots == 9)


def test_checkpoints(device):
    track = assorted(device)
    sampler = CheckpointSampler(track, 0.37)
    assert sampler.max_checkpoints == np.ceil(1.5 * track.length.numpy().max() / 0.37)
    ring = sampler.result.clone()
    for e in range(6):
        center = loop(track, "center", e)
        places, step = stops(center, 0.37, 99)
        for name, line in (("position", "center"), ("left", "inner"), ("right", "outer")):
            assert_row(getattr(ring, name), e, at(loop(track, line, e), places))
        assert_row(ring.tangent, e, unit(at(center, places // 1 + 1) - at(center, places // 1)))
        assert_row(ring.up_half, e, np.full(len(places), np.float32(1e30)))
        assert sampler.step.list()[e] == pytest.approx(step)


def test_an_invalid_env_reads_as_empty(device):
    track = assorted(device)
    props, ring = PropSampler(track, 0.2), CheckpointSampler(track, 0.5)
    baker, localizer = HeightFieldBaker(track, 9), TrackLocalizer(track)
    track.valid.zero_()
    assert not props.sample().count.numpy().any()
    assert not (ring.sample().count.numpy().any() or ring.result.valid.numpy().any())
    frame = localizer.query(on(device, np.zeros((6, 3))))
    assert frame.segment.list() == [-1] * 6
    assert baker.bake().lo.numpy().tolist() == [[-1, -1]] * 6
    for empty in (
        *(props.result.position, ring.result.left, ring.step, baker.result.height, frame.s),
        *(curvature(track), speed_profile(track, 1, 1, 1, 1), Spawner(track).place().position),
    ):
        assert np.isnan(empty.numpy()).all()
    with pytest.raises(ValueError, match="no env has a valid track"):
        PropSampler(track, 0.2)


def test_heightfield(device):
    track = assorted(device)
    field = HeightFieldBaker(track, 43, padding=0.3).bake().clone()
    for e in range(6):
        outer, center = loop(track, "outer", e)[:, :2], loop(track, "center", e)
        lo, hi = outer.min(0) - 0.3, outer.max(0) + 0.3
        texels = lo + (np.stack(np.meshgrid(*[np.arange(43)] * 2), -1) + 0.5) / 43 * (hi - lo)
        line = shapely.LineString(np.r_[center, center[:1]])
        feet = shapely.line_interpolate_point(line, line.project(shapely.points(texels)))
        wrong = np.abs(rows(field.height, 6)[e] - shapely.get_z(feet).ravel()) > 1e-4
        assert wrong.sum() <= 2  # a texel can be equally far from two stretches


def project(center, points):
    """The nearest segment in space, and the distance to it and along the line."""
    edges, spans = np.roll(center, -1, 0) - center, spans_of(center)
    offsets = points[:, None] - center
    share = np.clip(np.sum(offsets * edges, -1) / spans**2, 0, 1)
    gaps = np.linalg.norm(offsets - share[..., None] * edges, axis=-1)
    segment, each = gaps.argmin(1), np.arange(len(points))
    s = (np.cumsum(spans) - spans)[segment] + share[each, segment] * spans[segment]
    return segment, share[each, segment], gaps.min(1), s


@pytest.mark.parametrize(("scale", "origin"), [(1, 0), (750, 5000)])
@pytest.mark.parametrize("seed", [0, 1])
def test_localizer(device, scale, origin, seed):
    center = (shapes.blob(seed, 203, hills=0.2) * scale + origin).astype("f4").astype(float)
    rng = np.random.default_rng(seed)
    points = (rng.choice(center, 400) + rng.normal(size=(400, 3)) * 0.15 * scale).astype("f4")
    track = make_track(device, [center] * 400, [0.1 * scale] * 400)
    got = shapes.arrays_of(TrackLocalizer(track).query(on(device, points)))
    segment, share, gap, s = project(center, points)
    lap = track.length.numpy()[0]
    assert np.all((got["s"] >= 0) & (got["s"] < lap))
    assert np.quantile(np.abs((got["s"] - s + lap / 2) % lap - lap / 2), 0.99) < 1e-5 * scale
    np.testing.assert_allclose(np.hypot(got["n"], got["n_up"]), gap, atol=1e-5 * scale)
    tangent = unit(np.roll(center, -1, 0) - center)[segment]
    right = unit(np.cross(tangent, [0, 0, 1]))
    offset = points - at(center, segment + share)
    inside = (share > 0) & (share < 1) & (got["segment"] == segment)
    assert inside.mean() > 0.7
    for name, axis in (("n", right), ("n_up", np.cross(right, tangent))):
        expected = np.sum(offset * axis, 1)
        np.testing.assert_allclose(got[name][inside], expected[inside], atol=1e-5 * scale)


def test_a_warm_localizer_is_exact_until_the_agent_jumps(device):
    track = assorted(device)
    position = wp.zeros(6, wp.vec3f, device)
    warm, cold = TrackLocalizer(track, 3, position), TrackLocalizer(track, position=position)
    lines = [loop(track, "inner", e) for e in range(6)]

    def agree(place):
        position.assign(np.float32([at(line, np.array(place)) for line in lines]))
        return shapes.bits_of(warm.query()) == shapes.bits_of(cold.query())

    assert all(agree(place) for place in np.arange(0, 140, 0.5))
    assert not agree(155.0)
    warm.reset(wp.ones(6, int, device))
    assert agree(155.0)
    track.generation.fill_(1)
    assert agree(170.0)
    position.fill_(np.nan)
    assert warm.query().segment.list() == [-1] * 6
    assert agree(10.0)


@pytest.mark.parametrize("window", [0, 2, 70])
def test_curvature(device, window):
    track = assorted(device)
    kappa = curvature(track, window)
    for e in range(6):
        onward = np.roll(loop(track, "center", e), -1, 0) - loop(track, "center", e)
        into, spans = np.roll(onward, 1, 0), np.linalg.norm(onward, axis=1)
        turn = np.arctan2(np.cross(into, onward)[:, 2], np.sum(into * onward, 1))
        raw = 2 * turn / (spans + np.roll(spans, 1))
        assert_row(kappa, e, np.mean([np.roll(raw, k) for k in range(-window, window + 1)], 0))
    disc = make_track(device, [shapes.circle(2, 200)], [0.1])
    assert_row(curvature(disc, window), 0, np.full(200, 0.5), num_envs=1, atol=1e-3)


@pytest.mark.parametrize(("accelerate", "brake"), [(0.7, 2.0), (0.0, 1.0), (50.0, 0.0)])
def test_speed_profile_is_the_lower_envelope_of_every_corner(device, accelerate, brake):
    track = assorted(device)
    speeds, kappa = speed_profile(track, 3.0, accelerate, brake, 2.2), rows(curvature(track), 6)
    for e in range(6):
        s, lap = loop(track, "arclen", e), track.length.numpy()[e]
        corner = np.minimum(3.0 / np.abs(kappa[e, : len(s)]), 2.2**2)
        since = (s[:, None] - s) % lap
        squared = corner + 2 * np.minimum(accelerate * since, brake * since.T)
        assert_row(speeds, e, np.sqrt(squared.min(1)), atol=1e-4)


def test_profiles_can_be_recorded_into_given_arrays(device):
    track = assorted(device)
    expected = speed_profile(track, 3, 1, 2, 4).numpy().tobytes()
    kappa, scratch, out = (wp.clone(track.arclen) for _ in range(3))
    with wp.ScopedCapture(device) as capture:
        speed_profile(track, 3, 1, 2, 4, curvature(track, out=kappa, scratch=scratch), out=out)
        with pytest.raises(CaptureError, match="without out="):
            curvature(track)
    wp.capture_launch(capture.graph)
    assert out.numpy().tobytes() == expected
    for words, call in [
        ("needs scratch", lambda: curvature(track, out=out)),
        ("overlap", lambda: curvature(track, out=out, scratch=out)),
        ("window", lambda: curvature(track, -1)),
        ("needs kappa", lambda: speed_profile(track, 1, 1, 1, 1, out=out)),
        ("overlap", lambda: speed_profile(track, 1, 1, 1, 1, out, out=out)),
        ("a_brake", lambda: speed_profile(track, 1, 1, -1, 1)),
        ("v_cap", lambda: speed_profile(track, 1, 1, 1, 0)),
    ]:
        with pytest.raises(ValueError, match=words):
            call()


def test_the_gate_line_is_a_catmull_rom_spline(device):
    centres = shapes.blob(0, 7, hills=0.3)
    gates = shapes.make_gates(device, [centres] * 3, 0.2)
    gates.valid.assign([1, 0, 1])
    gates.count.assign([7, 7, 2])
    line = CourseLine(gates, 5).refresh()
    slopes, closed = (np.roll(centres, -1, 0) - np.roll(centres, 1, 0)) / 2, np.arange(8) % 7
    spline = CubicHermiteSpline(np.arange(8), centres[closed], slopes[closed])
    points = spline(np.arange(35) / 5)
    assert_row(line.center, 0, points, 3)
    assert_row(line.tangent, 0, unit(spline(np.arange(35) / 5, 1)), 3)
    assert_row(line.arclen, 0, np.cumsum(spans_of(points)) - spans_of(points), 3)
    assert line.length.list() == pytest.approx([spans_of(points).sum(), 0, 0])
    assert (line.count.list(), line.valid.list()) == ([35, 0, 0], [1, 0, 0])


def test_spawn_poses_on_tracks(device):
    track = assorted(device)
    position = wp.zeros(6, wp.vec3f, device)
    spawner = Spawner(track, position)
    distances = np.array([0, -0.3, 2.5, 30.0, 1.0, 4.0])
    poses = spawner.place(on(device, distances, float), offset=0.05, height=0.2)
    for e in range(6):
        place = along(loop(track, "center", e), distances[e])
        tangent = unit(at(loop(track, "tangent", e), place))
        right = unit(np.cross(tangent, [0, 0, 1]))
        expected = at(loop(track, "center", e), place) + 0.05 * right + [0, 0, 0.2]
        np.testing.assert_allclose(position.numpy()[e], expected, atol=1e-5)
        axes = Rotation.from_quat(poses.orientation.numpy()[e]).apply(np.eye(3)[:2])
        np.testing.assert_allclose(axes, [tangent, -right], atol=1e-4)
    before = position.numpy().copy()
    spawner.place(mask=on(device, [0, 0, 1, 0, 0, 0], int))
    before[2] = loop(track, "center", 2)[0]
    assert np.array_equal(position.numpy(), before.astype("f4"))


def test_spawn_poses_at_gates(device):
    spawner = Spawner(shapes.square_gates(device))
    np.testing.assert_allclose(spawner.place(offset=0.1).position.numpy(), [(0, -0.1, 1)])
    np.testing.assert_allclose(spawner.result.orientation.numpy(), [(0, 0, 0, 1)], atol=1e-7)
    np.testing.assert_allclose(spawner.place(50**0.5).position.numpy(), [(5, 5, 1)], atol=1e-5)
    assert -0.2 < spawner.place(-0.2).position.numpy()[0, 0] < 0
