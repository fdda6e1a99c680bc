import re
import runpy
import shlex
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from track_gen import cli
from viz.knob_reference import reference

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def commands(page, beginning):
    """The arguments of the page's shell commands that begin so."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    found = [line.removeprefix(beginning) for line in lines if line.startswith(beginning)]
    assert found
    return [shlex.split(line, comments=True) for line in found]


def has_its_extras(block):
    extras = re.findall(r"^(?:import|from) (torch|stable_baselines3|rsl_rl)\b", block, re.MULTILINE)
    return all(map(find_spec, extras))


def run_code(page):
    runnable = filter(has_its_extras, blocks(page, "python"))
    code = "\n\n".join(runnable)
    assert "assert" in code
    script = Path("page.py").resolve()  # Warp reads a kernel's source from its file
    script.write_text(code, encoding="utf-8")
    runpy.run_path(str(script), run_name="page_" + page.stem.replace("-", "_"))


FILES, TUTORIAL = ROOT / "docs/files.md", ROOT / "docs/tutorial.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
STANDING_ALONE = [p for p in PAGES if blocks(p, "python") and p not in (FILES, TUTORIAL)]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", STANDING_ALONE, ids=lambda page: page.stem)
def test_the_code_of_a_page_runs(page):
    run_code(page)


def test_the_page_on_files_runs():
    angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    oval = np.c_[300 * np.cos(angle), 150 * np.sin(angle), np.full((200, 2), 5.0)]
    np.savetxt("Monza.csv", oval, delimiter=",", header="x_m,y_m,w_tr_right_m,w_tr_left_m")
    for arguments in commands(FILES, "trackgen generate"):
        if arguments[-1] in ("world", "races", "training"):  # the folders that its Python reads
            assert cli.main(["generate", *arguments]) == 0
    run_code(FILES)


def test_the_tutorial_runs(monkeypatch, capsys):
    stats, tune, generate = commands(TUTORIAL, "trackgen ")
    assert cli.main(stats) == 0
    assert cli.main([*tune, "--seconds", "3600"]) == 0  # however busy the machine is
    assert cli.main(generate) == 0
    assert len(list(Path("maps").glob("*/*_map.png"))) == 5
    run_code(TUTORIAL)

    pytest.importorskip("torch")
    [[script, *options]] = commands(TUTORIAL, "python ")
    monkeypatch.setattr(sys, "argv", [script, *options, "--steps", "1", "--tracks", "2"])
    monkeypatch.syspath_prepend((ROOT / script).parent)  # as python does for a script
    runpy.run_path(str(ROOT / script), run_name="__main__")
    assert "of 2 unseen tracks" in capsys.readouterr().out


def test_the_knob_reference_is_current():
    assert (ROOT / "docs/knobs.md").read_text(encoding="utf-8") == reference(), "run make docs"
