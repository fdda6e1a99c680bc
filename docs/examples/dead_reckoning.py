"""Score dead reckoning against the truth. Put your own estimator in the place of `DeadReckoning`.

python docs/examples/dead_reckoning.py [SCENES...] [--perfect] [--seconds 20] [--drones 16]
"""

import argparse

import numpy as np
import trimesh
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from track_gen import sim

GRAVITY = np.array([0.0, 0.0, -9.81])


class DeadReckoning:
    """Integrates the IMU from a known start, and ignores the camera."""

    def __init__(self, start: dict[str, NDArray[np.float32]]) -> None:
        self.position = start["position"].astype(float)
        self.velocity = start["velocity"].astype(float)
        self.rotation = Rotation.from_quat(start["orientation"])

    def add_frame(self, rgb: NDArray[np.uint8]) -> None:
        """A visual-inertial estimator would correct itself here."""

    def add_imu(self, readings: NDArray[np.float32], dt: float) -> None:
        """A reading is the mean over the step, in the body's axes halfway through it."""
        force, spin = np.hsplit(readings.astype(float), 2)
        half_turn = Rotation.from_rotvec(0.5 * dt * spin)
        halfway = self.rotation * half_turn
        change = (halfway.apply(force) + GRAVITY) * dt
        self.position += (self.velocity + 0.5 * change) * dt
        self.velocity += change
        self.rotation = halfway * half_turn


def main() -> None:
    parser = argparse.ArgumentParser(description="Score dead reckoning against the truth.")
    parser.add_argument("scenes", nargs="*", help="mesh files or folders; by default a bare room")
    parser.add_argument("--perfect", action="store_true", help="an IMU without noise or bias")
    parser.add_argument("--seconds", type=float, default=20.0)
    parser.add_argument("--drones", type=int, default=16)
    options = parser.parse_args()

    room = trimesh.creation.box((8, 6, 3))
    room.invert()
    env = sim.SceneEnv(
        options.scenes or room,
        options.drones,
        scenario=sim.VisualInertial(),
        imu={"errors": None} if options.perfect else True,
        camera={"width": 32, "height": 24},
    )
    estimator, flown = DeadReckoning(env.vehicle.host_state()), np.zeros(env.num_envs)
    imu, frame = env.observation_layout["imu"], env.observation_layout["frame"]
    for _ in range(round(options.seconds / env.dt)):
        env.step()
        observed = env.observe().numpy()
        estimator.add_imu(observed[:, imu], env.dt)
        if observed[0, frame][1]:
            estimator.add_frame(env.images["rgb"].numpy())
        flown += np.linalg.norm(env.vehicle.state.velocity.numpy(), axis=1) * env.dt

    truth = env.vehicle.host_state()
    drift = np.linalg.norm(estimator.position - truth["position"], axis=1)
    turn = (estimator.rotation.inv() * Rotation.from_quat(truth["orientation"])).magnitude()
    print(f"After {options.seconds:g} s and a median of {np.median(flown):.1f} m:")
    print(f"  position error  median {np.median(drift):.3g} m, worst {drift.max():.3g} m")
    print(f"  attitude error  median {np.degrees(np.median(turn)):.3g} degrees")


if __name__ == "__main__":
    main()
