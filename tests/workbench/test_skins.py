"""The library's skins, bodies and models in the view."""

from pathlib import Path

import numpy as np
import pytest
import shapely
from PIL import Image

from tests.scene.gltf_files import poster
from tests.workbench.test_camera import HALL, driven
from track_gen import render, scene
from workbench import palette
from workbench.kit import widgets
from workbench.model.driving import field
from workbench.overlays.sensors import LidarRays
from workbench.overlays.skins import Skins
from workbench.tools.solids import SolidScene
from workbench.view.replicas import Replica
from workbench.view.roads import Roads


def area_in_plan(corners):
    return shapely.area(shapely.polygons(corners[..., :2])).sum()


def test_the_skin_takes_the_place_of_the_plain_road_and_waits_for_a_drag(make_app):
    app = make_app(HALL, num_envs=1)
    batch, roads = app.bench.batch, app.desk.the(Roads)
    plain = area_in_plan(roads.mesh.shape.vertices[roads.mesh.shape.faces])
    skins = app.show("skins", Skins)
    (((material, _), piece),) = skins.models.textured.items()
    (mesh,) = render.course_model(scene.build_scene(batch.result, [scene.Road()])).parts[0].meshes
    assert material.texture is mesh.material.texture
    np.testing.assert_allclose(piece.vertices - app.bench.grid.offsets[0], mesh.vertices, atol=1e-4)
    left = area_in_plan(roads.mesh.shape.vertices[roads.mesh.shape.faces])
    assert plain - left == pytest.approx(batch.width * batch.lengths[0], rel=0.02)

    app.desk.preferences.enter("Generate")
    app.turn_to("Knobs")
    place = widgets.places["half_width/slider"]
    app.io.add_mouse_pos_event(place.x + 0.3 * place.width, place.y + 3)
    app.frames()
    app.io.add_mouse_button_event(0, True)
    app.frames(2)
    app.bench.wait()
    app.frames(3)
    assert app.bench.batch is not batch and not skins.models.textured
    assert not skins._task.pending and skins._task.result is skins._made, "nothing was begun"


def test_a_drive_brings_its_cones_and_the_look_paints_them(make_app):
    app = make_app(HALL, num_envs=1)
    wanted = "skins,lidar,car.edges=cones,camera.channel=depth,camera.left_cone_color=#00ff00"
    driven(app, "car", 0.1, wanted + ",camera.pixels=8")
    textures = [material.texture for material, _ in app.desk.the(Skins).models.textured]
    greens = [np.median(t.pixels[..., :3].reshape(-1, 3), 0) @ (-1, 1, -1) for t in textures]
    assert len(textures) == 4 and max(greens) > 200
    assert app.desk.the(LidarRays).mesh.shape is None, "which would be drawn in the same place"


@pytest.mark.parametrize(("courses", "driver"), [(HALL, "car"), ("drone-arena", "drone")])
def test_a_replica_is_the_librarys_rig_in_that_pose(make_app, courses, driver):
    app = make_app(courses, num_envs=1)
    driven(app, driver, 0.5, "")
    body, flies = app.timeline.body_on(0), driver == "drone"
    size, livery = field.size_of(body), palette.livery(0)
    rig = field.rig_for(size, livery, flies=flies)
    model = rig.posed(field.pose_of(body), field.joints_of(body, rig, flies=flies))
    theirs = np.concatenate(
        [
            (mesh.vertices @ part.transform[:3, :3].T + part.transform[:3, 3])[mesh.faces]
            for part in model.parts
            for mesh in part.meshes
        ]
    )
    ours = Replica(size, flies=flies).posed(body, np.float32(size), np.zeros(3), livery).vertices
    np.testing.assert_allclose(ours.reshape(-1, 4, 3)[: len(theirs), :3], theirs, atol=1e-4)


def test_scenery_keeps_its_texture(make_app):
    poster().save(Path("poster.glb"))
    solids = make_app(num_envs=1).show("solids.scenery=poster.glb", SolidScene)
    ((material, _),) = solids.scenery.textured
    assert material.texture.pixels[0, 1, :3].tolist() == [15, 20, 25]


@pytest.mark.window
def test_on_screen_the_roads_texture_repeats_and_v_opens_the_camera(open_window):
    """Clamped, the road would have no stripes."""
    show = "--show", "camera.kerb_color=#ff00ff,camera.pixels=32,camera.channel=depth"
    window = open_window(
        "--preset", HALL, "--num-envs", 1, "--select", 0, "--size", "900x600", *show
    )
    assert window.ask("'camera/picture' in places")
    window.key("v")
    window.settle()
    assert not window.ask("'camera/picture' in places")
    window.key("F12")
    window.until("desk.screenshot_to is None")
    red, green, blue = np.asarray(Image.open("workbench.png").convert("RGB")).astype(int).T
    assert ((red > green + 80) & (blue > green + 80)).sum() > 30
