"""The live camera's knobs, and the library's options that they stand for."""

import dataclasses
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from track_gen import render, sim
from track_gen.knobs import KnobGroup, knob
from workbench.model.driving.field import AROUND, Size
from workbench.model.knobs.sizes import size_of, sized

ALL = "all"
SHOWN = ("rgb", "depth", "classes", "instances", "normals", "flow")
"""The channels of `ALL`."""
EXAMPLE_CALIBRATION = {
    "width": 640,
    "height": 360,
    "intrinsics": [[300, 0, 320], [0, 300, 180], [0, 0, 1]],
    "distortion": [-0.1, 0.01, 0, 0],
}
_CHANNELS = (*SHOWN, "segmentation")
_OF_COLOUR = ("fidelity", "samples", "motion_blur_samples", "shot_noise", "read_noise")
VEHICLE, COURSE, VIEW = "vehicle", "course", "view"
_MOST_RAYS = 50_000_000
_NOISES = {"shot": "rgb", "read": "rgb", "depth": "depth", "stereo": "depth", "dropout": "depth"}
_LEAST_TIER = {"lamp_strength": "high", "occlusion": "veryhigh", "occlusion_reach": "veryhigh"}


def _is_mounted(knobs: Any) -> bool:
    return bool(knobs.stands != VIEW)


def _offset(label: str, help: str, automatic: float, slider: tuple[float, float]) -> float | None:
    return sized(label, help, automatic, slider, when=lambda k: _is_mounted(k) and k.mount == "own")


def _turn(label: str, help: str, most: float) -> float:
    bounds: dict[str, Any] = {"low": -360, "high": 360, "slider": (-most, most)}
    return knob(0.0, help, label=label, unit="°", when=_is_mounted, **bounds)


@dataclass(kw_only=True)
class _Place(KnobGroup, title="Place"):
    stands: str = knob(
        VEHICLE,
        "On the followed vehicle, at a place on the course, or where the view is. While nothing "
        "drives, a vehicle's camera waits on the course.",
        label="Stands on",
        choices=(VEHICLE, COURSE, VIEW),
    )
    along: float = knob(
        0.0,
        "Where on the course it stands when it is on no vehicle, as a share of the lap.",
        label="Along the lap",
        low=0,
        high=1,
        when=_is_mounted,
    )
    mount: str = knob(
        "front",
        "Front is an environment's default. Chase sees the vehicle. With own, you give the place.",
        label="Mount",
        choices=("front", "chase", "rear", "own"),
        when=_is_mounted,
    )
    x: float | None = _offset("Ahead", "Of the vehicle's origin.", 0.0, (-1, 1))
    y: float | None = _offset("Left", "Of the vehicle's origin.", 0.0, (-1, 1))
    z: float | None = _offset("Up", "From the vehicle's origin.", 0.2, (-0.2, 1))
    pitch: float = _turn("Pitch", "Downwards, on top of the mount's own.", 90)
    yaw: float = _turn("Yaw", "To the left, on top of the mount's own.", 180)
    roll: float = _turn("Roll", "About its own axis.", 180)


def _for_plain_lens(default: Any, help: str, **options: Any) -> Any:
    return knob(default, help, when=lambda knobs: knobs.calibration is None, **options)


def _bend(label: str, help: str) -> Any:
    return _for_plain_lens(0.0, help, label=label, low=-10, high=10, slider=(-0.3, 0.3))


@dataclass(kw_only=True)
class _Lens(KnobGroup, title="Lens"):
    pixels: int = knob(400, "In pixels.", label="Width", low=1, high=1920, slider=(16, 800))
    rows: int | None = knob(
        None,
        "In pixels. If empty, it keeps the calibration's shape, or else 4 to 3.",
        label="Height",
        low=1,
        high=1440,
        slider=(12, 600),
    )
    fisheye: bool = _for_plain_lens(False, "OpenCV's equidistant model.", label="Fisheye")
    fov: float = _for_plain_lens(
        90.0,
        "From the left edge to the right. Only a fisheye reaches 180 and beyond.",
        label="Field of view",
        low=1.0,
        high=360.0,
        slider=(20, 175),
        unit="°",
    )
    k1: float = _bend("Distortion k1", "OpenCV's first radial term. Below 0 it is a barrel.")
    k2: float = _bend("Distortion k2", "Its second, which acts near the corners.")
    calibration: Mapping[str, Any] | None = knob(
        None,
        "The arguments of a Lens, as JSON. They take the place of the lens's other knobs.",
        label="Calibration",
    )


