"""Open roads in cones: Formula Student's acceleration and skidpad, to the rules' dimensions."""

import numpy as np
import pytest
import shapely
import yaml

from tests import roads3d
from tests.io.shapes import bean, read_one
from track_gen import io, sim

FORMATS = "fsds", "eufs", "fssim", "pacsim"


def lane(*places):
    return np.add.outer(places, [1.5j, -1.5j]).ravel()


def acceleration():
    """75 m between the big orange cones, and 100 m in which to stop. Places are complex."""
    timed, big = np.arange(5.0, 71, 5), lane(-0.25, 0.25, 74.75, 75.25)
    stop = np.r_[lane(*np.arange(80.0, 176, 5)), 175 + 0.5j, 175 - 0.5j]
    return {"blue": timed + 1.5j, "yellow": timed - 1.5j, "big": big, "small": stop}, -2.0


def skidpad():
    ring = -1j * np.exp(2j * np.pi * np.arange(16) / 16)
    inner, outer = 9.125j + 7.625 * ring, 9.125j + 10.625 * ring[2:-1]
    return {
        "blue": np.r_[inner, outer.conj()],
        "yellow": np.r_[inner.conj(), outer],
        "big": np.add.outer([-1.3, 1.3], [1.8j, -1.8j]).ravel(),
        "small": np.r_[lane(-15, -11, 11, 15, 20, 25), 25 + 0.5j, 25 - 0.5j],
    }, -15.0


def file_of(event, format, seed, noise=0.0):
    """Its text, in no order, and the function that takes a road back to the event's own frame."""
    (cones, start), random = event, np.random.default_rng(seed)
    yaw, origin = random.uniform(-3, 3), complex(*random.uniform(-50, 50, 2))
    turn = np.exp(1j * yaw)
    if format == "fsds":
        turn, origin = 1, -start

    def listed(name):
        places = random.permutation(cones[name]) * turn + origin
        return (
            np.c_[places.real, places.imag] + random.normal(0, noise, (len(places), 2))
        ).tolist()

    def back(points):
        return (points @ [1, 1j, 0] - origin) / turn

    x, y = float((start * turn + origin).real), float((start * turn + origin).imag)
    if format == "fssim":
        keys = "cones_left", "cones_right", "cones_orange_big", "cones_orange"
        tree = dict(zip(keys, map(listed, cones), strict=True))
        return yaml.safe_dump(tree | {"starting_pose_front_wing": [x, y, yaw]}), back
    if format == "pacsim":
        classes = "blue", "yellow", "big-orange", "small-orange"
        blue, yellow, big, small = (
            [{"position": [*place, 0], "class": word} for place in listed(name)]
            for name, word in zip(cones, classes, strict=True)
        )
        track = {"left": blue, "right": yellow, "unknown": big + small}
        if seed % 2:
            track = {"left": [], "right": [], "unknown": blue + yellow + big + small}
        track["start"] = {"position": [x, y, 0], "orientation": [0, 0, yaw]}
        return yaml.safe_dump({"track": track | {"lanesFirstWithLastConnected": False}}), back
    tags = zip(cones, ("blue", "yellow", "big_orange", "orange"), strict=True)
    rows = [f"{tag},{a},{b},0,0.01,0.01,0" for name, tag in tags for a, b in listed(name)]
    header = [
        "tag,x,y,direction,x_variance,y_variance,xy_covariance",
        f"car_start,{x},{y},{yaw},0,0,0",
    ]
    return "\n".join([*header * (format == "eufs"), *random.permutation(rows)]), back


@pytest.mark.parametrize(("seed", "noise"), [(0, 0.0), (1, 0.04)])
@pytest.mark.parametrize("format", FORMATS)
def test_acceleration_runs_from_the_car_to_the_end_of_the_stop_lane(tmp_path, format, seed, noise):
    text, back = file_of(acceleration(), format, seed, noise)
    road = read_one(tmp_path, text, "event")
    assert (road.format, road.valid, road.closed, road.crossings) == (format, True, False, 0)
    assert back(road.center[[0, -1]]) == pytest.approx([-2, 175], abs=1e-6 + 5 * noise)
    assert back(road.left).imag == pytest.approx(1.5, abs=1e-6 + 5 * noise)
    assert back(road.right).imag == pytest.approx(-1.5, abs=1e-6 + 5 * noise)


