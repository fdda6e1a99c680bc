"""OBJ, STL, glTF and USD."""

import functools
import io
from collections.abc import Mapping
from typing import Any

import numpy as np

from track_gen._src.io.courses.records import AnyCourse
from track_gen._src.io.errors import FileError
from track_gen._src.io.text.spelling import decimals_for, printable
from track_gen._src.io.write.options import ExportOptions
from track_gen._src.io.write.solids import meshes_of, solids_of, start_heading
from track_gen._src.scene.models.model import Mesh
from track_gen._src.scene.models.textures import Texture

_Z_UP_TO_Y_UP = np.array([[1, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]], float)
_WRAPS, _TRILINEAR = {"repeat": 10497, "clamp": 33071}, {"magFilter": 9729, "minFilter": 9987}


def obj(course: AnyCourse, options: ExportOptions) -> bytes:
    """z is up, as the simulators that load OBJ expect."""
    scene = _scene(course, options)
    digits = decimals_for(course.length / 1000)
    text = scene.export(file_type="obj", include_color=False, digits=digits, header=None)
    return str(text).encode()


def stl(course: AnyCourse, options: ExportOptions) -> bytes:
    """One mesh with z up. Far from the origin it is text, as binary STL has too few digits."""
    mesh = _scene(course, options).to_mesh()
    if any(course.offset):
        return str(mesh.export(file_type="stl_ascii")).encode()
    return bytes(mesh.export(file_type="stl"))


def glb(course: AnyCourse, options: ExportOptions) -> bytes:
    """Textured. y is up, as glTF prescribes; the nodes carry the turn."""
    import trimesh

    scene, meshes = trimesh.Scene(), meshes_of(course, options)
    place = _Z_UP_TO_Y_UP @ trimesh.transformations.translation_matrix(course.shift)
    for name, own in meshes.items():
        assert own.uv is not None
        # trimesh counts v from the bottom, and turns it over as it writes.
        visual = trimesh.visual.TextureVisuals(
            (0, 1) + own.uv * (1, -1), trimesh.visual.material.PBRMaterial()
        )
        mesh = trimesh.Trimesh(own.vertices, own.faces, visual=visual, process=False)
        mesh.metadata["name"] = name
        scene.add_geometry(mesh, name, name, transform=place)
    paint = functools.partial(_add_textures, meshes)
    return bytes(scene.export(file_type="glb", buffer_postprocessor=paint))


def _add_textures(meshes: Mapping[str, Mesh], buffers: dict[str, bytes], tree: Any) -> None:
    """trimesh writes no samplers, and would compress the same pictures anew for every course."""
    numbers: dict[Any, int] = {}
    tree.update(materials=[], textures=[], images=[], samplers=[])
    for entry in tree["meshes"]:
        texture = meshes[entry["name"]].material.texture
        assert texture is not None
        if texture not in numbers:
            k = numbers[texture] = len(numbers)
            wrap_s, wrap_t = (_WRAPS[wrap] for wrap in texture.wrap)
            matte = {"baseColorTexture": {"index": k}, "metallicFactor": 0, "roughnessFactor": 1}
            tree["materials"].append({"name": entry["name"], "pbrMetallicRoughness": matte})
            tree["textures"].append({"source": k, "sampler": k})
            tree["samplers"].append({"wrapS": wrap_s, "wrapT": wrap_t, **_TRILINEAR})
            tree["images"].append({"bufferView": len(buffers), "mimeType": "image/png"})
            buffers[f"image {k}"] = _png(texture)
        entry["primitives"][0]["material"] = numbers[texture]


@functools.lru_cache(32)
def _png(texture: Texture) -> bytes:
    """Of 256 colours, which is all that a few paints need, and filled up to whole words."""
    from PIL import Image

    picture = Image.fromarray(texture.pixels[..., :3]).quantize(method=Image.Quantize.MAXCOVERAGE)
    picture.save(data := io.BytesIO(), "png")
    return data.getvalue() + bytes(-data.tell() % 4)


def _scene(course: AnyCourse, options: ExportOptions) -> Any:
    import trimesh

    scene, place = trimesh.Scene(), trimesh.transformations.translation_matrix(course.shift)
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
        mesh.CreateFaceVertexCountsAttr(
            Vt.IntArray.FromNumpy(np.full(len(solid.faces), 3, np.int32))
        )
        mesh.CreateFaceVertexIndicesAttr(
            Vt.IntArray.FromNumpy(solid.faces.ravel().astype(np.int32))
        )
        mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)
        mesh.CreateDisplayColorAttr([Gf.Vec3f(*colour)])
        UsdPhysics.CollisionAPI.Apply(mesh.GetPrim())
        UsdPhysics.MeshCollisionAPI.Apply(mesh.GetPrim()).CreateApproximationAttr("none")
    start = UsdGeom.Xform.Define(stage, "/Track/start")
    start.AddTranslateOp().Set(Gf.Vec3d(*course.points[0] + course.shift))
    start.AddRotateZOp().Set(float(np.degrees(start_heading(course))))
    return str(stage.GetRootLayer().ExportToString()).encode()
