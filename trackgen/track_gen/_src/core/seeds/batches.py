"""From the one seed that a person types to a seed for each env."""

import hashlib
import numbers

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.checks import check_free, get_device

SEED_LIMIT = 2**63
"""A batch's seed lies below this, as every TOML integer does."""

_FEW = 1 << 20
_MASK = np.uint32(2**31 - 1)


def parse_seed(value: object) -> int:
    """Check a batch's seed, given as a number or as typed text."""
    number = value
    if isinstance(value, str) and value.strip().isdecimal() and len(value) < 99:
        number = int(value)
    if isinstance(value, float) and value.is_integer() and value < 2**53:
        number = int(value)
    if isinstance(number, numbers.Integral) and not isinstance(number, bool):
        if 0 <= int(number) < SEED_LIMIT:
            return int(number)
    raise ValueError(f"seed must be an integer from 0 to {SEED_LIMIT - 1}; got {value!r:.80}")


def env_seeds(seed: int, count: int, first: int = 0) -> NDArray[np.int32]:
    """The seeds of `count` envs of batch `seed`, from env `first` on.

    No two envs of a batch share a seed, an env's seed does not depend on `count`, and batches
    are unrelated. Saved settings rely on these exact numbers, so they never change.
    """
    if not 0 <= first <= first + count <= 2**31:
        raise ValueError(f"first and count must be >= 0, within 2**31; got {first} and {count}")
    if count > _FEW:  # finding the device starts Warp
        check_free(f"count={count}", 16 * count, get_device("cpu"))
    digest = hashlib.blake2b(parse_seed(seed).to_bytes(8, "little"), digest_size=16).digest()
    seeds = np.arange(first, first + count, dtype=np.uint32)
    for key in np.frombuffer(digest, "<u4"):  # each step permutes the 31-bit integers
        seeds = ((seeds + key) * np.uint32(0x2C1B3C6D)) & _MASK
        seeds ^= seeds >> np.uint32(15)
    return seeds.astype(np.int32)
