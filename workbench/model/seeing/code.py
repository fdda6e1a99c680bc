"""The live camera's settings, to take along."""

import dataclasses
import math
import shlex
from pprint import pformat

from track_gen.settings import PRESETS, Settings, preset
from workbench.model.batches.batch import Batch
from workbench.model.batches.loaded import LoadedBatch
from workbench.model.knobs.editing import as_text
from workbench.model.seeing.knobs import VIEW
from workbench.model.seeing.stands import usual_size
from workbench.model.seeing.viewer import Picture, Shot

COURSES = "COURSES"
"""Stands in a command for courses that the user must export first."""
_OF_A_RUN = ("num_envs", "device")
_USUAL_IMAGES, _IMAGES = (
    ("depth", "classes", "instances"),
    ("depth", "classes", "instances", "normals"),
)


def as_python(shot: Shot) -> str:
    """The options of an environment's camera."""
    knobs, look, mount = shot.setup
    channels = knobs.copied_channels(look)
    place = dataclasses.asdict(mount) | {"position": tuple(round(x, 6) for x in mount.position)}
    options = {"mount": place, **knobs.renderer_options(channels)}
    if changed := knobs.look_options(look, channels):
        options["look"] = changed
    kind = "DroneEnv" if shot.seat.batch.is_gates else "CarEnv"
    rows = "".join(
        f"    {name!r}: {pformat(value, sort_dicts=False).replace(chr(10), chr(10) + 12 * ' ')},\n"
        for name, value in options.items()
    )
    head = f"# For track_gen.sim.{kind}(courses, camera=camera)\n{_remarks(shot)}"
    return f"{head}camera = {{\n{rows}}}\n"


def _remarks(shot: Shot) -> str:
    """Why an environment's picture would not be the one on screen."""
    knobs, seat, lines = shot.setup.knobs, shot.seat, ""
    if knobs.stands == VIEW:
        lines += f"# No vehicle carries the view, so this has the mount {knobs.mount!r}.\n"
    length, usual = 2 * seat.half_extents[0], 2 * usual_size(seat.batch, seat.env)[0]
    if knobs.mount != "own" and not math.isclose(length, usual, rel_tol=1e-3):
        lines += f"# The mount suits a vehicle of {length:.3g} m, not the usual {usual:.3g} m.\n"
    return lines


def as_command(picture: Picture) -> str:
    """A data set through this lens and in this look. It places and moves its cameras itself."""
    shot, lens, batch = picture.shot, picture.lens, picture.shot.seat.batch
    knobs, look, mount = shot.setup
    wanted = knobs.listed or (*_USUAL_IMAGES, *knobs.channels)
    images = tuple(name for name in _IMAGES if name in wanted)
    options = knobs.renderer_options(("rgb", *images))
    words = ["trackgen", "render", *_courses(batch)]
    words += ["--size", f"{lens.width}x{lens.height}"]
    if "fov" in shot.options["lens"]:
        words += ["--fov", as_text(shot.options["lens"]["fov"])]
    else:
        words += ["--intrinsics", _numbers((*lens.focal, *lens.center))]
    words += ["--fisheye"] * (lens.model == "fisheye")
    words += [f"--distortion={_numbers(lens.distortion)}"] * any(lens.distortion)
    if not batch.is_gates:
        words += ["--edges", shot.seat.edges]
        words += ["--height", as_text(mount.position[2])] * (mount.position[2] > 0)
    words += ["--model", shot.scenery.strip()] * bool(shot.scenery.strip())
    words += ["--images", ",".join(images) or "none"] * (images != _USUAL_IMAGES)
    words += ["--fidelity", knobs.fidelity, "--samples", str(knobs.samples)]
    words += ["--randomize", "false"] * (knobs.fidelity != "low")
    changed = knobs.look_options(look, ["rgb"])
    for option, values in (("--look", changed), ("--noise", options.get("noise", {}))):
        for name, value in values.items():
            words += [option, f"{name}={as_text(value).replace(' ', '')}"]
    return shlex.join([*words, "--out", "pictures"])


def _courses(batch: Batch) -> list[str]:
    if isinstance(batch, LoadedBatch) and (sources := batch.sources).paths:
        words = ["--courses", *(str(path.absolute()) for path in sources.paths)]
        words += ["--width", repr(sources.width)] * (sources.width is not None)
        return words + ["--close"] * sources.close
    if batch.is_loaded or batch.venue is not None:
        return ["--courses", COURSES]
    return _settings(batch.settings)


def _numbers(values: tuple[float, ...]) -> str:
    return ",".join(map(repr, values))


def _settings(settings: Settings) -> list[str]:
    """The nearest preset, and what differs from it."""
    own, declared = settings.values(), settings.config.declared()

    def changes(name: str) -> dict[str, object]:
        theirs = preset(name).values()
        wanted = {n: declared[n].default for n in theirs if n in declared} | own
        return {n: v for n, v in wanted.items() if n not in _OF_A_RUN and v != theirs.get(n, ...)}

    alike = (name for name in PRESETS if preset(name).kind == settings.kind)
    nearest = min(alike, key=lambda name: len(changes(name)))
    words = ["--preset", nearest, "--seed", str(settings.seed)]
    for name, value in changes(nearest).items():
        words += [
            "--set",
            f"{name}={repr(value) if isinstance(value, float | tuple) else as_text(value)}",
        ]
    return words
