import json
import pickle

import numpy as np
import pytest

from benchmarks.drivers import driver, lane_keeper
from track_gen import cli, edit, io, policy, settings, sim
from track_gen._src.policy.hardest.candidates import generated
from track_gen._src.policy.hardest.edits import edited, keeps_layout

HALL = settings.preset("f1tenth-hall")
WEAK = driver(lane_keeper, 0.6, "f1tenth")


def weak(seen):
    return lane_keeper(sim.CAR_MODELS["f1tenth"], seen, 0.6)


def command(out, *more):
    given = ["--preset", "f1tenth-hall", "--policy", f"{__file__}:weak", "--out", str(out)]
    return cli.main(["hardest", *given, "--format", "centerline", *more])


@pytest.mark.parametrize("way", ["seeds", "knobs", "edits"])
def test_each_way_finds_courses_that_its_manifest_makes_again(way, tmp_path):
    hard = policy.hardest(WEAK, HALL, 4, vary=way, format="centerline", seconds=1e6)
    manifest = pickle.loads(pickle.dumps(hard)).save(tmp_path, "centerline")
    assert policy.evaluate(WEAK, tmp_path, line=False, seed=9).endings() == {"wall": 4}
    assert policy.evaluate("autopilot", tmp_path, line=False).finished.all()
    record = json.loads(manifest.read_text())
    seeds = {entry.get("edited_from", entry)["seed"] for entry in record["tracks"]}
    assert len(seeds) == 4 and seeds.isdisjoint(settings.env_seeds(HALL.seed, 100_000).tolist())
    for index, entry in enumerate(record["tracks"]):
        assert entry["found_by"] == way and bool(entry["knobs"]) == (way == "knobs")
        if way == "edits":
            with pytest.raises(io.FileError, match="was edited"):
                io.remake(manifest, index)
            recipe = entry["edited_from"]
            made = settings.Settings.from_record(recipe.get("settings", record["settings"]))
            [again] = io.courses_of(made.with_values(num_envs=1).build(recipe["env"]).result)
            draft = edit.Draft(again, edit.Limits.of(again, made))
            again = draft.then(*map(edit.Edit.from_record, entry["edits"])).course
        else:
            [again] = io.courses_of(io.remake(manifest, index))
        [saved] = io.read(tmp_path / entry["file"])
        np.testing.assert_allclose(saved.center, again.center, atol=1e-3)
        assert edit.check(again, limits=edit.Limits.of(again, HALL)).valid


def test_edits_keep_the_rulebook_that_the_settings_keep():
    rng, chosen, kept = np.random.default_rng(0), settings.preset("formula-student"), 0
    for parent in generated(chosen, 0, 8):
        assert keeps_layout(parent.course, chosen)
        for _ in range(6):
            if child := edited(parent, rng.uniform(0, parent.course.length), rng):
                assert not io.breaches(child.course, "formula-student")
                assert (child.course.center[0] == parent.course.center[0]).all()
                parent, kept = child, kept + 1
    assert kept > 12
    for rule in {"max_straight": 16.0}, {"start_straight": 67.0}, {"lap_length_range": (490, 500)}:
        assert not keeps_layout(parent.course, chosen.with_values(**rule))


def test_gates_are_searched_too(tmp_path):
    hard = policy.hardest("autopilot:1.3", "drone-arena", 3, format="togt", seconds=1e6)
    hard.save(tmp_path, "togt")
    assert policy.evaluate("autopilot:1.3", tmp_path, line=False).finished.tolist() == [False] * 3
    assert policy.evaluate("autopilot", tmp_path, line=False).finished.all()
    rng, [parent, *_] = np.random.default_rng(0), generated(hard.settings, 0, 4)
    children = [child for at in range(12) if (child := edited(parent, 5.0 * at, rng))]
    assert {child.edits[0].name for child in children} == {"move_gate", "turn_gate"}


def test_courses_that_the_autopilot_fails_too_are_left_out():
    stiff = policy.load_policy(weak, env={"vehicle": {"max_steering": 0.22}})
    hard = policy.hardest(stiff, HALL, 2, seconds=1e6)
    reference = policy.load_policy("autopilot", env=stiff.env)
    assert hard.too_hard > 0 and policy.evaluate(reference, hard.courses, line=False).finished.all()


def test_the_command_replaces_only_when_forced(tmp_path, capsys):
    assert command(tmp_path, "-n", "3") == 0
    assert "Found 3 tracks" in capsys.readouterr().out
    assert command(tmp_path, "-n", "2") == 2
    assert "--force" in capsys.readouterr().err
    assert command(tmp_path, "-n", "2", "--force") == 0
    names = sorted(path.name for path in tmp_path.iterdir())
    assert names == ["manifest.json", "track_00000.csv", "track_00001.csv"]


def test_too_few_are_written_and_called_so(tmp_path, capsys, monkeypatch):
    from track_gen._src.policy.hardest import search

    assert command(tmp_path / "none", "--seconds", "1e-9") == 1
    assert "only 0 of 32" in capsys.readouterr().out and not (tmp_path / "none").exists()

    def one_round(*_):
        raise search._OutOfTime

    monkeypatch.setattr(search.Knobs, "learn", one_round)
    assert command(tmp_path, "-n", "500", "--seconds", "1e6") == 1
    count = len(io.read(tmp_path))
    assert count and f"only {count} of 500" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vary": "knob"}, "knobs"),
        ({"vary": ()}, "vary"),
        ({"seconds": float("nan")}, "seconds"),
        ({"n": 0}, "n must"),
        ({"format": "togt"}, "cannot hold"),
        ({"resolution": 0.1}, "resolution"),
        ({"policy": "autopilot"}, "reference"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        policy.hardest(**{"policy": WEAK, "settings": HALL} | arguments)
