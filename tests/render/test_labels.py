"""Instances and classes, against an independent tracer and against the geoms' own numbers."""

import dataclasses
import json
import pickle

import pytest
import trimesh

from tests.render.furnished import CLASS_OF, THING_OF, camera, frame, room, traced
from tests.scene.oracles import placed
from track_gen import sim
from track_gen.render import BACKGROUND, Classes, Link, Rig, RigGeom
from track_gen.scene import BoxGeom, Cones, Mesh, MeshGeom, Model, Part, PlaneGeom, Walls, WarpScene

LABELS = "instances", "classes"
CUBE = trimesh.creation.box()


def cube(label, name="cube", **classes):
    numbered = {number: word for word, number in classes.items()}
    part = Part(name, Mesh(CUBE.vertices, CUBE.faces), label=label)
    return Model([part], classes=numbered, name=name)


def shown(*models, **options):
    """The class that each model has, in a world of its own."""
    scene = WarpScene(len(models), "cpu").add(MeshGeom(models, range(len(models) + 1)))
    renderer = camera(scene, "classes", **options)
    return [int(frame(renderer, view)["classes"].min()) for view in range(len(models))]


@pytest.mark.parametrize("split", [False, True])
def test_each_pixel_has_the_thing_and_class_that_an_independent_tracer_finds(
    split, device, tmp_path
):
    path = room(tmp_path / "room.glb")
    geom = MeshGeom.from_parts(path) if split else MeshGeom(path)
    renderer = camera(WarpScene(1, device).add(geom), LABELS, classes=Classes.of(path))
    images, names = frame(renderer), traced(path)[1]
    things = [renderer.instance(value) for value in images["instances"]]
    expected = names if split else [THING_OF.get(name, name) for name in names]
    assert [thing.name if thing else "" for thing in things] == list(expected)
    classes = [CLASS_OF.get(name) for name in names]
    assert [renderer.classes.names.get(number) for number in images["classes"]] == classes
    assert [thing and thing.label for thing in things] == classes
    assert len(set(images["instances"])) == len(set(expected))


