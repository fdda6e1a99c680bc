"""The public surface of the project, found by importing it."""

import pkgutil
from importlib import import_module
from types import ModuleType

import track_gen


def public_modules() -> list[ModuleType]:
    found = pkgutil.walk_packages(track_gen.__path__, "track_gen.")
    library = sorted(module.name for module in found if "._" not in module.name)
    return [import_module(name) for name in ("track_gen", *library, "workbench", "viz")]


def exports(module: ModuleType) -> dict[str, object]:
    """What `module` exports, apart from other modules."""
    named = {name: getattr(module, name) for name in module.__all__}
    return {name: thing for name, thing in named.items() if not isinstance(thing, ModuleType)}


def listing() -> str:
    """Every public name, one to a line. `tests/public_names.txt` pins this."""
    return "".join(f"{m.__name__}.{name}\n" for m in public_modules() for name in sorted(m.__all__))


if __name__ == "__main__":
    print(listing(), end="")
