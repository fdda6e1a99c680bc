import gc
import weakref

import pytest
import warp as wp

from tests.runtime.shapes import bits_of
from track_gen import TrackGenConfig
from track_gen.course import Course
from track_gen.exec import CaptureError

pytestmark = pytest.mark.cuda


def course_on_cuda(**options):
    config = TrackGenConfig(num_envs=4, device="cuda:0")
    return Course.track(config, checkpoint_spacing=0.5, **options)


def test_a_courses_own_graphs_give_what_plain_launches_give():
    replayed, plain = course_on_cuda(), course_on_cuda()
    assert replayed.graph is None
    replayed.regenerate()
    assert replayed.graph is not None
    mask = replayed.inputs["regen_mask"]
    for flags in ([1, 0, 0, 1], [0, 0, 0, 0], [1, 1, 0, 0]):
        mask.assign(flags)
        replayed.regenerate(mask=mask, advance=True)
        plain.enqueue_generate(mask=mask, advance=True)
        assert bits_of(replayed.result) == bits_of(plain.result)
    assert replayed.seeds.epoch.list() == [2, 1, 0, 1] and plain.graph is None


def test_a_graph_keeps_the_course_that_it_reads_alive():
    course = course_on_cuda(stream=wp.Stream("cuda:0"))
    epoch = course.seeds.epoch
    with wp.ScopedCapture("cuda:0") as capture:
        with pytest.raises(CaptureError, match="another stream"):
            course.regenerate()
        course.regenerate(advance=True, stream=wp.get_stream("cuda:0"))
    alive = weakref.ref(course)
    del course
    gc.collect()
    wp.capture_launch(capture.graph)
    assert alive() is not None and epoch.list() == [1] * 4
