"""The app's own work for a frame, with every overlay on the selected course and 256 agents driving.

It runs on Polyscope's mock back end, so meshes are built and handed over but nothing is rasterized.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import polyscope as ps
from imgui_bundle import imgui, implot

from benchmarks.measuring import Row, run_parts
from track_gen.settings import Settings, preset
from workbench import opening, theme
from workbench.app import FIRST_SIZE, draw_frame
from workbench.desk import Desk
from workbench.model.document.bench import Bench
from workbench.model.viewing.preferences import Preferences
from workbench.parts import make_parts
from workbench.view.layer import Layer
from workbench.view.scene import Scene

_OVERLAYS = "raceline,sdf,sdf-error,props,checkpoints,frames,curvature,speed,heightfield,probe"
_AGENTS, _FRAMES, _FRAME_SECONDS = 256, 300, 1 / 60


def start_mock() -> None:
    ps.set_use_prefs_file(False)
    ps.set_verbosity(0)
    ps.init("openGL_mock")


@contextmanager
def mock_app(settings: Settings) -> Iterator[tuple[Desk, Scene]]:
    bench = Bench(settings)
    bench.wait()
    desk = Desk(bench, make_parts(), Preferences())
    contexts = imgui.create_context(), implot.create_context()
    io = imgui.get_io()
    io.set_ini_filename("")
    io.display_size = imgui.ImVec2(*FIRST_SIZE)
    io.backend_flags |= imgui.BackendFlags_.renderer_has_textures
    io.config_flags |= imgui.ConfigFlags_.docking_enable
    theme.load_fonts()
    theme.apply(1.0)
    yield desk, Scene(desk.all(Layer))
    ps.remove_all_structures()
    implot.destroy_context(contexts[1])
    imgui.destroy_context(contexts[0])
    bench.close()


def timed_frame(desk: Desk, scene: Scene) -> tuple[float, float]:
    """Milliseconds by the clock, and of processor time in all threads."""
    wall, cpu = time.perf_counter(), time.process_time()
    imgui.new_frame()
    draw_frame(desk, scene, _FRAME_SECONDS, glides=False)
    imgui.render()
    return 1e3 * (time.perf_counter() - wall), 1e3 * (time.process_time() - cpu)


def _drive(desk: Desk, scene: Scene) -> list[tuple[float, float]]:
    """The pointer runs round the selected course, so the readings under it are taken too."""
    batch, grid = desk.bench.batch, desk.bench.grid
    assert batch is not None and grid is not None
    env = int(batch.valid.argmax())
    desk.viewpoint.focus(env)
    opening.switch_on(desk.all(object), _OVERLAYS)
    opening.cue(desk, None, "autopilot", None, chase=False)
    settled = 0
    while settled < 10:
        timed_frame(desk, scene)
        settled += scene.is_ready
        time.sleep(0.01)
    began, times = desk.timeline.time, []
    for frame in range(_FRAMES):
        point = batch.points[env, frame % batch.count[env]] + grid.offsets[env]
        imgui.get_io().add_mouse_pos_event(*desk.viewpoint.camera.project(point).tolist())
        times.append(timed_frame(desk, scene))
    if desk.timeline.time - began < 0.95 * _FRAMES * _FRAME_SECONDS:
        raise RuntimeError("the agents did not keep up with the clock")
    return times


def frames(device: str) -> Iterator[Row]:
    start_mock()
    yield "Preset", "Median frame", "95% of frames", "Median processor time"
    for name in ("club", "default", "hills", "grand-prix", "drone-arena"):
        with mock_app(preset(name).with_values(num_envs=_AGENTS, device=device)) as (desk, scene):
            (median, processor), (slow, _) = np.percentile(_drive(desk, scene), [50, 95], axis=0)
        yield f"`{name}`", *(f"{ms:.1f} ms" for ms in (median, slow, processor))


if __name__ == "__main__":
    run_parts(__doc__, frames)
