"""A plugin generator: a circle with petals. Run this file to tune it in the workbench."""

from dataclasses import dataclass

import warp as wp

from track_gen.knobs import KnobArray, KnobGroup, knob
from track_gen.plugin import GeneratorSpec, registry


@dataclass(kw_only=True)
class FlowerKnobs(KnobGroup, title="Flower"):
    petals: int = knob(5, "Petals round the loop.", low=2, slider=(2, 9))
    petal_depth: float = knob(0.25, "How deep the petals are.", low=0.0, high=0.6, per_env=True)


@wp.kernel(enable_backward=False)
def flower(
    seeds: wp.array[int],
    knobs: KnobArray[FlowerKnobs],
    scale: float,
    n: int,
    centerline_out: wp.array[wp.vec2],
    valid_out: wp.array[int],
):
    e = wp.tid()
    state = wp.rand_init(seeds[e])
    phase = wp.randf(state, 0.0, wp.tau)
    depth = knobs[e].petal_depth * wp.randf(state, 0.5, 1.0)
    for i in range(n):
        angle = wp.tau * float(i) / float(n)
        radius = 0.7 * scale * (1.0 + depth * wp.sin(float(knobs[e].petals) * angle + phase))
        centerline_out[e * n + i] = wp.vec2(wp.cos(angle), wp.sin(angle)) * radius
    valid_out[e] = 1


def generate(seeds, config, centerline, valid, scratch, *, ctx, knobs):
    inputs = [seeds, knobs, config.scale, config.num_points]
    ctx.launch(flower, config.num_envs, inputs, [centerline, valid])


def register(reg):
    reg.add(GeneratorSpec("flower", lambda config: None, generate, knobs=FlowerKnobs))


if __name__ == "__main__":
    from workbench.__main__ import main

    register(registry)
    main(["--set", "generator=flower"])
