"""Pictures of scenes, many at once: colour, depth, labels, normals and flow, through any lens."""

from typing import TYPE_CHECKING

from track_gen._src.core.lazy import on_first_use

if TYPE_CHECKING:
    from track_gen._src.io.dataset.options import DataSetOptions
    from track_gen._src.io.dataset.write import DataSet, write_data_set
    from track_gen._src.render.classes import Classes
    from track_gen._src.render.flow import FlowStatus
    from track_gen._src.render.labels import BACKGROUND
    from track_gen._src.render.lens import Lens
    from track_gen._src.render.noise import SensorNoise
    from track_gen._src.render.poses import from_extrinsics, look_at, to_extrinsics
    from track_gen._src.render.renderer import CHANNELS, Renderer
    from track_gen._src.render.rigs.geom import RigGeom
    from track_gen._src.render.rigs.rig import Link, Rig
    from track_gen._src.render.things import Instance
    from track_gen._src.scene.looks.dressing import course_model
    from track_gen._src.scene.looks.look import FIDELITIES, Look
else:
    __getattr__, __dir__ = on_first_use(__name__)

__all__ = [
    "BACKGROUND",
    "CHANNELS",
    "FIDELITIES",
    "Classes",
    "DataSet",
    "DataSetOptions",
    "FlowStatus",
    "Instance",
    "Lens",
    "Link",
    "Look",
    "Renderer",
    "Rig",
    "RigGeom",
    "SensorNoise",
    "course_model",
    "from_extrinsics",
    "look_at",
    "to_extrinsics",
    "write_data_set",
]
