"""Each vehicle type is run as it would be alone, or else refused."""

import copy

import numpy as np
import pytest

from track_gen import sim

LATE = {"action_delay": 0.1, "sensor_latency": 0.15}


def seen(env, steps=6):
    env.reset(seed=1)
    for _ in range(steps):
        env.step(np.full(env.vehicle.actions.shape, 0.3))
    return env.observe().numpy().copy()


@pytest.mark.parametrize(
    ("build", "courses", "shared"),
    [
        (sim.CarEnv, "formula-student", {"control": "speed"}),
        (
            sim.DroneEnv,
            "gates",
            {"model": "auto", "control": "rates", "drag": 1e-3, "wind_speed": 2},
        ),
    ],
)
def test_each_type_has_its_own_delays_and_the_model_that_suits_the_courses(build, courses, shared):
    env = copy.deepcopy(build(courses, 2, vehicle_types=[shared, shared | LATE]))
    env.vehicle_types.choose(0, env=0), env.vehicle_types.choose(1, env=1)
    mixed, (prompt, late) = (
        seen(env),
        (seen(build(courses, 2, vehicle=shared | o)) for o in ({}, LATE)),
    )
    assert np.array_equal(mixed, [prompt[0], late[1]]) and not np.allclose(prompt[1], late[1])


def test_a_change_of_wind_reaches_every_type():
    windy = {"model": "x500", "drag": 0.5, "wind_speed": 1.0}
    env = sim.DroneEnv(None, 8, vehicle_types=[windy, windy | {"mass": 2.2}])
    env.vehicle.parameters.wind_speed = 3.0
    assert (env.vehicle.instance_parameters()["wind_speed"] == 3).all()
    env.reset()
    assert set(env.vehicle_types.present.numpy()) == {0, 1}
    assert np.linalg.norm(env.vehicle.wind.numpy(), axis=1) == pytest.approx(3.0)


@pytest.mark.parametrize("name", ["wind_speed", "wind_direction", "gust_speed", "gust_time"])
def test_a_car_refuses_wind_by_name(name):
    car = sim.Car(1)
    for attempt in (
        lambda: sim.Car(1, {name: 1.0}),
        lambda: sim.CarEnv(None, 1, vehicle={name: 1.0}),
        lambda: sim.CarEnv(None, 1, vehicle_types=["f1tenth", {name: 1.0}]),
        lambda: sim.CarEnv(None, 1, randomize={name: (1, 2)}),
        lambda: setattr(car.parameters, name, 1.0),
        lambda: car.set_instance_parameters({name: 1.0}),
    ):
        with pytest.raises((AttributeError, TypeError, ValueError), match=name):
            attempt()
