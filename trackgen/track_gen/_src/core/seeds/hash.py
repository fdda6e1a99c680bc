"""The mixing of a seed with an epoch, on the host and in kernels."""

import warp as wp

_WORD = 0xFFFFFFFF

# What a random stream is for. Renumbering one would change every course that users have a seed of.
SHAPE_STREAM, STYLE_STREAM, WIDTH_STREAM, HEIGHT_STREAM = 1, 2, 3, 4
DIRECTION_STREAM, ORDER_STREAM, LAP_STREAM = 5, 6, 7
VENUE_STREAM = 12
CUT_STREAM, SPLICE_STREAM, BRIDGE_STREAM, BANK_STREAM = 20, 21, 22, 23


def effective_seed(seed: int, epoch: int) -> int:
    """The seed that, at epoch 0, gives the course that `seed` gives at `epoch`."""
    if epoch == 0:
        return int(seed)
    return _murmur(int(seed) & _WORD ^ _murmur(int(epoch) * 0x9E3779B9 & _WORD)) & 0x7FFFFFFF


def _murmur(word: int) -> int:
    word = (word ^ word >> 16) * 0x85EBCA6B & _WORD
    word = (word ^ word >> 13) * 0xC2B2AE35 & _WORD
    return word ^ word >> 16


_GOLDEN, _MIX_1, _MIX_2 = wp.uint32(0x9E3779B9), wp.uint32(0x85EBCA6B), wp.uint32(0xC2B2AE35)
_UNMIX_1, _UNMIX_2 = wp.uint32(0xA5CB9243), wp.uint32(0x7ED1B41D)  # their inverses, modulo 2**32


@wp.func
def murmur(value: wp.uint32) -> wp.uint32:
    """MurmurHash3's finaliser."""
    word = (value ^ (value >> wp.uint32(16))) * _MIX_1
    word = (word ^ (word >> wp.uint32(13))) * _MIX_2
    return word ^ (word >> wp.uint32(16))


@wp.func
def seed_at_epoch(seed: int, epoch: int) -> int:
    if epoch == 0:
        return seed
    mixed = murmur(wp.uint32(seed) ^ murmur(wp.uint32(epoch) * _GOLDEN))
    return int(mixed & wp.uint32(0x7FFFFFFF))


@wp.func
def seed_reaching(target: int, epoch: int) -> int:
    """A seed whose `seed_at_epoch` is `target`, for an `epoch` above 0."""
    word = wp.uint32(target)
    word = (word ^ (word >> wp.uint32(16))) * _UNMIX_2
    word = (word ^ (word >> wp.uint32(13)) ^ (word >> wp.uint32(26))) * _UNMIX_1
    return int(word ^ (word >> wp.uint32(16)) ^ murmur(wp.uint32(epoch) * _GOLDEN))


@wp.func
def random_stream(seed: int, purpose: int) -> wp.uint32:
    """A random state. Each purpose has its own, so that one draw never shifts another."""
    return wp.rand_init(int(murmur(wp.uint32(seed))), purpose)


@wp.func
def mixed_with(mark: wp.uint32, values: wp.vec3) -> wp.uint32:
    """A running hash of floats, which tells whether any of them has changed."""
    mixed = wp.uint32(mark)
    for k in range(3):
        mixed = murmur(mixed ^ wp.cast(values[k], wp.uint32))
    return mixed
