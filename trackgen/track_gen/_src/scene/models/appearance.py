"""What the meshes of a scene look like, on its device: surfaces, lights and surroundings."""

import math
from typing import Any

import numpy as np
import warp as wp

from track_gen._src.core.checks import check_free
from track_gen._src.core.structs import filled
from track_gen._src.scene.models.model import LIGHT_KINDS, Mesh, Model
from track_gen._src.scene.models.shapes import Shown, pieces
from track_gen._src.scene.models.textures import Texture, Textures, sample_along, store_textures
from track_gen._src.scene.queries import Queries
from track_gen._src.scene.search.data import Body

POINT, SPOT, DIRECTIONAL = range(3)


@wp.struct
class Finish:
    """A point of a surface, in linear light. An unlit one has no albedo, and emits its colour."""

    albedo: wp.vec3
    emission: wp.vec3
    normal: wp.vec3
    """For shading, in the world's frame and on either side. It is zero if the face is flat."""


@wp.struct
class Lamp:
    kind: int
    position: wp.vec3
    direction: wp.vec3
    color: wp.vec3
    """Times the intensity, in candela or lux."""
    range: float
    cos_inner: float
    cos_outer: float


@wp.struct
class Surroundings:
    given: int
    ambient: wp.vec3
    background: wp.vec3


@wp.struct
class _Model:
    painted: int
    first_face: int
    first_lamp: int
    lamps: int
    surroundings: Surroundings


@wp.struct
class _Vertex:
    position: wp.vec3
    normal: wp.vec3
    color: wp.vec3
    uv: wp.vec2
    emission_uv: wp.vec2


@wp.struct
class _Piece:
    """A mesh where one part puts it, with its material. A texture of -1 is none."""

    turn: wp.mat33
    shift: wp.vec3
    color: wp.vec3
    emission: wp.vec3
    texture: int
    emission_texture: int
    unlit: int


@wp.struct
class Appearance:
    """Of one geom. The instances of a mesh share its `triangles` and `vertices`."""

    which: wp.array[int]
    """The model of each element. It is empty for a geom that has no appearance."""
    models: wp.array[_Model]
    faces: wp.array[wp.vec2i]
    """The piece and the triangle of each face of the solid meshes."""
    pieces: wp.array[_Piece]
    triangles: wp.array[wp.vec3i]
    vertices: wp.array[_Vertex]
    lamps: wp.array[Lamp]
    textures: Textures


@wp.func
def _model_of(looks: wp.array[Appearance], geom: int, element: int) -> _Model:
    which = looks[geom].which
    if element >= which.shape[0]:
        return _Model()
    models = looks[geom].models
    return models[which[element]]


@wp.func
def has_appearance(looks: wp.array[Appearance], geom: int, element: int) -> bool:
    model = _model_of(looks, geom, element)
    return model.painted != 0


@wp.func
def environment_of(looks: wp.array[Appearance], geom: int, element: int) -> Surroundings:
    model = _model_of(looks, geom, element)
    return model.surroundings


@wp.func
def light_count(looks: wp.array[Appearance], geom: int, element: int) -> int:
    model = _model_of(looks, geom, element)
    return model.lamps


@wp.func
def light_of(looks: wp.array[Appearance], geom: int, body: Body, k: int) -> Lamp:
    """In the world's frame. As in glTF, a scale moves a light and changes nothing else of it."""
    model, lamps = _model_of(looks, geom, body.element), looks[geom].lamps
    own = lamps[int(model.first_lamp) + k]
    position = body.position + body.rotation @ own.position * body.size.x
    direction = body.rotation @ own.direction
    lamp = Lamp()
    lamp.kind = own.kind
    lamp.position = position
    lamp.direction = direction
    lamp.color = own.color
    lamp.range = own.range
    lamp.cos_inner = own.cos_inner
    lamp.cos_outer = own.cos_outer
    return lamp


