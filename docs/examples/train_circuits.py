"""Teach the Formula Student car to lap real circuits, with PPO on generated tracks alone.

Needs the ``gym``, ``torch`` and ``onnx`` extras: ``python docs/examples/train_circuits.py``.
"""

import ppo
import torch

from track_gen import settings

# Roads from 4 to 16 m wide, with many hairpins and chicanes after straights long enough to
# reach top speed. A policy cannot learn what to make of a width that never changes.
TRACKS = settings.preset("club").with_values(
    scale=260.0,
    spacing=4.0,
    half_width=5.0,
    width_variation=0.6,
    circuit_tightest=0.004,
    circuit_hairpins=0.9,
    circuit_chicanes=0.9,
)
INPUTS, STEPS = 24, 2_500_000
HALF_WIDTH = torch.arange(INPUTS) == 5


class RoadDriver(ppo.Driver):
    """Sees its motion, its place in the lane and the road ahead, each in standard deviations."""

    car = {"vehicle": "formula-student", "observe": ("motion", "lane", "preview")}  # noqa: RUF012
    # The car's friction is 1.6. A driver that cannot count on all of that keeps some in hand.
    in_training = {"randomize": {"friction": (1.3, 1.6)}, "max_episode_steps": 600}  # noqa: RUF012
    crash_penalty, reward_scale = 400.0, 0.025

    def __init__(self):
        super().__init__(INPUTS)
        self.register_buffer("mean", torch.zeros(INPUTS))
        self.register_buffer("variance", torch.full((INPUTS,), 100.0))
        self.register_buffer("ceiling", torch.where(HALF_WIDTH, 0.0, torch.inf))
        self.rollouts = 0

    def forward(self, observation):
        """A road that is wider than any in training is driven like the widest of those."""
        return super().forward(torch.minimum(observation, self.ceiling))

    def notice(self, observations):
        self.rollouts += 1
        self.ceiling = torch.maximum(self.ceiling, observations.amax(0))
        weight, shift = 1 / self.rollouts, observations.mean(0) - self.mean
        self.mean += weight * shift
        self.variance.lerp_(observations.var(0) + (1 - weight) * shift.square(), weight)

    def features(self, observation):
        return ((observation - self.mean) / (self.variance + 1e-8).sqrt()).clamp(-10, 10)

    def controls(self, action, speed):
        """The wheel turns less at speed, and the brakes stay too gentle to spin the car."""
        throttle = (0.1 * (18.0 + 12.0 * action[:, 1] - speed)).clamp(-0.25, 0.4)
        return torch.stack([action[:, 0] / (1 + (speed / 10).square()), throttle], dim=1)


if __name__ == "__main__":
    ppo.main(RoadDriver, __doc__, courses=TRACKS, steps=STEPS, out="driver.onnx")
