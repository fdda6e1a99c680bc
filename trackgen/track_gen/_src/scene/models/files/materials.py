"""The materials of a glTF file, and their pictures."""

import io
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from track_gen._src.core.checks import warn_caller
from track_gen._src.core.files.faults import LIMITS, Fault, check_limit
from track_gen._src.scene.models.files.document import Document
from track_gen._src.scene.models.files.entries import Entry
from track_gen._src.scene.models.model import Material
from track_gen._src.scene.models.textures import Pixels, Texture

_WRAPS = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_NEAREST = 9728


class Mapping(NamedTuple):
    """Which of a mesh's coordinates a texture takes, and how they are transformed."""

    attribute: str
    turn: tuple[tuple[float, float], tuple[float, float]]
    offset: tuple[float, float]


class Paint(NamedTuple):
    material: Material
    uv: Mapping | None = None
    emission_uv: Mapping | None = None


def read_paints(document: Document, materials: Iterable[Entry]) -> dict[str, Paint]:
    """By the materials' places in the file. No picture is decoded until all are known to fit."""
    slots = {material.name: (material, *_slots(material)) for material in materials}
    used = [slot for _, _, *pair in slots.values() for slot in pair if slot]
    sources = {entry.name: entry for entry in (_texture_of(document, slot) for slot in used)}
    images = {name: _image_of(document, entry) for name, entry in sources.items()}
    distinct, total = {image.name: image for image in images.values()}, 0
    check_limit("model_bytes", sum(len(document.picture(image)) for image in distinct.values()))
    for image in distinct.values():
        with _opened(document, image) as picture:
            total += picture.width * picture.height
        check_limit("pixels_of_textures", total)
    pixels = {name: _pixels(document, image) for name, image in distinct.items()}
    textures = {
        name: _sampled(document, entry, pixels[images[name].name])
        for name, entry in sources.items()
    }
    paints, clear = {}, []
    for name, (material, color, *pair) in slots.items():
        base, glow = (textures[_texture_of(document, s).name] if s else None for s in pair)
        boost = material.extension("KHR_materials_emissive_strength").number("emissiveStrength", 1)
        emission = tuple(boost * x for x in material.numbers("emissiveFactor", (0, 0, 0)))
        unlit = material.child("extensions").has("KHR_materials_unlit")
        with material.blamed():
            made = Material(tuple(np.clip(color[:3], 0, 1).tolist()), base, emission, glow, unlit)
        paints[name] = Paint(made, *(_mapping(slot) if slot else None for slot in pair))
        if _is_see_through(material, color[3], base):
            clear.append(f"{material.values.get('name') or name!r:.60}")
    if clear:
        warn_caller(
            f"{document.path}: these see-through materials are drawn opaque, and hide what is "
            f"behind them: {', '.join(clear[:10])}{', ...' * (len(clear) > 10)}. Remove window "
            "panes from the model, and make the holes of fences and leaves as geometry",
            UserWarning,
        )
    return paints


def _is_see_through(material: Entry, alpha: float, texture: Texture | None) -> bool:
    if material.extension("KHR_materials_transmission").number("transmissionFactor", 0) > 0:
        return True
    # Exporters often set a mode for materials that are opaque all over.
    modes = {"OPAQUE": 0, "MASK": material.number("alphaCutoff", 0.5), "BLEND": 0.95}
    if not (enough := material.choice("alphaMode", modes, "OPAQUE")):
        return False
    return bool(alpha * (texture.pixels[..., 3].min() / 255 if texture else 1) < enough)


def _slots(material: Entry) -> tuple[Any, Entry, Entry]:
    """Its colour, and its references to a base texture and to an emissive one."""
    older = material.extension("KHR_materials_pbrSpecularGlossiness")
    base, word = (
        (older, "diffuse") if older else (material.child("pbrMetallicRoughness"), "baseColor")
    )
    color = base.numbers(f"{word}Factor", (1, 1, 1, 1))
    return color, base.child(f"{word}Texture"), material.child("emissiveTexture")


def _mapping(slot: Entry) -> Mapping:
    transform = slot.extension("KHR_texture_transform")
    angle, (u, v) = transform.number("rotation", 0), transform.numbers("scale", (1, 1))
    cos, sin = math.cos(angle), math.sin(angle)
    return Mapping(
        f"TEXCOORD_{transform.whole('texCoord', slot.whole('texCoord', 0))}",
        ((cos * u, sin * v), (-sin * u, cos * v)),
        transform.numbers("offset", (0, 0)),
    )


def _texture_of(document: Document, slot: Entry) -> Entry:
    return document.follow(slot, "index", "textures")


def _image_of(document: Document, texture: Entry) -> Entry:
    holder = texture if texture.has("source") else texture.extension("EXT_texture_webp") or texture
    return document.follow(holder, "source", "images")


def _sampled(document: Document, texture: Entry, pixels: Pixels) -> Texture:
    sampler = Entry({})
    if texture.has("sampler"):
        sampler = document.follow(texture, "sampler", "samplers")
    u, v = (sampler.choice(key, _WRAPS, 10497) for key in ("wrapS", "wrapT"))
    return Texture(pixels, (u, v), sampler.whole("magFilter", 0) != _NEAREST)


@contextmanager
def _opened(document: Document, image: Entry) -> Iterator[Image.Image]:
    content, most = io.BytesIO(document.picture(image)), LIMITS["texture_side"]
    allowed = f"{image.name} must be at most {most:,} x {most:,} pixels"
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(content, formats=["PNG", "JPEG", "WEBP"]) as picture,
        ):
            if max(picture.size) > most:
                raise Fault(f"{allowed}; got {picture.width:,} x {picture.height:,}")
            yield picture
    except Image.DecompressionBombError as error:
        raise Fault(f"{allowed}; got more: {str(error).partition(' exceeds')[0]}") from None
    except UnidentifiedImageError:
        start = content.getvalue()[:12]
        raise Fault(f"{image.name} must be a PNG, JPEG or WebP picture; got {start!r}") from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        raise Fault(f"{image.name} is damaged: {error}") from None


def _pixels(document: Document, image: Entry) -> Pixels:
    with _opened(document, image) as picture:
        if picture.mode.startswith("I"):  # Pillow would clip 16-bit greys to white
            return np.asarray(Image.fromarray(np.uint8(np.asarray(picture) >> 8)).convert("RGBA"))
        return np.asarray(picture.convert("RGBA"))
