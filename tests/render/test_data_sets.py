import json
import shutil
import tracemalloc
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
import trimesh
from pycocotools import mask as rle
from pycocotools.coco import COCO

from track_gen import io, render
from track_gen._src.io.dataset.folder import Folder
from track_gen._src.io.inputs import Inputs
from track_gen.cli import main
from track_gen.settings import preset

SAMPLE = Path(__file__).parents[1] / "samples/dataset-v1"
QUICK = ["--size", "48x36", "--fidelity", "low", "--samples", "1"]
GATES = ["--preset", "drone-arena", "-n", "7", "--per-course", "2", *QUICK, "--noise", "read=0.01"]
SMALL = {"lens": render.Lens.from_fov(48, 36, 100), "fidelity": "low", "samples": 1}


def command(out, *arguments):
    return main(["render", "--out", str(out), *map(str, arguments)])


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def beside(folder, image, kind):
    path = folder / image["file_name"].replace(".png", f".{kind}")
    return np.load(path) if kind.endswith("npy") else cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def audit(folder):
    """All that the files say of each other, by pycocotools and OpenCV."""
    coco, about = (
        COCO(folder / "annotations.json"),
        json.loads((folder / "dataset.json").read_text()),
    )
    assert about["version"] == 1 and sorted(coco.imgs) == list(range(about["count"]))
    assert sorted(coco.anns) == list(range(1, len(coco.anns) + 1))
    lens = about["lens"]
    project = cv2.fisheye.projectPoints if lens["model"] == "fisheye" else cv2.projectPoints
    for image in coco.imgs.values():
        rgb = cv2.imread(str(folder / image["file_name"]))
        assert rgb.shape == (lens["height"], lens["width"], 3)
        pose = np.array(image["extrinsics"])
        own = render.to_extrinsics(image["position"], image["orientation"])[0]
        np.testing.assert_allclose(pose, own, atol=1e-4)
        classes, instances = (beside(folder, image, k) for k in ("classes.png", "instances.png"))
        depth = beside(folder, image, "depth.npy")
        np.testing.assert_array_equal(classes == about["background"], np.isinf(depth))
        assert instances.max() == len(coco.imgToAnns[image["id"]])
        for found in coco.imgToAnns[image["id"]]:
            mask = coco.annToMask(found).astype(bool)
            np.testing.assert_array_equal(mask, instances == found["instance"])
            assert rle.toBbox(coco.annToRLE(found)).tolist() == found["bbox"]
            assert found["area"] == mask.sum() and {*classes[mask]} == {found["category_id"]}
            name = coco.cats[found["category_id"]]["name"]
            assert about["classes"]["names"][str(found["category_id"])] == name
            if "corners" in found:
                camera = np.array(lens["intrinsics"]), np.array(lens["distortion"])
                turn, keypoints = (
                    cv2.Rodrigues(pose[:3, :3])[0],
                    np.reshape(found["keypoints"], (4, 3)),
                )
                pixels = project(np.array([found["corners"]]), turn, pose[:3, 3].copy(), *camera)[0]
                shown = keypoints[:, 2] > 0
                expected = pixels.reshape(4, 2)[shown] + 0.5
                np.testing.assert_allclose(keypoints[shown, :2], expected, atol=0.02)
                assert found["num_keypoints"] == shown.sum()
    return coco, render.Lens(**lens)


pytestmark = pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")


def test_gate_corners_lie_on_the_gates_that_are_drawn(tmp_path):
    options = ["--preset", "drone-race", "-n", 12, "--per-course", 4, *QUICK, "--size", "200x150"]
    assert command(tmp_path, *options, "--fisheye", "--fov", 150, "--blur-way", 0.2) == 0
    (coco, lens), counts = audit(tmp_path), [0, 0, 0]
    for found in (found for found in coco.anns.values() if "corners" in found):
        image, corners = coco.imgs[found["image_id"]], np.array(found["corners"])
        eye, (top_left, top_right, _, bottom_left) = np.array(image["position"]), corners
        assert np.cross(bottom_left - top_left, top_right - top_left) @ (eye - top_left) > 0
        assert top_left[2] >= bottom_left[2]
        depth = beside(tmp_path, image, "depth.npy")
        for corner, (x, y, visibility) in zip(corners, np.reshape(found["keypoints"], (4, 3))):  # noqa: B905
            counts[int(visibility)] += 1
            near = np.s_[max(int(y) - 1, 0) : int(y) + 2, max(int(x) - 1, 0) : int(x) + 2]
            away = np.linalg.norm(corner - eye)
            if visibility == 2 and away < 8:
                cloud = lens.unproject(depth=depth, extrinsics=image["extrinsics"])[near]
                assert (
                    np.nanmin(np.linalg.norm(cloud - corner, axis=-1))
                    < 0.15 + 2 * away / lens.focal[0]
                )
            elif visibility == 1:
                assert depth[near].min() < away
    assert min(counts) > 0 and counts[2] > 100
    assert len({coco.imgs[k]["course_name"] for k in coco.imgs}) == 3


