"""A visual-inertial run as files, in the layout of the EuRoC MAV data sets."""

import dataclasses
import os
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.drafts import draft_in
from track_gen._src.core.physics import GRAVITY
from track_gen._src.io.errors import FileError
from track_gen._src.render.lens import Lens
from track_gen._src.render.poses import OPTICAL
from track_gen._src.sim.scenarios.visual_inertial import VisualInertial
from track_gen._src.sim.sensors.camera import Camera

# Every time has as many digits, for readers that sort the pictures by name.
_START = 10**18
_BYTES_IN_A_STEP = 400


def _columns(name: str, unit: str, axes: str = "xyz") -> list[str]:
    return [f"{name}_{axis} [{unit}]" for axis in axes]


_IMU, _TRUTH = "imu0", "state_groundtruth_estimate0"
_HEADERS = {
    _IMU: [*_columns("w_RS_S", "rad s^-1"), *_columns("a_RS_S", "m s^-2")],
    _TRUTH: [
        *_columns("p_RS_R", "m"),
        *_columns("q_RS", "", "wxyz"),
        *_columns("v_RS_R", "m s^-1"),
        *_columns("b_w_RS_S", "rad s^-1"),
        *_columns("b_a_RS_S", "m s^-2"),
    ],
}


def write_euroc(env: Any, folder: str | os.PathLike[str]) -> list[Path]:
    """Run an episode in each env of a `VisualInertial` scenario, and return each run's folder.

    Envs that have taken a step are reset first. `folder` must be new or empty. It appears only
    once it is complete, and otherwise a `FileError` says why.
    """
    if not isinstance(getattr(env, "scenario", None), VisualInertial):
        raise TypeError(f"env must have a VisualInertial scenario; got {env!r:.60}")
    for camera in env.cameras.values():
        if "rgb" not in camera.output:
            raise ValueError(f"{camera.name}'s output must include 'rgb'; got {camera.output}")
    if env.max_steps is None:
        raise ValueError("max_steps must be a number, so that the runs end; got None")
    target = Path(os.path.realpath(Path(folder).expanduser()))
    rows = env.vehicle.num_envs
    names = [f"run_{row:0{max(len(str(rows - 1)), 3)}d}" for row in range(rows)]
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise FileError(f"{folder} exists: give a folder that is new or empty")
        target.parent.mkdir(parents=True, exist_ok=True)
        _check_disk(env, target.parent)
        with draft_in(target.parent) as draft:
            _record(env, [_Run(draft / "runs" / name / "mav0", env) for name in names])
            if target.exists():
                target.rmdir()
            (draft / "runs").rename(target)
    except OSError as error:
        raise FileError(f"cannot write {folder}: {error.strerror or error}") from None
    return [Path(folder).expanduser() / name for name in names]


def _check_disk(env: Any, folder: Path) -> None:
    picture = (
        sum(each.width * each.height for each in env.cameras.values()) / 20
    )  # flat colours pack well
    size = env.vehicle.num_envs * env.max_steps
    size *= _BYTES_IN_A_STEP + picture / env.scenario.frame_stride
    if size > (free := shutil.disk_usage(folder).free):
        raise FileError(
            f"max_steps={env.max_steps:,} in {env.num_envs:,} envs needs about "
            f"{size / 1e9:,.1f} GB, but {free / 1e9:,.1f} GB are free in {folder}"
        )


class _Run:
    """One vehicle's folder. Rows are kept until the next flush, so that no file stays open."""

    def __init__(self, folder: Path, env: Any) -> None:
        import yaml

        self._folder, self._dt = folder, env.dt
        headers = _HEADERS | {name: ["filename"] for name in _cameras(env)}
        self._rows = {name: [",".join(["#timestamp [ns]", *h])] for name, h in headers.items()}
        for name in _cameras(env):
            (folder / name / "data").mkdir(parents=True)
        for name, sensor in _sensors(env).items():
            (folder / name).mkdir(exist_ok=True)
            text = yaml.safe_dump(sensor, sort_keys=False, default_flow_style=None, width=1000)
            (folder / name / "sensor.yaml").write_text(text, encoding="utf-8")
        body = f"comment: simulated; x forward, y left, z up; gravity is {GRAVITY} m/s^2 along -z\n"
        (folder / "body.yaml").write_text(body, encoding="utf-8")

    def add(self, name: str, steps: float, values: NDArray[np.float32]) -> None:
        self._rows[name].append(",".join([self._time(steps), *(f"{v:.9g}" for v in values)]))

    def add_frame(self, name: str, steps: int, rgb: NDArray[np.uint8]) -> None:
        from PIL import Image

        time = self._time(steps)
        Image.fromarray(rgb).convert("L").save(self._folder / name / "data" / f"{time}.png")
        self._rows[name].append(f"{time},{time}.png")

    def flush(self) -> None:
        for name, rows in self._rows.items():
            with (self._folder / name / "data.csv").open("a", encoding="ascii", newline="") as file:
                file.writelines(f"{row}\n" for row in rows)
            rows.clear()

    def _time(self, steps: float) -> str:
        return str(_START + round(steps * self._dt * 1e9))


