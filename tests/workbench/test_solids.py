"""The solid scene, its slice and probe, and the contact lab."""

from pathlib import Path

import numpy as np
import polyscope as ps
import pytest
import shapely
import trimesh
from PIL import Image

from track_gen import recording
from workbench import palette
from workbench.model.probing.contact_lab import CLASSIC, Setup
from workbench.model.probing.rig import RigKnobs
from workbench.model.probing.shots import ShotKnobs
from workbench.tools.contact_lab import ContactLab
from workbench.tools.replaying import Replaying
from workbench.tools.slice import Slice
from workbench.tools.solid_probe import SolidProbe
from workbench.tools.solids import SolidScene
from workbench.view.lab_rig import LabRig


@pytest.fixture
def app(make_app):
    return make_app()


def road_of(batch, env):
    outer, inner = (batch[name][env, : batch.count[env], :2] for name in ("outer", "inner"))
    return shapely.Polygon(outer, [inner])


@pytest.mark.parametrize("preset", ["default", "club"])
def test_the_slice_and_the_probe_measure_to_the_borders(preset, app):
    cut, probe, solids = map(app.desk.the, (Slice, SolidProbe, SolidScene))
    app.bench.apply_preset(preset)
    solids.options.set("obstacles", 0)
    cut.shown = probe.shown = True
    app.desk.viewpoint.focus(3)
    app.settle()
    road, width = road_of(app.bench.batch, 3), cut.solid.width
    assert solids.shown and solids.mesh.shape is not None

    points = cut.plane.samples(cut.window, 200 * 200)[..., :2]
    on_road = shapely.contains_xy(road, points[..., 0], points[..., 1])
    expected = road.boundary.distance(shapely.points(points[on_road]))
    assert on_road.sum() > 1000 and cut.distances.min() < 0
    np.testing.assert_allclose(cut.distances[on_road], expected, atol=0.01 * width)

    found, place = probe.nearest, shapely.Point(probe.place[:2])
    assert found.what == "outer wall"
    assert found.distance == pytest.approx(road.exterior.distance(place), abs=0.01 * width)
    np.testing.assert_allclose(found.point + found.distance * found.normal, probe.place, atol=1e-4)
    probe.options.set("road", True)
    probe.options.set("z", 0.01 * width)
    app.settle()
    assert probe.nearest.what == "road"
    assert probe.nearest.distance == pytest.approx(0.01 * width, rel=1e-3)


def test_a_tilted_slice_follows_the_camera_and_leaves_nothing_behind(app):
    cut, viewpoint = app.desk.the(Slice), app.desk.viewpoint
    cut.shown = True
    cut.options.set("tilt", 90)
    viewpoint.focus(2)
    app.settle()
    viewpoint.look_from(top=False)
    app.settle()
    whole = cut.window
    np.testing.assert_allclose(cut.plane.samples(whole, 100)[..., 1], cut.place[1])
    viewpoint.follows = None
    viewpoint.camera.frame(*(cut.place + cut.offset + side for side in (-0.05, 0.05)))
    app.settle()
    assert cut.window[2] - cut.window[0] < 0.3 * (whole[2] - whole[0])
    cut.shown = False
    app.settle()
    assert not ps.has_surface_mesh("slice")


def test_scenery_and_what_is_wrong_with_it(app):
    probe, solids = app.desk.the(SolidProbe), app.desk.the(SolidScene)
    probe.shown = True
    trimesh.creation.box(bounds=[(-1, -1, 2), (1, 1, 3)]).export("roof.obj")
    Path("broken.obj").write_text("v 0 0 0\nv 1 one 0\n")
    for name, message in (("none.obj", "Cannot read the scenery"), ("broken.obj", "line 2")):
        solids.options.set("scenery", name)
        app.settle()
        assert message in solids.solids.problem and solids.mesh.shape is None
    solids.options.set("scenery", "roof.obj")
    for axis, value in zip("xyz", (0, 0, 2.25), strict=True):
        probe.options.set(axis, value)
    app.settle()
    assert probe.nearest.what == "scenery" and probe.nearest.distance == pytest.approx(-0.25)

    app.bench.set("relax_iters", 0)
    app.bench.wait()
    app.bench.select_next_invalid()
    app.settle()
    assert "is invalid" in solids.solids.problem and probe.solid is None


def outcomes(lab):
    return [shot.outcome for shot in lab.trial.shots]


