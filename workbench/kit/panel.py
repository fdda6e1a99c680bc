"""What every docked panel has in common."""

from typing import ClassVar, Literal

from workbench.desk import Desk
from workbench.model.viewing.workspaces import homes_of

Place = Literal["left", "upper right", "lower right", "bottom", "beside"]


class Panel:
    """Listed in `parts`, it gets a dock at `place` and an item in the Window menu.

    It is part of the workspaces that name it, or of all if none does.
    """

    title: ClassVar[str]
    place: ClassVar[Place]
    starts_open: ClassVar[bool] = True
    is_still: ClassVar[bool] = False
    """Whether nothing in it moves with a run."""
    own_gestures: ClassVar[tuple[tuple[str, str], ...]] = ()
    """Each gesture and what it does, for the help."""

    def draw(self, desk: Desk) -> None:
        """Draws the contents, on every frame in which they can be seen."""
        raise NotImplementedError

    def may_rest(self, desk: Desk) -> bool:
        """Whether, while a run plays and the pointer is elsewhere, it can skip some frames."""
        return self.is_still

    def is_open(self, desk: Desk) -> bool:
        homes = homes_of(self.title)
        belongs = desk.preferences.workspace in homes or not homes
        return desk.preferences.open_panels.get(self.title, belongs and self.is_called_for(desk))

    def is_called_for(self, desk: Desk) -> bool:
        """Whether it is open in a workspace where the user has not opened or closed it."""
        return self.starts_open

    def open_everywhere(self, desk: Desk) -> None:
        """Forgets where it was opened or closed, so that `is_called_for` decides again."""
        for panels in desk.preferences.panels.values():
            panels.pop(self.title, None)

    def come_forward(self, desk: Desk) -> None:
        """Opens it above the other panels of its dock, in a workspace that has it."""
        homes = homes_of(self.title)
        if homes and not self.is_open(desk) and desk.preferences.workspace not in homes:
            desk.preferences.enter(homes[0])
        self.set_open(desk, True)
        desk.in_front.add(self.title)

    def set_open(self, desk: Desk, is_open: bool) -> None:
        desk.preferences.open_panels[self.title] = is_open


def panel_named(desk: Desk, title: str) -> Panel:
    """For tools and commands, which panels import, and so cannot name a panel's class."""
    (panel,) = (panel for panel in desk.all(Panel) if panel.title == title)
    return panel
