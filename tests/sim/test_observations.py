import numpy as np
import warp as wp

from track_gen._src.sim.tasks.observations import Block, Observation
from track_gen.exec import LaunchContext


def test_blocks_keep_their_columns_and_bounds_in_any_order():
    rng = np.random.default_rng(0)
    one, other = (wp.array(rng.normal(size=(3, 9)), float, device="cpu") for _ in range(2))
    blocks = {
        "a": Block(one, 0, 2),
        "b": Block(one, 2, 3),
        "bounded": Block(one, 5, 4, -0.1, 0.2),
        "elsewhere": Block(other, 2, 2),
        "empty": Block(one, 2, 0),
    }
    for names in [list(blocks), *(rng.permutation(list(blocks)) for _ in range(30))]:
        observation = Observation(blocks, names)
        observation.gather(LaunchContext.for_call("cpu"), None)
        for name, (source, start, size, low, high) in blocks.items():
            wanted = source.numpy()[:, start : start + size].clip(low, high)
            assert np.array_equal(observation.values.numpy()[:, observation.layout[name]], wanted)
