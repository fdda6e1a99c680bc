"""What the app remembers between runs."""

import contextlib
import dataclasses
import json
import zlib
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from track_gen.settings import SettingsError, write_atomically

ZOOMS = (0.5, 3.0)
_VERSION = 1


def folder() -> Path:
    return platformdirs.user_config_path("trackgen-workbench", appauthor=False)


def last_settings_path() -> Path:
    """Where the settings go if the window closes on unsaved changes."""
    return folder() / "last.toml"


@dataclass
class Preferences:
    """`docking` is ImGui's own text. `zoom` multiplies the screen's density."""

    docking: str = ""
    open_panels: dict[str, bool] = field(default_factory=dict)
    window: list[int] | None = None
    zoom: float = 1.0

    @classmethod
    def load(cls) -> "Preferences":
        """The defaults, unless the file is exactly as it was written.

        ImGui trusts its layout text, and can crash on a damaged one: hence the checksum.
        """
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError, RecursionError):
            stored = json.loads((folder() / "layout.json").read_bytes())
            if stored["version"] == _VERSION and stored["checksum"] == _checksum(stored["layout"]):
                return cls(**stored["layout"])
        return cls()

    def save(self) -> None:
        """A home folder that cannot be written costs only the memory of the layout."""
        layout = dataclasses.asdict(self)
        stored = {"version": _VERSION, "checksum": _checksum(layout), "layout": layout}
        with contextlib.suppress(OSError, SettingsError):
            folder().mkdir(parents=True, exist_ok=True)
            write_atomically(folder() / "layout.json", json.dumps(stored, indent=1).encode())

    def zoom_by(self, step: float) -> None:
        self.zoom = min(max(self.zoom + step, ZOOMS[0]), ZOOMS[1])


def _checksum(layout: object) -> int:
    return zlib.crc32(json.dumps(layout, sort_keys=True).encode())
