"""The skins of a course, in cameras and in meshes."""

from dataclasses import replace

import numpy as np
import pytest

from tests import roads3d
from tests.render.stills import frames
from track_gen import io, scene, settings
from track_gen.render import Look, Renderer, course_model, look_at

EVEN = {"sun_strength": 0, "ambient": 1, "ambient_color": (1, 1, 1)}
"""Whatever faces up then shows in its own colour."""
SMOOTH = EVEN | {"road_grain": 0, "prop_grain": 0, "barrier_grain": 0}


def pictures(world, eyes, targets, size=(64, 48), **options):
    options = {"fidelity": "medium", "scene_indices": [0] * len(eyes)} | options
    renderer = Renderer(world, *size, **options)
    renderer.set_cameras(eyes, look_at(eyes, targets))
    return frames(renderer)["rgb"].astype(float)


def colors_at(world, points, towards, **options):
    """Of each point, as seen from `towards` of it."""
    return pictures(world, points + towards, points, (1, 1), **options)[:, 0, 0] / 255


def is_like(colors, color, tolerance=0.06):
    return abs(colors - color).max(-1) < tolerance


def built(course, *parts):
    return scene.build_scene(io.batch_of([course]), parts)


def stadium(scale=1.0, step=0.1):
    """Two straights of 40 m and two bends of 4 m, from the middle of a straight. 2 m wide."""
    bend = 20 + 4 * np.exp(1j * np.arange(-np.pi / 2, np.pi / 2, step / 4))
    half = np.r_[np.arange(0, 20, step) - 4j, bend, np.arange(20, 0, -step) + 4j]
    line = np.r_[half, -half] * scale
    return roads3d.ribbon(np.c_[line.real, line.imag, 0 * line.real], scale)


def across(road, share):
    return road.left + share * (road.right - road.left)


@pytest.fixture(scope="module")
def race():
    batch = settings.preset("drone-race").with_values(num_envs=8).build().result
    return next(c for c in io.courses_of(batch) if c.valid and c.flag.any())


@pytest.mark.parametrize("scale", [0.01, 1, 60])
def test_lines_and_kerbs_lie_where_they_belong_at_any_scale(device, scale):
    road, look = stadium(scale), Look()
    world = scene.build_scene(io.batch_of([road], device=device), [scene.Road()])
    x = abs(road.center[:, 0]) / scale
    straight, bend = (x > 1) & (x < 17), x > 22

    def at(share):
        return colors_at(world, across(road, share), (0, 0, scale), look=SMOOTH)

    middle, inside, outside = at(0.5), at(0.034), at(0.966)
    assert is_like(middle[x > 0.2], look.road_color, 0.01).all()
    assert is_like(inside[straight], look.line_color, 0.01).all()
    assert is_like(outside[straight], look.line_color, 0.01).all()
    for paint in look.kerb_color, look.line_color:
        assert 0.35 < is_like(inside[bend], paint).mean() < 0.6
    marked = np.flatnonzero(~is_like(at(0.52), look.road_color))
    assert len(marked) and set(marked) <= {0, 1, len(x) - 1}, "there is one start line"


def test_a_gentle_corner_has_a_kerb_on_its_inside_alone():
    turn = np.linspace(0, 2 * np.pi, 500, endpoint=False)
    for way in 1, -1:
        road = roads3d.ribbon(np.c_[16 * np.cos(turn), way * 11 * np.sin(turn), 0 * turn], 1)
        world = built(road, scene.Road())
        left, right = (
            is_like(colors_at(world, across(road, share), (0, 0, 1), look=SMOOTH), Look.kerb_color)
            for share in (0.04, 0.96)
        )
        assert (left if way == 1 else right)[220:280].mean() > 0.3
        assert not (right if way == 1 else left).any() and not (left | right)[90:160].any()


