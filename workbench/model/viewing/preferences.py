"""What the app remembers between runs."""

import contextlib
import dataclasses
import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import platformdirs

from track_gen.settings import SettingsError, write_atomically
from workbench.model.viewing.workspaces import FIRST_WORKSPACE, WORKSPACES

ZOOMS = (0.5, 3.0)
_VERSION, _MOST_RECENT = 2, 10


def folder() -> Path:
    return platformdirs.user_config_path("trackgen-workbench", appauthor=False)


@dataclass
class Preferences:
    """`docking` is ImGui's own text, about the panels in `docked`.

    `panels` says for each workspace which the user has opened or closed. `zoom` multiplies the
    screen's density.
    """

    docking: str = ""
    docked: list[str] = field(default_factory=list)
    workspace: str = FIRST_WORKSPACE
    panels: dict[str, dict[str, bool]] = field(default_factory=dict)
    window: list[int] | None = None
    zoom: float = 1.0
    recent: list[str] = field(default_factory=list)

    @classmethod
    def load(cls) -> "Preferences":
        """The defaults, unless the file is exactly as it was written.

        ImGui trusts its layout text, and can crash on a damaged one: hence the checksum.
        """
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
            stored = json.loads((folder() / "layout.json").read_bytes())
            if stored["checksum"] == _checksum(layout := stored["layout"]):
                if stored["version"] in (1, _VERSION):
                    return cls(**(_from_version_1(layout) if stored["version"] == 1 else layout))
        return cls()

    def save(self) -> None:
        """A home folder that cannot be written costs only the memory of the layout."""
        both = [*self.recent[:1], *self.load().recent, *self.recent]  # other windows add theirs
        self.recent = list(dict.fromkeys(both))[:_MOST_RECENT]
        layout = dataclasses.asdict(self)
        stored = {"version": _VERSION, "checksum": _checksum(layout), "layout": layout}
        with contextlib.suppress(OSError, SettingsError):
            folder().mkdir(parents=True, exist_ok=True)
            write_atomically(folder() / "layout.json", json.dumps(stored, indent=1).encode())

    @property
    def open_panels(self) -> dict[str, bool]:
        """In the present workspace."""
        return self.panels.setdefault(self.workspace, {})

    def enter(self, workspace: str) -> None:
        if workspace in WORKSPACES:
            self.workspace = workspace

    def note_recent(self, path: Path) -> None:
        self.recent = list(dict.fromkeys([str(path.absolute()), *self.recent]))[:_MOST_RECENT]

    def zoom_by(self, step: float) -> None:
        self.zoom = min(max(self.zoom + step, ZOOMS[0]), ZOOMS[1])


def _from_version_1(layout: dict[str, Any]) -> dict[str, Any]:
    """It had no workspaces, so a panel that was closed stays closed in all of them."""
    known = layout.pop("open_panels")
    closed = {title: False for title, is_open in known.items() if not is_open}
    return layout | {"docked": list(known), "panels": {name: dict(closed) for name in WORKSPACES}}


def _checksum(layout: object) -> int:
    return zlib.crc32(json.dumps(layout, sort_keys=True).encode())
