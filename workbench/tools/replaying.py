"""Reads a recording or a table of poses in the background, and plays it."""

from workbench.desk import Desk
from workbench.kit.panel import panel_named
from workbench.kit.tool import Tool
from workbench.model.driving import replay
from workbench.model.driving.replay import Replay
from workbench.model.jobs.task import Task


class Replaying(Tool):
    def __init__(self) -> None:
        self.reading: Task[Replay] | None = None

    def advance(self, desk: Desk, seconds: float) -> bool:
        bench, files = desk.bench, desk.files
        if (path := files.run) is not None and files.reading is None and not bench.busy:
            batch, files.run = bench.batch, None
            self.reading = Task(lambda _: replay.read(path, batch))
            bench.tell(f"Reading {path.name}")
        if (task := self.reading) is not None and not task.running:
            self.reading = None
            if task.result is None:
                bench.tell(task.problem or "", is_error=True)
            elif task.result.batch is bench.batch or task.result.batch.is_loaded:
                play(desk, task.result)
            else:
                bench.tell(f"The batch changed while {task.result.title} was read", is_error=True)
        return False

    @property
    def is_ready(self) -> bool:
        return self.reading is None


def play(desk: Desk, run: Replay) -> None:
    desk.drive.stop()
    if run.batch is not desk.bench.batch:
        desk.bench.show_given(run.batch)
        desk.viewpoint.frame_batch()
    if len(run.batch) == 1:
        desk.bench.select(0)
    desk.timeline.show(run.recording, run.batch, run.title)
    panel_named(desk, "Timeline").come_forward(desk)
    desk.bench.tell(f"Opened {run.title}")
