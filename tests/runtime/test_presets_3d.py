"""A `Course` on the generated banked, crossing and open roads."""

import numpy as np
import pytest
import warp as wp

from tests.runtime.shapes import on
from track_gen import settings
from track_gen.course import Course
from track_gen.spawn import Spawner
from track_gen.tools import Localizer


@pytest.mark.parametrize("preset", ["oval", "figure-eight", "stage"])
def test_a_weaving_box_laps_every_course_without_a_collision_or_a_jump(preset, thorough):
    count = 256 if thorough else 4
    config = settings.preset(preset).with_values(num_envs=count).config
    course = Course.track(config, checkpoint_spacing=2.0, collision="segments", extra=[Localizer()])
    spawner, half = Spawner(course.result), wp.full(count, wp.vec2f(0.25, 0.15), device="cpu")
    course.bind(spawner.result.position, spawner.result.orientation, half)
    for _ in range(2):
        valid, length = course.result.valid.numpy() == 1, course.result.length.numpy()
        assert valid.any()
        for share in np.linspace(0, 0.97, 150):
            s = share * (length - 3.3)
            spawner.place(on("cpu", s, wp.float32), 0.7 * np.sin(60 * share), 0.05)
            result = course.step()
            assert not result.contacts.oob.numpy()[valid].any()
            assert (result.events.wrong_checkpoint.numpy() == -1).all()
            assert result.events.lap_distance.numpy()[valid] == pytest.approx(s[valid], abs=0.1)
            off = np.abs(result.frame.s.numpy() - s)
            assert np.minimum(off, length - off)[valid].max() < 0.3
        due = np.floor(s / course.checkpoint_sampler.step.numpy()) + 1
        assert np.abs(result.events.progress.numpy() - due)[valid].max() <= 1
        course.regenerate(advance=True)
