"""An environment's state on the host, and its file: a zip of arrays with a JSON header."""

import io
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from numpy.typing import NDArray

from track_gen._src.core.files.archive import (
    Member,
    check_version,
    is_archive,
    open_archive,
    write_archive,
)
from track_gen._src.core.files.faults import Fault, faults_as
from track_gen._src.study.settings.entries import SettingsError
from track_gen._src.study.settings.files import write_atomically

Arrays = Mapping[str, NDArray[Any]]
_FORMAT, _VERSION = "trackgen-state", 1
_HEADER = "state.json"


class StateError(ValueError):
    """A state cannot be read or written, or is from an environment that was built otherwise."""


@dataclass(frozen=True, eq=False)
class EnvState:
    """What `get_state` returns: copies on the host, which can be restored any number of times."""

    num_envs: int
    """How many envs it holds."""
    _design: Mapping[str, Any] = field(repr=False)
    """What was fixed when the environment was built."""
    _rows: Arrays = field(repr=False)
    _shared: Arrays = field(repr=False)
    _rules: Mapping[str, Any] = field(repr=False)
    """This and `_shared` belong to the whole batch, and are empty in the state of some envs."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the file whole, or raise `StateError` and leave it as it was."""
        header = {"format": _FORMAT, "version": _VERSION, "num_envs": self.num_envs}
        header |= {"design": self._design, "rules": self._rules}
        header |= {"rows": [*self._rows], "shared": [*self._shared]}
        members: dict[str, Member] = {_HEADER: json.dumps(header)}
        members |= {f"rows/{name}": values for name, values in self._rows.items()}
        members |= {f"shared/{name}": values for name, values in self._shared.items()}
        write_archive(packed := io.BytesIO(), members, compressed=members)
        try:
            write_atomically(path, packed.getvalue())
        except SettingsError as error:
            raise StateError(str(error)) from None

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file that `save` wrote, or raise `StateError`. No code in it can run."""
        with faults_as(StateError, path):
            if not is_archive(Path(path)):
                raise Fault("is not the state of a TrackGen environment")
            with open_archive(Path(path), "npz_bytes") as archive:
                header = json.loads(archive[_HEADER]) if _HEADER in archive else {}
                if header.get("format") != _FORMAT:
                    raise Fault("is not the state of a TrackGen environment")
                check_version(header["version"], _VERSION)
                count = int(header["num_envs"])
                rows, shared = (
                    {name: archive[f"{part}/{name}"] for name in header[part]}
                    for part in ("rows", "shared")
                )
                for name, values in rows.items():
                    if values.shape[:1] != (count,):
                        raise Fault(f"is damaged: {name} must have {count} rows")
                return cls(count, dict(header["design"]), rows, shared, dict(header["rules"]))
