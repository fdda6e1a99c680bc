"""The stand-in refuses what CUDA refuses. Otherwise a run on it would show nothing."""

import pytest
import warp as wp

from tests.cuda.stand_in import IllegalAddressError

pytestmark = [
    pytest.mark.cuda,
    pytest.mark.skipif("not config.option.stand_in_cuda", reason="this would crash a real GPU"),
]


@wp.struct
class Counter:
    step: int
    count: wp.array[int]


@wp.kernel(enable_backward=False)
def count_up(counter: Counter):
    counter.count[0] += counter.step


def counter_on(device):
    counter = Counter()
    counter.step, counter.count = 2, wp.zeros(1, int, device)
    return counter


@pytest.mark.parametrize(("kernel", "array"), [("cuda:0", "cpu"), ("cpu", "cuda:0")])
def test_a_kernel_gets_only_its_own_devices_memory(kernel, array):
    with pytest.raises(IllegalAddressError, match=r"counter\.count must be"):
        wp.launch(count_up, 1, [counter_on(array)], device=kernel)


def test_a_graph_runs_only_when_launched_and_not_on_freed_memory():
    counter = counter_on("cuda:0")
    with wp.ScopedCapture("cuda:0") as capture:
        wp.launch(count_up, 1, [counter], device="cuda:0")
    assert counter.count.list() == [0]
    wp.capture_launch(capture.graph)
    assert counter.count.list() == [2]
    counter.count = wp.zeros(1, int, "cuda:0")
    with pytest.raises(IllegalAddressError, match="freed"):
        wp.capture_launch(capture.graph)


def test_reading_back_fails_a_capture():
    flag = wp.ones(1, int, "cuda:0")
    with (
        pytest.raises(RuntimeError, match="901"),
        wp.ScopedCapture(stream=wp.Stream("cuda:0")),
        pytest.raises(RuntimeError, match="906"),
    ):
        flag.numpy()


def test_a_conditional_body_may_not_allocate():
    flag = wp.ones(1, int, "cuda:0")
    with pytest.raises(RuntimeError, match="allocates"), wp.ScopedCapture("cuda:0"):
        wp.capture_if(flag, lambda: wp.empty(1, int, "cuda:0"))
