"""Pixels a second of the renderer on one thread: beside MuJoCo Warp's, by option, and in envs.

The comparison needs the `benchmarks` extra. It fails if the two do not draw the same depth.
"""

import sys
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from benchmarks.measuring import Row, one_thread, run_parts
from track_gen import Track, io, sim
from track_gen.render import Look, Renderer, look_at
from track_gen.scene import Ground, MeshGeom, Road, Walls, WarpScene, build_scene, load_model
from track_gen.settings import preset

VIEWS, SIDE, FOV = 64, 64, 90.0
_SAME_DEPTH, _LEAST_SHARE = 1e-3, 0.999
_EQUAL_SETTINGS = {"Flat colours": "low", "Textures": "medium", "Textures and shadows": "high"}
Poses = tuple[NDArray[np.float64], NDArray[np.float64]]


def least_seconds(device: str, *calls: Callable[[], object], budget: float = 0.5) -> list[float]:
    """They take turns, and the CPU counts only its own time, so that other programs cancel out."""
    clock = time.process_time if device == "cpu" else time.perf_counter
    rounds: list[list[float]] = []
    with one_thread():
        while len(rounds) < 3 or np.sum(rounds) < budget * len(calls):
            rounds.append([])
            for call in calls:
                start = clock()
                call()
                wp.synchronize_device(device)
                rounds[-1].append(clock() - start)
    return list(np.min(rounds, axis=0))


def millions(seconds: float, pixels: int = VIEWS * SIDE**2) -> str:
    return f"{pixels / seconds / 1e6:.3g}"


def one_track(device: str, name: str = "f1tenth") -> Track:
    track: Any = preset(name).with_values(num_envs=1, device=device).build().result
    return track  # type: ignore[no-any-return]


def along(track: Track, views: int = VIEWS) -> Poses:
    """Cameras at a car's height round the lap, which look down the road."""
    centre = track.center.numpy()[: track.count.numpy()[0]].astype(float)
    width = np.linalg.norm(track.outer.numpy()[0] - track.inner.numpy()[0])
    at, lift = np.arange(views) * (len(centre) - 1) // views, (0, 0, 0.1 * width)
    return centre[at] + lift, look_at(centre[at], centre[at + 1])


def cameras(scene: WarpScene, poses: Poses, side: int = SIDE, **options: Any) -> Renderer:
    views = np.zeros(len(poses[0]), int)
    renderer = Renderer(scene, side, side, fov=FOV, scene_indices=views, **options)
    renderer.set_cameras(*poses)
    return renderer


def peer(device: str) -> Iterator[Row]:
    """Both draw the triangles of our GLB file. The last column is the course's own scene."""
    if find_spec("mujoco_warp") is None:
        print(
            "MuJoCo Warp is not installed, so nothing is compared. It is in the `benchmarks` extra."
        )
        return
    from benchmarks.mujoco_cameras import MujocoCameras

    track = one_track(device)
    with TemporaryDirectory() as folder:
        model = load_model(io.save(track, Path(folder, "track.glb"), "glb", ground="on")[0])
    meshes = WarpScene(1, device).add(MeshGeom(model, solid=False))
    scenes, poses, look = (
        (meshes, build_scene(track, [Walls(), Road(), Ground()])),
        along(track),
        Look(),
    )
    turn, rise = np.radians([look.sun_azimuth, look.sun_elevation])
    sun = np.array([np.cos(turn) * np.cos(rise), np.sin(turn) * np.cos(rise), np.sin(rise)])
    title = f"Million pixels a second of colour and depth, {VIEWS} views of {SIDE} x {SIDE}"
    yield title, "MuJoCo Warp", "Ours", "Ratio", "Same depth", "Ours, from the course's scene"
    for name, tier in _EQUAL_SETTINGS.items():
        ours = [cameras(scene, poses, output=("rgb", "depth"), fidelity=tier) for scene in scenes]
        with wp.ScopedDevice(device):
            textures, shadows = tier != "low", tier == "high"
            other = MujocoCameras(model, *poses, SIDE, FOV, sun, textures=textures, shadows=shadows)
            times = least_seconds(device, other.render, *(each.render for each in ours))
        same = np.isclose(ours[0].images["depth"].numpy(), other.depth(), _SAME_DEPTH).mean()
        rates = [millions(seconds) for seconds in times]
        yield name, *rates[:2], f"{times[0] / times[1]:.1f}", f"{same:.2%}", rates[2]
        if same < _LEAST_SHARE:
            sys.exit(f"only {same:.2%} of the depths agree within {_SAME_DEPTH:.1%}")


def options(device: str) -> Iterator[Row]:
    courses = "f1tenth", "hills"
    yield "Million pixels a second of colour", *(f"`{name}`" for name in courses)
    tracks = [one_track(device, name) for name in courses]
    seen = [(build_scene(track, [Walls(), Road(), Ground()]), along(track, 16)) for track in tracks]
    tiers = "low", "medium", "high", "veryhigh"
    choices: list[dict[str, Any]] = [{"fidelity": tier} for tier in tiers]
    choices += [{"fidelity": "low", name: 4} for name in ("samples", "motion_blur_samples")]
    for chosen in choices:
        calls = [cameras(scene, poses, **chosen).render for scene, poses in seen]
        times = least_seconds(device, *calls, budget=0.2)
        name = ", ".join(f"`{key}={value!r}`" for key, value in chosen.items())
        yield name.replace("'", '"'), *(millions(seconds, 16 * SIDE**2) for seconds in times)


def environments(device: str) -> Iterator[Row]:
    yield f"{VIEWS} envs with a {SIDE} x {SIDE} camera, and the autopilot", "Steps a second"
    kinds: list[tuple[Any, str]] = [(sim.CarEnv, "f1tenth"), (sim.CarEnv, "hills")]
    for kind, name in (*kinds, (sim.DroneEnv, "drone-arena")):
        env = kind(name, VIEWS, device=device, camera={"width": SIDE, "height": SIDE})
        pilot = env.autopilot(line=False)
        (seconds,) = least_seconds(device, lambda: env.step(pilot.act()))  # noqa: B023
        yield f"`{kind.__name__}`, `{name}`", f"{float(f'{VIEWS / seconds:.3g}'):,.0f}"


if __name__ == "__main__":
    run_parts(__doc__, peer, options, environments)
