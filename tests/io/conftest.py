import pytest

from track_gen import io, settings


def _valid(chosen):
    return [course for course in io.courses_of(chosen.build().result) if course.valid]


@pytest.fixture(scope="session")
def metric():
    """Settings for roads 3.2 m wide, driven either way."""
    values = {"scale": 32.0, "half_width": 1.6, "direction": "random", "num_envs": 8}
    return settings.preset("default").with_values(**values)


@pytest.fixture(scope="session")
def roads(metric):
    """Wide and tight in metres, and of varying width at the library's own scale."""
    return _valid(metric)[:5] + _valid(settings.preset("rally").with_values(num_envs=4))[:3]


@pytest.fixture(scope="session")
def hilly(metric):
    return _valid(metric.with_values(z_profile="uniform", z_max=4.0, z_control_points=6))[0]


@pytest.fixture(scope="session")
def gates():
    return _valid(settings.preset("gates-3d").with_values(num_envs=6))
