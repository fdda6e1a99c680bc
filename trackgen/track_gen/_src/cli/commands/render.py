"""Write a labelled data set of pictures: depth, classes, poses, COCO boxes and gate corners.

It shows the settings' valid courses, those of --courses, or a --model. If it is stopped, the same
command goes on where it was.
"""

import argparse
import re
from pathlib import Path
from typing import Any

from track_gen import io
from track_gen import settings as stored
from track_gen._src.cli.file_options import add_knob, add_mending, remark, shown
from track_gen._src.cli.options import add_force, add_scheduler, input_files, positive_int
from track_gen._src.cli.output import progress_bar
from track_gen._src.core.knobs import Knob, unknown_name
from track_gen._src.core.seeds.batches import parse_seed
from track_gen._src.io.dataset.options import FOV, IMAGES, SIZE, DataSetOptions

_FOR_GENERATING = (
    "settings",
    "preset",
    "like",
    "set",
    "venue",
    "venue_width",
    "venue_layers",
    "venue_start",
    "venue_ceiling",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-n", type=positive_int, default=64, metavar="N", help="how many pictures (default: 64)")
    add("--out", required=True, type=Path, metavar="DIR", help="the folder to write in")
    add("--courses", nargs="+", metavar="FILE", help="track files, in place of settings")
    add_mending(parser)
    add("--model", type=Path, metavar="FILE", help="a GLB or glTF scene, alone or round courses")
    add("--model-up", choices=("y", "z"), help="its vertical axis (default: y)")
    add(
        "--images",
        default="depth,classes,instances",
        metavar="A,B",
        help=f"of {', '.join(IMAGES)}; or none (default: %(default)s)",
    )
    add("--classes", metavar="A,B", help="the classes' names from 0 on, in place of the usual ones")
    add(
        "--remap",
        action="append",
        default=[],
        metavar="FROM=TO",
        help="show one class as another; * is all that --classes leaves out; may be repeated",
    )
    add_force(parser)
    add_scheduler(parser)
    add = parser.add_argument_group("lens", "In OpenCV's convention.").add_argument
    add("--size", default="{}x{}".format(*SIZE), metavar="WxH", help="default: %(default)s")
    add("--fov", type=float, metavar="DEG", help=f"from left to right (default: {FOV:g})")
    add("--intrinsics", metavar="FX,FY,CX,CY", help="in pixels, in place of --fov")
    add("--distortion", metavar="K1,K2,...", help="write --distortion=-0.2,... for a minus sign")
    add("--fisheye", action="store_true", help="the equidistant model")
    group = parser.add_argument_group("pictures")
    for knob in DataSetOptions.declared().values():
        add_knob(group, knob, f" (default: {str(knob.default).lower()})")
    for option, about in {
        "--look": "a knob of the look, such as clouds=0, which is then held",
        "--noise": "shot, read, depth, stereo or dropout",
    }.items():
        about += "; may be repeated"
        group.add_argument(option, action="append", default=[], metavar="FIELD=VALUE", help=about)
    stored.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from track_gen import render  # the other commands need no renderer

    given = [(knob, getattr(arguments, name)) for name, knob in DataSetOptions.declared().items()]
    sizes = {name: Knob(name=name) for name in vars(render.SensorNoise())}
    images = [name for name in re.split(r"[,\s]+", arguments.images) if name not in ("", "none")]
    try:
        courses = _courses(arguments)
        generated = isinstance(courses, stored.Settings)
        model = _model(arguments)
        with progress_bar("Rendering", "pictures") as progress:
            done = render.write_data_set(
                courses,
                arguments.n,
                arguments.out,
                model=model,
                classes=_classes(arguments, model, render.Classes),
                lens=_lens(arguments, render.Lens),
                images=images,
                look=_assigned("--look", arguments.look, render.Look.declared()),
                noise=render.SensorNoise(**_assigned("--noise", arguments.noise, sizes)),
                seed=None if generated else parse_seed(arguments.seed or 0),
                device=arguments.device,
                force=arguments.force,
                inputs=[*input_files(arguments), *(arguments.courses or ())],
                scheduler=arguments.scheduler,
                progress=progress,
                **{knob.name: knob.parse(text) for knob, text in given if text is not None},
            )
    except (ValueError, TypeError) as error:
        raise stored.SettingsError(str(error)) from None
    reused = f", of which {done.reused:,} were there already" * bool(done.reused)
    print(shown(f"{arguments.out} has {arguments.n:,} picture{'s' * (arguments.n > 1)}{reused}"))
    print(
        shown(f"  {done.coco} ({done.annotations:,} annotations)"),
        shown(f"  {done.about}"),
        sep="\n",
    )
    if done.left_out:
        remark("note", f"courses left out, as they do not fit the model: {done.left_out:,}")
    return 0


def _courses(arguments: argparse.Namespace) -> Any:
    generating = [name for name in _FOR_GENERATING if getattr(arguments, name)]
    if arguments.num_envs:
        raise stored.SettingsError("--num-envs has no effect here: use -n and --per-course")
    if arguments.courses:
        if generating:
            raise stored.SettingsError("--courses and settings both say which courses: give one")
        courses = io.read(arguments.courses, width=arguments.width, close=arguments.close)
        for course in (course for course in courses if course.problems):
            remark("note", f"{course.name} is not valid: {course.problems[0]}")
        return courses
    if arguments.width is not None or arguments.close:
        raise stored.SettingsError("--width and --close mend --courses; for pixels, use --size")
    return None if arguments.model and not generating else stored.from_arguments(arguments)


def _model(arguments: argparse.Namespace) -> Any:
    from track_gen.scene import load_model

    if arguments.model_up and not arguments.model:
        raise ValueError("--model-up needs --model FILE")
    try:
        return arguments.model and load_model(arguments.model, up=arguments.model_up or "y")
    except OSError as error:
        raise ValueError(f"cannot read {arguments.model}: {error.strerror}") from None


def _classes(arguments: argparse.Namespace, model: Any, classes: Any) -> Any:
    """Without `--classes`, a new name that `--remap` gives takes the next number."""
    remap = {}
    for assignment in arguments.remap:
        old, _, new = (part.strip() for part in assignment.partition("="))
        if not (old and new):
            raise ValueError(f"--remap needs FROM=TO; got {assignment!r:.60}")
        remap[old] = new
    if arguments.classes is not None:
        return classes([name.strip() for name in arguments.classes.split(",")], remap)
    if "*" in remap:
        raise ValueError("--remap *=... needs --classes, to say which classes stay")
    names = dict(classes.of(*[model] if model else []).names)
    for new in remap.values():
        if new not in names.values():
            names[max(names) + 1] = new
    return classes(names, remap)


def _lens(arguments: argparse.Namespace, lens: Any) -> Any:
    if not (size := re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7,]\s*(\d{1,9})\s*", arguments.size)):
        raise ValueError(f"--size must be like 640x480; got {arguments.size!r:.60}")
    width, height = map(int, size.groups())
    model = (
        _numbers("--distortion", arguments.distortion),
        "fisheye" if arguments.fisheye else "pinhole",
    )
    if arguments.intrinsics is None:
        return lens.from_fov(width, height, FOV if arguments.fov is None else arguments.fov, *model)
    if arguments.fov is not None:
        raise ValueError("--fov and --intrinsics both say how wide the view is: give one")
    if len(numbers := _numbers("--intrinsics", arguments.intrinsics)) != 4:
        raise ValueError(f"--intrinsics must be FX,FY,CX,CY; got {arguments.intrinsics!r:.60}")
    fx, fy, cx, cy = numbers
    return lens(width, height, [[fx, 0, cx], [0, fy, cy], [0, 0, 1]], *model)


def _numbers(option: str, text: str | None) -> list[float]:
    parts = re.split(r"[,;\s]+", (text or "").strip("()[] "))
    return [Knob(name=option).parse(part) for part in parts if part]


def _assigned(option: str, assignments: list[str], knobs: Any) -> dict[str, Any]:
    values = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise ValueError(f"{option} needs FIELD=VALUE; got {assignment!r:.60}")
        if (name := name.strip().replace("-", "_")) not in knobs:
            raise ValueError(f"{option}: {unknown_name(name, knobs, 'field')}")
        values[name] = knobs[name].parse(text)
    return values
