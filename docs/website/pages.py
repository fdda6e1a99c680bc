"""MkDocs hooks. The site has the repository's own layout, so a relative link works in both."""

import re
import sys
from collections import Counter
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from mkdocs.utils import get_relative_url

from track_gen.knobs import KnobGroup

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT))  # docs is not an installed package

from docs.website.surface import exports, public_modules  # noqa: E402

_PUBLISHED = "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/*.md", "docs/examples/*.py"
_INDEX = "api/index.md"
_ABOUT = """# API reference

These modules are the public API, and their pages are generated from the docstrings. Anything with
an underscore at the start of its name or of its module's name is private, and may change.
The fields of `TrackGenConfig` and `GateGenConfig` are listed under [Knobs](../docs/knobs.md).

| Module | What it is for |
|---|---|
"""
# Code in a link, a listing or a heading matches the first branch, and so is left alone.
_CODE = re.compile(r"<(a|pre|h\d)\b.*?</\1>|<code>([\w./-]+)(?:\(\))?</code>", re.DOTALL)


def on_config(config: MkDocsConfig) -> None:
    section = next(entry for entry in config["nav"] if "API reference" in entry)
    pages = [{module.__name__: f"api/{module.__name__}.md"} for module in public_modules()]
    section["API reference"] = [{"All modules": _INDEX}, *pages]


def on_files(files: Files, config: MkDocsConfig) -> None:
    for pattern in (*_PUBLISHED, "assets/*"):
        for path in ROOT.glob(pattern):
            name = path.relative_to(ROOT).as_posix()
            files.append(File(name, str(ROOT), config.site_dir, use_directory_urls=False))
    index = _ABOUT
    for module in public_modules():
        name = module.__name__
        files.append(File.generated(config, f"api/{name}.md", content=_reference(module)))
        summary = " ".join((module.__doc__ or "").split("\n\n")[0].split())
        index += f"| [`{name}`]({name}.md) | {re.sub(r':[a-z]+:`(~[a-z_.]*)?', '`', summary)} |\n"
    files.append(File.generated(config, _INDEX, content=index))


def _reference(module: ModuleType) -> str:
    name = module.__name__
    options = "{heading_level: 1, members: false, show_root_full_path: true}"
    entries = [f"::: {name}\n    options: {options}"]
    for export, thing in exports(module).items():
        entries.append(f"::: {name}.{export}")
        if _is_all_fields(thing):
            entries[-1] += "\n    options: {merge_init_into_class: false}"
    return "\n\n".join(entries)


def _is_all_fields(thing: object) -> bool:
    """The signature of a batch of arrays or a group of knobs would only repeat its fields."""
    if not (isinstance(thing, type) and is_dataclass(thing)):
        return False
    return issubclass(thing, KnobGroup) or hasattr(thing, "clone")


def on_page_content(html: str, page: Page, **_: Any) -> str:
    """Links each mention of a public class, a module or a page, in the manual and the reference."""

    def linked(match: re.Match[str]) -> str:
        url = _targets().get(match[2])
        return f'<a href="{get_relative_url(url, page.url)}">{match[0]}</a>' if url else match[0]

    return _CODE.sub(linked, html)


@cache
def _targets() -> dict[str, str]:
    targets = {f"docs/{page.name}": f"docs/{page.stem}.html" for page in ROOT.glob("docs/*.md")}
    classes: dict[type, str] = {}
    for module in public_modules():
        page = f"api/{module.__name__}.html"
        targets[module.__name__] = page
        for name, thing in exports(module).items():
            path = f"{module.__name__}.{name}"
            targets[path] = targets[path.removeprefix("track_gen.")] = f"{page}#{path}"
            if isinstance(thing, type):
                classes.setdefault(thing, targets[path])
    namesakes = Counter(cls.__name__ for cls in classes)
    return targets | {c.__name__: url for c, url in classes.items() if namesakes[c.__name__] == 1}
