"""What every docked panel has in common."""

from typing import ClassVar, Literal

from workbench.desk import Desk

Place = Literal["left", "upper right", "lower right", "bottom"]


class Panel:
    """Listed in `parts`, it gets a dock at `place` and an item in the Window menu."""

    title: ClassVar[str]
    place: ClassVar[Place]
    starts_open: ClassVar[bool] = True

    def draw(self, desk: Desk) -> None:
        """Draws the contents, on every frame in which they can be seen."""
        raise NotImplementedError

    def is_open(self, desk: Desk) -> bool:
        return desk.preferences.open_panels.get(self.title, self.starts_open)

    def come_forward(self, desk: Desk) -> None:
        """Opens it, above the other panels of its dock."""
        self.set_open(desk, True)
        desk.in_front.add(self.title)

    def set_open(self, desk: Desk, is_open: bool) -> None:
        desk.preferences.open_panels[self.title] = is_open
