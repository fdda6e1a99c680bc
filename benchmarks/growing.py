"""The jobs of `benchmarks.growth`. Each takes a size, and returns its work, ready to be timed.

A job grows where a cost could most easily run away: in the points of one lap, say, and not in the
number of laps. Each runs in an empty folder of its own.
"""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import trimesh
from numpy.typing import NDArray

from benchmarks.flight_lines import slalom
from track_gen import edit, io, policy, recording, render, scene, sim
from track_gen.raceline import solver_for
from track_gen.settings import preset
from track_gen.venue import Venue

Call = Callable[[], object]
_HALL = "f1tenth-hall"


def _generation(name: str, envs: int = 8, **values: Any) -> Any:
    return preset(name).with_values(num_envs=envs, **values).build()


def _circuit(km: int, envs: int = 8, **values: Any) -> Any:
    lap = {"lap_length_range": (900 * km, 1100 * km), "N_max": 250 * km}
    return _generation("grand-prix", envs, **lap, **values)


def _venue(pillars: int) -> Call:
    """The hall grows with its pillars, which stand 8 m apart."""
    side = int(np.ceil(pillars**0.5))
    square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    spots = itertools.islice(itertools.product(range(1, side + 1), repeat=2), pillars)
    keep_out = [8 * np.array(spot) + 0.5 * square for spot in spots]
    return lambda: _generation(_HALL, 4, venue=Venue(8 * (side + 1) * square, keep_out))


