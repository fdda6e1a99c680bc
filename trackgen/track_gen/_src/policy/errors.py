"""How a policy's faults are reported."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from track_gen._src.study.settings.entries import SettingsError

_LONGEST = 300


class PolicyError(SettingsError):
    """A policy cannot be loaded or run. The message is one line, and is fit to show as it is."""


def in_one_line(error: BaseException, files: Sequence[Path] = ()) -> str:
    """Its kind and its message, and the last line of `files` that it passed through."""
    said = " ".join(str(error).split())
    frames = [f for f in traceback.extract_tb(error.__traceback__) if Path(f.filename) in files]
    where = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}{': ' * bool(said)}{said[:_LONGEST]}{where}"


@contextmanager
def foreign_code(doing: str, files: Sequence[Path] = ()) -> Iterator[None]:
    """Whatever the user's code or another library raises becomes a `PolicyError`."""
    try:
        yield
    except PolicyError:
        raise
    except (Exception, SystemExit) as error:
        raise PolicyError(f"{doing}: {in_one_line(error, files)}") from error