@pytest.mark.parametrize(("seed", "noise"), [(0, 0.0), (1, 0.08)])
@pytest.mark.parametrize("format", FORMATS)
def test_a_skidpad_goes_twice_right_and_twice_left(tmp_path, format, seed, noise):
    text, back = file_of(skidpad(), format, seed, noise)
    road = read_one(tmp_path, text, "event")
    assert (road.valid, road.closed, road.bridges) == (True, False, ()) and road.crossings
    assert road.length == pytest.approx(40 + 4 * np.pi * 18.25, abs=0.1 + 10 * noise)
    assert road.min_width == pytest.approx(3, abs=0.005 + noise)
    line = back(road.center)
    assert line[[0, -1]] == pytest.approx([-15, 25], abs=0.01 + 4 * noise)
    heading = np.unwrap(np.angle(np.diff(line))) / np.pi
    assert (heading.min(), heading[-1]) == pytest.approx((-4, 0), abs=0.02)
    circling = line[(road.arclen[:-1] > 16) & (road.arclen[:-1] < road.length - 26)]
    radii = np.abs(circling.real + 1j * (np.abs(circling.imag) - 9.125))
    assert radii == pytest.approx(9.125, abs=0.01 + noise)


def test_without_a_start_the_colours_tell_the_way_into_a_skidpad(tmp_path):
    for seed in range(4):
        text, back = file_of(skidpad(), "eufs", seed)
        road = read_one(tmp_path, "\n".join(r for r in text.split("\n") if "car_start" not in r))
        assert back(road.center[[0, -1]]) == pytest.approx([-15, 25], abs=0.01)


@pytest.mark.parametrize("event", [acceleration, skidpad])
@pytest.mark.parametrize("format", FORMATS)
def test_an_event_keeps_all_its_cones_when_it_is_written(tmp_path, event, format):
    cones, start = event()
    road = read_one(tmp_path, file_of((cones, start), "eufs", 2)[0])
    (again,) = io.read(io.save(road, tmp_path / "again.yaml", format))
    assert again.valid and again.length == pytest.approx(road.length, abs=1e-3)
    own = again._file_cones
    for name, kept in zip(cones, (*own[:3], own.small_orange), strict=True):
        gaps = np.abs((kept @ [1, 1j, 0])[:, None] - (cones[name] - start))
        assert len(kept) == len(cones[name]) and gaps.min(0).max() < 1e-5


@pytest.mark.parametrize("format", ["centerline", "borders", "plan"])
def test_a_skidpad_is_refused_where_it_would_be_a_tangle(tmp_path, format):
    road = read_one(tmp_path, file_of(skidpad(), "fsds", 0)[0])
    with pytest.raises(io.FileError, match=f"{format} cannot hold a road that runs through itself"):
        io.save(road, tmp_path / "out", format)
    (again,) = io.read(io.save(road, tmp_path / "out.npz", "npz"), close=True)
    assert again.valid and again.crossings == road.crossings and "left it open" in again.notes[0]


def spiral():
    t = np.linspace(0, 3.5 * np.pi, 600)
    return np.c_[(12 + 1.2 * t) * np.cos(t), (12 + 1.2 * t) * np.sin(t)]


@pytest.mark.parametrize("line", [bean(400)[:300], roads3d.stage(150).center[:, :2], spiral()])
def test_an_open_road_comes_back_from_shuffled_cones(tmp_path, line):
    road = roads3d.ribbon(np.pad(line, ((0, 0), (0, 1))), 1.75, closed=False)
    (path,) = io.save(road, tmp_path / "cones.csv", "fsds")
    rows = np.random.default_rng(0).permutation(path.read_text().splitlines())
    again = read_one(tmp_path, "\n".join(rows))
    assert again.valid and not again.closed
    moved = (road.center - road.center[0]) @ [1, 1j, 0]
    moved *= abs(moved[1]) / moved[1]
    truth = shapely.LineString(np.c_[moved.real, moved.imag])
    assert truth.hausdorff_distance(shapely.LineString(again.center)) < 0.25
    assert again.center[0] == pytest.approx([0, 0, 0], abs=0.15)


def test_only_pacsim_can_say_that_ends_which_almost_meet_are_open(tmp_path):
    road = roads3d.ribbon(roads3d.banked_circle().center[:-12], 1.75, closed=False)
    with pytest.raises(io.FileError, match="eufs cannot say that a road is open"):
        io.save(road, tmp_path / "cones.csv", "eufs")
    (again,) = io.read(io.save(road, tmp_path / "cones.yaml", "pacsim"))
    assert again.valid and again.length == pytest.approx(road.length, abs=0.5) and not again.closed


def test_the_autopilot_drives_both_events_in_a_full_size_car(tmp_path):
    texts = [file_of(event(), "pacsim", 1, 0.04)[0] for event in (acceleration, skidpad)]
    roads = [read_one(tmp_path, text, f"{k}.yaml") for k, text in enumerate(texts)]
    assert roads[0].width < 3
    env = sim.CarEnv(io.batch_of(roads), new_courses=False, parts=[])
    pilot, driven = env.autopilot(), {}
    for _ in range(900):
        result = env.step(pilot.act())
        for e in np.flatnonzero(result.done.numpy()):
            driven.setdefault(e, (result.laps.numpy()[e], result.distance.numpy()[e]))
        if len(driven) == 2:
            break
    assert driven == {e: pytest.approx((1, road.length), abs=0.1) for e, road in enumerate(roads)}
