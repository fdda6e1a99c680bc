"""Teach the F1TENTH car to lap from its lidar, with PPO, and try it on tracks it has never seen.

Needs the ``gym`` and ``torch`` extras: ``python docs/examples/train_lidar.py [--spy]``.
"""

import ppo
import torch

RAYS = 32
TYPICAL = torch.tensor([5.0, 3.0, 0.3, 0.4])


class LidarDriver(ppo.Driver):
    car = {"observe": ("motion", "lidar"), "lidar": {"rays": RAYS, "fov": 200}}  # noqa: RUF012
    crash_penalty, reward_scale = 30.0, 0.1

    def __init__(self):
        super().__init__(4 + RAYS)

    def features(self, observation):
        """Speed, yaw rate, slip and steering near 1 in size; ranges finer when they are short."""
        motion = (observation[:, :4] / TYPICAL).clamp(-4, 4)
        return torch.cat([motion, (observation[:, 4:] + 0.2).log() - 0.7], dim=1)

    def controls(self, action, speed):
        """The policy asks for steering and a speed, as F1TENTH's do. Grip is short, so the wheel
        turns less at speed, and the brakes stay too gentle to spin the car."""
        throttle = (0.3 * (4.0 + 3.0 * action[:, 1] - speed)).clamp(-0.35, 0.5)
        return torch.stack([action[:, 0] / (1 + (speed / 4).square()), throttle], dim=1)


if __name__ == "__main__":
    ppo.main(LidarDriver, __doc__, courses="f1tenth", steps=1_500_000)
