import numpy as np
import pytest

from tests.io.shapes import beside, evenly, read_one, rounded_box, table, with_widths
from track_gen import io


def breaches(folder, loop, half_width=1.6, as_cones=False):
    road = read_one(folder, table(with_widths(loop, half_width, half_width)))
    if as_cones:
        (road,) = io.read(io.save(road, folder / "cones.csv", "fsds", force=True))
    return io.breaches(road, "formula-student")


@pytest.mark.parametrize("as_cones", [False, True])
@pytest.mark.parametrize(
    ("shape", "half_width", "kinds"),
    [
        ((76, 30, 8), 1.6, []),
        ((40, 0, 23), 1.6, []),
        ((88, 30, 8), 1.6, ["straight"] * 2),
        ((40, 20, 8), 1.6, ["lap"]),
        ((40, 0, 28), 1.6, ["turn"] * 2),
        ((70, 40, 2.2), 1.6, ["hairpin"] * 4),
        ((70, 30, 8), 1.4, ["width"]),
    ],
)
def test_each_rule_on_its_own(tmp_path, shape, half_width, kinds, as_cones):
    found = breaches(tmp_path, rounded_box(*shape), half_width, as_cones)
    assert [problem.kind for problem in found] == kinds


def test_a_breach_has_its_size_and_place(tmp_path):
    found = breaches(tmp_path, rounded_box(100, 30, 8))
    places = sorted((problem.position for problem in found), key=lambda place: place[1])
    np.testing.assert_allclose(places, [(50, -8), (50, 38)], atol=1)
    assert float(found[0].message.split()[3]) == pytest.approx(100, abs=2)

    loop = rounded_box(70, 30, 8)
    (pinch,) = breaches(tmp_path, loop, 1.6 - 0.3 * np.exp(-((loop - [20, 38]) ** 2).sum(1) / 20))
    assert pinch.position == pytest.approx((20, 38), abs=0.5)
    assert "2.60" in pinch.message


def test_a_missing_cone(tmp_path):
    loop = rounded_box(70, 30, 12)
    blue, yellow = (evenly(beside(loop, d), 80) for d in (1.7, -1.7))
    lost = np.hypot(*(blue - [30, -10.3]).T).argmin()
    sides = {"blue": np.delete(blue, lost, 0), "yellow": yellow}
    text = "".join(f"{tag},{x},{y}\n" for tag, side in sides.items() for x, y in side)
    (problem,) = io.breaches(read_one(tmp_path, text), "formula-student")
    assert (problem.kind, problem.position) == ("cone_gap", pytest.approx(blue[lost], abs=0.01))


def test_other_rules(roads, gates):
    assert [p.kind for p in io.breaches(roads[0], io.Rules(least_width=9))] == ["width"]
    with pytest.raises(io.FileError, match="formula-student"):
        io.breaches(roads[0], "formula-studnet")
    with pytest.raises(io.FileError, match="holds gates"):
        io.breaches(gates[0], "formula-student")
