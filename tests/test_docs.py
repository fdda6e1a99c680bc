import re
import runpy
from pathlib import Path

import pytest

from viz.knob_reference import reference

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
RUNNABLE = [
    "../README",
    "generation",
    "pipelines",
    "rules",
    "settings",
    "training-loop",
    "components",
    "runtime",
    "scenes",
    "contacts",
    "simulation",
    "gymnasium",
]


@pytest.mark.parametrize("page", RUNNABLE)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # for the pages that write files
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.DOTALL)
    code = "\n\n".join(blocks)
    assert "assert" in code
    if "import torch" in code:
        pytest.importorskip("torch")
    script = tmp_path / "page.py"  # Warp reads a kernel's source from its file
    script.write_text(code)
    runpy.run_path(str(script), run_name="page_" + Path(page).name.replace("-", "_"))


def test_the_knob_reference_is_current():
    assert (DOCS / "knobs.md").read_text(encoding="utf-8") == reference(), "run make docs"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [ROOT / "README.md", *DOCS.glob("*.md")], ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
