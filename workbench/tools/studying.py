"""Lets the study catch up in every frame, whichever panels are open."""

from workbench.desk import Desk
from workbench.kit.tool import Tool


class Studying(Tool):
    def __init__(self) -> None:
        self._is_timing = False

    def advance(self, desk: Desk, seconds: float) -> bool:
        desk.study.poll()
        self._is_timing = desk.study.laps.task is not None
        return False

    @property
    def is_ready(self) -> bool:
        return not self._is_timing