@wp.func
def _texture_at(
    store: Textures,
    texture: int,
    a: wp.vec2,
    b: wp.vec2,
    c: wp.vec2,
    weights: wp.vec3,
    step_b: wp.vec3,
    step_c: wp.vec3,
    drawn_out: wp.vec2,
) -> wp.vec3:
    """The steps are the gradients of the weights of `b` and `c`, over one pixel.

    `drawn_out` is how much those weights change along the pixel's streak.
    """
    to_b, to_c = b - a, c - a
    uv = a + to_b * weights.y + to_c * weights.z
    along_u, along_v = step_b * to_b.x + step_c * to_c.x, step_b * to_b.y + step_c * to_c.y
    footprint = wp.vec2(wp.length(along_u), wp.length(along_v))
    color = sample_along(store, texture, uv, footprint, to_b * drawn_out.x + to_c * drawn_out.y)
    return wp.vec3(color.x, color.y, color.z)


@wp.func
def finish_at(
    looks: wp.array[Appearance],
    geom: int,
    body: Body,
    face: int,
    point: wp.vec3,
    footprint: float,
    streak: wp.vec3,
) -> Finish:
    """At `point` in the world, on an element that `has_appearance`.

    On the surface, a pixel is `footprint` metres wide, and `streak` is its length.
    """
    look, model = looks[geom], _model_of(looks, geom, body.element)
    source = look.faces[int(model.first_face) + face]
    piece, corners = look.pieces[source[0]], look.triangles[source[1]]
    a, b, c = look.vertices[corners[0]], look.vertices[corners[1]], look.vertices[corners[2]]
    turn = piece.turn
    to_b, to_c = turn @ (b.position - a.position), turn @ (c.position - a.position)
    own = (point - body.position) @ body.rotation / body.size.x - piece.shift - turn @ a.position
    across = wp.cross(to_b, to_c)
    unit, area = wp.normalize(across), wp.max(wp.length(across), 1.0e-30)
    slope_b, slope_c = wp.cross(to_c, unit) / area, wp.cross(unit, to_b) / area
    u, v = wp.clamp(wp.dot(own, slope_b), 0.0, 1.0), wp.clamp(wp.dot(own, slope_c), 0.0, 1.0)
    w = wp.vec3(wp.max(1.0 - u - v, 0.0), u, v)
    step_b, step_c = slope_b * (footprint / body.size.x), slope_c * (footprint / body.size.x)
    along = streak @ body.rotation / body.size.x
    drawn_out = wp.vec2(wp.dot(along, slope_b), wp.dot(along, slope_c))
    albedo = wp.cw_mul(piece.color, a.color * w.x + b.color * w.y + c.color * w.z)
    if piece.texture >= 0:
        texel = _texture_at(
            look.textures, piece.texture, a.uv, b.uv, c.uv, w, step_b, step_c, drawn_out
        )
        albedo = wp.cw_mul(albedo, texel)
    finish = Finish()
    if piece.unlit != 0:
        finish.emission = albedo
        return finish
    finish.albedo = albedo
    finish.emission = piece.emission
    if piece.emission_texture >= 0:
        at_a, at_b, at_c = a.emission_uv, b.emission_uv, c.emission_uv
        glow = _texture_at(
            look.textures, piece.emission_texture, at_a, at_b, at_c, w, step_b, step_c, drawn_out
        )
        finish.emission = wp.cw_mul(piece.emission, glow)
    # Normals go by the matrix of cofactors, which unlike the inverse always exists.
    n = a.normal * w.x + b.normal * w.y + c.normal * w.z
    stretched = wp.vec3(
        wp.dot(wp.cross(turn[1], turn[2]), n),
        wp.dot(wp.cross(turn[2], turn[0]), n),
        wp.dot(wp.cross(turn[0], turn[1]), n),
    )
    finish.normal = body.rotation @ wp.normalize(stretched)
    return finish


def appearances_of(scene: Queries) -> wp.array[Appearance]:
    """A row for each geom, which follows all changes. The first call decodes and uploads them."""
    table = scene._target()[0]
    if "appearances" not in table.kept:
        table.kept["appearances"] = table.rows(Appearance, _appearance)
    rows: wp.array[Appearance] = table.kept["appearances"]
    return rows