def _winding(points: int) -> NDArray[np.complex128]:
    """A lap with a point about every 5 m, and a bend for every 25 of them."""
    turn = np.arange(points) * 2 * np.pi / points
    return np.asarray((0.75 * points + 20 * np.sin(points // 50 * turn)) * np.exp(1j * turn))


def _save_columns(path: str, header: str, *lines: NDArray[np.complex128]) -> str:
    columns = [part for line in lines for part in (line.real, line.imag)]
    np.savetxt(path, np.column_stack(columns), "%.3f", ",", header=header, comments="")
    return path


def _road(points: int) -> Any:
    widths = np.full(points, 5 + 5j)
    header = "x_m,y_m,w_tr_right_m,w_tr_left_m"
    return io.read(_save_columns("lap.csv", header, _winding(points), widths))[0]


def _noisy(line: NDArray[np.complex128], seed: int) -> NDArray[np.complex128]:
    return np.asarray(line + np.random.default_rng(seed).normal(0, 0.05, (len(line), 2)) @ [1, 1j])


def _survey(points: int) -> Call:
    middle = _winding(points)
    ahead = np.roll(middle, -1) - np.roll(middle, 1)
    left = 5j * ahead / abs(ahead)
    borders = _noisy(middle - left, 0), _noisy(middle + left, 1)
    return partial(io.read, _save_columns("survey.csv", "right_x,right_y,left_x,left_y", *borders))


def _measured_line(points: int) -> Call:
    widths, header = np.full(points, 5 + 5j), "x_m,y_m,w_tr_right_m,w_tr_left_m"
    return partial(io.read, _save_columns("lap.csv", header, _noisy(_winding(points), 0), widths))


def _relatives(points: int) -> Call:
    return io.settings_like([_road(points)], num_envs=4).build().generate


def _edits(points: int) -> Call:
    road = _road(points)
    x, y, _ = edit.measure(road, 100.0).position
    return lambda: edit.corners(edit.drag(road, 100.0, to=(x + 3, y), reach=80.0))


def _export(format: str, points: int) -> Call:
    return partial(io.save, [_road(points)], "out/", format, force=True)


def _road_scene(points: int) -> Call:
    track = _generation("figure-eight", 4, **_finer("figure-eight", points)).result
    return lambda: scene.build_scene(track, [scene.Walls(), scene.Road(), scene.Ground()])


def _finer(name: str, points: int) -> dict[str, Any]:
    lap = _generation(name, 4).result.length.numpy().mean()
    return {"spacing": float(lap / points), "N_max": 3 * points}


def _straight_on(observations: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.full((len(observations), 2), (0.0, 0.3), np.float32)


def _explanation(count: int) -> Call:
    evaluate = partial(policy.evaluate, _straight_on, _HALL, count=count, trace=True, line=False)
    return lambda: policy.explain(evaluate())


def _driving(env: Any, steps: int = 10, after: Call = lambda: None) -> Call:
    pilot = env.autopilot(line=False)

    def drive() -> None:
        for _ in range(steps):
            result = env.step(pilot.act())
            after()
            env.reset(result.done)

    return drive


def _renewing(env: Any) -> Call:
    still = np.zeros(env.vehicle.actions.shape, np.float32)
    return lambda: [(env.step(still), env.reset()) for _ in range(4)]


def _state(envs: int) -> Call:
    env, names = sim.CarEnv(_HALL, envs, lidar=True), map("{}.tgstate".format, itertools.count())

    def round_trip() -> None:
        env.get_state().save(name := next(names))
        env.set_state(name)

    return round_trip


def _recording(steps: int) -> Call:
    env, names = sim.CarEnv(_HALL, 1, num_agents=4), map("{}.tgrec".format, itertools.count())

    def record() -> None:
        recorder = recording.Recorder(env)
        _driving(env, steps, recorder.capture)()
        recorder.save(name := next(names))
        recording.load(name).events("collision")

    return record


def _task(envs: int) -> Call:
    room = trimesh.creation.box((8, 6, 3))
    room.invert()
    room.export("room.obj")
    env = sim.SceneEnv(["room.obj"], envs, scenario=sim.TargetFrame())
    return lambda: (env.reset(), env.step(env.autopilot().act()))


def _frame(views: int = 8, pixels: int = 4096, triangles: int = 20_000) -> Call:
    sections, side = round((triangles / 2) ** 0.5), round(pixels**0.5)
    torus = scene.MeshGeom(trimesh.creation.torus(2.0, 0.8, sections, sections), solid=False)
    turns = np.linspace(0, 2 * np.pi, views, endpoint=False)
    places = np.column_stack([3.5 * np.cos(turns), 3.5 * np.sin(turns), np.full(views, 2.0)])
    world = scene.WarpScene(1).add(torus)
    renderer = render.Renderer(world, side, side, scene_indices=np.zeros(views, int))
    renderer.set_cameras(places, render.look_at(places, (0, 0, 0)))
    return renderer.render


def _rig(links: int) -> Call:
    blade = scene.Mesh(np.array([(0, 0, 0), (0, 0.1, 0), (0, 0.1, 0.3)]), np.array([(0, 1, 2)]))
    chain = [render.Link("0", blade, origin=(6, 0, 0))]
    chain += [
        render.Link(str(k), blade, parent=str(k - 1), joint="revolute", origin=(0, 0.1, 0))
        for k in range(1, links)
    ]

    def pose_and_draw() -> None:
        geom = render.RigGeom(render.Rig(chain), scene_offsets=[0, 1])
        floor, overlay = scene.WarpScene(1).add(scene.PlaneGeom()), scene.WarpScene(1).add(geom)
        renderer = render.Renderer(floor, overlay=overlay, output=("rgb", "flow"))
        geom.update(coordinates=np.full((1, links - 1), 0.01))
        renderer.render()

    return pose_and_draw


def _model(parts: int) -> Call:
    boxes = trimesh.Scene()
    for k in range(parts):
        boxes.add_geometry(trimesh.creation.box().apply_translation((2 * k, 0, 0)), str(k))
    boxes.export("boxes.glb")
    return lambda: scene.WarpScene(1).add(scene.MeshGeom(scene.load_model("boxes.glb")))


def _data_set(pictures: int) -> Call:
    lens, names = render.Lens.from_fov(160, 120, 100), map(str, itertools.count())
    write = partial(render.write_data_set, preset("drone-arena"), pictures, lens=lens)
    return lambda: write(next(names))


JOBS: dict[str, tuple[Callable[[int], Call], int, str]] = {
    "Circuits under rules": (lambda n: _circuit(n, 32).generate, 2, "km a lap"),
    "A venue's first tracks": (_venue, 25, "pillars"),
    "Relatives of a track": (_relatives, 500, "points"),
    "Drone races": (lambda n: _generation("drone-race", n).generate, 16, "courses"),
    "Bridged roads": (
        lambda n: _generation("figure-eight", **_finer("figure-eight", n)).generate,
        300,
        "points",
    ),
    "Their scenes": (_road_scene, 300, "points"),
    "A drag of a road, and its corners": (_edits, 1000, "points"),
    "Racing lines on roads": (lambda n: solver_for(_circuit(n, 4).result).solve, 2, "km a lap"),
    "A racing line through gates": (lambda n: solver_for(slalom(n)).solve, 16, "gates"),
    "Reading a survey": (_survey, 500, "points"),
    "Reading a noisy centerline": (_measured_line, 500, "points"),
    "Writing `opendrive`": (partial(_export, "opendrive"), 500, "points"),
    "Writing a textured `glb`": (partial(_export, "glb"), 500, "points"),
    "Evaluating a policy, and explaining it": (_explanation, 32, "courses"),
    "Searching for hard courses": (
        lambda n: partial(policy.hardest, _straight_on, _HALL, n),
        8,
        "courses",
    ),
    "A curriculum's resets": (
        lambda n: _renewing(sim.CarEnv(_HALL, n, curriculum=True)),
        16,
        "envs",
    ),
    "Courses made ahead": (lambda n: _renewing(sim.CarEnv(_HALL, n, courses_ahead=2)), 16, "envs"),
    "Saving and restoring a state": (_state, 32, "envs"),
    "Recording a race, and loading it": (_recording, 100, "steps"),
    "Races with lidars": (
        lambda n: _driving(sim.CarEnv("f1tenth", 16, num_agents=n, lidar=True)),
        3,
        "agents a course",
    ),
    "The task `TargetFrame`": (_task, 8, "envs"),
    "A frame, by views": (lambda n: _frame(views=n), 8, "views"),
    "A frame, by pixels": (lambda n: _frame(pixels=n), 4096, "pixels a view"),
    "A frame, by triangles": (lambda n: _frame(triangles=n), 20_000, "triangles"),
    "Building and drawing a rig": (_rig, 100, "links"),
    "Loading a model into a scene": (_model, 200, "parts"),
    "Writing a data set": (_data_set, 8, "pictures"),
}
"""Each one's job, its smaller size, and what that counts."""
