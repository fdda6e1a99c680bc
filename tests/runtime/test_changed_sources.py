"""A utility on its own keeps a search tree, which must follow its source."""

import numpy as np
import pytest

from tests.runtime import shapes
from tests.runtime.shapes import bits_of, boxes, circle, loop, make_track, on
from track_gen import TrackGenConfig, TrackGenerator, tools
from track_gen.course import Course, FixedCourses
from track_gen.heightfield import HeightFieldBaker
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


@pytest.mark.parametrize("points", [256, 257, 900])
def test_any_one_point_edited_by_hand_is_noticed(points, device):
    track = make_track(device, [circle(1.0, points)], [0.1])
    localizer, original = TrackLocalizer(track), track.center.numpy().copy()
    for index in range(1, points, 7):
        center = original.copy()
        center[index] *= -3
        track.center.assign(center)
        assert located(localizer, device, track, index)[0][0] in (index - 1, index)


@pytest.mark.parametrize("method", ["segments", "sdf"])
def test_a_course_follows_a_small_edit_of_a_long_loop(method, device):
    track = make_track(device, [circle(50.0, 1000)], [1.0])
    edited = circle(50.0, 1000)
    edited[70:110] *= 1 + 0.1 * np.sin(np.linspace(0, np.pi, 40))[:, None] ** 2

    def course_on(track):
        extra = [tools.Localizer()]
        course = Course.track(
            FixedCourses(track), checkpoint_spacing=5, collision=method, extra=extra
        )
        course.bind(position, *boxes(device, [(0, 0, 0)], 0.0, 0.2)[1:])
        return course

    position = on(device, edited[:1])
    old = course_on(track)
    track.copy_from(make_track(device, [edited], [1.0]))
    old.regenerate()
    new = course_on(track)
    for point in edited[60:120]:
        position.assign(point[None].astype("f4"))
        got, wanted = old.step(), new.step()
        assert got.contacts.oob.list() == [0]
        for part in ("contacts", "events", "frame"):
            assert bits_of(getattr(got, part)) == bits_of(getattr(wanted, part))


def test_a_heightfield_follows_a_road_from_flat_to_hilly_and_back():
    line = shapes.blob(0, 50) + np.array([0, 0, 0.25])
    track = shapes.make_track("cpu", [line], [0.1])
    baker = HeightFieldBaker(track, 20)
    assert np.all(baker.result.height.numpy() == 0.25)
    for raised in ([track.center, track.inner, track.outer], [track.outer]):
        for points in raised:
            points.numpy()[49, 2] = 0.5
        assert baker.bake().height.numpy().max() > 0.3
        for points in raised:
            points.numpy()[49, 2] = 0.25
        assert np.all(baker.bake().height.numpy() == 0.25)
