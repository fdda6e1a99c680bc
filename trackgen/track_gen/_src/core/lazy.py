"""Public modules whose names load on first use, since Warp parses each kernel as it is imported."""

import ast
import functools
import inspect
import sys
from collections.abc import Callable
from importlib import import_module

from track_gen._src.core.garbage import without_collections


def on_first_use(name: str) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """The `__getattr__` and `__dir__` of a module whose imports stand under `TYPE_CHECKING`."""
    module = sys.modules[name]

    @functools.cache
    def origins() -> dict[str, tuple[str, str]]:
        return {
            alias.asname or alias.name: (node.module, alias.name)
            for node in ast.walk(ast.parse(inspect.getsource(module)))
            if isinstance(node, ast.ImportFrom) and node.module
            for alias in node.names
        }

    def load(wanted: str) -> object:
        if wanted not in module.__all__:
            raise AttributeError(
                f"module {name!r} has no attribute {wanted!r}", name=wanted, obj=module
            )
        origin, called = origins()[wanted]
        with without_collections():
            found = vars(module)[wanted] = getattr(import_module(origin), called)
        return found

    return load, lambda: sorted({*vars(module), *module.__all__})
