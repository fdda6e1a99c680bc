"""Each metric against closed forms, and against plain NumPy and shapely."""

import itertools
import math

import numpy as np
import pytest
import shapely
import warp as wp

from tests.runtime.shapes import along, at, circle, loop, make_gates, make_track
from track_gen import Track
from track_gen.metrics import METRICS, Measurements, Meter, measure, metric_names
from track_gen.settings import preset
from track_gen.tuning import generate

LEVEL = {"max_bank": 0, "max_twist": 0, "crossings": 0, "headroom": math.nan}


def path(*pieces, step=0.05):
    """A loop of (length, curvature) pieces, as evenly spaced points."""
    fine = step / 200
    bends = np.concatenate([np.full(round(length / fine), k) for length, k in pieces])
    heading = np.cumsum(bends * fine)
    points = np.cumsum(fine * np.c_[np.cos(heading), np.sin(heading), 0 * heading], 0)
    assert np.linalg.norm(points[-1]) < step / 10, "the pieces do not close"
    lap = fine * len(points)
    return at(points, along(points, np.linspace(0, lap, round(lap / step), endpoint=False)))


def stadium(straight, radius, **options):
    return path(*[(straight, 0), (math.pi * radius, 1 / radius)] * 2, **options)


def peanut(radius=1.0, waist=math.pi / 4):
    """Two lobes, joined by arcs of the same radius that turn the other way by twice `waist`."""
    lobe, dent = (math.pi + 2 * waist) * radius, 2 * waist * radius
    return path(*[(lobe / 2, 1 / radius), (dent, -1 / radius), (lobe / 2, 1 / radius)] * 2)


def scores(device, center, half_width=0.1):
    found = measure(make_track(device, [center], [half_width]))
    return {name: float(values[0]) for name, values in found.values.items()}


def difficulty(turning, compactness, radius, half_width, lap, grade=0.0):
    parts = 1 - 1 / turning, 1 - compactness, 1 - 2 * np.pi * radius / lap
    level = (sum(max(part, 0) for part in parts) + 1 / (1 + 100 * half_width / lap)) / 4
    return 1 - (1 - level) / (1 + grade)


def test_a_circle(device):
    radius, lap = 2.0, 4 * math.pi
    found = scores(device, circle(radius, 200))
    # Nothing across a circle is nearer than a chord that is two thirds of its arc.
    half_angle = 1.49578  # x = 1.5 sin x
    assert found == pytest.approx(
        {"length": lap, "compactness": 1, "min_radius": radius, "turning": 1, "corners": 1}
        | {"chicanes": 0, "straight_frac": 0, "longest_straight": 0, "max_grade": 0}
        | {"clearance": 2 * radius * math.sin(half_angle) - 0.2}
        | {"lap_time": lap / math.sqrt(radius), "difficulty": difficulty(1, 1, radius, 0.1, lap)}
        | LEVEL,
        rel=3e-3,
        nan_ok=True,
    )


@pytest.mark.parametrize("step", [0.05, 0.004])
def test_a_stadium_however_finely_it_is_sampled(device, step):
    straight, radius = 6.0, 1.0
    lap, area = 2 * straight + 2 * math.pi, 2 * straight + math.pi
    compactness = 4 * math.pi * area / lap**2
    assert scores(device, stadium(straight, radius, step=step)) == pytest.approx(
        {"length": lap, "compactness": compactness, "min_radius": radius, "turning": 1}
        | {"corners": 2, "chicanes": 0, "straight_frac": 2 * straight / lap, "max_grade": 0}
        | {"longest_straight": straight, "clearance": 1.8, "lap_time": 2 * math.pi}
        | {"difficulty": difficulty(1, compactness, radius, 0.1, lap)}
        | LEVEL,
        rel=0.025,
        nan_ok=True,
    )


def test_a_peanut(device):
    found = scores(device, peanut(0.8), half_width=0.08)
    assert (found["corners"], found["chicanes"]) == (4, 4)
    assert found["turning"] == pytest.approx(2, rel=0.02)
    waist = 2 * 0.8 * (math.sqrt(2) - 1)
    assert found["clearance"] == pytest.approx(waist - 0.16, rel=0.01)


