"""What a picture or a film is to be. Mistakes raise SettingsError."""

import importlib.util
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from track_gen.knobs import Knob, unknown_name
from track_gen.settings import Settings, SettingsError

FILMS = (".mp4", ".gif")
_FRAME_RATES = {".mp4": 30, ".gif": 20}  # a GIF's delays are whole hundredths of a second
_SIDES = 16, 8192
_MOST_GIF_PIXELS = 1e9  # all its frames are in memory at once
_SECONDS = Knob(name="seconds", low=0.05, high=3600)


def parse_size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"\s*(\d{1,9})\s*[x×,* ]\s*(\d{1,9})\s*", text.lower())  # noqa: RUF001
    if not found or not all(_SIDES[0] <= int(side) <= _SIDES[1] for side in found.groups()):
        raise SettingsError(
            f"size must be like 1920x1080, each from {_SIDES[0]} to {_SIDES[1]}; got {text!r:.40}"
        )
    return int(found[1]), int(found[2])


@dataclass(frozen=True)
class Sweep:
    knob: Knob
    first: float
    last: float

    @staticmethod
    def can_move(knob: Knob) -> bool:
        return knob.kind in ("float", "int") and knob.name != "num_envs"

    @classmethod
    def around(cls, settings: Settings, knob: Knob) -> Self:
        """From half its value to half as much again, or across the slider if that is no help."""
        value, (low, high) = settings.config.value(knob.name), knob.slider
        if not value or value < 0 or not low <= value <= high:
            return cls(knob, low, high)
        ends = max(value / 2, low), min(1.5 * value, high)
        return cls(knob, *(map(round, ends) if knob.kind == "int" else ends))

    @classmethod
    def parse(cls, settings: Settings, text: str) -> Self:
        """``half_width=2:8``, or just the knob's name."""
        name, _, span = (part.strip() for part in text.partition("="))
        knobs = {k.name: k for k in settings.config.active_knobs() if cls.can_move(k)}
        if name not in knobs:
            raise SettingsError(
                f"a sweep needs a number in use: {unknown_name(name, knobs, 'knob')}"
            )
        sweep = cls.around(settings, knobs[name])
        try:
            if span and len(ends := re.split(r"[,;:\s]+", span)) != 2:
                raise ValueError(f"a sweep takes two values, such as {name}=1:2; got {span!r:.40}")
            if span:
                sweep = cls(sweep.knob, *(Knob(name=name).parse(end) for end in ends))
            for share in 0, 1:
                settings.with_values(**{name: sweep.value_at(share)})
        except (ValueError, TypeError) as error:
            raise SettingsError(str(error)) from None
        return sweep

    def value_at(self, share: float) -> float:
        value = (1 - share) * self.first + share * self.last
        return round(value) if self.knob.kind == "int" else value


@dataclass(frozen=True)
class Brief:
    """A film is of the `sweep` if there is one, and else of what is on the timeline."""

    path: Path
    size: tuple[int, int]
    seconds: float | None = None
    sweep: Sweep | None = None

    @staticmethod
    def parse_seconds(text: str) -> float:
        return float(_SECONDS.parse(text))

    @property
    def is_film(self) -> bool:
        return self.path.suffix.lower() in FILMS

    @property
    def frame_rate(self) -> int:
        return _FRAME_RATES[self.path.suffix.lower()]

    def check(self) -> None:
        """Refuses now what would otherwise fail only after the work is done."""
        suffix, (width, height) = self.path.suffix.lower(), self.size
        if suffix not in (".png", *FILMS):
            raise SettingsError(f"the name must end in .png, .mp4 or .gif; got {self.path.name!r}")
        if not os.access(self.path.parent / ".", os.W_OK):
            raise SettingsError(f"there is no folder {self.path.parent} to write in")
        if suffix == ".png" and (self.sweep or self.seconds):
            raise SettingsError(f"a sweep or a duration needs .mp4 or .gif; got {self.path.name!r}")
        if suffix == ".mp4" and importlib.util.find_spec("av") is None:
            raise SettingsError("MP4 needs the video extra (pip install av). A GIF needs nothing")
        if suffix == ".mp4" and (width % 2 or height % 2):
            raise SettingsError(f"an MP4's width and height must be even; got {width}x{height}")
        longest = _MOST_GIF_PIXELS / (width * height * _FRAME_RATES[".gif"])
        if suffix == ".gif" and (self.seconds or 0) > longest:
            raise SettingsError(
                f"a GIF of {width}x{height} may last {longest:.3g} s; got {self.seconds:.4g}. "
                "Make it smaller or shorter, or use MP4"
            )

    def arguments(self) -> list[str]:
        """For the command line."""
        words = ["--export", str(self.path), "--size", "{}x{}".format(*self.size)]
        if self.seconds is not None:
            words += ["--seconds", repr(self.seconds)]
        if (sweep := self.sweep) is not None:
            words += ["--sweep", f"{sweep.knob.name}={sweep.first!r}:{sweep.last!r}"]
        return words
