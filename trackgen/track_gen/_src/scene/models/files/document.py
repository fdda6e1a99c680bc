"""The JSON of a glTF file, which the guards need first, and the bytes that it may link to."""

import base64
import os
import posixpath
import re
import struct
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from track_gen._src.core.files.faults import Fault, check_limit, read_bytes, size_of
from track_gen._src.core.files.text import read_text
from track_gen._src.core.files.tree import parse_json
from track_gen._src.scene.models.files.entries import Entry

SUFFIXES = ".glb", ".gltf"
_NOT_BELOW = re.compile(r"^(/|\.\.(/|$)|[^/]*:)")
_UNSPELLABLE = re.compile(r"[\0\ud800-\udfff]")
_IN_FOLDER = "a file in the model's own folder or below it"


class Document:
    """A file as it was read. It holds its bytes, so it can be pickled and outlives the file."""

    def __init__(self, path: Path) -> None:
        self.path, self._folder = path, Path(os.path.realpath(path.parent))
        self._bytes = size_of(path)
        check_limit("model_bytes", self._bytes)
        self._linked: dict[str | Path, bytes] = {}
        if path.suffix.lower() == ".glb" or read_bytes(path, 4) == b"glTF":
            text, self._chunk = _chunks(read_bytes(path, self._bytes))
        else:
            text, self._chunk = read_text(path, "model_bytes"), b""
        check_limit("json_values", text.count(",") + text.count("["))
        top = parse_json(text).value
        if not isinstance(top, dict) or "asset" not in top:
            raise Fault("not a readable glTF file: its JSON has no 'asset'")
        self.root = Entry(top)
        if not str((asset := self.root.child("asset")).values.get("version", 2)).startswith("2"):
            raise asset.fault("version", "'2.0'")

    def follow(self, entry: Entry, key: str, table: str) -> Entry:
        """The object in the list `table` whose position `entry` gives."""
        return self.root.item(table, entry.whole(key, below=len(self.root.listed(table))))

    def fetch_pictures(self) -> None:
        """Read them now. One that cannot be read is reported if it is ever drawn."""
        with suppress(Fault):
            for image in self.root.items("images"):
                with suppress(Fault):
                    self.picture(image)

    def picture(self, image: Entry) -> memoryview:
        return memoryview(self._link(image)) if image.has("uri") else self.view(image)[0]

    def view(self, entry: Entry) -> tuple[memoryview, Entry]:
        view = self.follow(entry, "bufferView", "bufferViews")
        buffer = self.follow(view, "buffer", "buffers")
        if not buffer.has("uri") and buffer.name != "buffers[0]":
            raise buffer.fault("uri", _IN_FOLDER)
        data = self._link(buffer) if buffer.has("uri") else self._chunk
        start = view.whole("byteOffset", 0)
        if (end := start + view.whole("byteLength")) > len(data):
            raise Fault(f"{view.name} ends at byte {end:,}, and {buffer.name} has {len(data):,}")
        return memoryview(data)[start:end], view

    def _link(self, entry: Entry) -> bytes:
        if entry.name not in self._linked:
            uri = entry.text("uri")
            embedded = uri[:5].lower() == "data:"
            self._linked[entry.name] = _decoded(entry) if embedded else self._beside(entry, uri)
        return self._linked[entry.name]

    def _beside(self, entry: Entry, uri: str) -> bytes:
        name = posixpath.normpath(unquote(uri).replace("\\", "/"))
        # By its spelling first, since even a look at //host/share uses the network on Windows.
        if _NOT_BELOW.search(name) or _UNSPELLABLE.search(name):
            raise Fault(f"{entry.name}.uri must be {_IN_FOLDER}; got {uri!r:.200}")
        path = Path(os.path.realpath(self._folder / name))
        if not path.is_relative_to(self._folder):
            raise Fault(
                f"{entry.name}.uri must be {_IN_FOLDER}; got {uri!r:.200}, a link out of it"
            )
        if path not in self._linked:
            try:
                size = size_of(path)
                check_limit("model_bytes", self._bytes + size)
                self._linked[path] = read_bytes(path, size)
            except Fault as fault:
                raise Fault(f"{entry.name}.uri: {name!r:.200} {fault}") from None
            self._bytes += size
        return self._linked[path]


def _decoded(entry: Entry) -> bytes:
    head, _, body = entry.text("uri").partition(",")
    with suppress(ValueError):
        if head.lower().endswith(";base64"):
            return base64.b64decode("".join(unquote(body).split()), validate=True)
    raise entry.fault("uri", "whole data in base64")


def _chunks(content: bytes) -> tuple[str, bytes]:
    """The JSON and the binary data of a GLB file."""
    unreadable = "not a readable GLB file"
    if content.startswith(b"version https://git-lfs"):
        raise Fault(f"{unreadable}: it is a Git LFS pointer, so run 'git lfs pull'")
    if len(content) < 20 or content[:4] != b"glTF":
        raise Fault(f"{unreadable}: it must start with a 'glTF' header; got {content[:20]!r}")
    version, length, size, kind = struct.unpack_from("<3I4s", content, 4)
    if version != 2:
        raise Fault(f"{unreadable}: its version must be 2; got {version}")
    if (declared := max(length, 20 + size)) > len(content):
        raise Fault(f"{unreadable}: it ends after {len(content):,} of its {declared:,} bytes")
    if kind != b"JSON":
        raise Fault(f"{unreadable}: its first chunk must be JSON; got {kind!r}")
    text, end = content[20 : 20 + size].decode("utf-8-sig", "replace").rstrip("\0"), 20 + size
    if content[end + 4 : end + 8] != b"BIN\0":
        return text, b""
    return text, content[end + 8 : end + 8 + int.from_bytes(content[end : end + 4], "little")]