@pytest.mark.parametrize("n", [4, 200])
def test_an_open_road_has_a_line_at_each_end_however_long_its_segments(n):
    road = roads3d.ribbon(np.linspace((0, 0, 0), (47, 0, 0), n), 1, closed=False)
    x = np.arange(-1.5, 48.5, 0.02)
    colors = colors_at(
        built(road, scene.Road()), np.c_[x, 0.03 + 0 * x, 0 * x], (0, 0, 1), look=SMOOTH
    )
    marked = x[~is_like(colors, Look.road_color)]
    assert (marked < 1).any() and (marked > 46).any() and (abs(marked - 23.5) > 22.5).all()


def test_a_loop_has_no_seam():
    road = roads3d.banked_circle(radius=7.3, n=90)
    model = course_model(built(road, scene.Road(), scene.Walls()))
    for part in model.parts:
        (mesh,) = part.meshes
        assert mesh.material.texture.wrap[0] == "repeat"
        on_top = np.unique(mesh.faces[np.ptp(mesh.uv[mesh.faces, 0], axis=1) > 0])
        _, place = np.unique(mesh.vertices[on_top], axis=0, return_inverse=True)
        phases = np.exp(2j * np.pi * mesh.uv[on_top, 0])
        one_of_each = np.zeros(place.max() + 1, complex)
        one_of_each[place] = phases
        assert len(one_of_each) < len(phases) and abs(phases - one_of_each[place]).max() < 1e-3


def test_cones_are_blue_on_the_left_and_yellow_on_the_right():
    turn = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    for way in 1, -1:
        road = roads3d.ribbon(np.c_[9 * np.cos(turn), way * 9 * np.sin(turn), 0 * turn], 1.5)
        world = built(road, scene.Cones(radius=0.1, height=0.3))
        vertices = world["cones"].triangles()[0].astype(float)
        tips = vertices[vertices[:, 2] > 0.29]
        tips = tips[(tips[:, 0] < 0) | (abs(tips[:, 1]) > 0.1)]
        is_left = (np.linalg.norm(tips[:, :2], axis=1) < 9) == (way == 1)
        top, band = (
            colors_at(world, tips - (0, 0, z), (0.3, 0, 0), look=SMOOTH) for z in (0.05, 0.15)
        )
        np.testing.assert_array_equal(top.argmax(1), np.where(is_left, 2, 0))
        assert band[is_left].min() > 0.8 and band[~is_left].max() < 0.25