def test_the_preset_is_played_saved_and_opened_again(app):
    desk, lab = app.desk, app.desk.the(ContactLab)
    app.key("l")
    app.settle()
    tunnels = "tunnels in step 9"
    assert outcomes(lab) == [tunnels, "stops at the surface", "stops 0.042 m short", tunnels]
    assert desk.timeline.playing and desk.timeline.speed == 0.1
    events = desk.timeline.recording.events("tunnelled")
    assert [(event.group, event.step) for event in events] == [("ball 1", 9), ("ball 4", 9)]
    wall = desk.the(LabRig).mesh.shape.vertices - app.bench.grid.offsets[lab.trial.setup.env]
    face = wall[wall[:, 2] > lab.trial.setup.origin[2] + 0.5, 0].min()
    stopped = desk.timeline.recording.groups["ball 2"]["position"][-1, 0, 0]
    assert stopped == pytest.approx(face - 0.02, abs=1e-5)

    app.click("lab/variant/1")
    app.click("lab/add")
    app.enter("step_rate/field", "50")
    app.settle()
    assert outcomes(lab)[4] == "tunnels in step 2" and not desk.timeline.playing
    app.enter("gap/field", "")
    app.settle()
    assert outcomes(lab)[4] == "stops at the surface"
    variants = lab.trial.setup.variants

    app.click("lab/save")
    app.enter("dialog/name", f"shots{recording.SUFFIX}")
    saved = recording.load(f"shots{recording.SUFFIX}")
    assert [group.time[1] for group in saved.groups.values()] == [1 / 240] * 4 + [1 / 50]
    app.click("lab/preset")
    app.settle()
    assert lab.trial.setup.variants == CLASSIC
    desk.files.open([Path(f"shots{recording.SUFFIX}")])
    while lab.trial is not None:
        desk.the(Replaying).advance(desk, 0)
        app.settle()
    assert tuple(options.values for options in lab.variants) == variants
    assert desk.the(LabRig).mesh.shape is not None

    saved.notes["contact_lab"]["env"] = 99
    assert Setup.of(saved) is None


def test_a_near_miss_a_bounce_and_a_shot_that_is_refused(app):
    lab = app.desk.the(ContactLab)
    lab.take_up(RigKnobs(target="gate frame", aim=0.4), (ShotKnobs(gap=None), ShotKnobs(gap=0.2)))
    app.settle()
    assert outcomes(lab)[0] == "flies free" and outcomes(lab)[1].startswith("goes on, at")
    lab.take_up(RigKnobs(target="gate frame"), (ShotKnobs(gap=None, restitution=0.5),))
    app.settle()
    assert outcomes(lab) == ["bounces, at 50% of its speed"]
    # The centre comes to rest just past the middle of a thick wall, which pushes it out behind.
    lab.take_up(RigKnobs(thickness=0.3), (ShotKnobs(gap=0, speed=29, step_rate=20),))
    app.settle()
    assert outcomes(lab) == ["tunnels in step 2"]
    lab.variants[0].set("speed", 0.01)
    app.settle()
    assert "raise the speed" in lab.task.problem


@pytest.mark.parametrize("preset", ["club", "drone-arena"])
def test_a_shot_at_the_course_itself(preset, app):
    lab = app.desk.the(ContactLab)
    app.bench.apply_preset(preset)
    app.settle()
    shots = (ShotKnobs(gap=gap, speed=200, step_rate=60) for gap in (0.2, None))
    lab.take_up(RigKnobs(target="course"), tuple(shots))
    app.settle()
    through, held = lab.trial.shots
    assert through.outcome == "tunnels in step 1" and held.blocked[1] and not held.tunnelled.any()
    if preset == "club":
        inside = shapely.contains_xy(
            road_of(app.bench.batch, lab.trial.setup.env),
            [shot.position[-1, :2] for shot in (through, held)],
        )
        assert inside.tolist() == [False, True]
        app.desk.the(SolidScene).options.set("walls", False)
        app.settle()
        assert outcomes(lab) == ["flies free"] * 2
        app.desk.the(SolidScene).options.set("walls", True)
        lab.take_up(RigKnobs(target="course", aim=0.4), (ShotKnobs(),))
        app.settle()
        assert len(lab.trial.recording.events("contact")) == 1  # sliding on is no further contact
    app.bench.reroll()
    app.settle()
    assert lab.trial is None and app.desk.viewpoint.follows == "selection"


@pytest.mark.window
def test_handles_are_dragged_and_a_tunnelling_step_is_red(open_window):
    window = open_window("--num-envs", 4, "--select", 1, "--focus", "--show", "slice,probe-3d")

    def part(name):
        return f"next(p for p in desk.all(object) if type(p).__name__ == {name!r})"

    def place(name):
        return np.array(window.ask(f"{part(name)}.place.tolist()"))

    pose, start = window.ask("camera.pose"), place("SolidProbe")
    goal = start + np.array([-20, -10, 0])
    window.drag(window.pixel_of(1, start), window.pixel_of(1, goal))
    np.testing.assert_allclose(place("SolidProbe"), goal, atol=1)
    start = place("Slice")
    x, y = window.pixel_of(1, start)
    window.drag((x, y), (x, y - 8))
    assert place("Slice")[2] > start[2] + 1 and (place("Slice")[:2] == start[:2]).all()
    assert window.ask("camera.pose") == pose and window.ask("bench.selected") == 1

    window.key("l")
    window.until("desk.timeline.recording is not None and not desk.timeline.playing")
    window.settle()
    window.ask("app.screenshot('shot.png')")
    picture = np.asarray(Image.open("shot.png")) / 255
    for ball, is_red in ((1, True), (2, False), (4, True)):
        path = window.ask(f"desk.timeline.recording.groups['ball {ball}']['position'][8:10, 0]")
        x, y = window.pixel_of(1, 0.7 * path[0] + 0.3 * path[1])
        assert (np.abs(picture[y, x] - palette.BAD).max() < 0.1) == is_red
