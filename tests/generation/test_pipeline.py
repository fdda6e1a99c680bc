import dataclasses
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import warp as wp

from tests.generation.helpers import bits, circle, first_reasons, length, rows, tracks
from track_gen import TrackGenerator
from track_gen.pipeline import (
    PipelineSpec,
    PlanError,
    Producer,
    StageRef,
    build,
    load_centerlines,
    presets,
)


def spec(num_envs=8, **arguments):
    return presets.track(num_envs=num_envs, device="cpu", **arguments)


def test_stage_ids_and_edits():
    ids = "generator resample width relax uniform frames offset elevation validity lift"
    assert spec().ids == tuple(ids.split())
    polar = spec().replace("generator", StageRef("generator", "polar", {"polar_num_knots": 7}))
    expected = tracks(8, generator="polar", polar_num_knots=7).result
    assert np.array_equal(bits(build(polar).result), bits(expected))
    assert spec().remove("relax") == spec(relax=None)
    twice = spec().insert_after("relax", StageRef("relax", "xpbd", {"relax_margin": 1.0}, "wide"))
    assert (build(twice).result.length.numpy() != build(spec()).result.length.numpy()).all()
    assert isinstance(build(twice), Producer)


def test_specs_survive_json_and_pickle():
    sample = json.loads((Path(__file__).parents[1] / "samples/pipeline-2.json").read_text())
    original = spec(
        generator=("bezier", {"style_sampling": True, "rad_range": [0.1, 0.3]}),
        elevation=("uniform", {"z_max": np.float32(0.25)}),
        randomize={"generator.size": (1, 2)},
    )
    assert PipelineSpec.from_dict(json.loads(json.dumps(original.to_dict()))) == original
    assert PipelineSpec.from_dict(sample) == original
    assert hash(pickle.loads(pickle.dumps(original))) == hash(original)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda s: s.remove("validity"), "needs a validity stage"),
        (lambda s: s.remove("relx"), "did you mean 'relax'"),
        (
            lambda s: s.insert_after("lift", StageRef("relax", "xpbd", id="late")),
            "must come before",
        ),
        (lambda s: s.insert_after("relax", StageRef("relax", "xpbd")), "two stages have the id"),
        (
            lambda s: s.insert_after("width", StageRef("width", "constant", id="w")),
            "one width stage",
        ),
        (lambda s: s.replace("relax", StageRef("relax", "xpbd", {"iters": 3})), "relax_iters"),
        (lambda s: s.replace("relax", StageRef("relax", "tp")), "unknown relax stage 'tp'"),
        (lambda s: s.replace("validity", StageRef("validity", "gate_default")), "does not belong"),
        (lambda s: s.replace("width", StageRef("width", "constant", ports={"a": "b"})), "no ports"),
        (lambda s: s.with_randomize({"generator.edgy": (0, 1)}), "generator.rad"),
        (lambda s: s.with_randomize({"generator.min_num_points": (3, 5)}), "randomize takes"),
        (lambda s: s.with_randomize({"generator.rad": (0, 2)}), "<= 1"),
        (
            lambda s: dataclasses.replace(s, batch=dataclasses.replace(s.batch, closed=False)),
            "closed",
        ),
        (lambda s: PipelineSpec.from_dict(s.to_dict() | {"format": "x/9"}), "format must be"),
        (
            lambda s: PipelineSpec.from_dict(s.to_dict() | {"batch": {"num_envs": 1}}),
            "lacks the key",
        ),
        (lambda s: presets.gates(num_envs=1, device="cpu", half_width=0.3), "no effect"),
    ],
)
def test_plans_that_do_not_fit_are_refused(edit, message):
    with pytest.raises(PlanError, match=message):
        build(edit(spec()))


def test_taps_show_the_present_batch_and_follow_later_ones():
    gen = tracks(8)
    before = bits(gen.result)
    gen.seeds.set(50)  # not generated yet, so the tap must not show it
    line, counts = (gen.program.tap(port, after="resample") for port in ("cl.xy", "cl.count"))
    raw, final = (gen.program.tap("cl.xy", after=stage) for stage in ("generator", "uniform"))
    assert np.array_equal(bits(gen.result), before)
    for _ in range(2):
        expected = [int(length(loop) / 0.06) + 1 for loop in raw.numpy().reshape(8, -1, 2)]
        assert counts.numpy().tolist() == expected
        assert np.isfinite(line.numpy().reshape(8, -1, 2)[..., 0]).sum(1).tolist() == expected
        assert np.array_equal(final.numpy(), gen.result.center.numpy()[:, :2], equal_nan=True)
        gen.generate()
    with pytest.raises(PlanError, match=r"cl\.xy"):
        gen.program.tap("cl.z", after="relax")


def test_per_env_knobs_equal_separate_batches_and_are_clamped():
    gen = tracks(4, seeds=[3] * 4)
    gen.params["generator"]["rad"].assign(np.float32([0.1, -5, 7, np.nan]))
    gen.params["generator"].set("min_num_points", [9, 0, 99, 13])
    gen.generate()
    for e, (rad, corners) in enumerate([(0.1, 9), (0.0, 2), (1.0, 13), (0.4, 13)]):
        alone = tracks(1, seeds=3, rad=rad, min_num_points=corners).result
        assert np.array_equal(bits(gen.result)[e], bits(alone)[0])
    assert gen.params["generator"].in_effect("min_num_points").numpy().tolist() == [9, 2, 13, 13]


