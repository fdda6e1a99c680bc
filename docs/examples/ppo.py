"""A small PPO, which the training scripts beside it share."""

import argparse
import contextlib
import functools
import time
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType

import gymnasium
import numpy as np
import torch
from torch import nn

import track_gen.gym  # noqa: F401
from track_gen import policy as policies
from track_gen.settings import start_warp_quietly

ENVS, HORIZON, DISCOUNT, TRACE = 256, 32, 0.985, 0.95


def network(inputs, outputs):
    hidden = [nn.Linear(inputs, 64), nn.Tanh(), nn.Linear(64, 64), nn.Tanh()]
    return nn.Sequential(*hidden, nn.Linear(64, outputs))


class Driver(nn.Module):
    """From observations to a vehicle's controls. A subclass says what it sees, and how it acts."""

    env_id, courses_are = "TrackGen/Car-v0", "tracks"
    first_action = (0.0, -0.2)  # straight ahead, at an easy pace
    car: dict  # the environment's arguments
    in_training: Mapping = MappingProxyType({})  # and those that only training adds
    crash_penalty: float
    reward_scale: float

    def __init__(self, inputs):
        super().__init__()
        outputs = len(self.first_action)
        self.actor, self.critic = network(inputs, outputs), network(inputs, 1)
        self.log_spread = nn.Parameter(torch.full((outputs,), -0.9))
        with torch.no_grad():
            self.actor[-1].weight *= 0.05
            self.actor[-1].bias[:] = torch.tensor(self.first_action)

    def features(self, observation):
        """The networks' inputs, near 1 in size."""
        raise NotImplementedError

    def controls(self, action, speed):
        """Steering and throttle, from the actor's steering and pace."""
        raise NotImplementedError

    def act(self, action, observation):
        """The environment's actions, from the actor's. A vehicle that is no car overrides this."""
        return self.controls(action, self.speed(observation))

    def speed(self, observation):
        return observation[:, 0]

    def hint(self, observation):
        """A reward of the driver's own, which training adds to the environment's."""
        return 0.0

    def notice(self, observations):
        """Called with each rollout's observations, once it has been learned from."""

    def forward(self, observation):
        action = self.actor(self.features(observation))
        return self.act(action.clamp(-1, 1), observation)

    def explore(self, x):
        policy = torch.distributions.Normal(self.actor(x), self.log_spread.exp(), False)
        return policy, self.critic(x)[:, 0]


@torch.no_grad()
def collect(envs, driver, seen, ended, spy):
    """One rollout. The step after an episode's end only resets, so it is left out."""
    steps = []
    for _ in range(HORIZON):
        policy, value = driver.explore(driver.features(seen))
        action = policy.sample()
        controls = driver.act(action.clamp(-1, 1), seen)
        observation, reward, terminated, truncated, _ = envs.step(controls.numpy())
        reward = torch.as_tensor(reward) + driver.hint(torch.as_tensor(observation))
        reward = driver.reward_scale * reward
        alive = torch.as_tensor(~terminated)
        steps.append((seen, action, policy.log_prob(action).sum(1), value, reward, alive, ~ended))
        seen, ended = torch.as_tensor(observation), torch.as_tensor(terminated | truncated)
        if spy:
            spy.update()
    past, actions, chances, values, rewards, alive, real = map(
        torch.stack, zip(*steps, strict=True)
    )
    advantages, later, gain = torch.zeros_like(values), driver.explore(driver.features(seen))[1], 0
    for t in reversed(range(HORIZON)):
        surprise = rewards[t] + DISCOUNT * later * alive[t] - values[t]
        advantages[t] = gain = (surprise + DISCOUNT * TRACE * gain) * real[t]
        later = values[t]
    batch = [part[real] for part in (past, actions, chances, advantages, advantages + values)]
    return batch, seen, ended


