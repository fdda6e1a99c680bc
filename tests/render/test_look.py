"""The knobs of a look, and their random draws."""

import dataclasses
import json

import numpy as np
import pytest
import warp as wp
from scipy import stats

from tests import roads3d
from tests.render.stills import balls, frames, linear
from track_gen import io, scene
from track_gen.exec import CaptureError
from track_gen.render import FIDELITIES, Look, Renderer, look_at

NUMBERS = {
    "haze": 20,
    "sun_azimuth": 200,
    "sun_elevation": 15,
    "occlusion_reach": 1,
    "ground_angle": 30,
}


def other_value(knob):
    if knob.kind == "choice":
        return "floor"
    if knob.kind == "color":
        return tuple(1 - 0.7 * part for part in knob.default)
    return NUMBERS.get(knob.name, 0.3 * knob.default - (knob.name == "exposure"))


@pytest.fixture(scope="module")
def showrooms():
    """Scenes with their cameras' places and targets, which between them show everything."""
    turn = np.linspace(0, 2 * np.pi, 90, endpoint=False)
    road = roads3d.ribbon(np.c_[6 * np.cos(turn), 4 * np.sin(turn), 0 * turn], 1)
    parts = [scene.Road(), scene.Walls(0.2), scene.Cones(radius=0.3), scene.Ground()]
    parts.append(scene.Obstacles(3, gap=0.5))
    plate = scene.Part("plate", (scene.Mesh([(0, 0, 1), (2, 0, 1), (0, 2, 1)], [(0, 1, 2)]),))
    lamp = scene.MeshGeom(scene.Model((plate,), (scene.Light(position=(0, 0, 2)),)), solid=False)
    track = scene.build_scene(io.batch_of([road]), parts, scenery=[lamp])
    gates = io.GateCourse(
        position=np.array([(0, y, 1.0) for y in (0, 2, 4)]),
        forward=np.array([(x, 0, 0.0) for x in (1, 1, -1)]),
        half_size=np.full(3, 0.6),
    )
    hall = scene.build_scene(io.batch_of([gates]), [scene.Frames(0.3), scene.Ground()])
    return (track, (11, 0, 4), (3, 0, 1)), (hall, (-4, 2, 1), (0, 2, 1))


@pytest.mark.parametrize("fidelity", FIDELITIES)
def test_each_knob_acts_at_once_or_is_refused(showrooms, fidelity):
    renderers = [Renderer(world, 48, 36, fidelity=fidelity) for world, _, _ in showrooms]
    for renderer, (_, eye, target) in zip(renderers, showrooms, strict=True):
        renderer.set_cameras(eye, look_at(eye, target))

    def shown():
        return np.vstack([frames(renderer)["rgb"] for renderer in renderers])

    usual, refused = shown(), set()
    for name, knob in Look.declared().items():
        try:
            for renderer in renderers:
                setattr(renderer.look, name, other_value(knob))
        except ValueError as error:
            assert f"{name} has no effect with fidelity='{fidelity}'" in str(error)
            refused.add(name)
        assert (shown() == usual).all() == (name in refused), name
        for renderer in renderers:
            renderer.look = None
    finest = {"occlusion", "occlusion_reach"}
    expected = set(Look.declared()), {"lamp_strength", *finest}, finest, set()
    assert refused == expected[FIDELITIES.index(fidelity)]


def skies(worlds, device=None, **options):
    """Cameras of one pixel, which shows the colour of the horizon."""
    look = {"sun_strength": 0}
    world = balls([(-5, 0, 0)], 1, device, worlds)
    return Renderer(world, 1, 1, **{"fidelity": "medium", "look": look} | options)


def colors_of(renderer, mask=None):
    return frames(renderer, mask)["rgb"][:, 0, 0].astype(int)


GREYS = {"horizon_color": ((0.2, 0.0, 0.5), (0.6, 1.0, 0.5))}


def test_draws_are_uniform_within_their_ranges(device):
    red, green, blue = colors_of(skies(600, device, randomize=GREYS)).T / 255
    assert stats.kstest(red, "uniform", (0.2, 0.4)).pvalue > 0.01
    assert stats.kstest(green, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(red, green)[0, 1]) < 0.12 and blue == pytest.approx(0.5, abs=0.003)
    stops = np.log2(linear(colors_of(skies(600, device, randomize={"exposure": (-2, 0)}))[:, 2]))
    assert (
        stats.kstest(
            stops - np.log2(linear(255 * Look.horizon_color[2])), "uniform", (-2, 2)
        ).pvalue
        > 0.01
    )