def _sees(knobs: Any, channel: str) -> bool:
    return knobs.channel in (ALL, channel)


def _for_colour(default: Any, help: str, **options: Any) -> Any:
    return knob(default, help, when=lambda knobs: _sees(knobs, "rgb"), **options)


def _noise(field: str, label: str, help: str, most: float, unit: str = "") -> float:
    bounds: dict[str, Any] = {"low": 0, "high": None if unit else 1, "slider": (0, most)}
    return knob(
        0.0, help, label=label, unit=unit, when=lambda k: _sees(k, _NOISES[field]), **bounds
    )


@dataclass(kw_only=True)
class _Sensor(KnobGroup, title="Sensor"):
    channel: str = knob(
        "rgb", "What the picture shows.", label="Channel", choices=(*_CHANNELS, ALL)
    )
    output: str | None = knob(
        None,
        "The channels to copy, such as rgb+depth. If empty, those that are viewed or set up.",
        label="Copied channels",
    )
    fidelity: str = _for_colour(
        "high",
        "Low has flat colours. Medium adds skins and light, high shadows, and veryhigh occlusion.",
        label="Tier",
        choices=render.FIDELITIES,
    )
    samples: int = _for_colour(
        1, "In each pixel, for anti-aliasing.", label="Samples", low=1, high=256, slider=(1, 16)
    )
    motion_blur_samples: int = _for_colour(
        1,
        "Times within the shutter. What moves between two steps is blurred.",
        label="Blur samples",
        low=1,
        high=64,
        slider=(1, 16),
    )
    shutter_fraction: float = knob(
        0.5,
        "For how much of a step the shutter is open.",
        label="Shutter",
        low=0,
        high=1,
        when=lambda knobs: _sees(knobs, "rgb") and knobs.motion_blur_samples > 1,
    )
    shot_noise: float = _noise("shot", "Shot noise", "At white. It is less in the dark.", 0.2)
    read_noise: float = _noise("read", "Read noise", "Of linear light, also in the dark.", 0.1)
    depth_noise: float = _noise("depth", "Depth noise", "At any distance.", 0.5, "m")
    stereo_noise: float = _noise(
        "stereo", "Stereo noise", "At 1 m. It grows with the square of the depth.", 0.02, "m"
    )
    dropout_noise: float = _noise("dropout", "Dropout", "The share of depths that are lost.", 0.5)


