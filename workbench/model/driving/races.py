"""A race on every course: agent 0 is the autopilot's or the user's, and starts last."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen import sim
from track_gen.recording import Recorder, Recording
from workbench.model.batches.batch import Batch
from workbench.model.driving import garage
from workbench.model.driving.drive import Guest, Hands, Over
from workbench.model.driving.racing import gate_channels, half_extents, scene_notes
from workbench.model.driving.walls import Walls
from workbench.model.knobs.editing import Options

BUILT_IN, POLICY = "built-in", "policy"
_RULES = {"ends": "field", "bumping": True, "shuffle_grid": False, "reverse_grid": True}


class RaceRun:
    """Everyone scrapes on after a touch. The run is over when the last has finished or is out."""

    def __init__(self, batch: Batch, options: Options[Any], guest: Guest | None) -> None:
        knobs, self._options, self._guest = options.values, options, guest
        self._width, self._valid = batch.width, batch.valid
        if guest is None:
            low, high = knobs.opponent_pace
            shares = np.linspace(0, 1, knobs.opponents) if knobs.opponents > 1 else np.array([0.5])
            field: dict[str, Any] = {"opponents": (low + shares * (high - low)).tolist()}
            names = [f"Pace {pace:.2f}" for pace in field["opponents"]]
        else:
            field = guest.enter(garage.valid_courses(batch), 1 + knobs.opponents)
            names = [guest.title] * knobs.opponents
        from workbench.model.driving.marshals import Marshals  # it loads the whole simulator

        field |= {"race": _RULES, "scenario": Marshals()}
        self.env = env = garage.new_env(batch, knobs, knobs.laps, **field)
        self._marshals: Any = env.scenario
        self._pilot: Any = env.autopilot()
        self._sticks: Any = env.autopilot(line=False) if batch.is_gates else None
        notes = {"frame_thickness": batch.bar} if batch.is_gates else scene_notes(env)
        self.recording = Recording(batch.part(), notes=notes | {"drivers": ["Autopilot", *names]})
        self._recorder = Recorder(env, envs=np.flatnonzero(batch.valid), into=self.recording)
        group = self._recorder.group
        group.shape, group.half_extents[:] = "box", half_extents(env)
        rows = np.arange(env.num_rows).reshape(env.num_envs, -1)
        self._rivals, self._has_begun = rows[:, 1:].ravel(), False
        self._was_racing = np.ones(env.num_rows, bool)
        if not batch.is_gates:  # so that the plots' kernels compile here, in the background
            Walls(batch, int(batch.valid.argmax()))

    def step(self, hands: Hands) -> None:
        env, steps = self.env, len(self._recorder.group)
        if steps:
            if self._has_begun and env.result.done.numpy()[:: env.num_agents][self._valid].all():
                raise Over("Every race is over. D starts them again, and K by hand.")
            if hands.env is not None or not self._has_begun:
                self.recording.notes["by_hand"] = hands.env
            if not (self._has_begun or hands.env is None or hands.throttle > 0):
                return
            if (actions := self._actions(hands)) is None:
                return
            race: Any = env.race
            self._was_racing = race.standings.racing.numpy() != 0
            env.step(actions)
            self._has_begun = True
        self._recorder.capture(round(steps * env.dt, 9), **self._readings())

    def _actions(self, hands: Hands) -> NDArray[np.float32] | None:
        """None while the policy has not answered."""
        env = self.env
        theirs = (
            None if self._guest is None else self._guest.act(env.host_observations(self._rivals))
        )
        if self._guest is not None and theirs is None:
            return None
        self._pilot.pace = self._options.values.pace
        actions: NDArray[np.float32] = self._pilot.act().numpy()
        if theirs is not None:
            actions[self._rivals] = theirs
        self._marshals.spared.zero_()
        if hands.env is not None:
            row = hands.env * env.num_agents
            self._marshals.spared.numpy()[row] = 1
            if self._sticks is None:
                actions[row] = garage.car_actions(env, row, hands)
            else:
                self._sticks.sticks.numpy()[row] = garage.drone_sticks(env, row, hands, self._width)
                actions[row] = self._sticks.act().numpy()[row]
        return actions

    def _readings(self) -> dict[str, NDArray[Any]]:
        """One whose race is over stands still, though its state keeps its last speed."""
        env, state, moves = self.env, self.env.vehicle.host_state(), self._was_racing
        if isinstance(env, sim.CarEnv):
            return {name: state[name] * moves for name in ("speed", "steering", "slip")}
        moved = gate_channels(env, np.arange(env.num_rows) // env.num_agents)
        return {"speed": np.linalg.norm(state["velocity"], axis=1) * moves, **moved}
