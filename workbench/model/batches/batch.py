"""One finished batch: the library's result, with what the window needs to know about it."""

import dataclasses
import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import ArrayLike, NDArray

from track_gen import GateSequence, Track, TrackGenConfig
from track_gen.localize import CourseLine
from track_gen.metrics import Measurements, measure
from track_gen.recording import typical_width
from track_gen.results import RUN_OFF, Reason
from track_gen.rules import Reading, measure_rules
from track_gen.settings import Settings
from track_gen.venue import Venue
from workbench.model.arrays import Floats, floats
from workbench.model.knobs.labels import in_labels
from workbench.model.words import metres

_GUIDE_SAMPLES = 16


@dataclass(frozen=True)
class Failure:
    """The envs of a batch that share their first reason to be invalid."""

    reason: Reason
    envs: NDArray[np.intp]


class Batch:
    """Its courses never change, so threads share it freely.

    `batch["center"]` is that field of `result` on the host: `[E]` for a per-env field, and
    `[E, stride, ...]` for a per-point one, where slots from `count[e]` on are NaN.
    """

    is_loaded = False  # from files, rather than made by its settings
    is_edited = False  # one course, which is being shaped by hand

    def __init__(
        self,
        settings: Settings,
        result: Track | GateSequence,
        seconds: float,
        *,
        measured: bool = True,
    ) -> None:
        """Unless it is `measured` now, that waits for `measure` or the first use of `metrics`."""
        self.settings = dataclasses.replace(settings, limits=None)  # those are the document's
        self.result, self.seconds = result, seconds
        self.seeds = settings.env_seeds()
        self.count: NDArray[np.int32] = result.count.numpy()
        self.valid: NDArray[np.bool_] = result.valid.numpy() != 0
        self.looks_valid = self.valid | self.is_edited  # that is red only where a problem is
        self._fields: dict[str, NDArray[Any]] = {}
        config = settings.config
        sides = config.fit_width, config.fit_height
        self.room = sides if any(sides) and not config.venue else None  # the rules' rectangle
        self.readings: dict[str, Reading] = {}
        if not self.is_edited:  # now, while it is off the UI thread
            if measured:
                self.measure()
            if isinstance(result, Track) and isinstance(config, TrackGenConfig):
                self.readings = measure_rules(result, config)
        self.guide = None if self.is_edited else self._guide()
        """`[E, stride, samples, 3]`: each leg's line of flight, if any course has a guide."""
        self.low, self.high = self._bounds()
        if self.room:
            half = floats([0.5 * (side or np.nan) for side in (*sides, None)])
            self.low, self.high = np.fmin(self.low, -half), np.fmax(self.high, half)
        if self.venue:
            corners = floats([(*corner, np.nan) for corner in self.venue.outline])
            self.low = np.fmin(self.low, corners.min(0))
            self.high = np.fmax(self.high, corners.max(0))

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name == "flag" and name not in self._fields:  # a batch built by hand may have none
            given, blank = getattr(self.result, name), 0 * self["half_size"]
            sides = 0 if given is None else np.nan_to_num(given.numpy()).reshape(blank.shape)
            self._fields[name] = blank + sides
        if name not in self._fields:
            values = getattr(self.result, name).numpy()
            if len(values) != len(self):
                values = values.reshape(len(self), -1, *values.shape[1:])
            self._fields[name] = values
        return self._fields[name]

    def equals(self, other: "Batch") -> bool:
        """Whether it has the same courses, in the same order."""
        if self.is_loaded or other.is_loaded:
            return type(self) is type(other) and self.fingerprints == other.fingerprints
        return self.settings.same_batch(other.settings)

    @cached_property
    def metrics(self) -> Measurements:
        return measure(self.result)

    @cached_property
    def means(self) -> dict[str, float]:
        return self.metrics.summary()

    @property
    def is_measured(self) -> bool:
        """Whether `metrics` is there without any work."""
        return "metrics" in vars(self)

    def measure(self) -> None:
        """Any thread may call it. What `set_metrics` has added meanwhile stays."""
        if not self.is_measured:
            found = measure(self.result)
            vars(self).setdefault("means", found.summary())
            vars(self).setdefault("metrics", found)

    def set_metrics(self, late: Mapping[str, NDArray[np.float32] | None]) -> None:
        """Those that depend on a vehicle or a policy too come later, and with None go again."""
        given = {**self.metrics.values, **late}
        values = {name: each for name, each in given.items() if each is not None}
        self.metrics = dataclasses.replace(self.metrics, values=values)
        self.means = self.metrics.summary()

    @property
    def is_gates(self) -> bool:
        """Whether it holds gate courses rather than tracks."""
        return isinstance(self.result, GateSequence)

    @cached_property
    def is_open(self) -> NDArray[np.bool_]:
        """For each env, whether its road has a start and a finish."""
        return self._is_set("open")

    @cached_property
    def crosses(self) -> NDArray[np.bool_]:
        """For each env, whether its road passes over or through itself."""
        return self._is_set("crossings")

    def _is_set(self, name: str) -> NDArray[np.bool_]:
        is_given = getattr(self.result, name, None) is not None
        return np.asarray(self[name] > 0) if is_given else np.zeros(len(self), bool)

    def slots(self, env: int, numbers: ArrayLike) -> NDArray[np.intp]:
        """Numbers of points, which go on round a loop, and stop at the ends of an open road."""
        count, numbers = int(self.count[env]), np.asarray(numbers)
        return np.asarray(numbers.clip(0, count - 1) if self.is_open[env] else numbers % count)

    @cached_property
    def lefts(self) -> Floats:
        """`[E, stride, 3]`: a road's normals, with the height that its bank adds to each."""
        across, lefts = self["inner"] - self["outer"], self["normal"].copy()
        with np.errstate(invalid="ignore", divide="ignore"):
            rise = across[..., 2] / (across * lefts).sum(-1)
        lefts[..., 2] = np.nan_to_num(rise, posinf=0, neginf=0)
        return np.asarray(lefts)

    def lean_at(self, env: int, points: Floats) -> Floats:
        """How much the road rises for each metre to the left, where these points are on it."""
        slopes = self.lefts[env, : self.count[env], 2]
        if not slopes.any():
            return np.zeros(points.shape[:-1], np.float32)
        line = np.nan_to_num(self.points[env, : self.count[env]])
        from scipy.spatial import cKDTree  # slow to import, and the first batch would wait

        return np.asarray(slopes[cKDTree(line).query(np.nan_to_num(points))[1]])

    @cached_property
    def venue(self) -> Venue | None:
        """The one that all its courses stand in."""
        return self.settings.config.venue

    @property
    def noun(self) -> str:
        """What the window calls one of its envs."""
        return "course" if self.is_gates else "track"

    @cached_property
    def title(self) -> str:
        """Where the batch came from, in a few words."""
        return f"{self.settings.config.generator}, seed {self.settings.seed}"

    def name(self, env: int) -> str:
        """The label of one env."""
        return str(env)

    def as_python(self) -> str:
        """A program that makes this batch again."""
        return self.settings.as_python()

    @cached_property
    def width(self) -> float:
        """Of a typical road or gate. Overlays and agents take their sizes from it."""
        return typical_width(self.result)

    def width_of(self, env: int | None) -> float:
        """Files of any size may share a batch, so each of those goes by its own."""
        if env is None or not self.is_loaded:
            return self.width
        sizes = self["half_size" if self.is_gates else "half_width"][env, : self.count[env]]
        return 2 * float(np.median(sizes)) if len(sizes) and sizes.min() > 0 else self.width

    @property
    def bar(self) -> float:
        """The thickness of a gate's frame, which collision needs to be above 0."""
        return float(self.settings.config.value("gate_frame_thickness") or 0.02 * self.width)

    def part(self, envs: ArrayLike | None = None) -> Any:
        """A copy of `result` on the CPU, with only those envs, which may repeat."""
        chosen, arrays = slice(None) if envs is None else np.asarray(envs), dict[str, Any]()
        for field in dataclasses.fields(self.result):
            if isinstance(array := getattr(self.result, field.name), wp.array):
                values = self[field.name][chosen]
                flat = values.reshape(-1, *values.shape[2:])
                arrays[field.name] = wp.array(flat, dtype=array.dtype, device="cpu")
        if origins := getattr(self.result, "courses", ()):  # which hold a file's offset
            arrays["courses"] = tuple(origins[e] for e in np.arange(len(origins))[chosen])
        return type(self.result)(**arrays)

    @cached_property
    def fingerprints(self) -> list[str]:
        """Equal for courses of equal shape, width and bank, whichever batches they are in."""
        sizes = self["half_size" if self.is_gates else "half_width"]
        leans = 0 * sizes if self.is_gates else self["inner"][..., 2] - self["outer"][..., 2]
        found = []
        for points, size, lean, count in zip(self.points, sizes, leans, self.count, strict=True):
            # Projects hold fingerprints, so that of a road with no bank must stay as it is.
            rows = [points, size, *[lean] * bool(lean[:count].any())]
            found.append(hashlib.sha1(b"".join(r[:count].tobytes() for r in rows)).hexdigest()[:16])
        return found

    @property
    def points(self) -> NDArray[np.float32]:
        """The loop of each env: centerline points or gate centres, `[E, stride, 3]`."""
        return self["position" if self.is_gates else "center"]

    @cached_property
    def lengths(self) -> NDArray[np.float32]:
        """Lap lengths; from gate to gate in straight lines on a gate course."""
        if not self.is_gates:
            return self["length"]
        following = (np.arange(self.points.shape[1]) + 1) % np.maximum(self.count, 1)[:, None]
        legs = np.take_along_axis(self.points, following[..., None], 1) - self.points
        return np.asarray(np.nansum(np.linalg.norm(legs, axis=-1), 1))

    @cached_property
    def failures(self) -> list[Failure]:
        """The most frequent first."""
        masks, envs = self["fail_mask"], dict[Reason, NDArray[np.bool_]]()
        for mask in np.unique(masks[masks != 0]):
            first = type(self.result).reasons(int(mask))[0]
            envs[first] = envs.get(first, np.False_) | (masks == mask)
        found = [Failure(reason, np.flatnonzero(hit)) for reason, hit in envs.items()]
        return sorted(found, key=lambda failure: -len(failure.envs))

    @cached_property
    def advice(self) -> list[str]:
        """What the config itself has to say against its values."""
        return self.settings.config.advice()

    @property
    def yield_text(self) -> str:
        """Rounded down, so that only a batch with no failure reads 100%."""
        return f"{1000 * int(self.valid.sum()) // len(self) / 10:g}%"

    @property
    def summary(self) -> str:
        """The yield and the time taken, in one line."""
        config, seconds = self.settings.config, self.seconds
        took = f"{seconds:.1f} s" if seconds >= 1 else f"{1e3 * seconds:.3g} ms"
        return (
            f"{int(self.valid.sum()):,} of {len(self):,} {self.noun}s valid ({self.yield_text})"
            f"   ·   {config.generator} on {config.device} in {took}"
        )

    def describe(self, env: int) -> list[tuple[str, str]]:
        """Facts about one env, as names and values."""
        count, index = int(self.count[env]), int(self["fail_index"][env])
        rows = [("Length" if self.is_open[env] else "Lap length", metres(self.lengths[env]))]
        if self.is_gates:
            flags = np.count_nonzero(self["flag"][env, :count])
            again = count - len(set(self.frames(np.array([env]))[0, :count]))
            rows += [("Gates", f"{count - flags - again}" + f", {again} flown twice" * bool(again))]
            rows += [("Flags", str(flags))] * bool(flags)
            rows += [("Opening", _span(2 * self["half_size"][env, :count]))]
        else:
            direction = {1: "counter-clockwise", -1: "clockwise"}.get(self["winding"][env], "none")
            rows += [("Width", _span(2 * self["half_width"][env, :count]))]
            if self.is_open[env] or self.crosses[env]:
                direction = "start to finish" if self.is_open[env] else "both ways round"
            rows += [("Direction", direction), ("Points", str(count))]
            if self.crosses[env]:
                rows += [("Crossings", str(self["crossings"][env]))]
            if (lean := np.abs(self.lefts[env, :count, 2]).max(initial=0)) > 1e-3:
                rows += [("Bank", f"up to {np.degrees(np.arctan(lean)):.1f}°")]
        rows += [("Height", _span(self.points[env, :count, 2])), ("Seed", str(self.seeds[env]))]
        if 0 <= index < count:
            where = f"gate {index}" if self.is_gates else metres(self["arclen"][env, index])
            rows.insert(0, ("Fails at", where if self.is_gates else f"point {index}, {where}"))
        return rows

    def reasons(self, env: int) -> tuple[Reason, ...]:
        """Every reason why an env is invalid."""
        return type(self.result).reasons(int(self["fail_mask"][env]))

    def faults(self, env: int) -> list[str]:
        """Why an env is invalid, in sentences."""
        return [in_labels(reason.text[0].upper() + reason.text[1:]) for reason in self.reasons(env)]

    def remarks(self, env: int) -> list[str]:
        """What else there is to know about it."""
        return []

    def place_of_failure(self, env: int) -> NDArray[np.float32] | None:
        """The point at which an env fails, `[3]` in metres, if it has one."""
        index = int(self["fail_index"][env])
        if not 0 <= index < self.count[env] or not np.isfinite(self.points[env, index]).all():
            return None
        return np.asarray(self.points[env, index])

    def frames(self, envs: NDArray[np.intp]) -> NDArray[np.intp]:
        """`[len(envs), stride]`: for each gate, the first that has the same frame."""
        centres, stride = self.points[envs], self.points.shape[1]
        rows = np.broadcast_to(np.arange(len(envs))[:, None, None], (len(envs), stride, 1))
        keys = np.concatenate([rows, centres, np.abs(self["forward"][envs]).round(3)], -1)
        _, first, kinds = np.unique(keys.reshape(-1, 7), True, True, axis=0)
        return np.asarray(first[kinds].reshape(-1, stride) % stride)

    def _guide(self) -> NDArray[np.float32] | None:
        if not isinstance(self.result, GateSequence) or self.result.via_forward is None:
            return None
        if not (np.abs(self["via_forward"]) > 0).any():
            return None
        anyway = dataclasses.replace(
            self.result, valid=wp.ones(len(self), int, self.result.valid.device)
        )
        points = CourseLine(anyway, _GUIDE_SAMPLES).result.center.numpy()
        return points.reshape(len(self), -1, _GUIDE_SAMPLES, 3)

    def _bounds(self) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """Each env's box, `[E, 3]` twice; a point at the origin if it has nothing to draw."""
        # Points last and contiguous: NumPy reduces that ten times faster.
        points = np.ascontiguousarray(self.points.transpose(0, 2, 1))
        low, high = np.fmin.reduce(points, -1), np.fmax.reduce(points, -1)
        reach = np.fmax.reduce(self["half_size" if self.is_gates else "half_width"], 1)[:, None]
        reach = reach * floats([1, 1, self.is_gates])
        low, high = low - reach, high + reach
        if not self.is_gates:
            borders = np.hstack([self[side][..., 2] for side in ("outer", "inner")])
            low[:, 2], high[:, 2] = np.fmin.reduce(borders, 1), np.fmax.reduce(borders, 1)
            if len(envs := np.flatnonzero(self.is_open)):
                ends = self.points[envs[:, None], np.outer(self.count[envs] - 1, np.arange(2))]
                room = reach[envs] * math.hypot(2 * RUN_OFF, 1)
                low[envs] = np.fmin(low[envs], ends.min(1) - room)
                high[envs] = np.fmax(high[envs], ends.max(1) + room)
        if self.guide is not None:
            flown = np.ascontiguousarray(self.guide.reshape(len(self), -1, 3).transpose(0, 2, 1))
            low = np.fmin(low, np.fmin.reduce(flown, -1))
            high = np.fmax(high, np.fmax.reduce(flown, -1))
        drawable = np.isfinite(high - low).all(1, keepdims=True)
        return np.where(drawable, low, 0), np.where(drawable, high, 0)


def ends(low: float, high: float) -> tuple[str, str]:
    """Both ends of a range, to three digits of the larger: 0.00001 beside 0.3 reads as 0."""
    digits = 2 - math.floor(math.log10(max(abs(low), abs(high)) or 1))
    return f"{round(low, digits) + 0:g}", f"{round(high, digits) + 0:g}"


def _span(lengths: NDArray[np.float32]) -> str:
    lengths = lengths[np.isfinite(lengths)]
    if not len(lengths):
        return "none"
    return " to ".join(dict.fromkeys(ends(float(lengths.min()), float(lengths.max())))) + " m"
