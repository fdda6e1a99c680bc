"""Trained networks as functions: ONNX files, and the zips of Stable-Baselines3."""

import importlib
import pickle
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.policy.card import Card, card_in
from track_gen._src.policy.errors import PolicyError, foreign_code

Function = Callable[[NDArray[np.float32]], Any]
_METADATA_KEY = "trackgen"
_ONNX_TYPES = {"tensor(double)": np.float64, "tensor(float16)": np.float16}


@dataclass(frozen=True)
class Network:
    function: Function
    inputs: int | None = None
    """The size of the observation that it takes, if it says."""
    card: Card = field(default_factory=Card)


def read_onnx(path: Path) -> Network:
    runtime = _library("onnxruntime", "onnx", path)
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # idle threads would spin
    with foreign_code(f"{path} is no ONNX model that can be run"):
        session = runtime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    given, outputs = session.get_inputs(), [output.name for output in session.get_outputs()]
    if len(given) != 1 or len(given[0].shape) != 2:
        found = ", ".join(f"{each.name} {each.shape}" for each in given) or "none"
        raise PolicyError(f"{path} must have one input, [batch, observation]; it has {found}")
    (rows, size), name = given[0].shape, given[0].name
    wanted = next((each for each in outputs if each.lower() in ("action", "actions")), outputs[0])
    dtype = _ONNX_TYPES.get(given[0].type, np.float32)

    def act(observations: NDArray[np.float32]) -> Any:
        count = len(observations)
        step = rows if isinstance(rows, int) and rows > 0 else count  # exporters often fix it at 1
        whole = observations[np.arange(-(-count // step) * step) % count].astype(dtype)
        parts = np.split(whole, len(whole) // step)
        return np.concatenate([session.run([wanted], {name: part})[0] for part in parts])[:count]

    text = session.get_modelmeta().custom_metadata_map.get(_METADATA_KEY)
    card = card_in(text, f"{path}, metadata {_METADATA_KEY!r}") if text else Card()
    return Network(act, size if isinstance(size, int) else None, card)


def read_sb3(path: Path) -> Network:
    """Whichever algorithm made it, the zip names its policy's class."""
    if not zipfile.is_zipfile(path):
        raise PolicyError(f"{path} is not a whole zip file")
    saving = _library("stable_baselines3.common.save_util", "sb3", path)
    with foreign_code(f"{path} is no model of Stable-Baselines3 that can be run"):
        data, weights, _ = saving.load_from_zip_file(path, device="cpu")
        if not data or "policy" not in weights:
            raise PolicyError(f"{path} holds no model of Stable-Baselines3")
        spaces = data["observation_space"], data["action_space"]
        if any(len(space.shape or ()) != 1 for space in spaces):
            raise PolicyError(f"{path} must take and give flat vectors; it has {spaces}")
        options = ({"use_sde": True} if data.get("use_sde") else {}) | data["policy_kwargs"]
        network = data["policy_class"](*spaces, lambda _: 0.0, **options)
        network.load_state_dict(weights["policy"])
    if hasattr(network, "lstm_actor"):
        raise PolicyError(f"{path} is recurrent, and a policy must keep no state between steps")
    normalized = _normalizer(path, data)
    return Network(
        lambda observations: network.predict(normalized(observations), deterministic=True)[0],
        spaces[0].shape[0],
    )


def statistics_beside(path: Path) -> Path | None:
    """Under our name, or those of SB3's checkpoints, its examples and its zoo."""
    stem = path.stem
    checkpoint = re.sub(r"_(\d+_steps)$", r"_vecnormalize_\1", stem)
    names = [f"{stem}.vecnormalize", f"{stem}_vecnormalize", checkpoint, f"{stem}/vecnormalize"]
    files = (path.parent / f"{name}.pkl" for name in (*names, "vecnormalize", "vec_normalize"))
    return next((file for file in files if file.is_file()), None)


def _normalizer(path: Path, data: dict[str, Any]) -> Function:
    # A model that has learned under VecNormalize has kept an observation from before it.
    needed = data.get("_last_original_obs") is not None
    file = statistics_beside(path)
    if file is None and needed:
        raise PolicyError(
            f"{path} was trained under VecNormalize: save its statistics beside it, as "
            f"{path.stem}.vecnormalize.pkl"
        )
    is_anothers = file and path.stem not in str(file) and data.get("_last_obs") is not None
    if file is None or (is_anothers and not needed):
        return lambda observations: observations
    with foreign_code(f"{file} holds no statistics of VecNormalize"), file.open("rb") as stream:
        normalize: Function = pickle.load(stream).normalize_obs
    return normalize


def _library(module: str, extra: str, path: Path) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise PolicyError(
            f"{path} needs {module.partition('.')[0]}: pip install 'trackgen-workbench[{extra}]'"
        ) from None
