"""How fast the workbench follows a slider and starts, and how much memory it takes.

    python -m benchmarks.workbench_speed [slider] [memory] [browse] [start]

Each part runs in a fresh process, in the real window if there is a display, else through EGL.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

import numpy as np
import psutil

from workbench.display import Probe

if TYPE_CHECKING:
    from workbench.app import App


@contextmanager
def running(num_envs: int) -> Iterator["App"]:
    with closing(Probe()) as probe:
        display = probe.result()
    if display.backend is None:
        sys.exit("This benchmark needs OpenGL.")
    from track_gen import settings
    from workbench.app import App
    from workbench.model.document.bench import Bench
    from workbench.parts import make_parts

    settings.start_warp_quietly()
    bench = Bench(settings.preset("default").with_values(num_envs=num_envs))
    app = App(bench, make_parts(), display)
    app.run(frames=1)
    yield app
    app.close()
    bench.close()


def change(app: "App", name: str, value: float) -> float:
    """Seconds from a knob change, through the model and its thread, to the uploaded mesh."""
    bench, start = app.desk.bench, time.perf_counter()
    bench.set(name, value, dragging=True)
    bench.wait()
    if not app.scene.rebuild(bench) or bench.refusals:
        raise RuntimeError(f"{name} = {value} changed nothing")
    app.scene.follow(app.desk)
    return time.perf_counter() - start


def slider() -> None:
    with running(64) as app:
        for num_envs in (64, 256):
            app.desk.bench.set("num_envs", num_envs)
            app.run(frames=1)
            for name, low, high in (("rad", 0.1, 0.6), ("half_width", 0.05, 0.14)):
                times = []
                for value in np.linspace(low, high, 60).tolist():
                    times.append(1e3 * change(app, name, value))
                    app.tick()
                app.desk.bench.reset(name)
                median, slow = np.percentile(times, [50, 95])
                row(f"{num_envs} tracks follow `{name}`", f"{median:.0f} ms (95%: {slow:.0f} ms)")


def memory() -> None:
    random, sizes = np.random.default_rng(0), []
    with running(64) as app:
        for step in range(1, 1201):
            name = ("rad", "half_width", "scale")[step % 3]
            change(app, name, app.desk.bench.knob(name).default * random.uniform(0.6, 1.4))
            if step % 10 == 0:
                app.tick()
            if step % 200 == 0:
                sizes.append(psutil.Process().memory_info().rss / 1e6)
    row(
        "Memory after each 200 of 1,200 changes", ", ".join(f"{size:.0f}" for size in sizes) + " MB"
    )


def browse() -> None:
    with running(4096) as app:
        for env in range(0, 4096, 700):
            app.desk.viewpoint.focus(env)
            app.run(frames=2)
        app.desk.viewpoint.frame_batch()
        for value in (0.2, 0.3, 0.5):
            change(app, "rad", value)
            app.run(frames=12)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / 1e6 * (1 if sys.platform == "darwin" else 1024)
    row("Peak memory, browsing and changing 4,096 tracks", f"{megabytes:.0f} MB")


def start() -> None:
    """Times the whole command, so Python's start and exit count too."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "workbench", "--frames", "1"]
        environment = os.environ | {"WARP_CACHE_PATH": cache, "PYTHONDONTWRITEBYTECODE": ""}
        for state in ("an empty", "a warm"):
            began = time.perf_counter()
            subprocess.run(command, env=environment, cwd=cache, check=True, capture_output=True)
            row(f"First tracks, with {state} kernel cache", f"{time.perf_counter() - began:.1f} s")


def row(what: str, figure: str) -> None:
    print(f"| {what} | {figure} |", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (slider, memory, browse, start)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--here", choices=parts, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.here:
        parts[arguments.here]()
        return
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"unknown part {unknown.pop()!r}; choose from {', '.join(parts)}")
    print("| Workbench | Measured |\n|---|---|", flush=True)
    with tempfile.TemporaryDirectory() as preferences:
        for name in arguments.parts or parts:
            command = [sys.executable, "-m", __spec__.name, "--here", name]
            subprocess.run(command, env=os.environ | {"XDG_CONFIG_HOME": preferences}, check=True)


if __name__ == "__main__":
    main()
