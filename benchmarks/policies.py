"""What it costs to evaluate a policy on a course."""

import time
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from benchmarks.measuring import Row, one_thread, run_parts
from track_gen.policy import evaluate, load_policy

_COURSES = 512


def _at_rest(observations: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.zeros((len(observations), 2), np.float32)


def evaluation(device: str) -> Iterator[Row]:
    yield "Preset", "Policy", "Racing line", "Finished", "ms a course"
    clock = time.process_time if device == "cpu" else time.perf_counter
    pilot, resting = load_policy("autopilot"), load_policy(_at_rest)
    for courses, label, policy, line in (
        ("f1tenth", "The autopilot", pilot, True),
        ("f1tenth", "The autopilot", pilot, False),
        ("f1tenth", "One that never moves", resting, False),
        ("drone-race", "The autopilot", pilot, True),
    ):
        evaluate(policy, courses, count=1, line=line, device=device)  # which loads the kernels
        with one_thread():
            began = clock()
            found = evaluate(policy, courses, count=_COURSES, line=line, device=device)
            took = (clock() - began) / _COURSES
        cells = "yes" if line else "no", f"{found.finish_rate:.1%}", f"{1e3 * took:.1f}"
        yield f"`{courses}`", label, *cells


if __name__ == "__main__":
    run_parts(__doc__, evaluation)
