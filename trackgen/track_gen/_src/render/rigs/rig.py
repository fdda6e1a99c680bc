"""A rig on the host: its links, and their poses."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import numpy.typing as npt
import warp as wp

from track_gen._src.core.knobs import unknown_name
from track_gen._src.core.structs import filled
from track_gen._src.render.rigs.kinematics import JOINTS, Joint, link_in_base, standing_at
from track_gen._src.runtime.shared.utility import check_choice
from track_gen._src.scene.geoms.mesh_files import triangles_of
from track_gen._src.scene.inputs import POSES, ArrayLike, Floats, on_host, require
from track_gen._src.scene.models.gltf import load_model
from track_gen._src.scene.models.model import Mesh, Model, Part

ModelSource = Model | str | os.PathLike[str]
_NEUTRAL = {"fixed": (), "revolute": (0,), "prismatic": (0,), "spherical": (0, 0, 0, 1)}


@wp.kernel(enable_backward=False)
def _pose_links(
    joints: wp.array[Joint], coordinates: wp.array2d[float], out: wp.array2d[wp.mat44]
) -> None:
    i = wp.tid()
    for link in range(joints.shape[0]):
        pose = link_in_base(joints, link, standing_at(coordinates[i]))
        out[i, link] = wp.transform_to_matrix(pose)


def model_of(name: str, given: Any) -> Model:
    """Of a model, a file, a `Mesh`, or triangles as `MeshGeom` takes them."""
    if isinstance(given, Model):
        return given
    if isinstance(given, str | os.PathLike):
        return load_model(given)
    mesh = given if isinstance(given, Mesh) else Mesh(*triangles_of(name, given))
    return Model((Part(name, (mesh,)),))


def _frame(name: str, given: ArrayLike) -> Floats:
    frame = np.eye(4, dtype=np.float32)
    if np.shape(given) == (3,):
        frame[:3, 3] = on_host(name, given, (3,))[0]
    elif np.shape(given) != (4, 4):
        raise ValueError(f"{name} must be a position or a 4 x 4 transform; got {given!r:.60}")
    checked: Floats = replace(POSES, name=name).checked(given if len(given) == 4 else frame)[0]
    return checked


def _rigid(transform: npt.NDArray[Any]) -> npt.NDArray[np.float64]:
    """The nearest transform that neither stretches nor mirrors."""
    left, _, right = np.linalg.svd(transform[:3, :3])
    turn, frame = left @ right, np.array(transform, float)
    frame[:3, :3] = turn * (np.sign(np.linalg.det(turn)), 1, 1)
    return frame


@dataclass(frozen=True, eq=False)
class Link:
    """A rigid piece of a `Rig`. Its pose is its parent's, times `origin`, times its joint's."""

    name: str
    """Unique within the rig."""
    model: Any = None
    """What is drawn in its frame: a `Model`, a `Mesh`, a file, `(vertices, faces)` or None."""
    parent: str | None = None
    """The name of an earlier link, or None for the rig's base."""
    joint: str = "fixed"
    """`"fixed"`, `"revolute"` (radians), `"prismatic"` (metres) or `"spherical"` (xyzw)."""
    axis: ArrayLike = (0.0, 0.0, 1.0)
    """`[3]`, in its own frame: what it turns about or slides along."""
    origin: ArrayLike = (0.0, 0.0, 0.0)
    """Its place at rest in its parent's frame: a position in metres, or a `[4, 4]` transform."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name:
            raise TypeError(f"a link's name must be a non-empty string; got {self.name!r:.60}")
        of = f"of {self.name!r:.60}"
        axis = on_host(f"the axis {of}", self.axis, (3,)).astype(float)
        if len(axis) != 1 or not 0 < (length := np.linalg.norm(axis)) < np.inf:
            raise ValueError(f"the axis {of} must be finite and not zero; got {self.axis!r:.60}")
        vars(self).update(
            model=None if self.model is None else model_of(self.name, self.model),
            joint=check_choice(f"the joint {of}", self.joint, *JOINTS),
            axis=axis[0] / length,
            origin=_frame(f"the origin {of}", self.origin),
        )


class Rig:
    """A tree of links, each listed after its parent. A `RigGeom` puts it in a scene.

    Attributes:
        links: As they were given.
        coordinate_slices: Where each link's coordinates are among the rig's, by its name.
    """

    def __init__(self, links: Iterable[Link]) -> None:
        self.links = tuple(links) if isinstance(links, Iterable) else ()
        if not self.links or not all(isinstance(link, Link) for link in self.links):
            raise TypeError(f"links must be a list of at least one Link; got {links!r:.60}")
        self.coordinate_slices: dict[str, slice] = {}
        self._neutral: list[float] = []
        for link in self.links:
            if link.name in self.coordinate_slices:
                raise ValueError(f"links must have different names; got {link.name!r:.60} twice")
            if link.parent is not None and link.parent not in [*self.coordinate_slices]:
                cause = unknown_name(link.parent, self.coordinate_slices, "earlier link")
                raise ValueError(f"the parent of {link.name!r:.60}: {cause}")
            start = len(self._neutral)
            self._neutral += _NEUTRAL[link.joint]
            self.coordinate_slices[link.name] = slice(start, len(self._neutral))

    @classmethod
    def from_model(cls, model: ModelSource, joints: Mapping[str, Any]) -> Self:
        """A link for each part in `joints`, at that part's frame, after one for all the rest.

        The parts below a jointed one move with it. At rest, the rig is the model.

        Args:
            model: A `Model`, or a file for `load_model`.
            joints: By a part's name, a joint such as `"spherical"`, or one with its axis in the
                part's frame, such as `("prismatic", (0, 1, 0))`. The axis is z by default.
        """
        whole = model_of("model", model)
        if not isinstance(joints, Mapping):
            raise TypeError(f"joints must map names of parts to joints; got {joints!r:.60}")
        names = [part.name for part in whole.parts]
        jointed = sorted(whole.index(name) for name in joints)
        owners: list[int] = []
        for index, part in enumerate(whole.parts):
            above = owners[part.parent] if part.parent >= 0 else -1
            owners.append(index if index in jointed else above)
        frames = {-1: np.eye(4)} | {i: _rigid(whole.parts[i].transform) for i in jointed}
        root = "base"
        while root in joints:
            root += "_"
        links = [Link(root, share_of(whole, owners, -1, frames[-1]))]
        for index in jointed:
            name, above = names[index], whole.parts[index].parent
            if names.count(name) > 1:
                raise ValueError(f"joints: {names.count(name)} parts are called {name!r:.60}")
            given = (joints[name],) if isinstance(joints[name], str) else joints[name]
            if not isinstance(given, tuple | list) or len(given) not in (1, 2):
                raise ValueError(
                    f"joints[{name!r}] must be a joint, or one and its axis; got {given!r:.60}"
                )
            owner = owners[above] if above >= 0 else -1
            drawn = share_of(whole, owners, index, frames[index])
            link = Link(name, drawn, names[owner] if owner >= 0 else None, *given)
            links.append(replace(link, origin=np.linalg.inv(frames[owner]) @ frames[index]))
        return cls(links)

    @property
    def default_coordinates(self) -> Floats:
        """`[num_coordinates]`: those of the rig at rest."""
        return np.array(self._neutral, np.float32)

    def link_poses(self, bases: ArrayLike = None, coordinates: ArrayLike = None) -> Floats:
        """`[links, 4, 4]` transforms from each link's frame to the world's, on the host.

        Args:
            bases: The `[4, 4]` pose of the base. By default it is at the origin.
            coordinates: `[num_coordinates]`. If either has a leading axis, so has the result.
        """
        placed = replace(POSES, name="bases").checked(np.eye(4) if bases is None else bases)
        values = self._checked(self._neutral if coordinates is None else coordinates)
        if len(placed) != len(values) and 1 not in (len(placed), len(values)):
            raise ValueError(
                f"bases and coordinates must be equally many; got {len(placed)} and {len(values)}"
            )
        poses = wp.empty((len(values), len(self.links)), wp.mat44, "cpu")
        inputs: Any = wp.array(self._joints(), Joint, device="cpu"), wp.array(values, device="cpu")
        wp.launch(_pose_links, len(values), [*inputs, poses], device="cpu")
        world: Floats = placed[:, None] @ poses.numpy()
        return world if np.ndim(bases) == 3 or np.ndim(coordinates) == 2 else world[0]

    def posed(self, base: ArrayLike = None, coordinates: ArrayLike = None) -> Model:
        """The parts of all links as one `Model` in the world's frame, for drawing elsewhere."""
        poses = self.link_poses(base, coordinates)
        if poses.ndim != 3:
            raise ValueError(f"posed() takes one base and its coordinates; got {len(poses)}")
        parts = [
            Part(part.name, part.meshes, pose @ part.transform, label=label)
            for link, pose in zip(self.links, poses, strict=True)
            if link.model
            for part, label in zip(link.model.parts, link.model.labels, strict=True)
        ]
        return Model(tuple(parts))

    def __repr__(self) -> str:
        return f"<Rig of {[link.name for link in self.links]}>"

    def _checked(self, coordinates: ArrayLike) -> Floats:
        """As `[n, num_coordinates]`."""
        if not self._neutral and not np.size(coordinates):
            return np.zeros((len(np.atleast_2d(coordinates)), 0), np.float32)
        values: Floats = on_host("coordinates", coordinates, (len(self._neutral),))
        require("coordinates", values, np.isfinite(values), "finite")
        for link in self.links:
            if link.joint == "spherical":
                turns = values[:, self.coordinate_slices[link.name]]
                unit = np.abs(np.linalg.norm(turns, axis=1) - 1) < 1e-2
                require(f"the coordinates of {link.name!r}", turns, unit, "a unit xyzw quaternion")
        return values

    def _joints(self) -> list[Joint]:
        from scipy.spatial.transform import Rotation  # slow to import

        places = {name: index for index, name in enumerate(self.coordinate_slices)}
        return [
            filled(
                Joint,
                origin=wp.transform(
                    wp.vec3(*link.origin[:3, 3]),
                    wp.quat(*Rotation.from_matrix(link.origin[:3, :3]).as_quat()),
                ),
                axis=wp.vec3(*link.axis),
                kind=JOINTS.index(link.joint),
                parent=-1 if link.parent is None else places[link.parent],
                coordinate=self.coordinate_slices[link.name].start,
                drawn=int(link.model is not None),
            )
            for link in self.links
        ]


def share_of(model: Model, owners: list[int], owner: int, frame: ArrayLike) -> Model | None:
    """The parts that belong to `owner`, in `frame`, unless none has a mesh. -1 has the lights."""
    own = [index for index, each in enumerate(owners) if each == owner]
    if not any(model.parts[index].meshes for index in own):
        return None
    return replace(model.subset(own, frame), lights=model.lights if owner < 0 else ())
