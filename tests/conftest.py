import pytest
import warp as wp

wp.config.log_level = wp.LOG_WARNING


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run the long audits at full size")


@pytest.fixture
def thorough(request):
    return request.config.getoption("--thorough")


@pytest.fixture(params=[device.alias for device in wp.get_devices()])
def device(request):
    """Each device present, so that the same tests cover CUDA wherever there is a GPU."""
    return request.param
