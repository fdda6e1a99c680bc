"""A data set's folder, in which a stopped run can go on.

A shard appears by one rename. Until the last file is written, `unfinished.json` says what the
shards are of.
"""

import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

from track_gen._src.core.files.faults import Fault, read_bytes
from track_gen._src.io.dataset.annotations import Record
from track_gen._src.io.dataset.shards import FRAMES, LABELS, shard_name
from track_gen._src.io.errors import FileError
from track_gen._src.io.inputs import Inputs
from track_gen._src.io.write.staging import staged
from track_gen._src.study.settings.files import write_atomically

ABOUT, UNFINISHED, COCO = "dataset.json", "unfinished.json", "annotations.json"
FORMAT, VERSION = "trackgen data set", 1

_SHARD = re.compile(r"\d{5,}", re.ASCII)
_IN_A_SHARD = re.compile(rf"\d{{6,}}(\.[a-z]+)?\.(png|npy)|{re.escape(LABELS)}", re.ASCII)
_NOBODYS: Record = {"format": FORMAT, "version": VERSION}
_MOST_BYTES = 1 << 26


class Folder:
    """Nothing in it changes before the first `add` or `finish`."""

    def __init__(self, path: Path, about: Record, force: bool, inputs: Inputs) -> None:
        self._path, self._inputs = path, inputs
        self._about = json.loads(json.dumps(_NOBODYS | about))
        if os.path.lexists(path) and not path.is_dir():
            raise FileError(f"cannot write in {path}: it is not a folder")
        earlier, why_not = self._earlier()
        self.resumes = earlier == self._about
        in_the_way = [path / n for n in (UNFINISHED, ABOUT, COCO) if os.path.lexists(path / n)]
        for file in in_the_way:
            inputs.protect(file)
        if earlier is None and os.path.lexists(frames := path / FRAMES):
            raise FileError(
                f"{frames} exists, and is not a data set's{why_not}: choose another folder"
            )
        if self.resumes or force or earlier == _NOBODYS:
            return
        if earlier is not None:
            raise FileError(
                f"{path} holds another data set ({_difference(earlier, self._about)}): choose "
                "another folder, or pass --force (force=True) to replace it"
            )
        for file in in_the_way:
            raise FileError(f"{file} exists: pass --force (force=True) to replace it")

    def has(self, shard: int) -> bool:
        return self.resumes and self._labels(shard).is_file()

    def check_room(self, size: float) -> None:
        there = next(path for path in (self._path, *self._path.absolute().parents) if path.exists())
        if size > (free := shutil.disk_usage(there).free):
            raise FileError(
                f"the pictures need about {size / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB are free "
                f"in {there}"
            )

    def add(self, files: Mapping[str, bytes]) -> None:
        if not self.resumes:
            self._take_over()
        with staged(self._path / FRAMES, True, self._inputs) as staging:
            staging.write(files)

    def finish(self, shards: int, categories: list[Record]) -> int:
        """Join the shards' labels, one shard at a time, and return how many annotations that is."""
        head = {"info": {"description": FORMAT, "version": str(VERSION)}, "categories": categories}
        with (
            staged(self._path, True, self._inputs) as staging,
            (staging.draft / COCO).open("w", encoding="ascii", newline="") as file,
        ):
            file.write(json.dumps(head).removesuffix("}"))
            _write_list(file, "images", self._entries(shards, "images"))
            numbered = enumerate(self._entries(shards, "annotations"), 1)
            count = _write_list(file, "annotations", ({"id": k} | each for k, each in numbered))
            file.write("}\n")
        self._describe(ABOUT, self._about)
        (self._path / UNFINISHED).unlink(missing_ok=True)
        return count

    def _labels(self, shard: int) -> Path:
        return self._path / FRAMES / shard_name(shard) / LABELS

    def _entries(self, shards: int, kind: str) -> Iterator[Record]:
        for path in map(self._labels, range(shards)):
            try:
                yield from (dict(entry) for entry in json.loads(path.read_bytes())[kind])
            except (ValueError, LookupError, TypeError, RecursionError):
                raise FileError(f"{path} is damaged: delete its folder, and run again") from None

    def _earlier(self) -> tuple[Record | None, str]:
        """What the folder says that it holds, or else a clause on why that is unknown."""
        why_not = ""
        for name in (name for name in (UNFINISHED, ABOUT) if os.path.lexists(self._path / name)):
            try:
                record = json.loads(read_bytes(self._path / name, _MOST_BYTES))
                if isinstance(record, dict) and record.get("format") == FORMAT:
                    return record, ""
                why_not = f", as the format in {name} is not {FORMAT!r}"
            except (Fault, ValueError, RecursionError) as error:
                why_not = f", or its {name} is damaged ({error})"
        return None, why_not

    def _take_over(self) -> None:
        """While the old shards go, the folder belongs to neither run. Other files stay."""
        self._path.mkdir(parents=True, exist_ok=True)
        self._describe(UNFINISHED, _NOBODYS)
        for name in ABOUT, COCO:
            (self._path / name).unlink(missing_ok=True)
        for shard in (self._path / FRAMES).glob("*"):
            if _SHARD.fullmatch(shard.name) and shard.is_dir():
                for file in [f for f in shard.iterdir() if _IN_A_SHARD.fullmatch(f.name)]:
                    self._inputs.protect(file)
                    file.unlink()
                if not any(shard.iterdir()):
                    shard.rmdir()
        self._describe(UNFINISHED, self._about)
        self.resumes = True

    def _describe(self, name: str, about: Record) -> None:
        lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(about[key])}" for key in about)
        write_atomically(self._path / name, f"{{\n{lines}\n}}\n".encode())


def _write_list(file: TextIO, name: str, entries: Iterator[Record]) -> int:
    file.write(f',\n"{name}": [')
    count = 0
    for count, entry in enumerate(entries, 1):
        file.write("," * (count > 1) + "\n" + json.dumps(entry, separators=(",", ":")))
    file.write("\n]")
    return count


def _difference(old: Any, new: Any, name: str = "") -> str:
    if isinstance(old, dict) and isinstance(new, dict):
        name = next(key for key in {**new, **old} if old.get(key, ...) != new.get(key, ...))
        return _difference(old.get(name), new.get(name), name)
    return f"its {name!s:.40} is {old!r:.40}, not {new!r:.40}"