@dataclass(kw_only=True)
class CameraKnobs(_Sensor, _Lens, _Place):
    def check(self) -> None:
        """A picture that is begun cannot be cancelled."""
        super().check()
        for name in (name for name in self.listed if name not in _CHANNELS):
            raise ValueError(f"output must name some of {', '.join(_CHANNELS)}; got {name!r:.60}")
        rays = math.prod(self.size) * math.lcm(self.samples, self.motion_blur_samples)
        if rays > _MOST_RAYS:
            raise ValueError(
                f"the size and the samples need {rays:,} rays for a picture, and the window "
                f"traces up to {_MOST_RAYS:,}"
            )

    @property
    def size(self) -> tuple[int, int]:
        sides = [(self.calibration or {}).get(name, 0) for name in ("width", "height")]
        is_sized = all(isinstance(side, int | float) and 1 <= side < 1e9 for side in sides)
        across, down = sides if is_sized else (4, 3)
        return self.pixels, self.rows or max(round(self.pixels * down / across), 1)

    @property
    def channels(self) -> tuple[str, ...]:
        return SHOWN if self.channel == ALL else (self.channel,)

    @property
    def listed(self) -> tuple[str, ...]:
        """The channels that `output` names."""
        return tuple(dict.fromkeys(re.findall(r"[^\s,+]+", (self.output or "").lower())))

    def copied_channels(self, look: render.Look) -> tuple[str, ...]:
        """Unless they are listed, no setting is lost for want of its channel."""
        declared = self.declared()
        is_coloured = any(getattr(self, name) != declared[name].default for name in _OF_COLOUR)
        wanted = {*self.channels, *["rgb"] * (is_coloured or look != render.Look())}
        wanted |= {of for name, of in _NOISES.items() if getattr(self, f"{name}_noise")}
        return self.listed or tuple(name for name in _CHANNELS if name in wanted)

    @property
    def has_look(self) -> bool:
        return _sees(self, "rgb") and self.fidelity != "low"

    def takes(self, name: str) -> bool:
        """Whether that knob of the look acts at its tier."""
        least = render.FIDELITIES.index(_LEAST_TIER.get(name, "medium"))
        return render.FIDELITIES.index(self.fidelity) >= least

    def renderer_options(self, channels: Collection[str]) -> dict[str, Any]:
        """As plain data, without the look, and without any that the channels have no use for."""
        width, height = self.size
        lens: dict[str, Any] = {"fov": self.fov, "model": "fisheye" if self.fisheye else "pinhole"}
        lens |= {"distortion": (self.k1, self.k2, 0.0, 0.0)} if self.k1 or self.k2 else {}
        options = {"width": width, "height": height, "lens": dict(self.calibration or lens)}
        options |= {"output": tuple(channels), "fidelity": "low"}
        if "rgb" in channels:
            options |= {"fidelity": self.fidelity, "samples": self.samples}
            if self.motion_blur_samples > 1:
                options["motion_blur_samples"] = self.motion_blur_samples
                options["shutter_fraction"] = self.shutter_fraction
        sizes = {n: getattr(self, f"{n}_noise") for n, of in _NOISES.items() if of in channels}
        noise = {name: size for name, size in sizes.items() if size}
        return options | ({"noise": noise} if noise else {})

    def look_options(self, look: render.Look, channels: Collection[str]) -> dict[str, Any]:
        """The knobs that are not at their defaults, and that act at its tier."""
        return {
            name: getattr(look, name)
            for name, declared in look.declared().items()
            if getattr(look, name) != declared.default and self.takes(name) and "rgb" in channels
        }

    def mount_on(self, size: Size, width: float, *, flies: bool) -> "sim.Mount":
        """On a vehicle of that size, on a course of that width."""
        length, breadth = 2 * size[0], 2 * size[1]
        ahead, up = (
            (0.15 * length / float(AROUND[0]), 0) if flies else (0.2 * length, 0.8 * breadth)
        )
        (x, y, z), pitch, yaw = {
            "front": ((ahead, 0, up), 0, 0),
            "rear": ((-ahead, 0, up), 0, 180),
            "chase": ((-1.6 * length, 0, 0.75 * length), 14, 0),
            "own": (tuple(size_of(self, axis, width) for axis in "xyz"), 0, 0),
        }[self.mount]
        return sim.Mount((x, y, z), self.roll, pitch + self.pitch, yaw + self.yaw)


class Copied(NamedTuple):
    """An environment's camera as the values of knobs."""

    knobs: dict[str, Any]
    look: dict[str, Any]


def copied(camera: "sim.Camera") -> Copied:
    renderer, mount, lens = camera.renderer, camera.mount, camera.lens
    knobs: dict[str, Any] = {"mount": "own", **dict(zip("xyz", mount.position, strict=True))}
    knobs |= {name: getattr(mount, name) for name in ("roll", "pitch", "yaw")}
    knobs |= {"pixels": lens.width, "rows": lens.height, "channel": renderer.output[0]}
    knobs["output"] = "+".join(renderer.output)
    for name in ("fidelity", "samples", "motion_blur_samples", "shutter_fraction"):
        knobs[name] = getattr(renderer, name)
    knobs |= {f"{name}_noise": getattr(renderer.noise, name) for name in _NOISES}
    if _is_plain(lens):
        knobs |= {"fov": round(lens.fov, 6), "fisheye": lens.model == "fisheye"}
    else:
        knobs["calibration"] = {
            "width": lens.width,
            "height": lens.height,
            "intrinsics": lens.intrinsics.tolist(),
            "distortion": list(lens.distortion),
            "model": lens.model,
        }
    return Copied(knobs, dataclasses.asdict(renderer.look))


def _is_plain(lens: "render.Lens") -> bool:
    middle = (lens.width - 1) / 2, (lens.height - 1) / 2
    is_centred = np.allclose([*lens.center, lens.focal[0]], [*middle, lens.focal[1]])
    return is_centred and not any(lens.distortion) and lens.fov <= 360


def random_look(rng: np.random.Generator) -> render.Look:
    """From the ranges that `randomize=True` draws from."""
    drawn = {name: rng.uniform(*ends) for name, ends in render.Look().ranges().items()}
    return render.Look(**{name: np.round(value, 2).tolist() for name, value in drawn.items()})
