"""MuJoCo Warp's batch renderer, set up to draw one of our models as `Renderer` does."""

from typing import Any

import mujoco
import mujoco_warp
import numpy as np
import warp as wp
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from track_gen.scene import Model

# Its cameras look along -z with y up, and ours along x with z up.
_AXES = np.array([[0, 0, -1], [-1, 0, 0], [0, 1, 0]])


def _compiled(model: Model, fov: float, towards_sun: NDArray[np.float64]) -> Any:
    spec = mujoco.MjSpec()
    spec.visual.headlight.active = 0
    # Its default near plane would cut away the road before the camera, and half of its work.
    spec.stat.extent, spec.visual.map.znear, spec.visual.map.zfar = 1.0, 1e-3, 1e4  # metres
    spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=-towards_sun)
    spec.worldbody.add_camera(fovy=fov)
    placed = [(part.transform, mesh) for part in model.parts for mesh in part.meshes]
    for number, (transform, mesh) in enumerate(placed):
        name, vertices = str(number), mesh.vertices @ transform[:3, :3].T + transform[:3, 3]
        asset = spec.add_mesh(name=name, uservert=vertices.ravel(), userface=mesh.faces.ravel())
        asset.inertia = mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
        material = spec.add_material(name=name, rgba=[*mesh.material.color, 1])
        if mesh.material.texture and mesh.uv is not None:
            pixels = mesh.material.texture.pixels[..., :3]
            texture = spec.add_texture(name=name, type=mujoco.mjtTexture.mjTEXTURE_2D)
            texture.height, texture.width, texture.nchannel = pixels.shape
            texture.data, asset.usertexcoord = pixels.tobytes(), mesh.uv.ravel()
            material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
        geom = spec.worldbody.add_geom(type=mujoco.mjtGeom.mjGEOM_MESH, meshname=name)
        geom.material, geom.contype, geom.conaffinity = name, 0, 0
    return spec.compile()


class MujocoCameras:
    """Square pictures of colour and depth, on Warp's current device. Nothing is refitted."""

    def __init__(
        self,
        model: Model,
        positions: NDArray[np.float64],
        orientations: NDArray[np.float64],
        side: int,
        fov: float,
        towards_sun: NDArray[np.float64],
        *,
        textures: bool,
        shadows: bool,
    ) -> None:
        host, views = _compiled(model, fov, towards_sun), len(positions)
        still = mujoco.MjData(host)
        mujoco.mj_forward(host, still)
        self._model = mujoco_warp.put_model(host)
        self._data = mujoco_warp.put_data(host, still, nworld=views)
        turns = Rotation.from_quat(orientations).as_matrix() @ _AXES
        self._data.cam_xpos = wp.array(positions[:, None], wp.vec3)
        self._data.cam_xmat = wp.array(turns[:, None], wp.mat33)
        # We draw no highlights, so it need not either.
        self._context = mujoco_warp.create_render_context(
            host,
            views,
            (side, side),
            render_rgb=True,
            render_depth=True,
            use_textures=textures,
            use_shadows=shadows,
            enable_specular=False,
            enable_emission=False,
        )
        mujoco_warp.refit_bvh(self._model, self._data, self._context)
        self._shape = views, side, side

    def render(self) -> None:
        mujoco_warp.render(self._model, self._data, self._context)

    def depth(self) -> NDArray[np.float32]:
        """Infinite for a miss."""
        depth = self._context.depth_data.numpy().reshape(self._shape)
        return np.where(depth > 0, depth, np.inf)
