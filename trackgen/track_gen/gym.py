"""Gymnasium environments. Importing this registers ``TrackGen/Car-v0``, ``TrackGen/Drone-v0``
and ``TrackGen/Scene-v0``. ``TrackGen/CarVision-v0`` and ``TrackGen/DroneVision-v0`` observe only
the last three frames of a camera.

Their keyword arguments are those of :class:`~track_gen.sim.CarEnv`,
:class:`~track_gen.sim.DroneEnv` and :class:`~track_gen.sim.SceneEnv`.
"""

try:
    import gymnasium
except ModuleNotFoundError as error:
    message = 'track_gen.gym needs Gymnasium: pip install "trackgen-workbench[gym]"'
    raise ModuleNotFoundError(message, name=error.name) from None

from track_gen._src.sim.adapters.single import CarEnv, DroneEnv, SceneEnv
from track_gen._src.sim.adapters.vector import CarVectorEnv, DroneVectorEnv, SceneVectorEnv

__all__ = ["CarEnv", "CarVectorEnv", "DroneEnv", "DroneVectorEnv", "SceneEnv", "SceneVectorEnv"]

_VISION = {"observe": "rgb", "pixels": True, "usual_pixels": {"history": 3}}

for _name in ("Car", "Drone", "Scene", "CarVision", "DroneVision"):
    _kind = _name.removesuffix("Vision")
    gymnasium.register(
        f"TrackGen/{_name}-v0",
        entry_point=f"{__name__}:{_kind}Env",
        vector_entry_point=f"{__name__}:{_kind}VectorEnv",
        kwargs={} if _name == _kind else _VISION,
    )
