"""The live camera's settings, to take along."""

import dataclasses
import shlex
from pprint import pformat

from track_gen.settings import PRESETS, Settings, preset
from workbench.model.knobs.editing import as_text
from workbench.model.seeing.viewer import Picture, Shot

COURSES = "COURSES"
"""Stands in a command for files that the user must export first."""
_OF_A_RUN = ("num_envs", "device")


def as_python(shot: Shot) -> str:
    """The options of an environment's camera."""
    mount = dataclasses.asdict(shot.mount)
    mount["position"] = tuple(round(x, 6) for x in shot.mount.position)
    options = {"mount": mount, **shot.options} | ({"look": shot.look} if shot.look else {})
    kind = "DroneEnv" if shot.seat.batch.is_gates else "CarEnv"
    rows = "".join(
        f"    {name!r}: {pformat(value, sort_dicts=False).replace(chr(10), chr(10) + 12 * ' ')},\n"
        for name, value in options.items()
    )
    return f"# For track_gen.sim.{kind}(courses, camera=camera)\ncamera = {{\n{rows}}}\n"


def as_command(picture: Picture) -> str:
    """A data set through this lens and in this look. It places and moves its cameras itself."""
    shot, lens, batch = picture.shot, picture.lens, picture.shot.seat.batch
    words = ["trackgen", "render"]
    if batch.is_loaded or batch.venue is not None:
        words += ["--courses", COURSES]
    else:
        words += _settings(batch.settings)
    words += ["--size", f"{lens.width}x{lens.height}"]
    if "fov" in shot.options["lens"]:
        words += ["--fov", as_text(shot.options["lens"]["fov"])]
    else:
        words += ["--intrinsics", _numbers((*lens.focal, *lens.center))]
    words += ["--fisheye"] * (lens.model == "fisheye")
    words += [f"--distortion={_numbers(lens.distortion)}"] * any(lens.distortion)
    if not batch.is_gates:
        words += ["--edges", shot.seat.edges]
        words += ["--height", as_text(shot.mount.position[2])] * (shot.mount.position[2] > 0)
    words += ["--model", shot.scenery.strip()] * bool(shot.scenery.strip())
    words += ["--fidelity", shot.options["fidelity"]]
    words += ["--samples", str(shot.options.get("samples", 1))]
    words += ["--randomize", "false"] * (shot.options["fidelity"] != "low")
    for option, values in (("--look", shot.look), ("--noise", shot.options.get("noise", {}))):
        for name, value in values.items():
            words += [option, f"{name}={as_text(value).replace(' ', '')}"]
    return shlex.join([*words, "--out", "pictures"])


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
