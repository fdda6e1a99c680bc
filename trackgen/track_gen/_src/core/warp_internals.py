"""The one file that relies on what Warp does not document. A test notices when that changes."""

import contextlib
import ctypes
import functools
import re
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import warp as wp
from warp._src import build

ALLOCATING_METHODS = ("_init_new", "_init_from_data")
"""The methods of `wp.array` that every allocation goes through."""

STREAM_LOCK = threading.RLock()
"""Held by the thread that reads or switches Warp's current CUDA stream, which all threads share."""


def _make_numpy_take_turns() -> None:
    """Warp's `numpy()` switches to the null stream and back, without a lock.

    If two threads overlap in it, the later one "restores" the null stream, and that then stays
    current. The callers include the user's own threads, so the lock has to go into the method.
    """
    unlocked = wp.array.numpy

    @functools.wraps(unlocked)
    def numpy(array: wp.array[Any], **options: Any) -> Any:
        if array.device.is_cpu:
            return unlocked(array, **options)
        with STREAM_LOCK:
            return unlocked(array, **options)

    wp.array.numpy = numpy  # type: ignore[method-assign, assignment]


_make_numpy_take_turns()


class LeanHeaders:
    """A copy of Warp's C++ headers without tiles, meshes, volumes and 16-bit floats.

    Clang takes four times as long over the whole set, and Warp has it do so once in each thread.
    """

    _KEPT = "api array builtin crt initializer_array mat quat rand range spatial tuple vec"
    _TILE_STORAGE = (  # every kernel declares it
        "namespace wp { struct tile_shared_storage_t {}; "
        "static tile_shared_storage_t* shared_tile_storage; }\n"
    )
    _FLAGS = (
        "-DWP_NO_BFLOAT16=",
        "-disable-llvm-verifier",  # these two are what a release of Clang passes by itself
        "-discard-value-names",
        "-fpch-instantiate-templates",
    )

    def __init__(self) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="track_gen_", ignore_cleanup_errors=True)
        self._precompiling, self._precompiled = threading.Lock(), set[bool]()
        self._names: set[str] = set()
        for header in Path(wp.__file__).with_name("native").glob("*.h"):
            text = self._TILE_STORAGE * (header.stem == "tile")
            if header.stem in self._KEPT.split():
                text = header.read_text(encoding="utf-8").replace("DECLARE_ADJOINTS(float16)", "")
            code = re.sub(r'//.*|/\*[\s\S]*?\*/|".*"', "", text)
            self._names.update(re.findall(r"\w+", code))
            Path(self._folder.name, header.name).write_text(text, encoding="utf-8")

    def build(self, binary: str, source: str, needed: set[str], options: dict[str, Any]) -> None:
        """Compile with them, or with the whole set if they lack one of the `needed` names."""
        suffice = needed <= self._names
        flags = [*options["extra_flags"].split(), *self._FLAGS]
        flags += ["-iquote", self._folder.name] * suffice
        unsplit = SimpleNamespace(split=flags.copy)  # the folder's name may have spaces
        options = options | {"extra_flags": unsplit, "pch_dir": self._folder.name}
        with self._precompiling:  # once for all threads
            if suffice not in self._precompiled:
                empty = Path(self._folder.name, "empty.cpp")
                empty.touch()
                _build_cpu(f"{empty}.o", str(empty), **options)
                self._precompiled.add(suffice)
        _build_cpu(binary, source, **options)


_build_cpu: Any = build.build_cpu
_lean_headers, _lean_headers_lock = functools.cache(LeanHeaders), threading.Lock()


def _build_ours_lean(binary: str, source: str, **options: Any) -> None:
    """Modules of other packages, and debug builds, are left to Warp."""
    is_ours = Path(source).name.startswith(("wp_track_gen.", "wp_workbench."))
    if is_ours and options.get("mode") == "release":
        code = Path(source).read_text(encoding="utf-8")
        if Path(source).name.startswith("wp_track_gen._src.generate."):
            # Warp compiles a second copy for arrays without gaps. With a whole course for each
            # thread, that saves nothing.
            code = code.replace("_forward_tasks<true>(", "_forward_tasks<false>(")
            Path(source).write_text(code, encoding="utf-8")
        needed = set(re.findall(r"wp::(\w+)", code))
        if not needed & {"float16", "bfloat16", "half"}:
            with contextlib.suppress(Exception):  # a real error comes again below
                with _lean_headers_lock:
                    headers = _lean_headers()
                headers.build(binary, source, needed, options)
                return
    _build_cpu(binary, source, **options)


build.build_cpu = _build_ours_lean  # type: ignore[assignment]


def _skip_reload_tracking() -> None:
    """Warp notes whom each function calls, so that reloading a module renews its callers.

    That is half of the time that importing our kernels takes, and nobody reloads those.
    """
    find_references = getattr(wp.Module, "_find_references", None)

    def of_others(module: wp.Module, *arguments: Any) -> None:
        if find_references and not module.name.startswith("track_gen._src."):
            find_references(module, *arguments)

    wp.Module._find_references = of_others  # type: ignore[attr-defined]


_skip_reload_tracking()


def is_loaded(module: wp.Module, device: wp.Device) -> bool:
    """Whether the module's kernels are ready to launch on `device`."""
    return any(loaded.device == device for loaded in list(module.execs.values()))


def direct_call(launch: Any) -> Callable[[], None]:
    """A CPU's `launch.launch()` outside a capture, without what Warp works out anew each time.

    It reads the launch's parameters as they are then, but only arrays may be replaced.
    """
    params, forward = launch.params, launch.hooks.forward
    types: Any = tuple(type(param) for param in params[1:])
    pack = _arguments_of(types)
    return lambda: forward(ctypes.byref(params[0]), ctypes.byref(pack(*params[1:])))


@functools.cache
def _arguments_of(types: tuple[Any, ...]) -> Any:
    fields = [(f"argument_{k}", kind) for k, kind in enumerate(types)]
    return type("Arguments", (ctypes.Structure,), {"_fields_": fields})


def open_captures(device: wp.Device) -> dict[wp.Stream, wp.Graph]:
    """The graphs that Warp is recording on a CUDA device, by their stream."""
    captures: dict[wp.Stream, wp.Graph] = device.captures
    return captures


def view_of(
    owner: wp.array[Any] | wp.array2d[Any],
    dtype: Any,
    shape: int | tuple[int, ...],
    strides: tuple[int, ...] | None = None,
    offset: int = 0,
) -> Any:
    """An array on `owner`'s memory, which it keeps alive. `strides` and `offset` are in bytes."""
    view: wp.array[Any] = wp.array(
        ptr=owner.ptr + offset, dtype=dtype, shape=shape, strides=strides, device=owner.device
    )
    vars(view)["_ref"] = owner
    return view


def member_names(struct: Any) -> tuple[str, ...]:
    """The members of a `wp.struct`, in order."""
    return tuple(struct.vars)
