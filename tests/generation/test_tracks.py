import numpy as np
import pytest
import shapely

from benchmarks.drivability import fault_of, survey
from tests.generation.helpers import FAST, area, bits, edges, first_reasons, length, rows, tracks
from track_gen import ConfigWarning, LowYieldWarning

PUBLISHED = {  # mean length, mean compactness, winding
    "bezier": (4.988, 0.4567, -1),
    "hull": (4.887, 0.4483, -1),
    "polar": (4.688, 0.5714, 1),
    "voronoi": (4.247, 0.7436, 1),
    "checkpoint": (4.204, 0.6284, 1),
    "repulsive": (13.08, 0.1539, 1),
}


@pytest.mark.parametrize("generator", PUBLISHED)
def test_defaults_match_the_published_shapes(generator, device):
    track = tracks(512 if generator in FAST else 12, generator=generator, device=device).result
    loops = rows(track, "center")
    mean_length, compactness, winding = PUBLISHED[generator]
    assert track.valid.numpy().all()
    assert np.mean([length(p) for p in loops]) == pytest.approx(mean_length, rel=0.05)
    measured = np.mean([4 * np.pi * abs(area(p)) / length(p) ** 2 for p in loops])
    assert measured == pytest.approx(compactness, abs=0.03)
    assert set(track.winding.numpy()) == {winding}


@pytest.mark.parametrize("generator", FAST)
@pytest.mark.parametrize(
    "knobs",
    [{"half_width": h} for h in (0.05, 0.15, 0.2)] + [{"spacing": s} for s in (0.03, 0.15)],
    ids=str,
)
def test_yield_holds_away_from_the_defaults(generator, knobs):
    track = tracks(128, generator=generator, **knobs).result
    assert track.valid.numpy().all()
    assert not any(fault_of(track, e) for e in np.flatnonzero(track.valid.numpy())[:8])


def test_valid_means_drivable_at_random_settings():
    valid, faults = survey(1500, seed=3)
    assert faults == []
    assert 400 < valid < 1400  # so the check had both kinds to tell apart


def test_fields_agree_with_numpy_on_hills(device):
    knobs = {"z_profile": "uniform", "z_max": 0.4, "width_variation": 0.3, "direction": "random"}
    track = tracks(8, device=device, **knobs).result
    names = "center", "inner", "outer", "tangent", "normal", "arclen", "half_width"
    for e, fields in enumerate(zip(*(rows(track, name) for name in names), strict=True)):
        center, inner, outer, tangent, normal, arclen, half_width = fields
        chord = np.roll(center, -1, 0) - np.roll(center, 1, 0)
        left = np.cross([0, 0, 1], chord)
        steps = np.linalg.norm(edges(center), axis=1)
        inward = normal * half_width[:, None] * np.sign(area(center))
        assert np.allclose(tangent, chord / np.linalg.norm(chord, axis=1)[:, None], atol=1e-5)
        assert np.allclose(normal, left / np.linalg.norm(left, axis=1)[:, None], atol=1e-5)
        assert np.allclose([inner, outer], [center + inward, center - inward], atol=1e-6)
        assert np.allclose(arclen, np.cumsum(steps) - steps, atol=1e-5)
        assert track.length.numpy()[e] == pytest.approx(steps.sum(), rel=1e-6)
        assert track.winding.numpy()[e] == np.sign(area(center))
        assert abs(area(outer)) > abs(area(inner))


def test_every_slot_is_written_whatever_was_there():
    gen = tracks()
    before = bits(gen.result)
    for array in vars(gen.result).values():
        array.fill_(7)
    assert np.array_equal(bits(gen.generate()), before)
    padding = np.arange(384) >= gen.result.count.numpy()[:, None]
    for name in ("center", "inner", "outer", "tangent", "normal", "arclen", "half_width"):
        missing = np.isnan(getattr(gen.result, name).numpy()).reshape(16, 384, -1)
        assert np.array_equal(missing.all(-1), padding), name


@pytest.mark.parametrize("spacing", [0.02, 0.06, 0.1])
def test_points_keep_the_spacing(spacing):
    for loop in rows(tracks(spacing=spacing, N_max=500).result, "center"):
        steps = np.linalg.norm(edges(loop), axis=1)
        assert steps.max() < 1.06 * steps.min()
        assert 0.85 * spacing < steps.mean() < 1.25 * spacing


def test_a_track_that_does_not_fit_its_slots_is_invalid_and_says_so():
    with pytest.warns(LowYieldWarning, match="truncation.*N_max") as caught:
        track = tracks(scale=10, half_width=0.01).result
    assert len(caught) == 1
    assert caught[0].filename.endswith("helpers.py")
    assert not track.valid.numpy().any()
    assert track.truncated.numpy().all()
    assert first_reasons(track) == [["truncation"]] * 16


