"""Tells policies apart by what they do, which may depend on files that we know nothing of."""

import hashlib
import uuid
import warnings
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from track_gen._src.io.courses.batches import courses_of
from track_gen._src.policy.heats import Entrant
from track_gen._src.policy.networks import Function
from track_gen._src.policy.running import Rules, run_all
from track_gen._src.study.settings.settings import Settings
from track_gen._src.study.tuning.evaluate import generate

_SEEDS, _COURSES, _SECONDS = 32, 4, 10.0
_BLOCKS, _ROWS = 32, 128


def conduct(policy: Entrant, function: Function | None, choices: Iterable[Settings]) -> str:
    """A hash of a few runs under the first of `choices` that can be driven, and of the answers to
    observations far from those runs. Images are not kept, so leave out a `function` of them."""
    rules = Rules(policy, line=False, trace=True, observe_every=1, time_limit=_SECONDS)
    for settings in choices:
        batch = generate(settings.with_values(device="cpu"), _SEEDS)
        courses = [course for course in courses_of(batch) if course.valid][:_COURSES]
        runs = run_all(rules, courses, None, lambda *_: None)[0] if courses else []
        if seen := [run.observations for run in runs if run.observations is not None]:
            break
    else:
        return uuid.uuid4().hex  # nothing is known, so it equals no other
    digest = hashlib.sha256(b"".join(run.trace.actions.tobytes() for run in runs if run.trace))
    if function is None:
        return digest.hexdigest()
    usual, rng = np.concatenate(seen), np.random.default_rng(0)
    for spread in np.linspace(0, 2, _BLOCKS):
        block = rng.choice(usual, _ROWS)
        block *= np.exp(spread * rng.normal(size=(_ROWS, 1)))
        block += spread * usual.std(0) * rng.normal(size=block.shape)
        # No env gave these, so the policy is free to object to them.
        with suppress(Exception), warnings.catch_warnings(action="ignore"):
            given = function(block)
            given = given.detach() if hasattr(given, "detach") else given
            digest.update(np.asarray(given, np.float32).tobytes())
    return digest.hexdigest()
