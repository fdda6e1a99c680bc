"""Races of several cars or drones as PettingZoo environments."""

try:
    import pettingzoo  # noqa: F401
except ModuleNotFoundError as error:
    message = 'track_gen.pettingzoo needs PettingZoo: pip install "trackgen-workbench[pettingzoo]"'
    raise ModuleNotFoundError(message, name=error.name) from None

from track_gen._src.sim.adapters.parallel import ParallelRace, parallel_env

__all__ = ["ParallelRace", "parallel_env"]
