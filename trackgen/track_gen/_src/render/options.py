"""The checks of a renderer's options. Each of them may also be given as plain data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from track_gen._src.core.knobs import Knob, unknown_name
from track_gen._src.core.structs import filled
from track_gen._src.render.buffers import Sight
from track_gen._src.render.lens import Lens
from track_gen._src.render.noise import SensorNoise
from track_gen._src.scene.inputs import ArrayLike, on_host, require
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.search.data import ALL_GEOMS

_SIZE, _FOV = {"width": 64, "height": 48}, 90.0
_LENS_KEYS = (*_SIZE, "intrinsics", "fov", "focal", "center", "distortion", "model")


def scene_indices(scene: WarpScene, given: ArrayLike) -> NDArray[np.int32]:
    if not isinstance(scene, WarpScene):
        raise TypeError(f"scene must be a WarpScene; got {scene!r:.60}")
    if given is None:
        return np.arange(scene.num_scenes, dtype=np.int32)
    indices: NDArray[np.int32] = on_host("scene_indices", given, (), np.int32)
    if not len(indices):
        raise ValueError("scene_indices must name a scene for at least one view; got none")
    known = (indices >= 0) & (indices < scene.num_scenes)
    require("scene_indices", indices, known, f"from 0 to {scene.num_scenes - 1}")
    return indices


def overlay(given: object, scene: WarpScene) -> WarpScene | None:
    if not isinstance(given, WarpScene | None):
        raise TypeError(f"overlay must be a WarpScene or None; got {given!r:.60}")
    if given and (given.num_scenes, given.device) != (scene.num_scenes, scene.device):
        raise ValueError(
            f"overlay must have {scene.num_scenes} scenes on {scene.device}; got {given!r:.80}"
        )
    return given


def sight(scene: WarpScene, overlay: WarpScene | None, geoms: Any, limit: float) -> Any:
    seen = filled(Sight, scene=scene.data, geoms=scene.select(geoms), limit=limit)
    if overlay:
        seen.overlay, seen.overlaid = overlay.data, ALL_GEOMS
        for geom in overlay.geoms:
            if geom._stands_for:
                seen.geoms &= ~(1 << geom._stands_for.index)
    return seen


def channels(
    output: Iterable[str] | str, known: Sequence[str], option: str = "output"
) -> tuple[str, ...]:
    if not isinstance(output, Iterable):
        raise TypeError(f"{option} must be a channel's name, or several; got {output!r:.60}")
    names = tuple(dict.fromkeys([output] if isinstance(output, str) else output))
    _check_names(option, names or ["none"], known, "channel")
    return names


def lens(width: int | None, height: int | None, fov: float | None, given: object) -> Lens:
    size = {name: n for name, n in zip(_SIZE, (width, height), strict=True) if n is not None}
    if given is None:
        given = {"fov": _FOV if fov is None else fov}
    elif fov is not None:
        raise ValueError("fov and lens both say how wide the view is: give one")
    if isinstance(given, Mapping):
        given = _lens_from(dict(given), size)
    if not isinstance(given, Lens):
        raise TypeError(f"lens must be a Lens, a dict of its arguments or None; got {given!r:.60}")
    own = {"width": given.width, "height": given.height}
    if own | size == own:
        return given
    if len(size) == 1:
        raise ValueError(
            f"give both width and height to scale a lens of {given.width} x {given.height}; "
            f"got only {next(iter(size))}"
        )
    return given.resized(**size)


def _lens_from(record: dict[str, Any], size: Mapping[str, int]) -> Lens:
    _check_names("lens", record, _LENS_KEYS, "key")
    kind = set(record) - {"distortion", "model"}
    if kind - set(_SIZE) == {"fov"}:
        return Lens.from_fov(**{**_SIZE, **size, **record})
    if kind == {*_SIZE, "focal", "center"}:  # the fields of a Lens
        (fx, fy), (cx, cy) = record.pop("focal"), record.pop("center")
        return Lens(intrinsics=[[fx, 0, cx], [0, fy, cy], [0, 0, 1]], **record)
    if kind == {*_SIZE, "intrinsics"}:
        return Lens(**record)
    raise ValueError(
        f"lens needs either 'fov', or 'width', 'height' and 'intrinsics'; got {list(record)}"
    )


def noise(given: object, output: Sequence[str], option: str = "output") -> SensorNoise:
    if given is None or isinstance(given, Mapping):
        _check_names("noise", given or {}, [field.name for field in fields(SensorNoise)], "key")
        given = SensorNoise(**given or {})
    if not isinstance(given, SensorNoise):
        raise TypeError(f"noise must be a SensorNoise, a dict or None; got {given!r:.60}")
    for name in sorted(given._channels - set(output)):
        raise ValueError(
            f"noise acts on {name!r}, so {option} must include it; got {tuple(output)}"
        )
    return given


def shutter_fraction(given: float | None, motion_blur_samples: int) -> float:
    if given is None:
        return 0.5
    fraction: float = Knob(name="shutter_fraction", low=0, high=1).check(given)
    if fraction and motion_blur_samples == 1:
        raise ValueError(f"shutter_fraction={given} needs motion_blur_samples above 1; got 1")
    return fraction


def count(name: str, given: int, most: int, output: Sequence[str]) -> int:
    """A number of samples."""
    number: int = Knob(name=name, kind="int", low=1, high=most).check(given)
    if number > 1 and "rgb" not in output:
        raise ValueError(f"{name} acts on 'rgb' alone, so output must include it; got {output}")
    return number


def _check_names(option: str, names: Iterable[str], known: Sequence[str], noun: str) -> None:
    for name in names:
        if name not in known:
            raise ValueError(f"{option}: {unknown_name(name, known, noun)}")
