import re
from pathlib import Path

import numpy as np
import shapely
from PIL import Image

from viz import render_utility_assets
from viz.drawing import rows
from viz.utility_figures import borders, plan, progress


def test_one_command_draws_every_figure_of_the_page(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.argv", ["render", "--out", str(tmp_path / "new")])
    render_utility_assets.main()
    page = (Path(__file__).parents[1] / "docs/runtime.md").read_text()
    written = list((tmp_path / "new").iterdir())
    assert {path.name for path in written} == set(re.findall(r"assets/(\S+\.png)", page))
    for path in written:
        assert path.stat().st_size < 300_000 and np.std(Image.open(path).convert("L")) > 15


def test_the_boxes_are_classed_as_shapely_does():
    track, axes = plan.hall(), borders.utilities().axes[3]
    road = shapely.Polygon(rows(track, "outer", 0)[:, :2], [rows(track, "inner", 0)[:, :2]])
    drawn = {collection.get_label(): collection.get_paths() for collection in axes.collections}
    for label, is_inside in (("inside", True), ("out of bounds", False)):
        assert {road.contains(shapely.Polygon(box.vertices)) for box in drawn[label]} == {is_inside}
    ends = shapely.points([line.vertices[1] for line in drawn["to the nearest border point"]])
    assert road.boundary.distance(ends).max() < 1e-4


def test_the_drive_does_what_its_title_says():
    numbers = [text.get_text() for text in progress.progress().axes[1].texts]
    assert "".join(numbers) == "012345678" + "44" + "3"  # passed, out of turn, wrong way
