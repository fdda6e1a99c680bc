"""Teach a drone to race on thrust and body rates, with PPO, and try it on unseen gate courses.

Needs the ``gym`` and ``torch`` extras: ``python docs/examples/train_gates.py [--spy]``.
"""

import ppo
import torch

from track_gen import sim

DRONE = {"model": "x500", "control": "rates", "max_body_rate": 3.0, "max_yaw_rate": 1.0}
HOVER = sim.MultirotorParams(control="rates").hover_action


class GatePilot(ppo.Driver):
    env_id, courses_are = "TrackGen/Drone-v0", "courses"
    # The flight controller keeps its own pace, so the policy can act at half the usual rate.
    car = {"observe": ("state", "gates"), "vehicle": DRONE, "dt": 0.04}  # noqa: RUF012
    in_training = {"max_episode_steps": 400}  # noqa: RUF012
    first_action = (0.0, 0.0, 0.0, 0.0)
    crash_penalty, reward_scale = 10.0, 0.05

    def __init__(self):
        super().__init__(21)

    def features(self, observation):
        """All in the body's axes, so that neither the place nor the heading matters."""
        rotation, spin = observation[:, 3:12].reshape(-1, 3, 3), observation[:, 15:18]
        velocity = (observation[:, 12:15, None] * rotation).sum(1)
        due, following = observation[:, 18:24], observation[:, 28:34]
        # The way to the gate is finer when it is short.
        way = due[:, :3] / (0.5 * due[:, :3].square().sum(1, keepdim=True) + 0.1) ** 0.25
        onward = (following[:, :3] - due[:, :3]) / 6
        motion = [2 * rotation[:, 2], velocity / 2, spin / 3]
        return torch.cat([*motion, way, due[:, 3:], onward, following[:, 3:]], dim=1)

    def controls(self, action, speed):
        """An action of 0 hovers."""
        return torch.cat([HOVER + 0.8 * action[:, :1], action[:, 1:]], dim=1)

    def speed(self, observation):
        return observation[:, 12:15].square().sum(1).sqrt()


if __name__ == "__main__":
    ppo.main(GatePilot, __doc__, courses="drone-arena", steps=2_000_000)