def test_a_circle_on_a_slope(device):
    level, center = scores(device, circle(2, 200)), circle(2, 200)
    center[:, 2] = 0.25 * center[:, 0]
    found = scores(device, center)
    assert found["max_grade"] == pytest.approx(0.25, rel=1e-3)
    a, b = 2 * math.hypot(1, 0.25), 2
    ellipse = math.pi * (3 * (a + b) - math.sqrt((3 * a + b) * (a + 3 * b)))
    assert found["length"] == pytest.approx(ellipse, rel=1e-3)
    assert 1 - found["difficulty"] == pytest.approx((1 - level["difficulty"]) / 1.25, rel=1e-3)


def test_place_start_and_direction_change_nothing_and_size_only_the_units(device):
    center = stadium(4, 1)
    turned = center @ np.array([[0.6, 0.8, 0], [-0.8, 0.6, 0], [0, 0, 1]])
    other = 100 * np.roll(turned, 31, 0)[::-1] + [300, -200, 0]
    found = measure(make_track(device, [center, other], [0.1, 10]))
    for name, (small, large) in found.values.items():
        factor = 10 if name == "lap_time" else 100 if METRICS[name].unit == "m" else 1
        assert large == pytest.approx(factor * small, rel=0.03, nan_ok=name == "headroom"), name
    assert found.mean("diversity") < 1e-3


def polygon_metrics(points, half_widths):
    """What tracks and gates share, and each point's turn, curvature and share of the lap."""
    edges = np.roll(points, -1, 0) - points
    flat = edges[:, 0] + 1j * edges[:, 1]
    turns, spans = np.angle(flat / np.roll(flat, 1)), (abs(flat) + abs(np.roll(flat, 1))) / 2
    curvature, lap = abs(turns) / spans, abs(flat).sum()
    expected = {
        "length": np.linalg.norm(edges, axis=1).sum(),
        "compactness": 4 * np.pi * shapely.Polygon(points[:, :2]).area / lap**2,
        "min_radius": 1 / curvature.max(),
        "turning": abs(turns).sum() / (2 * np.pi),
        "chicanes": np.count_nonzero(np.diff(np.sign(turns[abs(turns) >= 0.05]))),
        "lap_time": (abs(flat) * np.sqrt(np.maximum(curvature, 1e-6))).sum(),
        "max_grade": (abs(edges[:, 2]) / abs(flat)).max(),
    }
    shape = [expected[name] for name in ("turning", "compactness", "min_radius")]
    width = np.average(half_widths, weights=spans)
    expected["difficulty"] = difficulty(*shape, width, lap, expected["max_grade"])
    return expected, turns, curvature, spans


def track_metrics(center, half_widths):
    expected, turns, curvature, spans = polygon_metrics(center, half_widths)
    hand = np.sign(turns) * (curvature >= curvature.mean() / 2)
    order = np.roll(np.arange(len(hand)), -np.argmax(hand != np.roll(hand, 1)))
    runs = [list(run) for _, run in itertools.groupby(order, hand.__getitem__)]
    bends = [abs(turns[run]).sum() for run in runs if hand[run[0]]]
    expected["corners"] = sum(bend >= np.radians(20) for bend in bends)
    expected["straight_frac"] = (hand == 0).mean()
    expected["longest_straight"] = max(spans[run].sum() for run in runs if not hand[run[0]])

    flat = center[:, :2]
    arcs = np.linspace(0, spans.sum(), 8 * len(flat), endpoint=False)
    places = along(flat, arcs)
    dense, widths = at(flat, places) @ [1, 1j], at(half_widths[:, None], places)[:, 0]
    direct, one_way = abs(dense[::8, None] - dense), abs(arcs[::8, None] - arcs)
    apart = (np.minimum(one_way, spans.sum() - one_way) >= 1.5 * direct) & (one_way > 0)
    return expected, (direct - widths[::8, None] - widths)[apart].min()


@pytest.mark.parametrize("name", ["default", "hills", "rally"])
def test_generated_tracks_against_numpy(device, name):
    tracks = generate(preset(name).with_values(device=device), 8)
    found = measure(tracks)
    assert found.valid.all()
    for env in np.flatnonzero(found.valid):
        half_widths = loop(tracks, "half_width", env)
        expected, clearance = track_metrics(loop(tracks, "center", env), half_widths)
        assert {key: found[key][env] for key in expected} == pytest.approx(expected, rel=1e-3)
        assert found["clearance"][env] == pytest.approx(clearance, abs=0.5 * half_widths.mean())
        assert {*expected, "clearance", *LEVEL} == set(metric_names("tracks"))