def _record(env: Any, runs: list[_Run]) -> None:
    env.reset(env._episodes.current.numpy()["steps"] > 0)
    state, going, steps = env.vehicle.state, np.ones(len(runs), bool), 0
    gyro_first, wxyz = [3, 4, 5, 0, 1, 2], [3, 0, 1, 2]
    while going.any():
        if steps:
            env.step()
        readings, bias = (a.numpy()[:, gyro_first] for a in (env.imu.readings, env.imu.bias))
        pose = state.position.numpy(), state.orientation.numpy()[:, wxyz]
        truth = np.hstack([*pose, state.velocity.numpy(), bias])
        is_frame = steps % env.scenario.frame_stride == 0
        frames = {n: each.images["rgb"].numpy() for n, each in _cameras(env).items() if is_frame}
        for row in np.flatnonzero(going).tolist():
            runs[row].add(_IMU, steps - 0.5, readings[row])  # it is the mean over the step
            runs[row].add(_TRUTH, steps, truth[row])
            for name, frame in frames.items():
                runs[row].add_frame(name, steps, frame[row])
            if steps % 1000 == 999:
                runs[row].flush()
        if steps:
            going &= env.result.done.numpy() == 0
        steps += 1
    for run in runs:
        run.flush()


def _cameras(env: Any) -> dict[str, Camera]:
    return {f"cam{number}": camera for number, camera in enumerate(env.cameras.values())}


def _sensors(env: Any) -> dict[str, dict[str, Any]]:
    errors = dataclasses.asdict(env.imu.errors)
    return {
        _IMU: {
            "sensor_type": "imu",
            "T_BS": _matrix(np.eye(4)),
            "rate_hz": 1 / env.dt,
            "gyroscope_noise_density": errors["gyro_noise"],
            "gyroscope_random_walk": errors["gyro_drift"],
            "accelerometer_noise_density": errors["accel_noise"],
            "accelerometer_random_walk": errors["accel_drift"],
        },
        **{
            name: {
                "sensor_type": "camera",
                "T_BS": _matrix(_body_from(camera)),
                "rate_hz": 1 / (env.dt * env.scenario.frame_stride),
                **_calibration(camera.lens),
            }
            for name, camera in _cameras(env).items()
        },
        _TRUTH: {"sensor_type": "visual-inertial", "T_BS": _matrix(np.eye(4))},
    }


def _calibration(lens: Lens) -> dict[str, Any]:
    """In Kalibr's words. Coefficients past the fourth follow in OpenCV's order, if in use."""
    return {
        "resolution": [lens.width, lens.height],
        "camera_model": "pinhole",
        "intrinsics": [*lens.focal, *lens.center],
        "distortion_model": "equidistant" if lens.model == "fisheye" else "radial-tangential",
        "distortion_coefficients": list(lens.distortion[: None if any(lens.distortion[4:]) else 4]),
    }


def _body_from(camera: Camera) -> NDArray[np.float64]:
    from scipy.spatial.transform import Rotation

    pose = np.eye(4)
    pose[:3, :3] = Rotation.from_quat(camera.mount.orientation).as_matrix() @ OPTICAL
    pose[:3, 3] = camera.mount.position
    return pose


def _matrix(pose: NDArray[np.float64]) -> dict[str, Any]:
    return {"cols": 4, "rows": 4, "data": (pose + 0.0).ravel().tolist()}
