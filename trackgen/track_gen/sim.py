"""Cars, multirotors, their sensors and autopilots, and environments that race them."""

from typing import TYPE_CHECKING

from track_gen._src.core.lazy import on_first_use

if TYPE_CHECKING:
    from track_gen._src.render.flow import FlowStatus
    from track_gen._src.render.labels import BACKGROUND
    from track_gen._src.render.renderer import CHANNELS
    from track_gen._src.sim.bodies.bodies import VehicleBodies
    from track_gen._src.sim.bodies.replica import BodyRig
    from track_gen._src.sim.clearance import ClearanceSampler, FreePoses
    from track_gen._src.sim.contacts.solver import MAX_CONTACTS
    from track_gen._src.sim.contacts.spheres import Contacts, SphereContacts, contact_settings
    from track_gen._src.sim.contacts.step import ContactSettings, SphereStep, step_sphere
    from track_gen._src.sim.gates import GateEvents, GateMotion, MovingGates
    from track_gen._src.sim.pilots.car_pilot import CarAutopilot
    from track_gen._src.sim.pilots.drone_pilot import MultirotorAutopilot
    from track_gen._src.sim.pilots.pilot import Autopilot
    from track_gen._src.sim.scenarios.euroc import write_euroc
    from track_gen._src.sim.scenarios.moment import Moment
    from track_gen._src.sim.scenarios.scenario import Scenario
    from track_gen._src.sim.scenarios.stage import Stage
    from track_gen._src.sim.scenarios.target_frame import TargetFrame
    from track_gen._src.sim.scenarios.visual_inertial import VisualInertial
    from track_gen._src.sim.sensors.camera import Camera
    from track_gen._src.sim.sensors.imu import Imu, ImuErrors
    from track_gen._src.sim.sensors.landmarks import LandmarkKind, Landmarks
    from track_gen._src.sim.sensors.mount import Mount
    from track_gen._src.sim.sensors.ranges import Lidar, Probes
    from track_gen._src.sim.tasks.car_env import CarEnv
    from track_gen._src.sim.tasks.curriculum.curriculum import AdaptiveCurriculum, CurriculumReport
    from track_gen._src.sim.tasks.drone_env import DroneEnv
    from track_gen._src.sim.tasks.env import RaceEnv
    from track_gen._src.sim.tasks.episodes import GateTask, Task, Transition
    from track_gen._src.sim.tasks.fitting import vehicle_for
    from track_gen._src.sim.tasks.race.opponents import Opponents
    from track_gen._src.sim.tasks.race.race import Race
    from track_gen._src.sim.tasks.race.rules import RaceRules, Standings
    from track_gen._src.sim.tasks.scene_env import SceneEnv, SceneTask
    from track_gen._src.sim.tasks.state.snapshot import EnvState, StateError
    from track_gen._src.sim.tasks.vehicle_types import VehicleTypes
    from track_gen._src.sim.vehicles.car import Car
    from track_gen._src.sim.vehicles.car_model import CAR_MODELS, CarParams
    from track_gen._src.sim.vehicles.car_step import CarState
    from track_gen._src.sim.vehicles.multirotor import Multirotor, MultirotorState
    from track_gen._src.sim.vehicles.multirotor_model import MULTIROTOR_MODELS, MultirotorParams
    from track_gen._src.sim.vehicles.vehicle import Vehicle
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "BACKGROUND",
    "CAR_MODELS",
    "CHANNELS",
    "MAX_CONTACTS",
    "MULTIROTOR_MODELS",
    "AdaptiveCurriculum",
    "Autopilot",
    "BodyRig",
    "Camera",
    "Car",
    "CarAutopilot",
    "CarEnv",
    "CarParams",
    "CarState",
    "ClearanceSampler",
    "ContactSettings",
    "Contacts",
    "CurriculumReport",
    "DroneEnv",
    "EnvState",
    "FlowStatus",
    "FreePoses",
    "GateEvents",
    "GateMotion",
    "GateTask",
    "Imu",
    "ImuErrors",
    "LandmarkKind",
    "Landmarks",
    "Lidar",
    "Moment",
    "Mount",
    "MovingGates",
    "Multirotor",
    "MultirotorAutopilot",
    "MultirotorParams",
    "MultirotorState",
    "Opponents",
    "Probes",
    "Race",
    "RaceEnv",
    "RaceRules",
    "Scenario",
    "SceneEnv",
    "SceneTask",
    "SphereContacts",
    "SphereStep",
    "Stage",
    "Standings",
    "StateError",
    "TargetFrame",
    "Task",
    "Transition",
    "Vehicle",
    "VehicleBodies",
    "VehicleTypes",
    "VisualInertial",
    "contact_settings",
    "step_sphere",
    "vehicle_for",
    "write_euroc",
]
