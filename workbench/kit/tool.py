"""What every tool has in common."""

from typing import ClassVar

from workbench.desk import Desk


class Tool:
    """Something that acts in the 3D view. Override either method, and list it in `parts`."""

    gestures: ClassVar[tuple[tuple[str, str], ...]] = ()
    """Each gesture and what it does, for the help."""

    def use_mouse(self, desk: Desk) -> bool:
        """Called while the pointer is over the scene. True keeps it from later tools."""
        return False

    def advance(self, desk: Desk, seconds: float) -> bool:
        """Called every frame. True while something moves, which keeps the frame rate up."""
        return False

    @property
    def is_ready(self) -> bool:
        """False while it waits for work in the background. ``--frames`` counts from then on."""
        return True