def test_bad_per_env_values():
    params = tracks(4).params
    assert params["generator"].bounds("rad") == (0, 1)
    for value in (1.5, [0.1, 0.2], wp.zeros(4, int)):
        with pytest.raises(ValueError, match="rad must be"):
            params["generator"].set("rad", value)
    with pytest.raises(KeyError, match="same for all envs"):
        params["generator"].set("edgy", 1.0)
    with pytest.raises(KeyError, match="did you mean 'generator'"):
        params["generater"]


def test_randomized_knobs_follow_seed_epoch_and_range():
    ranges = {"generator.rad": (0.2, 0.3), "generator.size": (1.0, 2.0)}
    gen = TrackGenerator(spec(200, randomize=ranges))
    rad, size = (gen.params["generator"].in_effect(name).numpy().copy() for name in ("rad", "size"))
    assert 0.2 <= rad.min() < 0.205 < 0.295 < rad.max() <= 0.3
    assert abs(np.corrcoef(rad, size)[0, 1]) < 0.2
    assert np.array_equal(
        bits(gen.result)[7], bits(tracks(1, 7, rad=rad[7], size=size[7]).result)[0]
    )
    assert gen.bounds == {"size_hi": 2.0}
    gen.params["randomize.generator.size"].set("hi", 1.5)
    gen.generate(advance=True)
    assert (gen.params["generator"].in_effect("rad").numpy() != rad).all()
    assert gen.params["generator"].in_effect("size").numpy().max() <= 1.5
    with pytest.raises(ValueError, match=r"randomize\.generator\.rad"):
        gen.params["generator"].set("rad", 0.1)


def test_capacity_is_declared_only_where_it_holds():
    hills = {"z_profile": "uniform", "z_max": 0.1}
    assert tracks().capacity == {"max_loop_length": pytest.approx(1.5 * 384 * 0.06)}
    assert tracks(z_valid_grade=1.0, **hills).capacity["max_loop_length"] == pytest.approx(69.12)
    assert tracks(**hills).capacity == tracks(width_variation=0.1).capacity == {}


def external(**arguments):
    return TrackGenerator(spec(3, generator="external", **arguments))


def test_external_centerlines_keep_their_place_height_and_width():
    gen = external(generator_params={"with_z": True, "with_half_width": True})
    assert "relax" not in gen.spec.ids
    assert gen.result.length.numpy() == pytest.approx(2 * np.pi * 0.6, rel=0.01)
    loop = circle(2.0) + np.array([5.0, 0.0])
    load_centerlines(gen, [loop], z=[0.1 * loop[:, 1]], half_width=[0.03 * loop[:, 0]], envs=[1])
    track = gen.generate()
    center = rows(track, "center")[1]
    assert track.valid.numpy().all()
    assert np.allclose(np.hypot(center[:, 0] - 5, center[:, 1]), 2, atol=1e-3)
    assert np.allclose(center[:, 2], 0.1 * center[:, 1], atol=1e-3)
    assert np.allclose(rows(track, "half_width")[1], 0.03 * center[:, 0], atol=1e-3)
    assert track.length.numpy()[[0, 2]] == pytest.approx(2 * np.pi * 0.6, rel=0.01)


def test_crossing_and_broken_centerlines_are_invalid_with_their_reasons():
    gen, ring = external(), circle(2.0)
    eight = np.c_[ring[:, 0], 0.5 * ring[:, 0] * ring[:, 1]]
    load_centerlines(gen, np.stack([ring, eight, ring]))
    gen.inputs["centerline.xy"].numpy()[2 * 256 + 5] = np.nan
    track = gen.generate()
    assert first_reasons(track) == [[], ["thickness"], ["finite"]]
    assert {"border", "turning"} <= {r.name for r in track.reasons(track.fail_mask.numpy()[1])}
    assert np.linalg.norm(rows(track, "center")[1][track.fail_index.numpy()[1]]) < 0.3


@pytest.mark.parametrize(
    ("loop", "options", "message"),
    [
        (circle(1.0, 2), {}, "env 2: xy must have 3 to"),
        (circle(1.0, 300), {}, r"num_points \(256\)"),
        (circle(1.0) * [1, np.nan], {}, r"env 2: xy\[0\] must be finite"),
        (circle(50.0), {}, r"n_max \(384\)"),
        (circle(0.001), {}, "has 1 points"),
        (np.zeros((9, 3)), {}, r"shape \[m, 2\]"),
        (circle(1.0), {"z": np.zeros((3, 200))}, "with_z"),
        (circle(1.0), {"count": [3, 3, 999]}, "count must be"),
    ],
)
def test_bad_centerlines_are_refused_and_nothing_is_written(loop, options, message):
    gen = external()
    before = bits(gen.result)
    with pytest.raises(ValueError, match=message):
        load_centerlines(gen, [circle(1.0), circle(1.0), loop], **options)
    assert np.array_equal(bits(gen.generate()), before)
