"""What importing the library does, and what it leaves alone."""

import gc
import subprocess
import sys

import pytest

from track_gen._src.core.garbage import without_collections

FIRST_IMPORT = """
import gc, sys
import track_gen

assert gc.isenabled() and not gc.get_freeze_count()
assert not [name for name in sys.modules if name.startswith(("track_gen._src.runtime", "scipy"))]
assert set(track_gen.__all__) <= set(dir(track_gen))
assert track_gen.localize is sys.modules["track_gen.localize"]
"""


def test_the_runtime_loads_on_first_use():
    subprocess.run([sys.executable, "-c", FIRST_IMPORT], check=True)


def test_a_name_loads_only_what_it_needs():
    program = """
import sys
from track_gen import sim

assert set(sim.__all__) <= set(dir(sim)) and not hasattr(sim, "CarEnvy")
assert not [name for name in sys.modules if name.startswith("track_gen._src.sim")]
from track_gen.sim import CAR_MODELS
assert CAR_MODELS is sys.modules["track_gen._src.sim.vehicles.car_model"].CAR_MODELS
assert "track_gen._src.sim.tasks.env" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("enabled", [True, False])
def test_a_programs_own_garbage_settings_stay(enabled):
    was_frozen = gc.get_freeze_count()
    gc.freeze()
    (gc.enable if enabled else gc.disable)()
    try:
        with pytest.raises(ImportError), without_collections():
            assert not gc.isenabled()
            raise ImportError
        assert gc.isenabled() == enabled and gc.get_freeze_count()
    finally:
        gc.enable()
        if not was_frozen:
            gc.unfreeze()


def test_the_window_loads_neither_environments_nor_scipy():
    program = """
import sys
from workbench import launch, opening, parts

parts.make_parts()
heavy = "scipy", "track_gen._src.policy", "track_gen._src.sim.tasks.env"
assert not [name for name in sys.modules if name.startswith(heavy)]
"""
    subprocess.run([sys.executable, "-c", program], check=True)
