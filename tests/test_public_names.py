"""The app and the figures get by on what any user may import."""

import ast
import importlib.util
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def library_imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("track_gen"):
            yield from ((node.module, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            dotted = (a.name for a in node.names if a.name.startswith("track_gen."))
            yield from (name.rsplit(".", 1) for name in dotted)


def is_public(module, name):
    if "._" in module or (name.startswith("_") and name != "__version__"):
        return False
    if name in importlib.import_module(module).__all__:
        return True
    return hasattr(importlib.import_module(module), "__path__") and bool(
        importlib.util.find_spec(f"{module}.{name}")
    )


@pytest.mark.parametrize("folder", ["workbench", "viz", "docs"])
def test_only_public_names_are_imported(folder):
    found = [
        (path, *use) for path in (ROOT / folder).rglob("*.py") for use in library_imports(path)
    ]
    assert found
    assert [use for use in found if not is_public(*use[1:])] == []
