"""Lets the study catch up in every frame, whichever panels are open."""

from workbench.desk import Desk
from workbench.kit.tool import Tool

_UNMEASURED_WORKSPACES = "Generate", "Debug"
_PANELS_OF_METRICS = "Metrics", "Compare", "Auto-tune"


class Studying(Tool):
    def __init__(self) -> None:
        self._is_timing = False

    def advance(self, desk: Desk, seconds: float) -> bool:
        is_plain = desk.preferences.workspace in _UNMEASURED_WORKSPACES
        chosen = desk.preferences.open_panels
        desk.bench.want_metrics(not is_plain or any(map(chosen.get, _PANELS_OF_METRICS)))
        desk.study.poll()
        self._is_timing = desk.study.laps.task is not None
        return False

    @property
    def is_ready(self) -> bool:
        return not self._is_timing
