"""`pytest --stand-in-cuda` runs the tests that bear on CUDA, and only those, without a GPU."""

import threading

import pytest
import warp as wp

from tests.cuda import stand_in


def pytest_addoption(parser):
    parser.addoption(
        "--stand-in-cuda",
        action="store_true",
        help="run the device tests, the docs and the workbench's model on a stand-in cuda:0",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "cuda: needs cuda:0, be it a GPU or the stand-in")
    if config.option.stand_in_cuda:
        if wp.is_cuda_available():
            raise pytest.UsageError("--stand-in-cuda is for machines without a GPU")
        stand_in.install()


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        only_cuda = metafunc.config.option.stand_in_cuda
        devices = wp.get_cuda_devices() if only_cuda else wp.get_devices()
        metafunc.parametrize("device", [device.alias for device in devices], indirect=True)


def bears_on_cuda(test):
    # The process of a window or of a policy has no stand-in, and working every knob takes too long.
    left_out = "workbench/test_policy.py", "workbench/test_every_knob.py"
    if test.get_closest_marker("window") or test.path.as_posix().endswith(left_out):
        return False
    return (
        {"device", "make_bench"} & set(test.fixturenames)
        or test.get_closest_marker("cuda")
        or any("GPU" in mark.kwargs.get("reason", "") for mark in test.iter_markers("skipif"))
        or test.path.name == "test_docs.py"
    )


def pytest_collection_modifyitems(config, items):
    if config.option.stand_in_cuda:
        config.hook.pytest_deselected(items=[test for test in items if not bears_on_cuda(test)])
        items[:] = filter(bears_on_cuda, items)


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda") and not wp.is_cuda_available():
        pytest.skip("needs a GPU, or --stand-in-cuda")


@pytest.fixture
def device(request):
    """Each device present, so that the same tests cover CUDA wherever there is a GPU."""
    return request.param


@pytest.fixture(autouse=True)
def without_earlier_threads(monkeypatch):
    """Threads that earlier tests left idle would keep the library from recording its graphs."""
    if wp.is_cuda_available():
        threads = threading.enumerate
        earlier = set(threads()) - {threading.current_thread()}
        monkeypatch.setattr(threading, "enumerate", lambda: list(set(threads()) - earlier))


@pytest.fixture(autouse=True)
def benches_on_the_stand_in(request, monkeypatch):
    """Opens every bench as `--device cuda:0` would."""
    if request.config.option.stand_in_cuda and "make_bench" in request.fixturenames:
        from workbench.model.document.bench import Bench

        init = Bench.__init__

        def on_cuda(bench, settings, *arguments, **options):
            init(bench, settings.with_values(device="cuda:0"), *arguments, **options)

        monkeypatch.setattr(Bench, "__init__", on_cuda)
