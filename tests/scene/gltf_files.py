"""glTF files, written by hand so that they can hold whatever the format allows, and more."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}
SQUARE = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)]
SQUARE_FACES = [0, 1, 2, 0, 2, 3]
SQUARE_UV = [(0, 1), (1, 1), (1, 0), (0, 0)]


def encoded(pixels, kind="PNG", **options):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


class Gltf(dict):
    def __init__(self):
        super().__init__(asset={"version": "2.0"}, scene=0, scenes=[{"nodes": []}])
        self.data = b""

    def add(self, table, **entry):
        self.setdefault(table, []).append(entry)
        return len(self[table]) - 1

    def view(self, content, **more):
        start, self.data = len(self.data), self.data + content + bytes(-len(content) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(content), **more)

    def array(self, values, dtype="f4", **more):
        values = np.asarray(values, dtype)
        return self.add(
            "accessors",
            bufferView=self.view(values.tobytes()),
            componentType=COMPONENTS[dtype],
            count=len(values),
            type=f"VEC{values.shape[1]}" if values.ndim > 1 else "SCALAR",
            **more,
        )

    def texture(self, content, **sampler):
        content = content if isinstance(content, bytes) else encoded(content)
        image = self.add("images", bufferView=self.view(content), mimeType="image/png")
        return {
            "index": self.add("textures", source=image, sampler=self.add("samplers", **sampler))
        }

    def material(self, texture=None, color=(1, 1, 1), **more):
        base = {
            "baseColorFactor": [*color, 1],
            **({"baseColorTexture": texture} if texture else {}),
        }
        return self.add("materials", pbrMetallicRoughness=base, **more)

    def mesh(self, vertices=SQUARE, faces=SQUARE_FACES, material=None, **attributes):
        columns = {k: self.array(v) for k, v in {"POSITION": vertices, **attributes}.items()}
        primitive = {"attributes": columns, "indices": self.array(np.ravel(faces), "u2")}
        primitive |= {} if material is None else {"material": material}
        return self.add("meshes", primitives=[primitive])

    def node(self, parent=None, **entry):
        index = self.add("nodes", **entry)
        if parent is None:
            self["scenes"][0]["nodes"].append(index)
        else:
            self["nodes"][parent].setdefault("children", []).append(index)
        return index

    def save(self, path, uri=None):
        """With a `uri`, the caller puts the buffer there."""
        if path.suffix == ".gltf" and uri is None:
            uri = "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
        buffer = {"byteLength": len(self.data), **({"uri": uri} if uri else {})}
        content = json.dumps({"buffers": [buffer], **self}).encode()
        if path.suffix == ".glb":
            content += b" " * (-len(content) % 4)
            chunks = struct.pack("<I4s", len(content), b"JSON") + content
            chunks += struct.pack("<I4s", len(self.data), b"BIN") + self.data
            content = struct.pack("<4s2I", b"glTF", 2, 12 + len(chunks)) + chunks
        path.write_bytes(content)
        return path


def poster():
    """A textured square with a light, which uses every table of the format that is read."""
    file = Gltf()
    picture = np.arange(48, dtype=np.uint8).reshape(4, 4, 3) * 5
    mesh = file.mesh(
        material=file.material(file.texture(picture, wrapS=33071)), TEXCOORD_0=SQUARE_UV
    )
    top = file.node(name="wall", translation=[1, 2, 3], extras={"class": 3})
    file.node(top, name="poster", mesh=mesh, rotation=[0, 0.6, 0, 0.8], scale=[1, 2, 1])
    file.node(top, extensions={"KHR_lights_punctual": {"light": 0}})
    lamp = {"type": "spot", "intensity": 20, "range": 9, "spot": {"outerConeAngle": 0.5}}
    file["extensions"] = {"KHR_lights_punctual": {"lights": [lamp]}}
    around = {"mode": "solid", "ambient": [0.6, 0.5, 0.4], "background": [0, 0, 0.1]}
    file["scenes"][0]["extras"] = {"classes": {"3": "art"}, "rl_tools": {"environment": around}}
    return file
