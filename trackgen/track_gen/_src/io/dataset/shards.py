"""A few pictures of one scene, as the bytes of their files. A worker needs nothing else."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import warp as wp
from numpy.typing import NDArray

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.seeds.batches import env_seeds
from track_gen._src.io.courses.batches import batch_of
from track_gen._src.io.courses.records import AnyCourse, GateCourse
from track_gen._src.io.dataset.annotations import Record, annotate
from track_gen._src.io.dataset.categories import Categories
from track_gen._src.io.dataset.fitting import bounds_of
from track_gen._src.io.dataset.options import DataSetOptions
from track_gen._src.io.dataset.viewpoints import MODEL, Viewpoints, frame_thickness
from track_gen._src.render.classes import Classes
from track_gen._src.render.lens import Lens
from track_gen._src.render.noise import SensorNoise
from track_gen._src.render.renderer import Renderer
from track_gen._src.scene.geoms.geom import Geom
from track_gen._src.scene.geoms.meshes import MeshGeom
from track_gen._src.scene.looks.look import Look, Ranges
from track_gen._src.scene.models.model import Model
from track_gen._src.scene.scene import WarpScene
from track_gen._src.scene.solids.component import build_scene
from track_gen._src.scene.solids.furniture import Cones, Frames
from track_gen._src.scene.solids.ground import Ground
from track_gen._src.scene.solids.mapped import MappedCones
from track_gen._src.scene.solids.strips import Road, Walls

FRAMES, LABELS = "frames", "labels.json"
_BLUR_SAMPLES = 8
_CONE_ROADS = 3.0, 5.0  # the widths of Formula Student, in metres


@dataclass(frozen=True)
class Studio:
    """What all pictures of a data set have in common."""

    options: DataSetOptions
    lens: Lens
    images: tuple[str, ...]
    look: Mapping[str, Any]
    """The knobs that were given, and so are not drawn."""
    ranges: Ranges | None
    """Those that were given, in place of the usual ones."""
    noise: SensorNoise
    model: Model | None
    classes: Classes
    categories: Categories
    seed: int
    device: str

    @property
    def background(self) -> int:
        """The class of a pixel that sees nothing: the largest number that its image holds."""
        return 255 if max(self.classes.names) < 255 else 65535


@dataclass(frozen=True)
class Shard:
    number: int
    frames: range
    course_number: int
    course: AnyCourse | None
    studio: Studio


def shard_name(number: int) -> str:
    return f"{number:05d}"


def render_shard(shard: Shard) -> dict[str, bytes]:
    """Each picture follows from the studio, the course and its own number alone."""
    studio, options = shard.studio, shard.studio.options
    scene = _scene_of(shard.course, studio)
    seed = wp.zeros(1, int, scene.device)
    renderer = _renderer_of(scene, studio, seed)
    viewpoints = Viewpoints(scene, shard.course, bounds_of(studio.model), options)
    files, images, annotations = dict[str, bytes](), list[Record](), list[Record]()
    for frame in shard.frames:
        rng, stem = np.random.default_rng([studio.seed, frame]), f"{shard_name(shard.number)}/"
        stem += f"{frame:06d}"
        seed.assign(env_seeds(studio.seed, 1, frame))
        renderer.reset()
        pose = viewpoints.draw(rng)
        if renderer.history:  # blur needs the pose of a frame before, but not its picture
            renderer.set_cameras(*viewpoints.before(*pose, rng))
            renderer.history.advance(LaunchContext.for_call(scene.device), None)
        renderer.set_cameras(*pose)
        taken = {name: image.numpy()[0] for name, image in renderer.render().items()}
        found, taken["instances"] = annotate(renderer, studio.categories, options.least_pixels)
        taken["classes"] = taken["classes"].astype(np.min_scalar_type(studio.background))
        files[f"{stem}.png"] = _encoded(taken["rgb"])[1]
        for name in studio.images:
            suffix, data = _encoded(taken[name])
            files[f"{stem}.{name}{suffix}"] = data
        images.append(_entry(frame, f"{FRAMES}/{stem}.png", renderer, shard))
        annotations += [{"image_id": frame} | record for record in found]
    labels = json.dumps({"images": images, "annotations": annotations}, separators=(",", ":"))
    return files | {f"{shard_name(shard.number)}/{LABELS}": labels.encode()}


def _scene_of(course: AnyCourse | None, studio: Studio) -> WarpScene:
    model, edges = studio.model, studio.options.edges
    scenery: Geom = MeshGeom(model, solid=False, name=MODEL) if model else Ground()
    if course is None:
        return WarpScene(1, studio.device).add(scenery)
    parts: list[Geom]
    if isinstance(course, GateCourse):
        parts = [Frames(frame_thickness(course))]
    else:
        if edges == "auto":
            width = 2 * course._config.half_width if course._config else 0.0
            edges = (
                "cones" if course.cones or _CONE_ROADS[0] <= width <= _CONE_ROADS[1] else "walls"
            )
        parts = [Road(), *[Walls()] * (edges == "walls")]
        if edges == "cones":
            parts.append(
                MappedCones(*course.cones, 0.04 * course.width) if course.cones else Cones()
            )
    # A scene leaves out an invalid course, but whoever names its file has asked for it.
    shown = course if course.valid else replace(course, problems=(), _rows=None)
    return build_scene(batch_of([shown], studio.device), parts, scenery=[scenery])


def _renderer_of(scene: WarpScene, studio: Studio, seed: wp.array[int]) -> Renderer:
    options, more = studio.options, dict[str, Any]()
    if options.blur_way or options.blur_turn:
        more |= {"motion_blur_samples": _BLUR_SAMPLES, "shutter_fraction": 1.0}
    if studio.ranges is not None:
        more["randomize"] = studio.ranges
    elif options.randomize and options.fidelity != "low":
        ranges = Look(**studio.look).ranges()
        more["randomize"] = {name: ranges[name] for name in ranges if name not in studio.look}
    return Renderer(
        scene,
        lens=studio.lens,
        output=["rgb", "instances", "classes", *studio.images],
        fidelity=options.fidelity,
        look=studio.look or None,
        samples=options.samples,
        noise=studio.noise,
        classes=studio.classes,
        seed=seed,
        **more,
    )


def _entry(frame: int, name: str, renderer: Renderer, shard: Shard) -> Record:
    def listed(values: Any) -> Any:
        return (np.asarray(values, float).round(8) + 0.0).tolist()

    entry = {"id": frame, "file_name": name, "width": renderer.width, "height": renderer.height}
    if course := shard.course:
        entry |= {"course": shard.course_number, "course_name": course.name}
        entry |= {"offset": list(course.offset)} if any(course.offset) else {}
    return entry | {
        "position": listed(renderer.eyes.positions.numpy()[0]),
        "orientation": listed(renderer.eyes.orientations.numpy()[0]),
        "extrinsics": listed(renderer.extrinsics()[0]),
    }


def _encoded(image: NDArray[Any]) -> tuple[str, bytes]:
    from PIL import Image

    file = io.BytesIO()
    if image.dtype.kind == "f":
        np.save(file, image)
        return ".npy", file.getvalue()
    Image.fromarray(image).save(file, "png", compress_level=3)
    return ".png", file.getvalue()
