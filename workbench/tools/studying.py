"""Lets the study catch up in every frame, whichever panels are open."""

from workbench.desk import Desk
from workbench.kit.tool import Tool


class Studying(Tool):
    def advance(self, desk: Desk, seconds: float) -> bool:
        desk.study.poll()
        return False