def improve(driver, optimizer, batch):
    batch = [driver.features(batch[0]), *batch[1:]]
    for _ in range(4):
        for rows in torch.randperm(len(batch[0])).chunk(8):
            x, action, chance, advantage, target = (part[rows] for part in batch)
            policy, value = driver.explore(x)
            ratio = (policy.log_prob(action).sum(1) - chance).exp()
            advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
            gain = torch.minimum(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
            optimizer.zero_grad()
            (0.5 * (value - target).square().mean() - gain.mean()).backward()
            nn.utils.clip_grad_norm_(driver.parameters(), 1.0)
            optimizer.step()


def train(kind, courses, steps, seed, *, curriculum=False, watch=False, say=print):
    """A new driver of this `kind`, and the native environment that it was trained in."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)  # the network is tiny, and the simulator needs the cores
    driver, rounds = kind(), max(steps // (ENVS * HORIZON), 1)
    options = {**driver.car, **driver.in_training, "curriculum": curriculum}
    options["task"] = {"crash_penalty": driver.crash_penalty}
    envs = gymnasium.make_vec(driver.env_id, ENVS, courses=courses, **options)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    optimizer = torch.optim.Adam(driver.parameters(), 1e-3)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1.0, 0.05, rounds)
    seen, ended = torch.as_tensor(envs.reset(seed=seed)[0]), torch.zeros(ENVS, dtype=torch.bool)
    with contextlib.ExitStack() as stack:
        spy = None
        if watch:
            import workbench

            spy = stack.enter_context(workbench.spy(envs))
        for done in range(1, rounds + 1):
            batch, seen, ended = collect(envs, driver, seen, ended, spy)
            improve(driver, optimizer, batch)
            driver.notice(batch[0])
            schedule.step()
            if done % 20 == 0:
                speed = driver.speed(batch[0]).mean()
                episodes = f"{envs.episode_count:,} episodes ended"
                say(f"{done * ENVS * HORIZON:>9,} steps: {speed:.1f} m/s, {episodes}")
    return driver, envs.unwrapped.native


@torch.no_grad()
def laps(driver, courses, tracks, seed):
    """The times of laps from a standing start, and their courses. A crash or a stall gives NaN."""
    options = driver.car | {"task": {"start": "line", "max_laps": 1}, "new_courses": False}
    envs = gymnasium.make_vec(driver.env_id, tracks, courses=courses, seed=seed, **options)
    observation, _ = envs.reset()
    times, racing = np.full(tracks, np.nan), np.ones(tracks, bool)
    while racing.any():
        controls = driver(torch.as_tensor(observation)).numpy()
        observation, _, terminated, truncated, info = envs.step(controls)
        lapped = racing & terminated & ~info["crashed"]
        times[lapped] = info["lap_time"][lapped]
        racing &= ~terminated & ~truncated
    return times, envs.unwrapped.native.course.result


def save(driver, path, env):
    """As ONNX, with a card beside it that holds the env's arguments and the tracks' settings."""
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.onnx.export(
        driver.eval(),
        (torch.zeros(2, env.observation_dim),),
        path,
        input_names=["observation"],
        output_names=["action"],
        dynamic_axes={"observation": {0: "envs"}, "action": {0: "envs"}},
        dynamo=False,
    )
    policies.describe_policy(path, driver.car, trained_on=env.settings)


def main(kind, description, *, courses, steps, out=None):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--courses", default=courses, help="a preset or a settings file")
    parser.add_argument("--steps", type=int, default=steps)
    parser.add_argument("--tracks", type=int, default=256, help="how many to test on")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--curriculum", action="store_true", help="replay and vary hard tracks")
    parser.add_argument("--out", type=Path, default=out, help="an .onnx file to save it as")
    parser.add_argument("--force", action="store_true", help="overwrite that file")
    parser.add_argument("--spy", action="store_true", help="watch it learn")
    args = parser.parse_args()
    if args.tracks < 1:
        parser.error(f"--tracks must be at least 1; got {args.tracks}")
    if args.out:  # found out now, and not after the training
        if args.out.suffix != ".onnx":
            parser.error(f"--out must end in .onnx; got {args.out}")
        if args.out.exists() and not args.force:
            parser.error(f"{args.out} exists: choose another --out, or add --force")
        import onnx  # noqa: F401
    start_warp_quietly()

    start, say = time.perf_counter(), functools.partial(print, flush=True)
    options = {"curriculum": args.curriculum, "watch": args.spy, "say": say}
    try:
        driver, env = train(kind, args.courses, args.steps, args.seed, **options)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    say(f"trained in {time.perf_counter() - start:.0f} s")
    if args.out:
        save(driver, args.out, env)
        say(f"saved {args.out}")
    times, _ = laps(driver, args.courses, args.tracks, args.seed + 1)
    lapped = times[np.isfinite(times)]
    pace = f", in {lapped.mean():.1f} s on average" if len(lapped) else ""
    say(f"lapped {len(lapped)} of {args.tracks} unseen {kind.courses_are}{pace}")
