"""The errors of a camera's sensor."""

from dataclasses import dataclass, fields

import warp as wp

from track_gen._src.core.execution import LaunchContext
from track_gen._src.core.execution.job import Job
from track_gen._src.core.knobs import Knob
from track_gen._src.core.seeds.draws import GRAIN_STREAM, Draws, episode_stream
from track_gen._src.runtime.shared.rows import selected
from track_gen._src.runtime.shared.utility import loaded_job


@dataclass(frozen=True, kw_only=True)
class SensorNoise:
    """Gaussian noise, new for each pixel, colour and frame. Sizes are standard deviations."""

    shot: float = 0.0
    """Of linear light at white, as a share of white. It grows with the root of the light, so a
    sensor whose pixels hold `n` electrons has `1 / sqrt(n)`."""
    read: float = 0.0
    """Of linear light in the dark, as a share of white."""
    depth: float = 0.0
    """Of depth, in metres, at any distance."""
    stereo: float = 0.0
    """Of depth, in metres at 1 m. It grows with the depth's square, as a stereo camera's does."""
    dropout: float = 0.0
    """The share of pixels whose depth reads `inf`."""

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            knob = Knob(name=name, low=0, high=None if name in ("depth", "stereo") else 1)
            object.__setattr__(self, name, knob.check(getattr(self, name)))

    @property
    def _channels(self) -> set[str]:
        """The images that it changes."""
        sizes = {"rgb": self.shot + self.read, "depth": self.depth + self.stereo + self.dropout}
        return {name for name, size in sizes.items() if size}


@wp.kernel(enable_backward=False)
def _next_key(
    first: int, mask: wp.array[int], anew: int, draws: Draws, keys: wp.array[int]
) -> None:
    view = first + wp.tid()
    if selected(mask, view):
        rng = wp.rand_init(keys[view], -1)
        if anew != 0:
            rng = episode_stream(draws, view, GRAIN_STREAM)
        keys[view] = wp.randi(rng)


@wp.kernel(enable_backward=False)
def _disturb_depth(
    first: int,
    mask: wp.array[int],
    sizes: wp.vec3,
    keys: wp.array[int],
    clean: wp.array2d[float],
    out: wp.array2d[float],
) -> None:
    item = first + wp.tid()
    view, pixel = item // out.shape[1], item % out.shape[1]
    if not selected(mask, view):
        return
    depth, rng = float(clean[view, pixel]), wp.rand_init(keys[view], -2 - pixel)
    if wp.randf(rng) < sizes.z:
        depth = wp.inf
    if depth < wp.inf:
        spread = wp.length(wp.vec2(sizes.x, sizes.y * depth * depth))
        depth = wp.max(depth + spread * wp.randn(rng), 0.0)
    out[view, pixel] = depth


class Grain:
    """The random key of each view's next frame. It follows from the view's seed alone."""

    def __init__(self, noise: SensorNoise, draws: Draws, device: wp.Device) -> None:
        self.noise, views = noise, len(draws.seeds)
        self.keys: wp.array[int] = wp.zeros(views, int, device)
        self.tick = loaded_job(_next_key, views, [None, 0, draws, self.keys], device)
        self.restart = loaded_job(_next_key, views, [None, 1, draws, self.keys], device)
        self.restart(LaunchContext.for_call(device))

    def on_depth(self, clean: wp.array3d[float], out: wp.array3d[float]) -> Job:
        sizes = wp.vec3(self.noise.depth, self.noise.stereo, self.noise.dropout)
        flat = [image.reshape((len(image), -1)) for image in (clean, out)]
        return loaded_job(_disturb_depth, out.size, [None, sizes, self.keys, *flat], out.device)
