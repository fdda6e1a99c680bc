"""Drivers whose agents are the library's cars and multirotors, under their autopilots."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen import sim
from track_gen.knobs import KnobGroup, knob
from track_gen.recording import Recording, Referee
from track_gen.spawn import Spawner
from workbench.model.arrays import on_cpu
from workbench.model.batches.batch import Batch
from workbench.model.driving import garage
from workbench.model.driving.drive import Driver, Hands, Run
from workbench.model.driving.garage import TO_SUIT
from workbench.model.driving.races import BUILT_IN, POLICY, RaceRun
from workbench.model.driving.racing import gate_channels, half_extents
from workbench.model.driving.senses import EDGES
from workbench.model.knobs.editing import Options


def _for_opponents(default: Any, help: str, when: Any = None, **options: Any) -> Any:
    def shown(knobs: Any) -> bool:
        return bool(knobs.opponents) and (when is None or when(knobs))

    return knob(default, help, structural=True, when=shown, **options)


@dataclass(kw_only=True)
class VehicleKnobs(KnobGroup):
    pace: float = knob(
        1.0,
        "What the autopilot's speeds are multiplied by.",
        label="Pace",
        low=0.05,
        high=5.0,
        slider=(0.2, 2),
    )
    opponents: int = knob(
        0,
        "With any, there is a race on every course. You start at the back of the grid.",
        label="Opponents",
        low=0,
        high=15,
        slider=(0, 9),
        structural=True,
    )
    driven_by: str = _for_opponents(
        BUILT_IN,
        "Built-in opponents, or policy A of the Policy workspace, whose vehicle everyone then has.",
        label="Driven by",
        choices=(BUILT_IN, POLICY),
    )
    opponent_pace: tuple[float, float] = _for_opponents(
        (0.6, 0.9),
        "The shares of the racing line's speeds at which the slowest and the fastest go.",
        lambda knobs: knobs.driven_by == BUILT_IN,
        label="Their pace",
        low=0.05,
        high=1.5,
        slider=(0.1, 1.1),
    )
    laps: int = _for_opponents(
        3, "Of a race. An open road is raced once.", label="Laps", low=1, high=999, slider=(1, 10)
    )
    delay: float = knob(
        0.0,
        "From each action to its effect. The autopilot allows for it.",
        label="Action delay",
        low=0.0,
        high=2.0,
        slider=(0, 0.3),
        unit="s",
        structural=True,
    )


def _races_a_policy(knobs: VehicleKnobs) -> bool:
    return bool(knobs.opponents) and knobs.driven_by == POLICY


def _model(*names: str) -> str:
    help = "Left to suit the courses, it is scaled down if even the small one is too large."
    return knob(
        TO_SUIT,
        help,
        label="Model",
        choices=(TO_SUIT, *names),
        structural=True,
        when=lambda knobs: not _races_a_policy(knobs),
    )


def _air(label: str, help: str, most: float) -> float:
    help += " Each m/s through the air pushes with 3% of the weight."
    return knob(
        0.0, help, label=label, low=0, high=50, slider=(0, most), unit="m/s", structural=True
    )


@dataclass(kw_only=True)
class CarKnobs(VehicleKnobs):
    model: str = _model(*sim.CAR_MODELS)
    line: bool = knob(
        False,
        "Follow the car's own racing line, round any obstacles, and not the centerline.",
        label="Racing line",
        structural=True,
        when=lambda car: not car.opponents,
    )
    edges: str = knob(
        EDGES[0], "What stands on the borders.", label="Borders", choices=EDGES, structural=True
    )


@dataclass(kw_only=True)
class DroneKnobs(VehicleKnobs):
    model: str = _model(*sim.MULTIROTOR_MODELS)
    line: bool = knob(
        True,
        "Fly the drone's own racing line, and not the course's guide. Gates that sway have none.",
        label="Racing line",
        structural=True,
        when=lambda drone: not (drone.sway or drone.opponents),
    )
    sway: float = knob(
        0.0,
        "How far the gates swing to either side, in openings.",
        label="Gate sway",
        low=0.0,
        high=10.0,
        slider=(0, 1.5),
        structural=True,
    )
    wind: float = _air("Wind", "A steady wind along the x axis.", 10)
    gusts: float = _air("Gusts", "Their standard deviation along each axis.", 5)


class VehicleDriver(Driver):
    @property
    def is_race(self) -> bool:
        return bool(self.options.values.opponents)

    def idle_knobs(self, batch: Batch) -> dict[str, str]:
        if self.is_race and batch.is_open.any() and batch.is_open[batch.valid].all():
            return {"laps": "An open road has no laps: it is raced once."}
        return {}

    def start(self, batch: Batch) -> Run:
        if not self.is_race:
            return (DroneRun if batch.is_gates else CarRun)(batch, self.options)
        guest = self.invite() if _races_a_policy(self.options.values) else None
        return RaceRun(batch, self.options, guest)


class CarDriver(VehicleDriver):
    name, title = "car", "Simulated car"
    help = "A car with tyres that slip. After a crash it starts again."

    def __init__(self) -> None:
        self.options = Options(CarKnobs())

    def fits(self, batch: Batch) -> bool:
        return not batch.is_gates


class DroneDriver(VehicleDriver):
    name, title = "drone", "Simulated drone"
    help = "A multirotor with four lagging rotors. After a crash it starts again."

    def __init__(self) -> None:
        self.options = Options(DroneKnobs())

    def fits(self, batch: Batch) -> bool:
        return batch.is_gates


class VehicleRun:
    """A vehicle that crashed is absent for a step, which parts its trail, and then starts again.

    One that is driven by hand scrapes on, until it is lost.
    """

    _referee: Referee
    _starts: dict[str, Any]

    def __init__(self, batch: Batch, options: Options[Any]) -> None:
        self._options, self._valid = options, batch.valid
        self.env: sim.RaceEnv[Any] = garage.new_env(batch, options.values)
        self._pilot = self._new_pilot()
        self._steps, self._ended = 0, np.zeros(len(batch), bool)

    def step(self, hands: Hands) -> None:
        env, absent = self.env, self._ended
        if self._steps:
            self._pilot.pace = self._options.values.pace
            result = env.step(self._actions(hands))
            crashed = result.crashed.numpy() != 0
            if hands.env is not None:
                crashed[hands.env] = False
            self._ended = (crashed | (result.done.numpy() != 0)) & ~absent
            if absent.any():
                env.reset(absent, spawn_points=self._starts)
        state, shown = env.vehicle.host_state(), self._valid & ~absent
        state["position"][~shown] = np.nan
        if absent.any():
            self._referee.course.reset(wp.array(absent, dtype=int, device="cpu"))
        # A solid stops the vehicle short of where the referee would have seen it collide.
        colliding = (env.result.crashed.numpy() != 0) & shown
        time, pose = round(self._steps * env.dt, 9), (state["position"], state["orientation"])
        self._referee.step(time, *pose, colliding=colliding, **self._readings(state))
        self._steps += 1

    @property
    def recording(self) -> Recording:
        return self._referee.recording

    def _new_pilot(self) -> Any:
        raise NotImplementedError

    def _actions(self, hands: Hands) -> Any:
        raise NotImplementedError

    def _readings(self, state: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        raise NotImplementedError


class CarRun(VehicleRun):
    env: sim.CarEnv

    def __init__(self, batch: Batch, options: Options[CarKnobs]) -> None:
        super().__init__(batch, options)
        car = self.env.vehicle.parameters
        # Behind the line, so that the first steps cross it.
        poses = Spawner(self.env.course.result).place(on_cpu(np.full(len(batch), -car.length)))
        self._starts = {name: getattr(poses, name).numpy() for name in ("position", "orientation")}
        self.env.reset(spawn_points=self._starts)
        self._referee = Referee(batch.part(), half_extents=(car.length / 2, car.width / 2))
        self.recording.notes["edges"] = options.values.edges

    def _new_pilot(self) -> Any:
        return self.env.autopilot(line=self._options.values.line)

    def _actions(self, hands: Hands) -> Any:
        actions = self._pilot.act().numpy()
        if hands.env is not None:
            actions[hands.env] = garage.car_actions(self.env, hands.env, hands)
        return actions

    def _readings(self, state: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        return {name: state[name] for name in ("speed", "steering", "slip")}


class DroneRun(VehicleRun):
    env: sim.DroneEnv

    def __init__(self, batch: Batch, options: Options[DroneKnobs]) -> None:
        super().__init__(batch, options)
        self._starts, self._width, self._gates = self.env.spawn_points(), batch.width, batch.part()
        radius = self.env.vehicle.parameters.radius
        self._referee = Referee(self._gates, half_extents=radius, frame_thickness=batch.bar)
        (group,) = self.recording.groups.values()
        group.shape, group.half_extents[:] = "box", half_extents(self.env)

    def _new_pilot(self) -> Any:
        return self.env.autopilot(line=self._options.values.line and not self._options.values.sway)

    def _actions(self, hands: Hands) -> Any:
        sticks = self._pilot.sticks.numpy()
        sticks[:] = np.nan
        if hands.env is not None:
            sticks[hands.env] = garage.drone_sticks(self.env, hands.env, hands, self._width)
        return self._pilot.act()

    def _readings(self, state: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
        if moved := gate_channels(self.env):  # the referee reads its gates in place
            for name in ("position", "left", "right"):
                wp.copy(getattr(self._gates, name), getattr(self.env.gates.result, name))
        return {"speed": np.linalg.norm(state["velocity"], axis=1), **moved}
