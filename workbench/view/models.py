"""The library's models in the view, with their textures."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polyscope as ps
from numpy.typing import NDArray

from track_gen import scene as scenes
from workbench import glue
from workbench.model.arrays import Floats, floats, unit
from workbench.view.mesh import Mesh, Shape, joined, polygons
from workbench.view.solids import LIGHT

_WIDEST = 2048  # texels: Polyscope keeps each as three floats
_CLAY_GAIN = 1.4  # that material takes linear colours, and shows white as grey


class Placed(NamedTuple):
    """`pose` is `[4, 4]`. A model that is not `lit` shows its textures as they are."""

    model: scenes.Model
    pose: Floats
    lit: bool = True


class Piece(NamedTuple):
    vertices: Floats
    faces: NDArray[np.int32]
    uv: Floats


def shifted(offset: Floats) -> Floats:
    pose = np.eye(4, dtype=np.float32)
    pose[:3, 3] = offset
    return pose


def srgb(linear: Floats) -> Floats:
    return floats(np.clip(linear, 0, 1) ** (1 / 2.2))


def shades(normals: Floats) -> Floats:
    """`[..., 1]`: the view's light on faces with those unit normals."""
    return floats(0.55 + 0.5 * np.abs(normals @ LIGHT))[..., None]


class Models:
    """One Polyscope mesh for each texture, and `plain` for all that has none.

    Unless it is `two_sided`, faces are hidden from behind, so that one can look into a room.
    """

    def __init__(self, name: str, *, two_sided: bool = True) -> None:
        self.name, self.plain = name, Mesh(name)
        self.textured: dict[tuple[scenes.Material, bool], Piece] = {}
        self._names: dict[tuple[scenes.Material, bool], str] = {}
        self._backs, self._numbers = "identical" if two_sided else "cull", itertools.count()

    def show(self, placed: Sequence[Placed]) -> None:
        plain, textured = [], dict[tuple["scenes.Material", bool], list[Piece]]()
        for model, pose, lit in placed:
            for part, mesh in ((each, one) for each in model.parts for one in each.meshes):
                frame = pose @ part.transform
                vertices = floats(mesh.vertices @ frame[:3, :3].T + frame[:3, 3])
                faces = mesh.faces[:, ::-1] if np.linalg.det(frame[:3, :3]) < 0 else mesh.faces
                if mesh.uv is None or _texture_of(mesh.material) is None:
                    plain.append(_painted(mesh, vertices, faces))
                else:
                    key = mesh.material, lit and not mesh.material.unlit
                    textured.setdefault(key, []).append(Piece(vertices, faces, mesh.uv))
        self.plain.show(joined(plain) if plain else None)
        if self.plain.shape is not None:
            ps.get_surface_mesh(self.name).set_back_face_policy(self._backs)
        for key in self.textured.keys() - textured.keys():
            ps.remove_surface_mesh(self._names.pop(key), error_if_absent=False)
        before, self.textured = self.textured, {key: _welded(of) for key, of in textured.items()}
        for key, piece in self.textured.items():
            old = before.get(key)
            if old and np.array_equal(old.faces, piece.faces) and np.array_equal(old.uv, piece.uv):
                ps.get_surface_mesh(self._names[key]).update_vertex_positions(piece.vertices)
            else:
                name = self._names.setdefault(key, f"{self.name} {next(self._numbers)}")
                self._register(name, piece, *key)
        ps.request_redraw()

    def _register(self, name: str, piece: Piece, material: scenes.Material, lit: bool) -> None:
        look = {"material": "clay" if lit else "flat", "back_face_policy": self._backs}
        mesh = ps.register_surface_mesh(name, piece.vertices, piece.faces, **look)
        mesh.add_parameterization_quantity("uv", piece.uv)
        texture = _texture_of(material)
        assert texture is not None
        mesh.add_color_quantity(
            "texture",
            _CLAY_GAIN * _texels(material) ** 2.2 if lit else _texels(material),
            defined_on="texture",
            param_name="uv",
            image_origin="lower_left",  # so that v counts the rows, as in glTF
            enabled=True,
        )
        glue.sample_as(
            name, mesh.get_quantity_buffer("texture", "colors"), texture.wrap, texture.smooth
        )


def _texture_of(material: scenes.Material) -> scenes.Texture | None:
    return material.texture or material.emission_texture


@lru_cache(32)
def _texels(material: scenes.Material) -> Floats:
    texture = _texture_of(material)
    assert texture is not None
    step = -(-max(texture.pixels.shape[:2]) // _WIDEST)
    tint = material.color if material.texture else material.emission
    return floats(texture.pixels[::step, ::step, :3]) * srgb(floats(tint)) / 255


def _painted(mesh: scenes.Mesh, vertices: Floats, faces: NDArray[np.int32]) -> Shape:
    corners, material = vertices[faces], mesh.material
    colours = floats(material.color) * (1 if mesh.colors is None else mesh.colors[faces])
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    light = 1 if material.unlit else shades(normals)[:, None] ** 2.2
    return polygons(corners, srgb(light * colours + floats(material.emission)))


def _welded(pieces: list[Piece]) -> Piece:
    vertices, faces, uv = joined(Shape(*piece) for piece in pieces)
    return Piece(vertices, faces, uv)
