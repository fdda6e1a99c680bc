"""Takes in files that have been read or written, whichever panels are open."""

from workbench.desk import Desk
from workbench.tools.tool import Tool


class Filing(Tool):
    def advance(self, desk: Desk, seconds: float) -> bool:
        desk.files.poll()
        return False
