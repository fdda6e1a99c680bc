"""Warp's current stream and its captures belong to the process, so threads meet in them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import warp as wp

from tests.runtime.shapes import bits_of
from track_gen import TrackGenConfig, TrackGenerator, tuning
from track_gen.course import Course
from track_gen.exec import LaunchContext
from track_gen.settings import Settings
from workbench.model.batches.batch import Batch
from workbench.model.batches.worker import Worker

pytestmark = pytest.mark.cuda


def config():
    return TrackGenConfig(num_envs=4, device="cuda:0")


def generator():
    made = TrackGenerator(config())
    return made, made.generate


def course():
    made = Course.track(config(), checkpoint_spacing=0.5)
    return made, made.regenerate


@pytest.fixture
def other_thread():
    stream, default = wp.get_stream("cuda:0"), wp.get_device()
    with ThreadPoolExecutor(1) as pool:
        yield pool
    assert wp.get_stream("cuda:0") is stream and wp.get_device() is default


@pytest.mark.parametrize("make", [generator, course])
@pytest.mark.parametrize("recorded_first", [False, True])
def test_another_thread_may_use_the_gpu_between_any_two_launches(
    make, recorded_first, other_thread, monkeypatch
):
    (alone, renew_alone), (beside, renew_beside) = make(), make()
    numbers = wp.array([1, 2], dtype=int, device="cuda:0")
    renew_alone(advance=True)
    if recorded_first:
        renew_beside()
    answers, me = [], threading.current_thread()

    def meanwhile():
        wp.synchronize_device("cuda:0")
        if not answers:
            tuning.evaluate(Settings(config()), 4)
        return numbers.numpy().tolist()

    launch = wp.Launch.launch

    def interrupted(*arguments, **options):
        if threading.current_thread() is me:
            answers.append(other_thread.submit(meanwhile).result(60))
        launch(*arguments, **options)

    other_thread.submit(int).result()  # starts it
    monkeypatch.setattr(wp.Launch, "launch", interrupted)
    renew_beside()
    assert (beside.graph is not None) == recorded_first
    renew_beside(advance=True)
    assert len(answers) > 5 and all(answer == [1, 2] for answer in answers)
    assert bits_of(beside.result) == bits_of(alone.result)


@pytest.mark.parametrize("second", ["numpy", "scope"])
def test_a_read_that_overlaps_other_work_leaves_the_stream_as_it_was(
    second, other_thread, monkeypatch
):
    """Without a lock, whoever enters second and leaves last restores the null stream."""
    own, numbers = wp.get_stream("cuda:0"), wp.array([1, 2], dtype=int, device="cuda:0")
    first_inside, second_inside, first_done = (threading.Event() for _ in range(3))
    copy_to = wp.array.to

    def linger():
        if first_inside.is_set():
            second_inside.set()
            assert first_done.wait(60)
        else:
            first_inside.set()
            second_inside.wait(0.2)

    def slow_copy_to(*arguments, **options):
        linger()
        return copy_to(*arguments, **options)

    def enter_second():
        assert first_inside.wait(60)
        if second == "numpy":
            assert numbers.numpy().tolist() == [1, 2]
        else:
            with LaunchContext.for_call("cuda:0").scope() as ctx:
                linger()
                assert ctx.stream is own and wp.get_stream("cuda:0") is own

    monkeypatch.setattr(wp.array, "to", slow_copy_to)
    pending = other_thread.submit(enter_second)
    assert numbers.numpy().tolist() == [1, 2]
    first_done.set()
    pending.result(60)
    assert wp.get_stream("cuda:0") is own


def test_the_workbench_generates_beside_a_sweep_and_a_window_that_reads(other_thread):
    settings, worker, finished = Settings(config()), Worker(), threading.Event()

    def sweep():
        while not finished.is_set():
            tuning.evaluate(settings, 4)

    sweeping, shown = other_thread.submit(sweep), settings.build().result
    try:
        for count in range(5, 11):
            worker.request(settings.with_values(num_envs=count))
            while (outcome := worker.take(0.002)) is None:
                assert shown.count.numpy().min() > 0
            assert isinstance(outcome, Batch), outcome
            assert len(outcome) == count and outcome.count[:4].tolist() == shown.count.list()
    finally:
        finished.set()
        assert worker.close()
    sweeping.result(60)
