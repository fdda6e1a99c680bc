"""The public API is pinned and documented, and the app and the figures get by on it."""

import ast
import importlib.util
import re
from pathlib import Path

import griffe
import pytest

from docs.website.docstrings import docstring_of
from docs.website.surface import exports, listing, public_modules

ROOT = Path(__file__).parents[1]
ARRAY = re.compile(r"wp\.(array|zeros|empty|full)|(npt\.)?(ND)?Array|Floats|\w*PerContact")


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


def test_the_public_surface_is_the_pinned_one():
    pinned = (ROOT / "tests/public_names.txt").read_text(encoding="utf-8")
    how = "if the change is meant: python -m docs.website.surface > tests/public_names.txt"
    assert listing().splitlines() == pinned.splitlines(), how


@pytest.fixture(scope="module")
def documented():
    """Each exported thing, and each public member of a class, as the API reference sees it."""
    loader = griffe.GriffeLoader(search_paths=[ROOT / "trackgen", ROOT])
    for package in ("track_gen", "workbench", "viz"):
        loader.load(package)
    found = []
    for module in public_modules():
        for name in exports(module):
            thing = loader.modules_collection[f"{module.__name__}.{name}"]
            members = thing.all_members.values() if thing.is_class else ()
            found += [thing, *(member for member in members if member.name[0] != "_")]
    return found


def words_of(thing):
    docstring = docstring_of(thing.final_target if thing.is_alias else thing)
    return docstring.value if docstring else ""


def is_array(thing):
    return thing.is_attribute and ARRAY.match(str(thing.annotation or thing.value))


def test_every_public_class_and_function_has_a_docstring(documented):
    callables = [thing for thing in documented if thing.is_class or thing.is_function]
    assert len(callables) > 200
    assert [thing.path for thing in callables if not words_of(thing)] == []


def test_every_public_array_field_gives_its_shape(documented):
    arrays = list(filter(is_array, documented))
    assert len(arrays) > 100
    assert [field.path for field in arrays if not re.search(r"\[.+\]", words_of(field))] == []