def test_a_gate_shows_its_front_to_the_drone_and_has_chequered_corners(race):
    world = built(race, scene.Frames())
    gates = io.batch_of([race])
    bars = world["frames"]._bodies(0)["element"]
    own = np.flatnonzero(np.bincount(bars // 4) == 4)[1:]
    centre, forward, left = (
        getattr(gates, n).numpy()[own] for n in ("position", "forward", "left")
    )
    side = left - centre
    up = np.cross(forward, side)

    def at(y, z, way):
        spot = centre + y * side + z * up + way * 0.1 * 0.75 * forward
        return colors_at(world, spot, way * 0.1 * forward, look=SMOOTH)

    assert (at(1.1, 0.4, -1) @ (1, -1, -1) > 0.3).all(), "red"
    assert (at(1.1, 0.4, 1).max(1) < 0.3).all()
    for y, z in (1, 1), (1, -1), (-1, 1), (-1, -1):
        same, other = at(1.05 * y, 1.05 * z, -1), at(1.15 * y, 1.05 * z, -1)
        assert (abs(same - other).mean(1) > 0.55).all()
        assert at(1.02 * y, 1.02 * z, 1).min() > 0.7


def agree(ours, theirs):
    """Meshes have facets where cameras see round shapes, and their mip maps are square."""
    gaps = abs(ours - theirs).max(-1)
    assert ours.std((1, 2)).mean() > 15
    assert gaps.mean() < 3.5 and np.quantile(gaps, 0.95) < 12


@pytest.mark.parametrize(
    ("road", "edges"),
    [
        (stadium(0.02, 0.5), "walls"),
        (roads3d.figure_eight(10, n=160, bank=0.1), "walls"),
        (roads3d.stage(30, n=80, bank=0.1), "cones"),
    ],
    ids=["toy", "bridge", "stage"],
)
def test_an_exported_road_looks_like_the_road(tmp_path, road, edges):
    beside = across(road, 0.3)[len(road.center) // 8]
    boxes = np.r_[
        np.add(beside, (0, 0, 0.1 * road.width)), np.array([0.2, 0.1, 0.1]) * road.width, 0.4
    ]
    road = replace(road, obstacles=boxes[None])
    (path,) = io.save(road, tmp_path / "a.glb", "glb", edges=edges, ground="on")
    border = scene.Walls() if edges == "walls" else scene.Cones()
    world = built(road, scene.Road(), border, scene.Ground())
    stations = np.arange(0, len(road.center), len(road.center) // 8)
    targets = np.vstack([across(road, share)[stations] for share in (0.1, 0.9)])
    eyes = np.tile(road.center[stations], (2, 1)) + road.width * np.array([0.1, 0.05, 0.6])
    ours = pictures(world, eyes, targets, fov=50, samples=4)
    for model in path, course_model(world):
        loaded = scene.WarpScene().add(scene.MeshGeom(model, solid=False))
        agree(ours, pictures(loaded, eyes, targets, fov=50, samples=4))


def test_exported_gates_look_like_the_gates(tmp_path, race):
    (path,) = io.save(race, tmp_path / "a.glb", "glb", frame_thickness=0.3)
    world = built(race, scene.Frames(0.3))
    targets = np.tile(race.points, (2, 1))
    eyes = targets + np.repeat([(1.5, 1.2, 0.6), (-1.2, -1.5, -0.3)], len(race.points), 0)
    ours = pictures(world, eyes, targets)
    for model in path, course_model(world):
        agree(ours, pictures(scene.WarpScene().add(scene.MeshGeom(model)), eyes, targets))


def test_meshes_take_the_look_that_they_are_given():
    look = Look(**EVEN, ground="grass", ground_angle=30, ground_scale=0.7, grass_color="#c0a060")
    tilted = np.array([[0.6, -0.8, 0, 3], [0.8, 0.6, 0, 1], [0, 0, 1, -1], [0, 0, 0, 1]])
    world = scene.WarpScene().add(scene.PlaneGeom(poses=[tilted])).add(scene.SphereGeom([0.1]))
    model, view = course_model(world, look=look), ([(5, 5, 1)], [(5, 5, -1)])
    assert [part.name for part in model.parts] == ["plane"]
    theirs = pictures(scene.WarpScene().add(scene.MeshGeom(model, solid=False)), *view, look=look)
    ours = pictures(world, *view, look=look)
    assert abs(ours - theirs).mean() < 1 < ours.std((1, 2)).min()
    assert ours.mean((0, 1, 2)) == pytest.approx([0xC0, 0xA0, 0x60], abs=4)


def test_distance_neither_flickers_nor_washes_out_the_lines():
    road = roads3d.ribbon(np.linspace((0, 0, 0), (400, 0, 0), 200), 1, closed=False)
    world = built(road, scene.Road(), scene.Ground())
    eyes = np.array([(10, 0, 0.3), (10.02, 0, 0.3)])
    now, later = pictures(world, eyes, np.add(eyes, (1, 0, 0)), (128, 96), look=EVEN)
    assert abs(now - later)[49:56].max() <= 3
    assert now[54].min(-1).max() > 170, "at 3 m, from 0.3 m up, a line is still bright"


def test_skins_follow_a_course_that_is_made_anew():
    generator = settings.preset("default").with_values(num_envs=3).build()
    parts = [scene.Road(), scene.Walls(), scene.Ground()]
    world, eye = scene.build_scene(generator.result, parts), (0, 0, 1.5)

    def renderer():
        made = Renderer(world, fidelity="medium")
        made.set_cameras(eye, look_at(eye, (0, 0, 0)))
        return made

    before = frames(old := renderer())["rgb"]
    generator.generate(advance=True)
    for part in parts:
        part.refresh()
    after = frames(old)["rgb"]
    assert (after != before).mean() > 0.1
    np.testing.assert_array_equal(after, frames(renderer())["rgb"])
