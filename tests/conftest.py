import pytest
import warp as wp

wp.config.log_level = wp.LOG_WARNING


@pytest.fixture(params=[device.alias for device in wp.get_devices()])
def device(request):
    """Each device present, so that the same tests cover CUDA wherever there is a GPU."""
    return request.param
