import re
import runpy
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["training-loop", "components", "runtime"])
def test_the_code_of_a_page_runs(page, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.DOTALL)
    code = "\n\n".join(blocks)
    assert "assert" in code
    if "import torch" in code:
        pytest.importorskip("torch")
    script = tmp_path / "page.py"  # Warp reads a kernel's source from its file
    script.write_text(code)
    runpy.run_path(str(script), run_name=page.replace("-", "_"))
