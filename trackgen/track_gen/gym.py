"""Gymnasium environments. Importing this registers ``TrackGen/Car-v0`` and ``TrackGen/Drone-v0``.

Their keyword arguments are those of :class:`~track_gen.sim.CarEnv` and
:class:`~track_gen.sim.DroneEnv`.
"""

try:
    import gymnasium
except ModuleNotFoundError as error:
    message = 'track_gen.gym needs Gymnasium: pip install "trackgen-workbench[gym]"'
    raise ModuleNotFoundError(message, name=error.name) from None

from track_gen._src.sim.adapters.single import CarEnv, DroneEnv
from track_gen._src.sim.adapters.vector import CarVectorEnv, DroneVectorEnv

__all__ = ["CarEnv", "CarVectorEnv", "DroneEnv", "DroneVectorEnv"]

for _name in ("Car", "Drone"):
    gymnasium.register(
        f"TrackGen/{_name}-v0",
        entry_point=f"{__name__}:{_name}Env",
        vector_entry_point=f"{__name__}:{_name}VectorEnv",
    )
