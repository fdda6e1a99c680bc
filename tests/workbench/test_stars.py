"""Starring courses, and exporting the selected, highlighted, starred or all of them."""

import json
from pathlib import Path

import numpy as np
import pytest

from track_gen import io
from workbench.model.batches.stars import starred_envs
from workbench.model.document import picks
from workbench.model.filing.exports import Exports

SAMPLES = Path(__file__).parents[1] / "samples"


def centerline(batch, env):
    return batch["center"][env, : batch.count[env]]


def remade(manifest, index):
    track = io.remake(manifest, index)
    return track.center.numpy()[: track.count.numpy()[0]]


@pytest.fixture
def starred(bench):
    """The centerlines of three stars: from two seeds, and from one seed under other knobs."""
    lines = []
    for change in bench.reroll, bench.reroll, lambda: bench.set("rad", 0.2):
        change()
        bench.wait()
        bench.select(3)
        picks.toggle_star(bench)
        lines.append(centerline(bench.batch, 3))
    return lines


def test_stars_outlive_their_batches_and_lead_back_to_them(bench, starred):
    stars = bench.document.stars
    assert [star.name for star in stars] == ["default-1-3", "default-2-3", "default-2-3-v2"]
    assert starred_envs(bench.batch, stars).tolist() == [3]
    picks.show_stars(bench)
    exec(bench.as_python(), names := {})
    for env, line in enumerate(starred):
        np.testing.assert_array_equal(centerline(bench.batch, env), line)
        np.testing.assert_allclose(io.courses_of(names["tracks"])[env].center, line)

    bench.select(1)
    picks.toggle_star(bench)
    assert len(bench.batch) == 2
    bench.undo()
    assert len(bench.batch) == 3
    picks.return_to(bench, stars[0])
    bench.wait()
    np.testing.assert_array_equal(centerline(bench.batch, bench.selected), starred[0])


def test_an_export_of_stars_has_a_manifest_that_makes_each_again(bench, starred):
    picks.rename_star(bench, bench.document.stars[0].fingerprint, "../the best")
    exports = Exports(bench)
    assert exports.courses(picks.picks(bench, "starred"), Path("out"), "centerline") is None
    exports.wait()
    entries = json.loads(Path("out/manifest.json").read_text())["tracks"]
    assert sorted(path.name for path in Path("out").iterdir()) == sorted(
        ["manifest.json", *(entry["file"] for entry in entries)]
    )
    assert entries[0]["name"] == "../the best"
    for index, (entry, line) in enumerate(zip(entries, starred, strict=True)):
        np.testing.assert_array_equal(remade("out/manifest.json", index), line)
        written = np.loadtxt(Path("out", entry["file"]), delimiter=",")
        np.testing.assert_allclose(written[:, :2], line[:, :2], atol=1e-5)


def test_the_manifest_of_version_2_makes_its_courses_again():
    lengths = [io.remake(SAMPLES / "manifest-v2.json", i).length.numpy()[0] for i in range(2)]
    np.testing.assert_allclose(lengths, [2.846247, 4.467349], rtol=1e-4)


def test_export_and_gallery_take_the_highlighted(panels, bench):
    lengths = bench.batch.metrics["length"]
    bench.look(brushes={"length": (float(np.median(lengths)), 1e3)})
    wanted = np.flatnonzero(lengths >= np.median(lengths)).tolist()
    for key, name, manifest in (
        ("e", "long", "long/manifest.json"),
        ("g", "long.svg", "long.svg.manifest.json"),
    ):
        panels.key("mod_ctrl", key)
        panels.enter("dialog/name", name)
        panels.desk.exports.wait()
        assert [
            entry["env"] for entry in json.loads(Path(manifest).read_text())["tracks"]
        ] == wanted
    assert len(io.read("long")) == len(wanted) == 5
    assert "highlighted: 5 of 5" in Path("long.svg").read_text()

    bench.select(0)
    panels.key("mod_ctrl", "e")
    panels.click("scope/selected")
    panels.click("dialog/confirm")
    panels.desk.exports.wait()
    np.testing.assert_array_equal(
        remade("track_0.csv.manifest.json", 0), centerline(bench.batch, 0)
    )
    assert len(io.read(".")) == 1, "a manifest is no track"

    panels.key("mod_shift", "s")
    assert [star.env for star in bench.document.stars] == wanted
