"""Compile every kernel of the library for CUDA. This needs no GPU and no driver."""

import gc
import importlib
import pkgutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path

import warp as wp

import track_gen
from track_gen.exec import get_num_threads

gc.set_threshold(50_000)  # Warp keeps millions of objects, which each collection searches
wp.config.log_level = wp.LOG_WARNING
wp.config.mode = "debug"  # skips the slow optimizer: nothing runs this code
wp.config.line_directives = False  # each gives a warning, and those bury an error


def modules_with_kernels() -> list[str]:
    names = []
    for found in pkgutil.walk_packages(track_gen.__path__, "track_gen."):
        # The others have no kernels, and some need PyTorch, which may not be installed yet.
        if "import warp" in Path(find_spec(found.name).origin).read_text(encoding="utf-8"):
            importlib.import_module(found.name)
            if wp.get_module(found.name).kernels:
                names.append(found.name)
    return names


def compile_module(name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        wp.compile_aot_module(
            importlib.import_module(name), arch=90, module_dir=folder, use_ptx=True
        )


if __name__ == "__main__":
    modules = modules_with_kernels()
    assert modules, "no kernels were found"
    with ProcessPoolExecutor(get_num_threads(), get_context("spawn")) as pool:
        list(pool.map(compile_module, modules))
    print(f"{len(modules)} modules compile for CUDA on Warp {wp.__version__}")
