"""What panels, tools and commands are handed."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

from workbench.model.document.bench import Bench
from workbench.model.document.viewpoint import Viewpoint
from workbench.model.driving.drive import Drive
from workbench.model.driving.timeline import Timeline
from workbench.model.editing.editor import Editor
from workbench.model.filing.exports import Exports
from workbench.model.filing.files import Files
from workbench.model.policy.policies import Policies
from workbench.model.racing.limits import LimitsEditor
from workbench.model.study.study import Study
from workbench.model.viewing.preferences import Preferences

Part = TypeVar("Part")


class Dialog(Protocol):
    """A modal window. Assign one to `desk.dialog` to show it, and None to close it."""

    title: str

    def draw(self, desk: "Desk") -> None: ...


class Skinned(NamedTuple):
    """The course that wears its skins, and what they have on its borders. Other layers give way."""

    env: int
    edges: str | None


class Desk:
    """The model, the app's parts, and what they ask the window to do after this frame."""

    def __init__(self, bench: Bench, parts: Sequence[object], preferences: Preferences) -> None:
        self.bench, self.preferences = bench, preferences
        self.viewpoint = Viewpoint(bench)
        self.editor = Editor(bench, self.viewpoint)
        self.files, self.exports = Files(bench), Exports(bench)
        self.limits = LimitsEditor(bench)
        self.timeline = Timeline()
        self.policies = Policies(bench, self.timeline)
        self.study = Study(bench, self.exports, self.policies)
        self.drive = Drive(bench, self.timeline, self.policies.rival)
        self.skinned: Skinned | None = None
        self.hovered: int | None = None
        self.pointer: tuple[float, float] | None = None  # the pixel, while it is over the scene
        self.in_front: set[str] = set()  # titles of panels to raise above their dock's others
        self.dialog: Dialog | None = None
        self.tool_bar: Callable[[Desk], None] | None = None  # in place of the usual one
        self.screenshot_to: Path | None = None
        self.wants_first_layout = not preferences.docking
        self.arranged_for: str | None = None  # the workspace whose first panels were raised
        self.view_alone = False
        self.next_frame: list[Callable[[Desk], object]] = []  # to be called as that begins
        self.wants_to_quit = False
        self._parts = tuple(parts)
        self._by_kind: dict[type, list[Any]] = {}

    @property
    def is_editing(self) -> bool:
        """Whether an edited course is on screen, in the workspace where the mouse shapes it."""
        return self.preferences.workspace == "Edit" and self.editor.edited is not None

    @property
    def hides_course(self) -> bool:
        """It would be in the way of a sketch, and of the picture."""
        return self.is_editing and self.editor.mode in ("sketch", "picture")

    def enter(self, workspace: str) -> None:
        """Edit opens the selected course, and Generate goes back to its batch."""
        self.preferences.enter(workspace)
        self.view_alone = False
        if workspace == "Edit":
            self.editor.open_selection()
        elif workspace == "Generate" or self._copy_hides_a_recording():
            self.editor.leave()

    def _copy_hides_a_recording(self) -> bool:
        """Whether Edit was only visited, and its untouched copy keeps a run off the timeline."""
        editor, batches = self.editor, [batch for _, batch, _ in self.timeline.held]
        if editor.edited is None or editor.edited.is_work or self.bench.batch in batches:
            return False
        return any(map(editor.is_origin, batches))

    def all(self, kind: type[Part]) -> list[Part]:
        """The parts of one class, in the order in which `parts` lists them."""
        if kind not in self._by_kind:
            self._by_kind[kind] = [part for part in self._parts if isinstance(part, kind)]
        return self._by_kind[kind].copy()

    def the(self, kind: type[Part]) -> Part:
        (part,) = self.all(kind)
        return part