def test_a_box_in_front_of_a_corner_hides_it(tmp_path):
    gate = io.GateCourse(
        position=np.array([[0, 0, 3.0]]), forward=np.eye(3)[:1], half_size=np.ones(1)
    )
    hidden = replace(gate, obstacles=np.array([[-1.5, 0.5, 3.5, 0.1, 0.1, 0.1, 0]]))
    done = render.write_data_set([hidden], 1, tmp_path, jitter=0, **SMALL)
    found = json.loads(done.coco.read_text())["annotations"][0]
    assert found["keypoints"][2::3] == [1, 2, 2, 2] and not found["from_behind"]
    square = [[-0.1, 1, 4], [-0.1, -1, 4], [-0.1, -1, 2], [-0.1, 1, 2]]
    np.testing.assert_allclose(found["corners"], square, atol=1e-5)


def test_cameras_stand_on_the_roads_of_files_and_see_their_cones(tmp_path):
    io.generate(preset("formula-student"), 2, "centerline", tmp_path / "roads")
    files = sorted((tmp_path / "roads").glob("*.csv"))
    options = ["--edges", "cones", "--height", 1, "--least-pixels", 1, "--size", "96x72"]
    assert (
        command(tmp_path / "set", "--courses", *files, "-n", 6, "--per-course", 2, *QUICK, *options)
        == 0
    )
    coco, _ = audit(tmp_path / "set")
    assert [image["course"] for image in coco.imgs.values()] == [0, 0, 1, 1, 0, 0]
    for image in coco.imgs.values():
        [road] = io.read(files[image["course"]])
        nearest = np.linalg.norm(road.center - image["position"], axis=1).argmin()
        assert np.linalg.norm((road.center[nearest] - image["position"])[:2]) < road.width / 2
        assert image["position"][2] == pytest.approx(1)
        onward = np.roll(road.center, -1, 0)[nearest] - road.center[nearest]
        assert np.dot(image["extrinsics"][2][:3], onward) > 0.5 * np.linalg.norm(onward)
    seen = {coco.cats[found["category_id"]]["name"] for found in coco.anns.values()}
    assert seen == {"left_cone", "right_cone"}


@pytest.mark.parametrize("views", ["inside", "around"])
def test_a_model_is_seen_from_inside_or_from_around(tmp_path, views):
    scene = trimesh.Scene(
        {"hall": trimesh.creation.box([8, 3, 6]), "crate": trimesh.creation.box()}
    )
    scene.export(tmp_path / "hall.glb")
    assert (
        command(
            tmp_path / "set", "--model", tmp_path / "hall.glb", "--views", views, "-n", 5, *QUICK
        )
        == 0
    )
    coco, _ = audit(tmp_path / "set")
    inside = [(np.abs(image["position"]) < [4, 3, 1.5]).all() for image in coco.imgs.values()]
    assert inside == [views == "inside"] * 5
    names = {found["name"] for found in coco.anns.values()}
    assert names == ({"hall", "crate"} if views == "inside" else {"hall"})


def test_each_picture_has_its_own_look_unless_that_is_turned_off(tmp_path):
    gate = io.GateCourse(
        position=np.array([[0, 0, 3.0]]), forward=np.eye(3)[:1], half_size=np.ones(1)
    )
    for randomize in True, False:
        options = SMALL | {"fidelity": "medium", "jitter": 0, "randomize": randomize}
        render.write_data_set([gate], 2, tmp_path, force=True, **options)
        first, second = (path.read_bytes() for path in sorted(tmp_path.glob("*/*/??????.png")))
        assert (first != second) == randomize


def test_the_stored_sample_reads_as_a_new_set_does(tmp_path):
    audit(SAMPLE)
    assert command(tmp_path, *GATES) == 0
    for name in "dataset.json", "annotations.json":
        old, new = (json.loads((folder / name).read_text()) for folder in (SAMPLE, tmp_path))
        assert old.keys() <= new.keys()
    for kind in "images", "annotations", "categories":
        assert old[kind][0].keys() <= new[kind][0].keys()


