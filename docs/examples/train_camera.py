"""Teach the F1TENTH car to lap from its camera alone, by imitating the autopilot with DAgger.

Every episode has a new track and a new look. Needs the ``torch`` extra, and ``onnx`` for ``--out``.
"""

import argparse
import dataclasses
import time
from pathlib import Path

import numpy as np
import torch
from torch import nn

from track_gen import policy, sim
from track_gen.interop.torch import views
from track_gen.settings import preset, start_warp_quietly

WIDTH, HEIGHT = 48, 20
CAR = {
    "observe": "rgb",
    "vehicle": {"control": "speed"},
    "camera": {
        "width": WIDTH,
        "height": HEIGHT,
        "fov": 120,
        "mount": sim.Mount((0.1, 0, 0.4), pitch=20),
        "own_body": False,
        "fidelity": "medium",
        "randomize": True,
    },
}
ENVS, STEPS, BATCH, UPDATES, PACE = 64, 60, 128, 250, 0.8
SPREAD = torch.tensor([0.3, 0.05])  # of the autopilot's steering and speed


class Driver(nn.Module):
    def __init__(self):
        super().__init__()
        layers = []
        for inputs, outputs in ((3, 16), (16, 24), (24, 32)):
            layers += [nn.Conv2d(inputs, outputs, 3, 2, 1), nn.ReLU()]
        self.eye = nn.Sequential(*layers, nn.Flatten())
        features = self.eye(torch.zeros(1, 3, HEIGHT, WIDTH)).shape[1]
        self.head = nn.Sequential(nn.Linear(features, 64), nn.ReLU(), nn.Linear(64, 2))

    def forward(self, pixels):
        """Each colour is scaled by its own frame, which takes out most of the light."""
        light = pixels.float()
        light = light - light.mean((2, 3), keepdim=True)
        light = light / (light.square().mean((2, 3), keepdim=True).sqrt() + 4)
        return self.head(self.eye(light)) * SPREAD


def train(courses, rounds, seed):
    """Returns the driver, its env, and all that the autopilot answered."""
    torch.manual_seed(seed)
    env = sim.CarEnv(courses, ENVS, max_steps=STEPS // 2, seed=seed, **CAR)
    teacher, driver, pixels = env.autopilot(PACE), Driver(), views(env.pixels["pixels"])
    optimizer = torch.optim.Adam(driver.parameters())
    rate = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, total_steps=rounds * UPDATES)
    frames, answers = [], []
    for number in range(rounds):
        for _ in range(STEPS):  # from the second round on, the learner drives and is corrected
            frames.append(pixels.clone())
            answers.append(views(teacher.act()).clone())
            with torch.no_grad():
                actions = driver(pixels) if number else answers[-1]
            env.reset(env.step(actions + SPREAD * torch.randn(ENVS, 2)).done)
        seen, wanted = torch.cat(frames), torch.cat(answers)
        for _ in range(UPDATES):
            some = torch.randint(len(seen), (BATCH,))
            images, labels = seen[some], wanted[some]
            images[::2], labels[::2, 0] = images[::2].flip(3), -labels[::2, 0]  # in a mirror
            loss = nn.functional.smooth_l1_loss(driver(images) / SPREAD, labels / SPREAD)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            rate.step()
        print(f"round {number + 1}: {len(seen):,} frames, loss {loss.item():.3f}", flush=True)
    return driver.eval(), env, wanted


def judge(name, act, arguments, env, tracks, seed):
    """Eight tracks at a time, because those of one evaluation share their look."""
    outcomes, entrant = [], policy.load_policy(act, env=arguments, trained_on=env.settings)
    for first in range(0, tracks, 8):
        unseen = dataclasses.replace(env.settings, seed=(own := seed + 1 + first))
        count = min(8, tracks - first)
        outcomes += policy.evaluate(entrant, unseen, count=count, seed=own, line=False).courses
    times = [outcome.lap_time for outcome in outcomes if outcome.lap_time]
    pace = f", in {np.mean(times):.1f} s on average" if times else ""
    reach = np.mean([outcome.progress for outcome in outcomes])
    print(f"{name} lapped {len(times)} of {tracks} unseen tracks{pace}; mean progress {reach:.0%}")


def save(driver, path, env):
    """As ONNX, with a card beside it that holds the camera."""
    path.parent.mkdir(parents=True, exist_ok=True)
    batched = {"pixels": {0: "envs"}, "action": {0: "envs"}}
    names = {"input_names": ["pixels"], "output_names": ["action"], "dynamic_axes": batched}
    torch.onnx.export(driver, (views(env.pixels["pixels"]),), path, dynamo=False, **names)
    policy.describe_policy(path, env)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--tracks", type=int, default=32, help="how many to test on")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, help="a new .onnx file to save it as")
    args = parser.parse_args()
    if min(args.rounds, args.tracks) < 1:
        parser.error(f"--rounds and --tracks must be at least 1; got {args.rounds}, {args.tracks}")
    if args.out:  # found out now, and not after the training
        if args.out.suffix != ".onnx" or args.out.exists():
            parser.error(f"--out must be a new file that ends in .onnx; got {args.out}")
        import onnx  # noqa: F401
    start_warp_quietly()
    torch.set_num_threads(1)

    start = time.process_time()
    driver, env, answers = train(preset("f1tenth"), args.rounds, args.seed)
    print(f"trained in {time.process_time() - start:.0f} s of CPU time")
    if args.out:
        save(driver, args.out, env)
    test, unseeing = (env, args.tracks, args.seed), {"vehicle": CAR["vehicle"]}
    with torch.no_grad():
        judge("the driver", lambda seen: driver(torch.as_tensor(seen)), CAR, *test)
    usual = answers.mean(0).numpy()  # the best that imitation can do without seeing
    judge("a blind one", lambda seen: np.tile(usual, (len(seen), 1)), unseeing, *test)
    judge("the teacher", f"autopilot:{PACE}", unseeing, *test)


if __name__ == "__main__":
    main()