def _appearance(geom: Any, device: wp.Device) -> Appearance:
    shown: Shown | None = geom._shown()
    models = [shape.model("looks") for shape in shown.shapes] if shown else []
    if shown is None or not any(models):
        return Appearance()
    tables, records = _Tables(), _records(_Model, len(models))
    for record, shape, model in zip(records, shown.shapes, models, strict=True):
        if model is None:
            continue
        record["painted"], record["lamps"] = 1, len(model.lights)
        record["first_face"], record["first_lamp"] = sum(map(len, tables.faces)), len(tables.lamps)
        if around := model.environment:
            record["surroundings"] = 1, around.ambient, around.background
        tables.add(model, shape.kept)
    arrays = {
        "models": (records, _Model),
        "faces": (np.concatenate(tables.faces), wp.vec2i),
        "pieces": (np.array(tables.pieces, _dtype(_Piece)), _Piece),
        "triangles": (np.concatenate(tables.triangles), wp.vec3i),
        "vertices": (np.concatenate(tables.vertices), _Vertex),
        "lamps": (np.array(tables.lamps, _dtype(Lamp)), Lamp),
    }
    check_free(f"the looks of {geom!r}", sum(a.nbytes for a, _ in arrays.values()), device)
    which = shown.which
    appearance: Appearance = filled(
        Appearance,
        which=which if isinstance(which, wp.array) else wp.array(which, int, device=device),
        textures=store_textures(list(tables.textures), device),
        **{
            name: wp.array(values, dtype, device=device)
            for name, (values, dtype) in arrays.items()
            if len(values)
        },
    )
    return appearance


def _dtype(struct: Any) -> Any:
    return np.dtype(struct.numpy_dtype())


def _records(struct: Any, count: int) -> Any:
    return np.zeros(count, _dtype(struct))


class _Tables:
    """The arrays of an `Appearance`, as they grow on the host."""

    def __init__(self) -> None:
        self.faces: list[Any] = []
        self.pieces: list[tuple[Any, ...]] = []
        self.triangles: list[Any] = []
        self.vertices: list[Any] = []
        self.lamps: list[tuple[Any, ...]] = []
        self.textures: dict[Texture, int] = {}
        self._first_triangles: dict[Mesh, int] = {}
        self._triangle_count = self._vertex_count = 0

    def add(self, model: Model, kept: Any) -> None:
        faces = []
        for _, part, mesh in pieces(model):
            own = self._first_triangle(mesh) + np.arange(len(mesh.faces), dtype=np.int32)
            faces.append(np.stack([np.full_like(own, len(self.pieces)), own], 1))
            paint, place = mesh.material, (part.transform[:3, :3], part.transform[:3, 3])
            textures = (
                -1 if texture is None else self.textures.setdefault(texture, len(self.textures))
                for texture in (paint.texture, paint.emission_texture)
            )
            self.pieces.append((*place, paint.color, paint.emission, *textures, paint.unlit))
        self.faces.append(np.concatenate(faces)[kept])
        for light in model.lights:
            kind, color = LIGHT_KINDS.index(light.kind), np.multiply(light.color, light.intensity)
            cone = map(math.cos, light.cone)
            self.lamps.append((kind, light.position, light.direction, color, light.range, *cone))

    def _first_triangle(self, mesh: Mesh) -> int:
        if mesh not in self._first_triangles:
            vertices = _records(_Vertex, len(mesh.vertices))
            vertices["position"] = mesh.vertices
            vertices["normal"] = 0 if mesh.normals is None else mesh.normals
            vertices["color"] = 1 if mesh.colors is None else mesh.colors
            vertices["uv"] = 0 if mesh.uv is None else mesh.uv
            own = mesh.emission_uv
            vertices["emission_uv"] = vertices["uv"] if own is None else own
            self.vertices.append(vertices)
            self.triangles.append(mesh.faces + self._vertex_count)
            self._first_triangles[mesh] = self._triangle_count
            self._triangle_count += len(mesh.faces)
            self._vertex_count += len(vertices)
        return self._first_triangles[mesh]
