"""From an environment's `observe` and its sensors' arguments to what is built."""

import inspect
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

from track_gen._src.core.knobs import unknown_name
from track_gen._src.sim.sensors.camera import Camera, camera_defaults, fidelity_for, image_name
from track_gen._src.sim.sensors.imu import Imu
from track_gen._src.sim.sensors.landmarks import Landmarks
from track_gen._src.sim.sensors.mount import mount_of
from track_gen._src.sim.sensors.pixels import PLANES, Pixels
from track_gen._src.sim.sensors.ranges import Lidar, Probes

Options = Mapping[str, Any] | bool | None
"""A sensor's keyword arguments, True for its defaults, or None for no such sensor."""
Sensors = Mapping[str, dict[str, Any]]
"""The options of each sensor that is wanted. Those of ``"cameras"`` are by name."""

SENSOR_BLOCKS = ("lidar", "probes", "imu", "landmarks")
KINDS: Mapping[str, type] = {
    "lidar": Lidar,
    "probes": Probes,
    "imu": Imu,
    "camera": Camera,
    "landmarks": Landmarks,
    "pixels": Pixels,
}
_SUPPLIED = {"scene", "body", "bodies", "dt", "seed", "name", "feeds"}
_NO_CAMERAS_NAMES = ("camera", "geoms")


def choose(
    observe: Iterable[str] | str | None,
    usual: Iterable[str],
    own_blocks: Collection[str] = (),
    cameras: Mapping[str, Options] | None = None,
    **sensors: Options,
) -> tuple[list[str], dict[str, dict[str, Any]]]:
    """The blocks and images to observe, and the options of each sensor that is wanted.

    Args:
        own_blocks: A scenario's, which are no images whatever their names.
    """
    checked = {name: _checked(name, name, given) for name, given in sensors.items()}
    options = {name: given for name, given in checked.items() if given is not None}
    if named := _checked_cameras(cameras):
        options["cameras"] = named
    if observe is None:
        names = [*usual, *(name for name in SENSOR_BLOCKS if name in options)]
        if "pixels" not in options:
            return names, options
        names += _images_of(options) or ["rgb"]
    elif isinstance(observe, Iterable):
        names = list(dict.fromkeys([observe] if isinstance(observe, str) else observe))
    else:
        raise TypeError(f"observe must be names of blocks; got {observe!r:.60}")
    if not names:
        raise ValueError("observe must name at least one block; got none")
    if images := [name for name in names if is_image(name) and name not in own_blocks]:
        if "depth_scale" in options.setdefault("pixels", {}) and not has_depth(images):
            raise ValueError(f"pixels: depth_scale needs observe to name a depth; got {images}")
        _provide(images, options, may_add=sensors.get("camera") is not False)
    elif "pixels" in options:
        raise ValueError(f"pixels needs observe to name an image, such as 'rgb'; got {names}")
    return names, {name: {} for name in SENSOR_BLOCKS if name in names} | options


def is_image(name: object) -> bool:
    return isinstance(name, str) and name.rpartition("_")[2] in PLANES


def has_depth(names: Iterable[str]) -> bool:
    return any(name.rpartition("_")[2] == "depth" for name in names)


def cameras_in(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options of every camera. That of ``camera=`` is first, and has that name."""
    main = {"camera": options["camera"]} if "camera" in options else {}
    return {**main, **options.get("cameras", {})}


def with_usual(
    options: Sensors, usual: Callable[[str], dict[str, Any]], learners: int
) -> dict[str, dict[str, Any]]:
    """With what suits the vehicle wherever nothing is given."""

    def completed(kind: str, own: dict[str, Any]) -> dict[str, Any]:
        if isinstance(agents := own.get("agents"), str) and agents == "learners":
            own = own | {"agents": list(range(learners))}
        suited = usual(kind)
        if isinstance(own.get("mount"), Mapping):
            own = own | {"mount": mount_of(own["mount"], suited.get("mount"))}
        if kind == "camera" and own.keys() & {"look", "randomize"}:
            suited = suited | {"fidelity": fidelity_for(own, suited.get("fidelity", "low"))}
        return suited | own

    return {
        kind: {name: completed("camera", each) for name, each in own.items()}
        if kind == "cameras"
        else completed(kind, own)
        for kind, own in options.items()
    }


def in_full(options: Sensors, cameras: Mapping[str, Camera]) -> dict[str, Any]:
    """Every option of every sensor, with its default where none is given."""
    full: dict[str, Any] = {n: _defaults(n) | options[n] if n in options else None for n in KINDS}
    for name, own in cameras_in(options).items():
        camera, key = cameras[name], name if name == "camera" else f"cameras[{name!r}]"
        found = {"width": camera.width, "height": camera.height, "fov": round(camera.fov, 6)}
        full[key] = _defaults("camera") | own | {n: v for n, v in found.items() if not own.get(n)}
    return full | {"cameras": sorted(options.get("cameras", ()))}


def _defaults(kind: str) -> dict[str, Any]:
    known = inspect.signature(KINDS[kind]).parameters.values()
    defaults = (
        camera_defaults() if kind == "camera" else {each.name: each.default for each in known}
    )
    return {name: value for name, value in defaults.items() if name not in _SUPPLIED}


def _checked(kind: str, label: str, given: Options) -> dict[str, Any] | None:
    if given is None or isinstance(given, bool):
        return {} if given else None
    if not isinstance(given, Mapping):
        raise TypeError(f"{label} must be a dict of options, True or None; got {given!r:.60}")
    for key in given.keys() - (known := _defaults(kind)):
        raise ValueError(f"{label}: {unknown_name(key, sorted(known), 'option')}")
    return {key: [*v] if isinstance(v, Iterator) else v for key, v in given.items()}


def _checked_cameras(given: object) -> dict[str, dict[str, Any]]:
    if not isinstance(given, Mapping | None):
        raise TypeError(f"cameras must be a dict of options by name, or None; got {given!r:.60}")
    cameras = {}
    for name, own in (given or {}).items():
        if not isinstance(name, str) or not name.isidentifier() or name in _NO_CAMERAS_NAMES:
            raise ValueError(
                f"cameras: a name must be an identifier, other than {list(_NO_CAMERAS_NAMES)}; "
                f"got {name!r:.60}"
            )
        if (options := _checked("camera", f"cameras[{name!r}]", own)) is not None:
            cameras[name] = options
    return cameras


def _images_of(options: Sensors) -> list[str]:
    images = []
    for name, own in cameras_in(options).items():
        channels = [output] if isinstance(output := own.get("output", "rgb"), str) else output
        images += [image_name(name, channel) for channel in channels]
    return list(dict.fromkeys(images))


def _provide(images: list[str], options: dict[str, dict[str, Any]], may_add: bool) -> None:
    """A camera without an `output` takes the channels that are observed of it."""
    if may_add and any(name in PLANES for name in images):
        options.setdefault("camera", {})
    cameras, channels = cameras_in(options), dict[str, list[str]]()
    for image in images:
        name, _, channel = image.rpartition("_")
        # Any other is a scenario's, which is like the main one.
        channels.setdefault(name if name in cameras else "camera", []).append(channel)
    for name in channels.keys() & cameras:
        cameras[name].setdefault("output", list(dict.fromkeys(channels[name])))
