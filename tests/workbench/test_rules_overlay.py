from types import SimpleNamespace

import numpy as np
import pytest

from workbench import palette
from workbench.model.viewing.camera import Camera, Rect
from workbench.model.viewing.lens import Standing
from workbench.view.layer import Showing
from workbench.view.rules import Rules


def drawn(bench, env):
    """The lines of one env, in its own plan coordinates, with their colours."""
    lines, offset = [], bench.grid.offsets[env, :2]
    view = Rect(0, 0, 800, 600)
    painter = SimpleNamespace(
        keys=[],
        camera=SimpleNamespace(
            project=lambda points: points[:, :2] - offset, clear=view, viewport=view
        ),
        cells_in_view=lambda grid, at_least: [env] * (at_least < 20),
        line=lambda pixels, colour, width, closed=False: lines.append((pixels, colour)),
    )
    Rules().annotate(Showing(bench.batch, bench.grid, None), painter)
    return lines


@pytest.mark.parametrize("env", range(3))
def test_each_rule_is_drawn_at_its_reading(make_bench, env):
    bench = make_bench("f1tenth-hall")
    readings, ((room, _), *marks) = bench.batch.readings, drawn(bench, env)
    assert np.ptp(room, axis=0) == pytest.approx([20, 12])
    assert {colour for _, colour in marks} == {palette.GOOD}
    lines = {name: line for name, (line, _) in zip(readings, marks, strict=True)}
    value = {name: reading.value[env] for name, reading in readings.items()}

    assert np.ptp(lines["corner_radius"], axis=0) == pytest.approx(2 * value["corner_radius"])
    assert np.linalg.norm(np.diff(lines["gap"], axis=0)) == pytest.approx(value["gap"], abs=0.02)
    assert (np.array([10, 6]) - abs(lines["fit"])).min() == pytest.approx(value["fit"], abs=1e-4)

    failing = np.ones(len(bench.batch))
    bench.look(standing=Standing(bench.batch, 1, failing, -failing, sorts=False))
    assert {colour for _, colour in drawn(bench, env)}.isdisjoint(palette.OUTCOMES)


@pytest.mark.filterwarnings("ignore::track_gen.LowYieldWarning")
def test_a_broken_rule_is_drawn_in_the_colour_of_failure(make_bench):
    bench = make_bench(min_corner_radius=0.3, relax_iters=0)
    (reading,) = bench.batch.readings.values()
    assert [colour for _, colour in drawn(bench, int(np.argmax(reading.broken)))] == [palette.BAD]


@pytest.mark.parametrize("covered", [0, 70, 200])
def test_the_room_that_the_legend_takes_does_not_hide_the_key(make_bench, covered):
    bench, camera = make_bench("f1tenth-hall"), Camera()
    camera.covered = covered
    framed_ems = 9.2 * (1 - covered / camera.viewport.height)
    painter = SimpleNamespace(
        keys=[],
        camera=camera,
        cells_in_view=lambda grid, at_least: [0] * (at_least <= framed_ems),
        line=lambda *_, **__: None,
    )
    Rules().annotate(Showing(bench.batch, bench.grid, None), painter)
    assert len(painter.keys) == 1
