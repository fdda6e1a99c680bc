"""The app's own work for a frame while a road is dragged, on a track file or a 5.8 km circuit.

It runs on Polyscope's mock back end, so meshes are built and handed over but nothing is rasterized.
"""

import argparse
import math
import time
from pathlib import Path

import numpy as np
from imgui_bundle import imgui

from benchmarks.workbench_overlays import mock_app, start_mock, timed_frame
from track_gen import edit, io
from track_gen.settings import preset
from workbench.desk import Desk
from workbench.view.scene import Scene

_LAP, _DRAGS, _FRAMES, _FRAME_MS = 5800.0, 8, 30, 33.0


def _open(desk: Desk, scene: Scene, path: Path | None) -> io.Road:
    if path is not None:
        desk.files.open([path])
        desk.files.wait()
        if not desk.bench.shows_files:
            raise SystemExit(desk.bench.notice and desk.bench.notice.text)
    desk.enter("Edit")
    if path is None:
        factor = _LAP / desk.editor.base.course.length
        desk.editor.apply(edit.Edit("scale", factor=factor, widths=False))
    for _ in range(10):
        timed_frame(desk, scene)
        time.sleep(0.01)
    if not isinstance(road := desk.editor.base.course, io.Road):
        raise SystemExit(f"{path} holds gates, and this drags a road")
    return road


def _drag(desk: Desk, scene: Scene, road: io.Road, at: float) -> list[tuple[float, float]]:
    """Sideways, by up to half of the reach."""
    mouse, found = imgui.get_io(), edit.measure(road, at)
    aside = desk.editor.reach / 2 * np.array([-math.sin(found.heading), math.cos(found.heading), 0])
    times = []
    for frame in range(-2, _FRAMES):
        point = found.position + aside * (frame + 8) / (_FRAMES + 8) * (frame >= 0)
        mouse.add_mouse_pos_event(*desk.viewpoint.camera.project(point).tolist())
        mouse.add_mouse_button_event(0, frame >= -1)
        before, took = desk.bench.batch, timed_frame(desk, scene)
        if desk.bench.batch is not before:
            times.append(took)
    mouse.add_mouse_button_event(0, False)
    timed_frame(desk, scene)
    if len(times) < _FRAMES / 2:
        raise RuntimeError("the road did not follow the mouse")
    desk.bench.undo()
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "track", nargs="?", type=Path, help="a file to drag in place of the circuit"
    )
    path = parser.parse_args().track
    start_mock()
    with mock_app(preset("grand-prix").with_values(num_envs=4, device="cpu")) as (desk, scene):
        road = _open(desk, scene, path)
        _drag(desk, scene, road, road.length / 3)  # which loads what it needs
        places = (np.arange(_DRAGS) + 0.5) * road.length / _DRAGS
        times = np.array([took for at in places for took in _drag(desk, scene, road, float(at))])
    (clock, median), (_, slow) = np.percentile(times, [50, 95], axis=0)
    print(f"{road.name}: {road.length:,.0f} m, {len(road.center):,} points, {len(times)} frames")
    print(f"Processor time: median {median:.1f} ms, 95% within {slow:.1f} ms")
    print(f"Within {_FRAME_MS:g} ms: {np.mean(times[:, 1] <= _FRAME_MS):.0%} of frames")
    print(f"By the clock: median {clock:.1f} ms")


if __name__ == "__main__":
    main()
