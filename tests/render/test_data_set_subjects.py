"""What a data set shows and annotates: edges, classes, and courses within a model."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
import shapely
import trimesh

from tests.render.test_data_sets import QUICK, SMALL, audit, beside, command, contents
from track_gen import io, render, settings
from track_gen._src.io.generate import valid_courses
from track_gen.render import Classes
from track_gen.scene import Mesh, Model, Part, PlaneGeom, WarpScene

pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")

GATE = io.GateCourse(position=np.array([[0, 0, 3.0]]), forward=np.eye(3)[:1], half_size=np.ones(1))


def box(name, low, high):
    solid = trimesh.creation.box(bounds=[low, high])
    return Part(name, [Mesh(solid.vertices, solid.faces)])


def hall(side=14, floor=0.0, roof=8.0, *more):
    return Model([box("hall", (-side, -side, floor), (side, side, roof)), *more])


def ring():
    t = np.linspace(0, 2 * np.pi, 64, endpoint=False)
    out = np.stack([np.cos(t), np.sin(t), 0 * t], 1)
    return io.Road(center=10 * out, left=9 * out, right=11 * out, half_width=np.ones(64))


def written(folder, courses, count=1, **options):
    done = render.write_data_set(courses, count, folder, force=True, **SMALL | options)
    return json.loads(done.coco.read_text())


def test_python_a_settings_file_and_a_preset_give_the_same_cones(tmp_path):
    settings.save(settings.preset("formula-student"), tmp_path / "fs.toml")
    options = ["-n", 2, *QUICK, "--least-pixels", 1]
    assert command(tmp_path / "a", "--preset", "formula-student", *options) == 0
    assert command(tmp_path / "b", tmp_path / "fs.toml", *options) == 0
    coco = written(tmp_path / "c", "formula-student", 2, least_pixels=1)
    assert {found["category_id"] for found in coco["annotations"]} == {4, 5}
    assert contents(tmp_path / "a") == contents(tmp_path / "b") == contents(tmp_path / "c")


def test_a_cone_map_shows_its_own_cones(tmp_path):
    road = ring()
    cones = road.left[[0, 3, 4, 11, 20, 22, 31, 40, 47, 50, 58]], road.right[1::3]
    written(tmp_path, [replace(road, cones=cones)], 6, lens=render.Lens.from_fov(96, 72, 100))
    (coco, lens), sides = audit(tmp_path), set()
    for found in coco.anns.values():
        image = coco.imgs[found["image_id"]]
        depth = beside(tmp_path, image, "depth.npy")
        points = lens.unproject(depth=depth, extrinsics=image["extrinsics"])
        points = points[coco.annToMask(found) > 0, None, :2]
        sides.add(side := found["category_id"] - 4)
        assert np.linalg.norm(points - cones[side][:, :2], axis=-1).min(1).max() < 0.081
    assert sides == {0, 1}


@pytest.mark.parametrize(
    ("classes", "name", "others"),
    [
        (Classes(["other", "gate"], {"*": "other"}), "gate", ["other"]),
        (Classes(["grass", "portal"], {"gate": "portal", "ground": "grass"}), "portal", []),
    ],
)
def test_under_any_names_the_gate_has_corners_and_the_ground_no_box(
    tmp_path, classes, name, others
):
    coco = written(tmp_path, [GATE], classes=classes, jitter=0)
    [found] = coco["annotations"]
    assert (found["category_id"], found["num_keypoints"], found["opening"]) == (1, 4, 2)
    listed = {each["name"]: "skeleton" in each for each in coco["categories"]}
    assert listed == {name: True} | dict.fromkeys(others, False)


def test_scenery_is_annotated_only_once_it_has_a_class(tmp_path):
    trimesh.Scene({"hall": trimesh.creation.box(bounds=[(-40, 0, -40), (40, 12, 40)])}).export(
        path := tmp_path / "hall.glb"
    )
    coco = written(tmp_path / "a", "drone-arena", 2, model=path)
    assert {found["category_id"] for found in coco["annotations"]} == {6}
    assert "unknown" not in [each["name"] for each in coco["categories"]]
    options = ["--preset", "drone-arena", "-n", 2, "--model", path, *QUICK]
    assert command(tmp_path / "b", *options, "--remap", "unknown=wall") == 0
    coco, _ = audit(tmp_path / "b")
    assert {coco.cats[a["category_id"]]["name"] for a in coco.anns.values()} == {"gate", "wall"}


def test_a_renderer_warns_of_a_misspelt_class_but_not_of_another_scenes():
    scene, remap = WarpScene().add(PlaneGeom()), {"gates": "obstacle", "sofa": "obstacle"}
    with pytest.warns(UserWarning, match="did you mean 'gate'") as caught:
        render.Renderer(scene, output="classes", classes=Classes(remap=remap))
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("course", "model", "words"),
    [
        (ring(), hall(10.5), "stands in the road"),
        (ring(), hall(14, 0, 8, box("post", (7.3, 7.3, 0), (7.32, 7.32, 8))), "in the road"),
        (ring(), hall(5), "no floor"),
        (ring(), hall(14, 0.01), "covers the road"),
        (ring(), hall(14, -14, 14), "far below"),
        (GATE, hall(14, 0, 3.5), "stands in a gate"),
        (GATE, hall(14, 5), "no floor"),
    ],
)
def test_a_course_that_does_not_fit_is_refused_with_advice(tmp_path, course, model, words):
    with pytest.raises(ValueError, match=f"{words}.*The model spans x -.*up axis.*venue"):
        written(tmp_path / "set", [course], model=model)
    assert not list(tmp_path.iterdir())


def test_cameras_stay_under_the_roof(tmp_path):
    coco = written(tmp_path, [ring()], 8, model=hall(14, 0, 0.48))
    assert all(0 < image["position"][2] < 0.48 for image in coco["images"])
    with pytest.raises(ValueError, match="height must keep the camera under"):
        written(tmp_path, [ring()], model=hall(14, 0, 0.48), height=1)


def test_generated_courses_that_meet_a_pillar_are_left_out(tmp_path):
    chosen = settings.preset("formula-student")
    courses = list(itertools.islice(valid_courses(chosen), 12))
    spot = courses[0].center[40]
    model = hall(500, 0, 8, box("pillar", spot - (0.1, 0.1, 0), spot + np.array([0.1, 0.1, 8])))
    clear = [shapely.LinearRing(c.center).distance(shapely.Point(spot)) > 2 for c in courses]
    coco = written(tmp_path, chosen, 3, model=model, per_course=1)
    assert [image["course"] for image in coco["images"]] == np.flatnonzero(clear)[:3].tolist()


def test_a_look_and_ranges_are_taken_as_a_renderer_takes_them(tmp_path):
    def picture(**options):
        written(tmp_path, [GATE], fidelity="medium", **options)
        return (tmp_path / "frames/00000/000000.png").read_bytes()

    assert picture(look=render.Look(clouds=0)) == picture(look={"clouds": 0}) != picture()
    dark = picture(look={"exposure": -2}, randomize=False)
    assert picture(randomize={"exposure": (-2, -2)}) == dark
