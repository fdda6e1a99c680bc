"""A built-in body without its vehicle, for drawing what was recorded."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from track_gen._src.render.rigs.rig import Rig
from track_gen._src.scene.models.model import Material
from track_gen._src.sim.bodies import car, convention, multirotor
from track_gen._src.sim.bodies.shapes import LIVERIES
from track_gen._src.sim.vehicles.car_model import CarParams
from track_gen._src.sim.vehicles.multirotor_model import MultirotorParams


class BodyRig(Rig):
    """The built-in body of a car or a multirotor with these `parameters`, as a `Rig`.

    Args:
        paint: Its livery. By default that of a race's first agent.
    """

    def __init__(
        self, parameters: CarParams | MultirotorParams, paint: Material | None = None
    ) -> None:
        if isinstance(parameters, CarParams):
            model = car.car_model(parameters, paint or LIVERIES[0])
        elif isinstance(parameters, MultirotorParams):
            model = multirotor.multirotor_model(parameters, paint or LIVERIES[0])
        else:
            raise TypeError(
                f"parameters must be CarParams or MultirotorParams; got {parameters!r:.60}"
            )
        rig, self._drives = convention.rigged(model, parameters)
        self._parameters = parameters
        super().__init__(rig.links)

    def coordinates(self, turned: ArrayLike, steering: ArrayLike = 0.0) -> NDArray[np.float64]:
        """`[..., num_coordinates]`, with a leading axis for each of the arguments'.

        Args:
            turned: The metres that a car has rolled, or the radians that propellers have spun.
            steering: A car's steering angle, in radians to the left.
        """
        way, slope = np.broadcast_arrays(np.asarray(turned, float), np.tan(steering))
        angles = []
        for drive in self._drives:
            if drive.kind == convention.STEERING:
                base = drive.wheelbase
                angles.append(np.arctan2(base * slope, base - drive.hub[1] * slope))
            else:
                is_rotor = drive.kind == convention.ROTOR
                angles.append(way * (np.sign(drive.gain) if is_rotor else drive.gain))
        return np.stack(angles, -1)

    def encloses(self, point: tuple[float, float, float]) -> bool:
        """Whether a camera that is mounted there is inside it, and so does not see it."""
        if isinstance(self._parameters, CarParams):
            return car.encloses(self._parameters, point)
        return multirotor.encloses(self._parameters, point)
