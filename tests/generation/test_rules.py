import numpy as np
import pytest

from benchmarks.yields import HARD_RULES
from tests.generation import rulebook
from tests.generation.helpers import FAST, bits, circle, first_reasons, gates, rows, tracks
from track_gen import ConfigWarning, TrackGenConfig, TrackGenerator, io
from track_gen.pipeline import load_centerlines, presets
from track_gen.rules import measure_rules
from track_gen.settings import preset

quiet = pytest.mark.filterwarnings("ignore::track_gen.LowYieldWarning")
# Valid tracks in 100, where that is not all: one fewer than these seeds give.
HARDEST = {
    "max_straight": {"bezier": 97, "hull": 96, "checkpoint": 95, "circuit": 84},
    "start_straight": {
        "bezier": 88,
        "hull": 93,
        "polar": 88,
        "voronoi": 95,
        "checkpoint": 91,
        "circuit": 96,
    },
}


def kept(config, track):
    lines = zip(rows(track, "center"), rows(track, "outer"), strict=True)
    return np.array([rulebook.keeps(config, center, outer) for center, outer in lines])


@pytest.mark.parametrize("rule", HARD_RULES, ids=lambda rule: next(iter(rule)))
@pytest.mark.parametrize("generator", [*FAST, "circuit"])
def test_a_rule_that_few_keep_is_steered_toward_and_enforced(generator, rule):
    gen = tracks(100, generator=generator, **rule)
    valid = gen.result.valid.numpy() == 1
    unsteered = tracks(100, generator=generator).result
    unsteered_keep = kept(gen.config, unsteered)
    assert valid.sum() >= HARDEST.get(next(iter(rule)), {}).get(generator, 100)
    assert kept(gen.config, gen.result)[valid].all()
    assert unsteered_keep.mean() < (0.2 if generator in FAST else 0.5)
    (reading,) = measure_rules(unsteered, gen.config).values()
    assert not (~reading.broken & ~unsteered_keep).any()


def stadium(straight, radius):
    """Starts halfway along its lower straight."""
    half = np.linspace(0, straight / 2, 40, endpoint=False)
    arc = straight / 2 + radius * np.exp(1j * np.linspace(-np.pi / 2, np.pi / 2, 400))
    z = np.r_[half - 1j * radius, arc, half[:0:-1] + 1j * radius]
    return np.c_[np.r_[z, -z].real, np.r_[z, -z].imag]


@quiet
@pytest.mark.parametrize(
    ("rule", "reason", "value"),
    [
        ({"lap_length_range": (5.0, 14.0)}, "lap_length", 8 + 2 * np.pi),
        ({"min_corner_radius": 1.1}, "corner_radius", 1.0),
        ({"max_straight": 3.8}, "straight", 4.0),
        ({"start_straight": 4.2}, "start_straight", 4.0),
        ({"min_gap": 1.9}, "gap", 1.8),
        ({"fit_width": 6.0}, "fit", -0.1),
        ({"max_constant_radius": 0.9}, "constant_turn", 1.0),
    ],
)
def test_readings_and_reasons_on_a_stadium(rule, reason, value, device):
    spec = presets.track(
        num_envs=1, device=device, generator="external", num_points=1024, rules=rule
    )
    gen = TrackGenerator(spec)
    load_centerlines(gen, [stadium(4.0, 1.0)])
    track = gen.generate()
    reading = measure_rules(track, TrackGenConfig(**rule))[reason]
    assert first_reasons(track) == [[reason]]
    assert reading.value[0] == pytest.approx(value, rel=0.025)
    assert reading.broken[0]
    assert reading.first[0] == track.fail_index.numpy()[0]
    if reason in ("corner_radius", "fit"):
        assert abs(rows(track, "center")[0][reading.first[0], 0]) > 2


def test_a_circle_has_no_straight():
    gen = TrackGenerator(presets.track(num_envs=1, device="cpu", generator="external"))
    load_centerlines(gen, [circle(1.0)])
    assert measure_rules(gen.generate(), TrackGenConfig(max_straight=1.0))["straight"].value == 0


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"lap_length_range": (1, 5), "min_corner_radius": 1}, "at least 6.28.*min_corner_radius"),
        ({"start_straight": 2, "max_straight": 1}, "max_straight must be at least 2"),
        ({"fit_width": 2, "min_corner_radius": 1}, "fit_width must be at least 2.2"),
        ({"fit_width": 2, "fit_height": 2, "start_straight": 3}, "diagonal"),
        ({"fit_width": 2, "fit_height": 2, "lap_length_range": (40, 50)}, "area"),
        ({"max_straight": 1, "straight_radius": 0.2, "min_corner_radius": 0.3}, "straight_radius"),
        ({"lap_length_range": (5, 5)}, "0.1% wide"),
        ({"lap_length_range": (50, 60), "N_max": 400}, "N_max must be >= 1001"),
        ({"lap_length_range": (1e6, 1e7)}, "raise half_width or spacing"),
    ],
)
def test_contradictions_are_refused_at_once(rules, message):
    with pytest.raises(ValueError, match=message):
        TrackGenConfig(**rules)


