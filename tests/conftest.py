import gc

import pytest
import warp as wp

pytest_plugins = ["tests.cuda.plugin"]
wp.config.log_level = wp.LOG_WARNING
gc.set_threshold(50_000)  # Warp keeps millions of objects, which each collection searches


def pytest_addoption(parser):
    parser.addoption("--thorough", action="store_true", help="run the long audits at full size")


@pytest.fixture
def thorough(request):
    return request.config.getoption("--thorough")