@pytest.mark.parametrize("kind", ["car", "drone"])
def test_a_course_has_the_same_numbers_in_every_scene(kind):
    lens = {"output": ("segmentation", *LABELS), "fov": 120}
    if kind == "car":
        env = sim.CarEnv(num_envs=2, parts=[Cones(), Walls()], camera=lens, device="cpu")
    else:
        env = sim.DroneEnv(num_envs=2, camera=lens, device="cpu")
    env.reset()
    old, instances, classes = (env.camera.images[name].numpy() for name in lens["output"])
    assert ((old == BACKGROUND) == (classes == BACKGROUND)).all()
    seen, numbers = old != BACKGROUND, set()
    for was, instance, number in set(zip(old[seen], instances[seen], classes[seen], strict=True)):
        geom, element = env.scene.geoms[was >> 24], int(was) & 0xFFFFFF
        expected = {
            "Cones": (4 + element % 2, element),
            "Frames": (6, element // 4 * 4),
            "Walls": (3, 0),
            "Road": (2, 0),
        }.get(type(geom).__name__, (1, 0))
        found = env.camera.renderer.instance(instance)
        assert (found.geom, number, found.element) == (geom, *expected)
        numbers.add(number)
    assert numbers >= ({3, 4, 5} if kind == "car" else {6})


def test_a_rig_in_the_overlay_is_one_instance_whose_links_keep_their_classes(device):
    rig = Rig([Link("body", cube("vehicle")), Link("load", cube("obstacle"), origin=(0, 0, 1))])
    overlay = WarpScene(1, device).add(RigGeom(rig, bases=placed((-2, 0, 0), (2, 0, 0))))
    renderer = camera(WarpScene(1, device).add(PlaneGeom()), LABELS, overlay=overlay)
    images = frame(renderer)
    pairs = set(zip(images["instances"], images["classes"], strict=True)) - {(BACKGROUND,) * 2}
    found = sorted((renderer.instance(value).name, number) for value, number in pairs)
    assert found == [("plane[0]", 1), ("rig[0]", 7), ("rig[0]", 8), ("rig[1]", 7), ("rig[1]", 8)]


def test_the_scenes_of_an_env_keep_their_labels_as_they_are_dealt_and_pickled():
    walls = Mesh(6 * CUBE.vertices, CUBE.faces[:, ::-1])
    rooms = [Model([Part(f"{name} walls", walls, label=name)]) for name in ("barn", "shed")]
    lens = {"output": LABELS, "classes": Classes(["shed", "barn"])}
    env = pickle.loads(pickle.dumps(sim.SceneEnv(rooms, 2, camera=lens, device="cpu")))
    for dealt in [0, 1], [1, 1]:
        env.reset(courses=dealt)
        instances, classes = (env.camera.images[name].numpy()[:, 0, 0] for name in LABELS)
        assert classes.tolist() == [1 - k for k in dealt]
        names = [env.camera.renderer.instance(value).name for value in instances]
        assert names == [rooms[k].parts[0].name for k in dealt]


def test_the_numbers_of_files_are_kept_or_their_conflict_is_named():
    a, b = cube("sofa", "a", sofa=2, bed=7), cube("lamp", "b", bed=7, lamp=30)
    assert shown(a, b) == [2, 30]
    names = Classes.of(a, b, cube("vase")).names
    assert [names[n] for n in (1, 2, 31, 32, 33)] == ["ground", "sofa", "obstacle", "road", "vase"]
    for other in cube("bed", "c", bed=8), cube("desk", "c", desk=7):
        with pytest.raises(ValueError, match=r"conflict: a has 'bed' as 7, and c has '\w+' as"):
            shown(a, other)
        assert shown(a, other, classes=["bed", "desk", "sofa"]) == [
            2,
            other.classes.get(7) == "desk",
        ]


def test_a_class_is_never_numbered_by_chance_but_can_be_remapped():
    models = cube("sofa"), cube("gate"), cube(None)
    with pytest.raises(ValueError, match=r"'mesh'> has the unknown class 'sofa'.*Classes.of"):
        shown(*models)
    assert shown(*models, classes=Classes(remap={"sofa": "obstacle"})) == [7, 6, 0]
    binary = Classes({5: "other", 9: "gate"}, {"*": "other"})
    stored = json.loads(json.dumps(dataclasses.asdict(binary)))
    assert shown(*models, classes=stored) == [5, 9, 5]
    assert shown(*models, classes=Classes(geoms={"mesh": "vehicle"})) == [8, 8, 8]


def test_labels_follow_new_geoms_and_new_meshes(device):
    scene = WarpScene(1, device).add(geom := MeshGeom(cube("gate")))
    renderer = camera(scene, LABELS)
    assert set(frame(renderer)["classes"]) == {6, BACKGROUND}
    geom.update(meshes=cube("vehicle", "van"))
    scene.add(PlaneGeom())
    images = frame(renderer)
    assert set(images["classes"]) == {1, 8, BACKGROUND}
    assert renderer.instance(images["instances"].min()) == (geom, 0, "van", "vehicle")
    geom.update(meshes=cube("sofa", sofa=2))
    with pytest.raises(ValueError, match="conflict: the renderer has 'road' as 2"):
        renderer.render()
    geom.update(meshes=cube("obstacle"))
    assert set(frame(renderer)["classes"]) == {1, 7, BACKGROUND}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda s: camera(s, "depth", classes=Classes()), "classes needs 'classes' in output"),
        (lambda s: camera(s, "classes").instance(0), "needs 'instances' in output"),
        (lambda s: camera(s, "instances").instance(5 << 24), "id of no instance"),
        (lambda s: camera(s, "classes", classes={"geoms": {"bux": "gate"}}), "mean 'box'"),
        (lambda s: Classes(remap={"sofa": "obstacles"}), r"remap\['sofa'\].*mean 'obstacle'"),
        (lambda s: Classes(["a", "a"]), "each name and number once; got 'a' as 1"),
        (lambda s: Classes({-1: "a"}), "numbers from 0 to"),
    ],
)
def test_a_mistake_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make(WarpScene(1, "cpu").add(BoxGeom([1, 1, 1])))
