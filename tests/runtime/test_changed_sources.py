"""A utility on its own keeps a search tree, which must follow its source."""

import numpy as np
import pytest

from tests.runtime.shapes import circle, loop, make_track, on
from track_gen import TrackGenConfig, TrackGenerator
from track_gen.localize import TrackLocalizer


def located(localizer, device, track, index):
    points = [loop(track, "center", e)[index] for e in range(len(track.count))]
    frame = localizer.query(on(device, points))
    return frame.segment.numpy(), frame.n.numpy()


def test_long_loops_are_followed_through_new_seeds_knobs_and_moves(device):
    config = TrackGenConfig(num_envs=4, device=device, spacing=0.005, N_max=2048)
    gen = TrackGenerator(config)
    track, localizer = gen.result, TrackLocalizer(gen.result)
    assert track.count.numpy().min() > 256

    def retune():
        assert gen.retune(config.with_values(rad=0.2))
        gen.generate()

    def stretch():
        track.center.assign(track.center.numpy() * np.float32([3, 1, 1]))

    for change in (lambda: gen.generate(advance=True), retune, stretch):
        change()
        for index in range(0, 500, 23):
            segment, offset = located(localizer, device, track, index)
            assert (abs(segment - index) <= 1).all()
            np.testing.assert_allclose(offset, 0, atol=1e-5)


@pytest.mark.parametrize(("points", "generation"), [(256, "kept"), (900, "raised"), (900, "none")])
def test_one_point_edited_by_hand_is_noticed(points, generation, device):
    track = make_track(device, [circle(1.0, points)], [0.1])
    if generation == "none":
        track.generation = None
    localizer = TrackLocalizer(track)
    center = track.center.numpy().copy()
    center[5] = -3 * center[5]
    track.center.assign(center)
    if generation == "raised":
        track.generation.fill_(1)
    assert located(localizer, device, track, 5)[0][0] in (4, 5)