@pytest.mark.parametrize("generator", FAST)
def test_slots_and_scale_follow_from_the_rules(generator):
    gen = tracks(generator=generator, half_width=5.0, lap_length_range=(2000, 4000))
    lengths = gen.result.length.numpy()
    assert gen.result.valid.numpy().all()
    assert 2000 < lengths.min() < 2800 < 3200 < lengths.max() < 4000
    assert gen.n_max == gen.config.N_max == 1408
    assert "N_max" not in gen.config.changes()
    assert gen.config.with_values(lap_length_range=None).N_max == 384


def test_a_scale_that_the_room_overrules_warns():
    with pytest.warns(ConfigWarning, match="scale has no effect"):
        config = TrackGenConfig(scale=2.0, fit_width=3.0)
    assert "scale" not in {entry.name for entry in config.active_knobs()}


def test_rules_are_retuned_in_place():
    gen = tracks(min_corner_radius=0.15, direction="random")
    assert gen.retune(gen.config.with_values(min_corner_radius=None, start_straight=0.5))
    assert np.array_equal(
        bits(gen.generate()), bits(tracks(start_straight=0.5, direction="random").result)
    )


def test_formula_student_cone_files_meet_every_rule(tmp_path, thorough):
    count = 1000 if thorough else 100
    io.generate(preset("formula-student"), count, "fsds", tmp_path / "out")
    verdicts = [rulebook.formula_student_breaches(path) for path in tmp_path.glob("out/*.csv")]
    assert len(verdicts) == count
    assert [breaches for breaches, _ in verdicts if breaches] == []
    assert abs(np.mean([way for _, way in verdicts])) < 3 / np.sqrt(count)


def test_hall_tracks_fit_their_room_and_the_car():
    track = preset("f1tenth-hall").with_values(num_envs=1000).build().result
    valid = np.flatnonzero(track.valid.numpy())
    outer, center = rows(track, "outer"), rows(track, "center")
    assert len(valid) >= 980
    assert all((np.abs(outer[e][:, :2]) <= [10, 6]).all() for e in valid)
    assert all(np.abs(rulebook.curvature(center[e])).max() < 1 / 0.74 for e in valid)


def test_grand_prix_tracks_have_real_sizes():
    track = preset("grand-prix").with_values(num_envs=32).build().result
    widths = 2 * np.concatenate(rows(track, "half_width"))
    assert track.valid.numpy().all()
    assert 3000 <= track.length.numpy().min() < track.length.numpy().max() <= 7000
    assert 10 <= widths.min() < 10.5 < 14.5 < widths.max() <= 15


@quiet
def test_gates_fill_their_hall_and_stay_inside():
    course = preset("drone-arena").with_values(num_envs=200).build().result
    ends = np.abs(np.vstack(rows(course, "left") + rows(course, "right")))
    assert course.valid.numpy().mean() >= 0.95
    assert {name for names in first_reasons(course) for name in names} == {"exit"}
    assert (ends.max(0)[:2] > [13.5, 8.5]).all()
    assert (ends.max(0)[:2] + 0.15 <= [15, 10]).all()
    crowded = gates(fit_width=0.5, fit_height=0.5, gate_width=0.2, gate_fit_frames=True).result
    assert first_reasons(crowded) == [["fit"]] * 16
    with pytest.raises(ValueError, match="fit_width must be at least"):
        gates(fit_width=0.3, gate_width=0.2)


@pytest.mark.parametrize("generator", [*FAST, "circuit"])
def test_slots_follow_the_scale_where_no_rule_sets_the_lap(generator):
    gen = tracks(8, generator=generator, scale=50.0, size=2.0, half_width=1.0, min_gap=1.0)
    assert gen.result.valid.numpy().all() and gen.result.count.numpy().min() > 384
    assert gen.config.N_max == gen.n_max
