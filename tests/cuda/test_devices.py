import re
import runpy
from pathlib import Path

import pytest
import warp as wp

from track_gen import GateGenConfig, TrackGenConfig, sim
from track_gen.scene import WarpScene

pytestmark = pytest.mark.cuda
DOCS = Path(__file__).parents[2] / "docs"


def test_every_class_is_on_the_cpu_unless_it_is_told_otherwise():
    assert wp.get_device().is_cuda
    made = [
        TrackGenConfig(),
        GateGenConfig(),
        WarpScene(),
        sim.Car(1),
        sim.Multirotor(1),
        sim.CarEnv(num_envs=1),
        sim.DroneEnv(num_envs=1),
    ]
    assert [str(each.device) for each in made] == ["cpu"] * len(made)


def test_the_training_loop_of_the_docs_runs_on_cuda(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (DOCS / "training-loop.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    code = "\n\n".join(block for block in blocks if "torch" not in block)
    Path("page.py").write_text(code.replace('"cpu"', '"cuda:0"'), encoding="utf-8")
    names = runpy.run_path(str(tmp_path / "page.py"), run_name="page_training_loop_on_cuda")
    assert names["course"].result.layout.device.is_cuda
