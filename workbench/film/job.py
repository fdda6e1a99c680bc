"""Has another process render a project: the window keeps its size, and stays in use."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from workbench.film.brief import Brief
from workbench.model.filing.files import PROJECT_SUFFIX
from workbench.model.jobs.task import Report
from workbench.project import storage
from workbench.project.state import Project

PROGRESS = "TRACKGEN_FILM_PROGRESS"
"""Set in the other process, which then prints "frames done/total" after each."""


def run(project: Project, brief: Brief, report: Report, policies: Sequence[str] = ()) -> str:
    """Returns what was done, in words. If `report` raises, the process ends and writes nothing.

    `policies` are those that the user has let run.
    """
    options = [*brief.arguments(), *(f"--policy={name}" for name in policies), "--force"]
    with tempfile.TemporaryDirectory() as scratch, Path(scratch, "errors").open("w+") as errors:
        storage.save(project, copy := Path(scratch, f"view{PROJECT_SUFFIX}"))
        environment = os.environ | {PROGRESS: "1"}
        environment.pop("PYOPENGL_PLATFORM", None)  # it finds its own
        with subprocess.Popen(
            [sys.executable, "-m", "workbench", str(copy), *options],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
        ) as process:
            try:
                for line in process.stdout or ():
                    if line.startswith("frames "):
                        report(*map(int, line.split()[1].split("/")))
            except BaseException:
                process.kill()
                raise
        if process.returncode:
            errors.seek(0)
            last = errors.read().strip().rpartition("\n")[2].rpartition("error: ")[2]
            raise ValueError(f"{brief.path.name} was not written: {last or 'the renderer stopped'}")
    return f"Saved {brief.path}"