@pytest.mark.parametrize("factor", [2.0**-20, 0.005, 3000.0])
@pytest.mark.parametrize("generator", FAST)
def test_scaling_changes_nothing_but_the_size(generator, factor):
    plain = tracks(64, generator=generator).result
    scaled = tracks(64, generator=generator, scale=factor, half_width=0.1 * factor).result
    assert np.array_equal(scaled.valid.numpy(), plain.valid.numpy())
    ratios = scaled.length.numpy() / plain.length.numpy()
    assert np.median(ratios) == pytest.approx(factor, rel=1e-4)


def test_a_tiny_loop_grows_to_fit_its_road_and_keeps_its_spacing():
    track = tracks(scale=0.05).result
    assert track.valid.numpy().all()
    assert (track.length.numpy() / track.count.numpy()).max() <= 1.25 * 0.06


def test_the_place_of_a_failure_is_a_tight_corner():
    with pytest.warns(LowYieldWarning, match="thickness"):
        track = tracks(generator="polar", relax_enable=False).result
    for loop, i in zip(rows(track, "center"), track.fail_index.numpy(), strict=True):
        a, b, c = loop[i - 1], loop[i], loop[(i + 1) % len(loop)]
        sides = np.linalg.norm([b - a, c - b, a - c], axis=1).prod()
        radius = sides / (2 * np.linalg.norm(np.cross(b - a, c - b)))
        far = np.roll(loop, -i, 0)[5:-4]
        assert min(radius, np.linalg.norm(far - b, axis=1).min() / 2) < 0.098


@pytest.mark.parametrize("layout", ["ring", "void_ring", "clustered", "mixed"])
def test_voronoi_layouts_are_normalised_and_valid(layout):
    gen = tracks(64, generator="voronoi", voronoi_site_layout=layout, scale=2.0, size=1.5)
    raw = gen.program.tap("cl.xy", after="generator").numpy().reshape(64, 256, 2)
    assert np.allclose(np.ptp(raw, axis=1).max(1), 1.44 * 3.0, rtol=1e-5)
    assert np.allclose(raw.min(1), -raw.max(1), atol=1e-5)
    assert gen.result.valid.numpy().all()


@pytest.mark.parametrize("generator", ["bezier", "hull"])
def test_corner_generators_give_simple_loops(generator):
    gen = tracks(256, generator=generator)
    raw = gen.program.tap("cl.xy", after="generator").numpy().reshape(256, 256, 2)
    corners = gen.program.tap("control.count", after="generator").numpy()
    assert shapely.is_simple(shapely.linearrings(raw)).all()
    assert set(corners // (2 if generator == "hull" else 1)) == {9, 10, 11, 12, 13}


def test_checkpoint_tries_and_clipping_remove_crossings():
    def crossing_rate(**knobs):
        gen = tracks(256, generator="checkpoint", **knobs)
        raw = gen.program.tap("cl.xy", after="generator").numpy().reshape(256, 256, 2)
        return 1 - shapely.is_simple(shapely.linearrings(raw)).mean()

    once = crossing_rate(checkpoint_best_of_k=1)
    assert once > 0.1
    assert crossing_rate() < 0.02
    assert crossing_rate(checkpoint_best_of_k=1, checkpoint_clip_fallback=True) < 0.7 * once


def test_style_sampling_draws_from_its_ranges():
    fixed = {"rad_range": (0.2, 0.2), "scale_range": (2, 2), "handle_clamp_frac_range": (0.3, 0.3)}
    sampled = tracks(style_sampling=True, **fixed).result
    assert np.array_equal(
        bits(sampled), bits(tracks(rad=0.2, scale=2, handle_clamp_frac=0.3).result)
    )
    spread = tracks(64, style_sampling=True, scale_range=(1, 3)).result
    ratios = spread.length.numpy() / tracks(64).result.length.numpy()
    assert 0.9 < ratios.min() < 1.3 < 2.6 < ratios.max() < 3.2
    with pytest.warns(ConfigWarning, match="style_sampling"):
        tracks(rad_range=(0.1, 0.2))


@pytest.mark.parametrize("generator", ["bezier", "polar"])
def test_direction_reverses_the_same_road(generator):
    cw, ccw, mixed = (
        tracks(64, generator=generator, direction=way).result for way in ("cw", "ccw", "random")
    )
    assert set(cw.winding.numpy()) == {-1}
    assert set(ccw.winding.numpy()) == {1}
    assert abs(mixed.winding.numpy().mean()) < 0.4
    for one, other in zip(rows(cw, "center"), rows(ccw, "center"), strict=True):
        assert np.array_equal(one, np.roll(other[::-1], 1, 0))


def test_width_varies_smoothly_by_the_fraction_asked():
    track = tracks(64, width_variation=0.4).result
    assert track.valid.numpy().all()
    for widths in rows(track, "half_width"):
        assert np.abs(widths / 0.1 - 1).max() == pytest.approx(0.4, abs=0.02)
        assert np.abs(edges(widths)).max() < 0.02
