"""OBJ, STL, glTF and USD."""

from typing import Any

import numpy as np

from track_gen._src.io.courses.records import AnyCourse
from track_gen._src.io.errors import FileError
from track_gen._src.io.text.spelling import decimals_for, printable
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.io.write.solids import solids_of, start_heading

_Z_UP_TO_Y_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)


def obj(course: AnyCourse, options: ExportOptions) -> bytes:
    """z is up, as the simulators that load OBJ expect."""
    scene = _scene(course, options, np.eye(4))
    digits = decimals_for(course.length / 1000)
    text = scene.export(file_type="obj", include_color=False, digits=digits, header=None)
    return str(text).encode()


def stl(course: AnyCourse, options: ExportOptions) -> bytes:
    """One mesh with z up. Far from the origin it is text, as binary STL has too few digits."""
    mesh = _scene(course, options, np.eye(4)).to_mesh()
    if any(course.offset):
        return str(mesh.export(file_type="stl_ascii")).encode()
    return bytes(mesh.export(file_type="stl"))


def glb(course: AnyCourse, options: ExportOptions) -> bytes:
    """y is up, as glTF prescribes; the nodes carry the turn."""
    return bytes(_scene(course, options, _Z_UP_TO_Y_UP).export(file_type="glb"))


def _scene(course: AnyCourse, options: ExportOptions, turn: Any) -> Any:
    import trimesh

    scene, place = trimesh.Scene(), turn @ trimesh.transformations.translation_matrix(course.shift)
    for name, colour, solid in solids_of(course, options):
        colours = np.tile(np.rint(255 * np.array([*colour, 1])), (len(solid.vertices), 1))
        mesh = trimesh.Trimesh(
            solid.vertices, solid.faces, vertex_colors=colours.astype(np.uint8), process=False
        )
        mesh.metadata["name"] = name
        scene.add_geometry(mesh, name, name, transform=place)
    return scene


def require_usd() -> None:
    try:
        import pxr  # noqa: F401
    except ImportError:
        raise FileError("usd needs usd-core: pip install 'trackgen-workbench[usd]'") from None


def usd(course: AnyCourse, options: ExportOptions) -> bytes:
    """Static colliders that keep their triangles, in metres with z up."""
    from pxr import Gf, Usd, UsdGeom, UsdPhysics, Vt

    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    root = UsdGeom.Xform.Define(stage, "/Track")
    root.GetPrim().SetDisplayName(printable(course.name))
    stage.SetDefaultPrim(root.GetPrim())
    for name, colour, solid in solids_of(course, options):
        mesh = UsdGeom.Mesh.Define(stage, f"/Track/{name}")
        if any(course.offset):  # not on the root, whose transform a referencing stage replaces
            mesh.AddTranslateOp().Set(Gf.Vec3d(*course.shift))
        points = solid.vertices.astype(np.float32)
        mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(points))
        mesh.CreateExtentAttr(Vt.Vec3fArray.FromNumpy(np.array([points.min(0), points.max(0)])))
        mesh.CreateFaceVertexCountsAttr([3] * len(solid.faces))
        mesh.CreateFaceVertexIndicesAttr(solid.faces.ravel().tolist())
        mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
        mesh.CreateDisplayColorAttr([Gf.Vec3f(*colour)])
        UsdPhysics.CollisionAPI.Apply(mesh.GetPrim())
        UsdPhysics.MeshCollisionAPI.Apply(mesh.GetPrim()).CreateApproximationAttr("none")
    start = UsdGeom.Xform.Define(stage, "/Track/start")
    start.AddTranslateOp().Set(Gf.Vec3d(*course.points[0] + course.shift))
    start.AddRotateZOp().Set(float(np.degrees(start_heading(course))))
    return str(stage.GetRootLayer().ExportToString()).encode()