def test_gates_round_a_rectangle(device):
    corners = [(2, 0, 1), (4, 0, 1), (4, 3, 1), (0, 3, 1), (0, 0, 1)]  # gate 0 is on a straight
    found = measure(make_gates(device, [corners], 0.5)).summary()
    expected = {"gates": 5, "length": 14, "compactness": 4 * math.pi * 12 / 14**2, "turning": 1}
    expected |= {"corners": 4, "chicanes": 0, "straight_frac": 0.2, "longest_straight": 4}
    expected |= {"clearance": 1.5, "min_radius": 2.5 / (math.pi / 2), "max_grade": 0, "yield": 1}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-5)


def test_generated_gates_against_numpy(device):
    gates = generate(preset("gates-3d").with_values(device=device), 8)
    found = measure(gates)
    assert found.valid.all()
    for env in np.flatnonzero(found.valid):
        points, halves = loop(gates, "position", env), loop(gates, "half_size", env)
        expected, turns, *_ = polygon_metrics(points, halves)
        is_corner = abs(turns) >= np.radians(20)
        legs = np.linalg.norm((np.roll(points, -1, 0) - points)[:, :2], axis=1)
        gaps = np.linalg.norm(points[:, None] - points, axis=2) - halves[:, None] - halves
        expected |= {"gates": len(points), "corners": is_corner.sum()}
        expected["straight_frac"] = 1 - is_corner.mean()
        expected["longest_straight"] = np.bincount(is_corner.cumsum() % is_corner.sum(), legs).max()
        expected["clearance"] = gaps[np.triu_indices(len(points), 1)].min()
        measured = {name: found[name][env] for name in metric_names("gates")}
        assert measured == pytest.approx(expected, rel=1e-3, abs=1e-6)


def test_diversity_is_the_distance_between_fourier_magnitudes(device):
    centers = [circle(1, 100), stadium(3, 1), peanut()]
    signatures = []
    for center in centers:
        lap = shapely.LinearRing(center[:, :2]).length
        even = at(center, along(center, np.linspace(0, lap, 4096, endpoint=False))) @ [1, 1j, 0]
        magnitudes = abs(np.fft.fft(even)) / 4096 * 2 * np.pi / lap
        signatures.append(np.r_[magnitudes[1:9], magnitudes[-8:]])
    squares = [((a - b) ** 2).sum() for a, b in itertools.combinations(signatures, 2)]
    found = measure(make_track(device, centers, [0.08] * 3))
    assert found.mean("diversity") == pytest.approx(math.sqrt(np.mean(squares)), rel=2e-3)


def test_a_batchs_figures_count_the_valid_only(device):
    tracks = generate(preset("default").with_values(relax_iters=2, device=device), 64)
    found, valid = measure(tracks), tracks.valid.numpy() != 0
    assert 0 < found.mean("yield") == valid.mean() < 1
    lengths = tracks.length.numpy()[valid]
    assert found.mean("length") == pytest.approx(lengths.mean(), rel=1e-4)
    assert found.std("length") == pytest.approx(lengths.std(ddof=1), rel=1e-3)
    assert found.percentile("length", 90) == pytest.approx(np.percentile(lengths, 90), rel=1e-4)
    causes = [Track.reasons(mask)[0].name for mask in tracks.fail_mask.numpy()[~valid]]
    assert found.failures() == {cause: causes.count(cause) for cause in causes}
    halves = [found.take(slice(20)), found.take(slice(20, None))]
    assert Measurements.joined(halves).summary() == found.summary()
    assert math.isnan(found.take(~valid).mean("length"))
    with pytest.raises(KeyError, match="did you mean 'length'"):
        found["lenght"]


def test_a_broken_env_is_blank_and_leaves_its_neighbours_alone(device):
    tracks = make_track(device, [circle(1, 80)] * 3, [0.1] * 3)
    center = tracks.center.numpy().copy()
    center[5] = np.nan
    tracks.center.assign(center)
    tracks.count.assign([80, 2, 80])
    found = measure(tracks)
    assert all(np.isnan(values[:2]).all() for values in found.values.values())
    assert found.mean("length") == pytest.approx(2 * math.pi, rel=1e-3)


def test_a_recorded_meter_follows_its_source(device):
    tracks = make_track(device, [circle(1, 80)], [0.1])
    meter = Meter(tracks)
    with wp.ScopedCapture(device) as capture:
        meter.update()
    tracks.center.assign(3 * tracks.center.numpy())
    assert meter["length"].numpy()[0] == pytest.approx(2 * math.pi, rel=1e-3)
    wp.capture_launch(capture.graph)
    assert meter["length"].numpy()[0] == pytest.approx(6 * math.pi, rel=1e-3)
