"""Trained networks as functions: ONNX files, and the zips of Stable-Baselines3."""

import importlib
import pickle
import re
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from track_gen._src.policy.card import Card, card_in
from track_gen._src.policy.errors import PolicyError, foreign_code

Function = Callable[[Any], Any]
Inputs = Mapping[str, tuple[int | None, ...]]
"""The shape of one row of each array that a network takes. The name of an only one is empty."""
_METADATA_KEY = "trackgen"
_ONNX_TYPES = {
    "tensor(double)": np.float64,
    "tensor(float16)": np.float16,
    "tensor(uint8)": np.uint8,
}


@dataclass(frozen=True)
class Network:
    function: Function
    inputs: Inputs | None = None
    """None if it does not say."""
    card: Card = field(default_factory=Card)


def read_onnx(path: Path) -> Network:
    runtime = _library("onnxruntime", "onnx", path)
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4  # idle threads would spin
    with foreign_code(f"{path} is no ONNX model that can be run"):
        session = runtime.InferenceSession(str(path), options, ["CPUExecutionProvider"])
    given, outputs = session.get_inputs(), [output.name for output in session.get_outputs()]
    ranks = sorted(len(each.shape) for each in given)
    if not given or not set(ranks) <= {2, 4} or ranks.count(2) > 1:
        found = ", ".join(f"{each.name} {each.shape}" for each in given) or "none"
        raise PolicyError(
            f"{path} must have one input, [batch, observation], or take pixels as "
            f"[batch, channels, height, width]; it has {found}"
        )
    wanted = next((each for each in outputs if each.lower() in ("action", "actions")), outputs[0])
    rows, keyed = given[0].shape[0], {each.name if len(given) > 1 else "": each for each in given}

    def act(observations: Any) -> Any:
        arrays = observations if len(given) > 1 else {"": observations}
        count = len(next(iter(arrays.values())))
        step = rows if isinstance(rows, int) and rows > 0 else count  # exporters often fix it at 1
        answers = []
        for part in np.arange(-(-count // step) * step).reshape(-1, step) % count:
            fed = {
                each.name: arrays[key][part].astype(_ONNX_TYPES.get(each.type, np.float32))
                for key, each in keyed.items()
            }
            answers.append(session.run([wanted], fed)[0])
        return np.concatenate(answers)[:count]

    inputs = {
        key: tuple(size if isinstance(size, int) else None for size in each.shape[1:])
        for key, each in keyed.items()
    }
    text = session.get_modelmeta().custom_metadata_map.get(_METADATA_KEY)
    card = card_in(text, f"{path}, metadata {_METADATA_KEY!r}") if text else Card()
    return Network(act, inputs, card)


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
        boxes = getattr(spaces[0], "spaces", {"": spaces[0]})
        is_flat = len(spaces[1].shape or ()) == 1
        if (
            not is_flat
            or not isinstance(boxes, Mapping)
            or not all(b.shape for b in boxes.values())
        ):
            raise PolicyError(
                f"{path} must take vectors or images, and give a flat vector; it has {spaces}"
            )
        options = ({"use_sde": True} if data.get("use_sde") else {}) | data["policy_kwargs"]
        network = data["policy_class"](*spaces, lambda _: 0.0, **options)
        network.load_state_dict(weights["policy"])
    if hasattr(network, "lstm_actor"):
        raise PolicyError(f"{path} is recurrent, and a policy must keep no state between steps")
    normalized = _normalizer(path, data)
    return Network(
        lambda observations: network.predict(normalized(observations), deterministic=True)[0],
        {name: box.shape for name, box in boxes.items()},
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
