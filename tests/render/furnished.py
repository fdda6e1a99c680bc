"""A textured, labelled GLB scene, and a ray tracer in NumPy for trimesh's reading of it."""

import numpy as np
import trimesh
from scipy import ndimage
from scipy.spatial.transform import Rotation

from tests.scene.gltf_files import SQUARE_UV, Gltf
from track_gen.render import Renderer, look_at

EYE, TARGET, WIDTH, HEIGHT, FOV = np.array([0.3, -6.0, 2.5]), (0.0, 0.0, 0.6), 48, 36, 70.0
CLASS_OF = {"floor": "ground", "seat": "chair", "back": "chair", "stool": "chair", "ball": "toy"}
THING_OF = {"seat": "armchair", "back": "armchair"}


def room(path, seed=0, unlit=False):
    """Stretched, mirrored and nested instances. In the file, y is up."""
    rng, file = np.random.default_rng(seed), Gltf()
    box, ball = trimesh.creation.box(), trimesh.creation.icosphere(1)
    wood, tiles = (file.texture(rng.integers(0, 256, (5, 8, 3), np.uint8)) for _ in range(2))
    sliver = [(0, 0, 0), *box.faces]  # is left out of the solid, which renumbers the faces
    paint = file.material(wood, (1, 0.6, 0.2))
    block = file.mesh(box.vertices, sliver, paint, TEXCOORD_0=rng.uniform(-1, 2, (8, 2)))
    floor = file.mesh(material=file.material(tiles), TEXCOORD_0=np.multiply(SQUARE_UV, 3))
    shades = {"COLOR_0": rng.random((len(ball.vertices), 3)), "NORMAL": ball.vertices}
    toy = file.mesh(ball.vertices, ball.faces, file.material(), **shades)

    def place(name, mesh, shift, scale, degrees=(0, 0, 0), parent=None):
        turn = [*Rotation.from_euler("xyz", degrees, degrees=True).as_quat()]
        label = {"class": CLASS_OF.get(name, "chair")} if parent is None else {}
        pose = {"translation": shift, "scale": scale, "rotation": turn}
        own = {} if mesh is None else {"mesh": mesh}
        return file.node(parent, name=name, extras=label, **pose, **own)

    place("floor", floor, [-4, 0, 3], [8, 6, 1], (-90, 0, 0))
    chair = place("armchair", None, [-1.8, 0.6, 0], [1.2, 1, 0.9], (0, 30, 0))
    place("seat", block, [0, 0, 0], [1, 0.4, 1], (0, 0, 10), chair)
    place("back", block, [0, 0.8, -0.5], [-1, 1.5, 0.2], (-10, 0, 0), chair)
    place("stool", block, [0.3, 0.5, 1.5], [0.9, 0.9, 0.9], (0, 50, 0))
    place("ball", toy, [2, 1, 0], [1.2, 0.8, -0.6], (20, 40, 0))
    for material in file["materials"] if unlit else ():
        material["extensions"] = {"KHR_materials_unlit": {}}
    return file.save(path)


def rays():
    ahead = (TARGET - EYE) / np.linalg.norm(TARGET - EYE)
    right = trimesh.unitize(np.cross(ahead, (0, 0, 1)))
    rows, columns = np.mgrid[:HEIGHT, :WIDTH].reshape(2, -1, 1) + 0.5
    pitch = 2 * np.tan(np.radians(FOV / 2)) / WIDTH
    down = np.cross(ahead, right)
    return ahead + pitch * ((columns - WIDTH / 2) * right + (rows - HEIGHT / 2) * down)


def traced(path, pose=None):
    """For each pixel: the depth, the node's name, the linear colour, and the smooth normal."""
    scene, directions = trimesh.load_scene(path, process=False), rays()
    upright = trimesh.transformations.rotation_matrix(np.pi / 2, (1, 0, 0))
    depth, names = np.full(len(directions), np.inf), np.full(len(directions), "", object)
    colors, normals = np.zeros((2, len(directions), 3))
    for node in scene.graph.nodes_geometry:
        matrix, key = scene.graph[node]
        mesh, matrix = scene.geometry[key], (np.eye(4) if pose is None else pose) @ upright @ matrix
        vertices = trimesh.transform_points(mesh.vertices, matrix)
        for face in mesh.faces[mesh.area_faces > 0]:
            a, b, c = vertices[face]
            system = np.stack(np.broadcast_arrays(directions, a - b, a - c), 2)
            t, u, v = (np.linalg.inv(system) @ (a - EYE)).T
            hit = (u >= 0) & (v >= 0) & (u + v <= 1) & (t > 0) & (t < depth)
            weights = np.stack([1 - u - v, u, v], 1)[hit]
            depth[hit], names[hit], colors[hit] = t[hit], node, _color(mesh.visual, face, weights)
            smooth = weights @ mesh.vertices[face] @ np.linalg.inv(matrix[:3, :3])
            normals[hit] = trimesh.unitize(smooth) * (node == "ball")
    return depth, names, colors, normals


def _color(visual, face, weights):
    if visual.material.baseColorTexture is None:
        return weights @ visual.vertex_attributes["color"][face]
    srgb = np.asarray(visual.material.baseColorTexture)[..., :3] / 255
    light = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    u, v = (weights @ visual.uv[face]).T  # trimesh's v runs upward
    at = [(1 - v) * light.shape[0] - 0.5, u * light.shape[1] - 0.5]
    planes = light.transpose(2, 0, 1)
    texels = [ndimage.map_coordinates(plane, at, order=1, mode="grid-wrap") for plane in planes]
    return np.transpose(texels) * visual.material.baseColorFactor[:3] / 255


def camera(scene, output, zoom=1, **options):
    renderer = Renderer(scene, zoom * WIDTH, zoom * HEIGHT, fov=FOV, output=output, **options)
    renderer.set_cameras(EYE, look_at(EYE, TARGET))
    return renderer


def frame(renderer, view=0, zoom=1):
    """Each channel, as a row for each of the tracer's pixels. `zoom` must be odd."""
    middles = view, slice(zoom // 2, None, zoom), slice(zoom // 2, None, zoom)
    images = {name: image.numpy()[middles].copy() for name, image in renderer.render().items()}
    return {name: image.reshape(-1, *image.shape[2:]) for name, image in images.items()}
