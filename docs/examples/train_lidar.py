"""Teach the F1TENTH car to lap from its lidar, with PPO, and try it on tracks it has never seen.

Needs the ``gym`` and ``torch`` extras: ``python docs/examples/train_lidar.py [--spy]``.
"""

import argparse
import contextlib
import time

import gymnasium
import numpy as np
import torch
from torch import nn

import track_gen.gym  # noqa: F401
from track_gen.settings import start_warp_quietly

RAYS, ENVS, HORIZON, DISCOUNT, TRACE = 32, 256, 32, 0.985, 0.95
TYPICAL = torch.tensor([5.0, 3.0, 0.3, 0.4])
CAR = {"observe": ("motion", "lidar"), "lidar": {"rays": RAYS, "fov": 200}}


def features(observation):
    """Speed, yaw rate, slip and steering near 1 in size; ranges finer when they are short."""
    values = torch.as_tensor(observation)
    motion = (values[:, :4] / TYPICAL).clamp(-4, 4)
    return torch.cat([motion, (values[:, 4:] + 0.2).log() - 0.7], dim=1)


def controls(action, x):
    """The policy asks for steering and a speed, as F1TENTH's do. Grip is short, so the wheel turns
    less at speed, and the brakes stay too gentle to spin the car."""
    steering, pace = action.clamp(-1, 1).T
    speed = x[:, 0] * TYPICAL[0]
    throttle = (0.3 * (4.0 + 3.0 * pace - speed)).clamp(-0.35, 0.5)
    return torch.stack([steering / (1 + (speed / 4).square()), throttle], dim=1).numpy()


def network(outputs):
    hidden = [nn.Linear(4 + RAYS, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()]
    return nn.Sequential(*hidden, nn.Linear(64, outputs))


class Agent(nn.Module):
    def __init__(self):
        super().__init__()
        self.actor, self.critic = network(2), network(1)
        self.log_spread = nn.Parameter(torch.full((2,), -0.9))
        with torch.no_grad():  # start straight ahead, at an easy pace
            self.actor[-1].weight *= 0.05
            self.actor[-1].bias[:] = torch.tensor([0.0, -0.2])

    def forward(self, x):
        policy = torch.distributions.Normal(self.actor(x), self.log_spread.exp(), False)
        return policy, self.critic(x)[:, 0]


@torch.no_grad()
def collect(envs, agent, x, ended, spy):
    """One rollout. The step after an episode's end only resets, so it is left out."""
    steps = []
    for _ in range(HORIZON):
        policy, value = agent(x)
        action = policy.sample()
        observation, reward, terminated, truncated, _ = envs.step(controls(action, x))
        reward = 0.1 * torch.as_tensor(reward)
        alive = torch.as_tensor(~terminated)
        steps.append((x, action, policy.log_prob(action).sum(1), value, reward, alive, ~ended))
        x, ended = features(observation), torch.as_tensor(terminated | truncated)
        if spy:
            spy.update()
    seen, actions, chances, values, rewards, alive, real = map(
        torch.stack, zip(*steps, strict=True)
    )
    advantages, later, gain = torch.zeros_like(values), agent(x)[1], 0.0
    for t in reversed(range(HORIZON)):
        surprise = rewards[t] + DISCOUNT * later * alive[t] - values[t]
        advantages[t] = gain = (surprise + DISCOUNT * TRACE * gain) * real[t]
        later = values[t]
    batch = [part[real] for part in (seen, actions, chances, advantages, advantages + values)]
    return batch, x, ended


def improve(agent, optimizer, batch):
    for _ in range(4):
        for rows in torch.randperm(len(batch[0])).chunk(8):
            x, action, chance, advantage, target = (part[rows] for part in batch)
            policy, value = agent(x)
            ratio = (policy.log_prob(action).sum(1) - chance).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            gain = torch.minimum(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
            optimizer.zero_grad()
            (0.5 * (value - target).square().mean() - gain.mean()).backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 1.0)
            optimizer.step()


def train(courses, steps, seed, watch):
    task = {"crash_penalty": 30.0}
    envs = gymnasium.make_vec("TrackGen/Car-v0", ENVS, courses=courses, task=task, **CAR)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    agent, rounds = Agent(), max(steps // (ENVS * HORIZON), 1)
    optimizer = torch.optim.Adam(agent.parameters(), 1e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.05, rounds)
    x, ended = features(envs.reset(seed=seed)[0]), torch.zeros(ENVS, dtype=torch.bool)
    with contextlib.ExitStack() as stack:
        spy = None
        if watch:
            import workbench

            spy = stack.enter_context(workbench.spy(envs))
        for done in range(1, rounds + 1):
            batch, x, ended = collect(envs, agent, x, ended, spy)
            improve(agent, optimizer, batch)
            schedule.step()
            if done % 20 == 0:
                speed = batch[0][:, 0].mean() * TYPICAL[0]
                episodes = f"{envs.episode_count:,} episodes ended"
                print(f"{done * ENVS * HORIZON:>9,} steps: {speed:.1f} m/s, {episodes}", flush=True)
    return agent


@torch.no_grad()
def lap_times(agent, courses, tracks, seed):
    """From a standing start on the line; NaN for a car that touches a wall, or runs out of time."""
    task = {"start": "line", "max_laps": 1}
    envs = gymnasium.make_vec("TrackGen/Car-v0", tracks, courses=courses, task=task, **CAR)
    observation, _ = envs.reset(seed=seed)
    times, racing = np.full(tracks, np.nan), np.ones(tracks, bool)
    while racing.any():
        x = features(observation)
        observation, _, terminated, truncated, info = envs.step(controls(agent.actor(x), x))
        lapped = racing & terminated & ~info["crashed"]
        times[lapped] = info["lap_time"][lapped]
        racing &= ~terminated & ~truncated
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--courses", default="f1tenth", help="a preset or a settings file")
    parser.add_argument("--steps", type=int, default=1_500_000)
    parser.add_argument("--tracks", type=int, default=256, help="how many to test on")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--spy", action="store_true", help="watch it learn")
    args = parser.parse_args()
    start_warp_quietly()
    torch.manual_seed(args.seed)
    torch.set_num_threads(1)  # the network is tiny, and the simulator needs the cores

    start = time.perf_counter()
    agent = train(args.courses, args.steps, args.seed, args.spy)
    print(f"trained in {time.perf_counter() - start:.0f} s")
    times = lap_times(agent, args.courses, args.tracks, args.seed + 1)
    lapped = times[np.isfinite(times)]
    pace = f", in {lapped.mean():.1f} s on average" if len(lapped) else ""
    print(f"lapped {len(lapped)} of {args.tracks} unseen tracks{pace}")


if __name__ == "__main__":
    main()