def test_a_draw_depends_on_the_seed_and_the_episode_alone(device):
    def episodes(renderer):
        first = colors_of(renderer)
        np.testing.assert_array_equal(colors_of(renderer), first)
        renderer.reset()
        return np.array([first, colors_of(renderer)])

    usual = episodes(skies(3, device, randomize=GREYS, seed=7))
    assert len(np.unique(usual.reshape(-1, 3), axis=0)) == 6
    more = GREYS | {"road_color": ("#000000", "#ffffff"), "clouds": (0, 1)}
    others = skies(9, device, randomize=more, look_seed=7, scene_indices=[2, 0, 2])
    np.testing.assert_array_equal(episodes(others), usual[:, [2, 0, 2]])
    assert (episodes(skies(3, device, randomize=GREYS, seed=80)) != usual).any()


def test_a_reset_draws_again_only_in_its_mask_and_reads_live_seeds(device):
    seeds = wp.array([1, 2, 3], int, device=device)
    renderer = skies(3, device, randomize=GREYS, look_seed=seeds)
    before = colors_of(renderer)
    seeds.assign(np.array([3, 3, 3], np.int32))
    renderer.reset([1, 0, 0])
    np.testing.assert_array_equal(colors_of(renderer), before[[2, 1, 2]])


def test_a_captured_graph_draws_anew_and_follows_the_knobs(device):
    eager, captured = (skies(3, device, randomize=GREYS, fidelity="high") for _ in "ab")
    with wp.ScopedCapture(device) as capture:
        captured.reset()
        captured.render()
        with pytest.raises(CaptureError, match="a change of look"):
            captured.look.exposure = 1
    for stops in 0, -1:
        eager.look.exposure = captured.look.exposure = stops
        wp.capture_launch(capture.graph)
        eager.reset()
        np.testing.assert_array_equal(captured.images["rgb"].numpy()[:, 0, 0], colors_of(eager))


def test_ranges_can_change_and_true_follows_the_look():
    renderer = skies(
        40, randomize=True, look={"horizon_color": "#804020", "exposure": -0.01, "sun_strength": 0}
    )
    assert "exposure" not in renderer.randomize and "sun_azimuth" in renderer.randomize
    assert np.median(colors_of(renderer), 0) == pytest.approx([128, 64, 32], abs=15)
    renderer.look.horizon_color = "#2040c0"
    assert np.median(colors_of(renderer), 0) == pytest.approx([32, 64, 192], abs=15)
    assert colors_of(renderer).std(0).min() > 10
    renderer.randomize = None
    assert abs(colors_of(renderer) - (32, 64, 192)).max() <= 1


def test_a_look_is_plain_data_and_the_renderer_keeps_a_copy():
    look = Look(sky_color="#102030", ground="floor")
    stored = json.loads(json.dumps([dataclasses.asdict(look), look.ranges()]))
    renderer = skies(1, look=stored[0], randomize=stored[1])
    assert renderer.look == look and renderer.randomize == look.ranges()
    renderer.look = look
    renderer.look.clouds = 1
    assert look.clouds == Look.clouds
    knob = Look.declared()["sky_color"]
    assert knob.parse(" #FF0000") == knob.parse("(1, 0, 0)") == knob.parse("1 0 0") == (1, 0, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fidelity": "ultra"}, "fidelity must be 'low' or 'medium' or 'high' or 'veryhigh'"),
        ({"look": {"sun_colour": "#ffffff"}}, "did you mean 'sun_color'"),
        ({"look": "sunny"}, "look must be a Look or a dict"),
        ({"look": {"sky_color": (0, 128, 255)}}, "sky_color must be a colour"),
        ({"look": {"sky_color": "blue"}}, "sky_color must be a colour"),
        ({"look": {"clouds": 1}, "output": "depth"}, "clouds acts on 'rgb' alone"),
        ({"randomize": True, "fidelity": "low"}, "no effect with fidelity='low'"),
        ({"randomize": {"occlusion": (0, 1)}}, "occlusion has no effect .* needs 'veryhigh'"),
        ({"randomize": {"cloud": (0, 1)}}, "did you mean 'clouds'"),
        ({"randomize": {"clouds": (0, 2)}}, "clouds must be a finite number >= 0 and <= 1"),
        ({"randomize": {"clouds": (1, 0)}}, "in rising order"),
        ({"randomize": {"tint": (0.5, 0.5, 0.5)}}, "must be a pair of colours"),
        ({"randomize": {"ground": ("grass", "floor")}}, "only numbers and colours"),
        ({"randomize": ["clouds"]}, "randomize must be True, or map"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Renderer(balls([(3, 0, 0)], 1), **options)
