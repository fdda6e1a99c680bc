"""Teach a drone to race on thrust and body rates, with PPO, and try it on unseen gate courses.

Needs the ``gym`` and ``torch`` extras: ``python docs/examples/train_gates.py [--spy]``.
"""

import ppo
import torch

from track_gen import sim

DRONE = {"model": "x500", "control": "rates", "max_body_rate": 3.0}
PACE = 2.5  # m/s
LEVEL = torch.tensor([0.0, 0.0, 2.5])  # keeps the feature for the tilt near 0
HOVER = sim.MultirotorParams(control="rates").hover_action


def gate_heading(observation):
    """The cosine and sine of the due gate's direction, about the body's z."""
    x, y = observation[:, 21:22], observation[:, 22:23]
    length = (x * x + y * y + 1e-9).sqrt()
    return x / length, y / length


def approach(observation):
    """In the body's axes: its velocity, the due gate and its normal, and the way to its axis."""
    velocity = (observation[:, 12:15, None] * observation[:, 3:12].reshape(-1, 3, 3)).sum(1)
    gate, normal = observation[:, 18:21], observation[:, 21:24]
    return velocity, gate, normal, gate - normal * (gate * normal).sum(1, keepdim=True)


class GatePilot(ppo.Driver):
    """A drone flies as well sideways as forwards. So this one never yaws, and it sees and acts in
    its own axes turned to face the way of its gate, which leaves it much less to learn."""

    env_id, courses_are = "TrackGen/Drone-v0", "courses"
    # The flight controller keeps its own pace, so the policy can act at half the usual rate.
    car = {"observe": ("state", "gates"), "vehicle": DRONE, "dt": 0.04}  # noqa: RUF012
    in_training = {"max_episode_steps": 400}  # noqa: RUF012
    first_action = (0.0, 0.0, 0.0)
    crash_penalty, reward_scale = 10.0, 0.03

    def __init__(self):
        super().__init__(24)

    def features(self, observation):
        velocity, gate, normal, aside = approach(observation)
        up, spin = observation[:, 9:12], observation[:, 15:18]
        aside = 2 * aside / (aside.square().sum(1, keepdim=True) + 1).sqrt()  # finer when small
        onward = (observation[:, 28:31] - gate) / 6, observation[:, 31:34]
        motion = 3 * up - LEVEL, velocity / 2, spin / 3
        x, y, z = torch.stack([*motion, gate / 3, normal, aside, *onward], dim=1).unbind(2)
        cos, sin = gate_heading(observation)
        return torch.cat([cos * x + sin * y, cos * y - sin * x, z], dim=1)

    def act(self, action, observation):
        """An action of 0 hovers."""
        (thrust, roll, pitch), (cos, sin) = action.split(1, dim=1), gate_heading(observation)
        rates = cos * roll - sin * pitch, sin * roll + cos * pitch, 0 * thrust
        return torch.cat([HOVER + 0.8 * thrust, *rates], dim=1).clamp(-1, 1)

    def hint(self, observation):
        """For flying at `PACE` to a point on the gate's axis, which moves through the gate as the
        drone lines up. Without this, a short run learns only to hover or to rush."""
        velocity, gate, normal, aside = approach(observation)
        aim = gate + normal * (0.7 - 2.5 * aside.norm(dim=1, keepdim=True)).clamp(min=-1.8)
        wanted = PACE * aim / aim.norm(dim=1, keepdim=True)
        return 1.5 * (-(velocity - wanted).norm(dim=1) / 2).exp()

    def speed(self, observation):
        return observation[:, 12:15].square().sum(1).sqrt()


if __name__ == "__main__":
    ppo.main(GatePilot, __doc__, courses="drone-arena", steps=1_200_000)
