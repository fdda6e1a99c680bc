"""The error of every track file that cannot be read or written."""

import os
from contextlib import AbstractContextManager

from track_gen._src.core.files.faults import LIMITS as LIMITS
from track_gen._src.core.files.faults import Fault as Fault
from track_gen._src.core.files.faults import faults_as
from track_gen._src.study.settings.entries import SettingsError


class FileError(SettingsError):
    """A track file cannot be read or written. The message names the file, the place and why."""


def blamed_on(path: str | os.PathLike[str]) -> AbstractContextManager[None]:
    """Turns a `Fault` into a `FileError` about this file."""
    return faults_as(FileError, path)