@pytest.mark.parametrize("replacing", [False, True])
def test_a_run_that_is_killed_at_any_rename_resumes_to_the_same_bytes(
    tmp_path, replacing, capsys, monkeypatch
):
    out, arguments = tmp_path / "out", [*GATES, "-n", 3, *["--force"] * replacing]
    if replacing:
        assert command(out, *GATES, "--seed", 3) == 0
    killed, rename = [], Path.replace

    def keep_what_a_kill_leaves(path, target):
        if out in path.parents:
            killed.append(shutil.copytree(out, tmp_path / str(len(killed))))
        return rename(path, target)

    monkeypatch.setattr(Path, "replace", keep_what_a_kill_leaves)
    assert command(out, *arguments) == 0
    whole = contents(out)
    assert (len(killed), len(whole)) == (6, 16)
    for folder in killed:
        left = {name: data for name, data in contents(folder).items() if ".trackgen-" not in name}
        if b"lens" in left.pop("unfinished.json", b""):
            assert left.items() <= whole.items()
        assert command(folder, *arguments) == 0
        assert contents(folder) == whole
    assert "of which 2 were there already" in capsys.readouterr().out


def test_only_a_data_sets_own_files_are_replaced(tmp_path, capsys):
    assert command(tmp_path, *GATES) == 0
    (tmp_path / "frames/00003/notes.txt").write_text("mine")
    before = contents(tmp_path)
    assert command(tmp_path, *GATES, "--jitter", 2) == 2
    assert "its jitter is 1.0, not 2.0" in capsys.readouterr().err
    assert command(tmp_path, *GATES, "--force", "--look", "clouds=0") == 2
    assert contents(tmp_path) == before
    assert command(tmp_path, *GATES, "--force", "-n", 1, "--images", "none") == 0
    kept = ["frames/00000/000000.png", "frames/00000/labels.json", "frames/00003/notes.txt"]
    assert sorted(contents(tmp_path)) == ["annotations.json", "dataset.json", *kept]
    (tmp_path / "dataset.json").write_text("{}")
    assert command(tmp_path, *GATES, "--force") == 2
    assert "is not a data set's, as the format in dataset.json" in capsys.readouterr().err
    (tmp_path / "dataset.json").write_text('{\n"count": 7,\n}')
    assert command(tmp_path, *GATES) == 2
    message = capsys.readouterr().err
    assert "its dataset.json is damaged (" in message and "line " in message


def test_a_damaged_shard_is_named_and_rendered_again_once_it_is_gone(tmp_path, capsys):
    assert command(tmp_path, *GATES) == 0
    whole = contents(tmp_path)
    (tmp_path / "frames/00002/labels.json").write_text('{"images": [{')
    assert command(tmp_path, *GATES) == 2
    assert "00002/labels.json is damaged" in capsys.readouterr().err
    shutil.rmtree(tmp_path / "frames/00002")
    assert command(tmp_path, *GATES) == 0 and contents(tmp_path) == whole


def test_joining_the_labels_holds_one_shard_at_a_time(tmp_path):
    labels = {"images": [{"id": 0}], "annotations": [{"name": "x" * 50_000}] * 4}
    folder = Folder(tmp_path, {}, False, Inputs([]))
    for shard in range(30):
        folder.add({f"{shard:05d}/labels.json": json.dumps(labels).encode()})
    tracemalloc.start()
    count, peak = folder.finish(30, []), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 120 and peak < (tmp_path / "annotations.json").stat().st_size / 3


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--size 640", "--size must be like"),
        ("--size 99999x99999", "GB"),
        ("--fov 200", "fov must be"),
        ("--fov 90 --intrinsics 1,1,1,1", "give one"),
        ("--fisheye --distortion 1,2", "4 numbers"),
        ("--images dept", "depth"),
        ("--images none --noise depth=0.1", "noise acts on 'depth'"),
        ("--images none --noise stereo=0.1", "so images must include it"),
        ("--size 320x240 --intrinsics 560,560,640,480", "about 1281 x 961"),
        ("--intrinsics 560,560,637,478", "got the size 640 x 480"),
        ("--remap gates=obstacle", "did you mean 'gate'"),
        ("--remap *=other", "needs --classes"),
        ("--look cloud=1", "clouds"),
        ("--preset drone-arena --edges cones", "edges has no effect"),
        ("--views inside", "views has no effect"),
        ("--preset drone-arena --set gate_width=0", "gates with a size"),
        ("--preset club --courses a.csv", "give one"),
        ("--model nowhere.glb", "nowhere.glb"),
        ("--width 640", "--size"),
        ("--num-envs 3", "--per-course"),
        ("-n 2000000000", "GB"),
    ],
)
def test_a_mistake_is_one_line_and_leaves_nothing(tmp_path, capsys, arguments, words):
    assert command(tmp_path / "out", *arguments.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert words in line and not list(tmp_path.iterdir())
