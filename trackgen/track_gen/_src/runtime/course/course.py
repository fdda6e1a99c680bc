"""The object that a training loop talks to."""

import weakref
from collections.abc import Iterable
from types import MappingProxyType
from typing import Any, Self

import warp as wp

from track_gen._src.core.checks import check_array, check_count, check_flag, get_device
from track_gen._src.core.execution import CaptureError, LaunchContext, NotCapturableError
from track_gen._src.core.execution.context import refuse_capture, set_capturing
from track_gen._src.core.execution.cuda import StreamLike, anchor, torch_is_capturing
from track_gen._src.core.execution.graphs import GraphCache
from track_gen._src.core.seeds import SeedState
from track_gen._src.runtime.ahead.spares import GeneratedSpares, Spares
from track_gen._src.runtime.components.component import Component
from track_gen._src.runtime.components.declaration import listed
from track_gen._src.runtime.course.assembly import as_list, attach_all, check_producer, in_order
from track_gen._src.runtime.course.config import CourseConfig
from track_gen._src.runtime.course.presets import (
    gate_components,
    parts_of,
    producer_of,
    track_components,
)
from track_gen._src.runtime.course.regeneration import Regeneration
from track_gen._src.runtime.course.result import StepResult
from track_gen._src.runtime.course.routing import Router

_OMITTED: Any = object()
# By the id of the program, which cannot be reused while its course is alive.
_drivers: "weakref.WeakValueDictionary[int, Course]" = weakref.WeakValueDictionary()


class Course:
    """A generator, and components that are kept in step with it.

    Build one with :meth:`track`, :meth:`gates` or :meth:`from_config`, or from any producer and
    components. Then :meth:`bind` the simulator's arrays, and loop over :meth:`step`, :meth:`reset`
    and :meth:`regenerate`. Those three allocate nothing, and can be recorded into one graph.

    Args:
        generator: A producer, which from now on should be regenerated only through this course.
            An older course on it stops working. Or a :class:`CourseConfig`, with nothing else.
        components: New instances. They run in this order, unless their dependencies say otherwise.
        stream: The default stream of every call; the generator's if None.
        prepare: Whether to :meth:`prepare` now.
        courses_ahead: How many of each env's next courses to make in bulk, so that a GPU seldom
            waits for a masked :meth:`regenerate`. The results are the same for any number.
        config: A :class:`CourseConfig`, by keyword.

    Attributes:
        result: The generator's live `Track` or `GateSequence`.
        checkpoints: The result of the component of that name.
        progress, checkpoint_sampler, collision, heightfield, course_line, localizer: The
            utilities of the usual components, or None.
    """

    set_capturing = staticmethod(set_capturing)

    def __init__(
        self,
        generator: Any = None,
        components: Iterable[Any] = (),
        *,
        stream: StreamLike = None,
        prepare: bool = True,
        courses_ahead: int = 0,
        config: CourseConfig | None = None,
    ) -> None:
        depth = check_count("courses_ahead", courses_ahead, 0)
        given = as_list(components, "components")
        if config is None and isinstance(generator, CourseConfig):
            config, generator = generator, None
        if config is not None:
            if not isinstance(config, CourseConfig):
                raise TypeError(f"config must be a CourseConfig; got {type(config).__name__}")
            if generator is not None or given or stream is not None or not prepare:
                raise TypeError(
                    "a CourseConfig takes no generator, components, stream or prepare=False: "
                    "use Course.track() or Course.gates() for those"
                )
            refuse_capture(get_device(config.gen.device), "building a Course")
            generator, given = parts_of(config)
        self._layout = check_producer(generator)
        device, num_envs = self._layout.device, self._layout.num_envs
        self._components = in_order(given)
        refuse_capture(device, "building a Course")
        self.config, self.generator, self.result = config, generator, generator.result
        self.rng = getattr(generator, "rng", None) or getattr(self.seeds, "rng", None)
        self._stream = getattr(generator, "stream", None) if stream is None else stream
        self._cpu_context = LaunchContext.for_call(device, self._stream) if device.is_cpu else None
        self._superseded = self._prepared = False
        self._graphs = GraphCache()

        # Attaching allocates and launches on the current stream, and later calls may use another.
        wp.synchronize_device(device)
        spares = GeneratedSpares(generator, depth) if depth else None
        attach_all(generator, self._components, LaunchContext.for_call(device), spares)
        self._regeneration = Regeneration(generator, self._components)
        self._use_spares(spares)
        self._router = Router(self._components, getattr(generator, "inputs", ()))
        masks = {name: wp.zeros(num_envs, int, device) for name in ("regen_mask", "reset_mask")}
        self._inputs = MappingProxyType(masks)
        wp.synchronize_device(device)

        stepping = {name: c for name, c in self._components.items() if _steps(c)}
        self._stepping = list(stepping.values())
        entries = {name: getattr(c, "result", None) for name, c in stepping.items()}
        self._step_result = StepResult._of(entries, getattr(self.result, "valid", None))
        self.checkpoints = getattr(self._components.get("checkpoints"), "result", None)
        self.checkpoint_sampler = self._utility("checkpoints")
        self.progress = self._utility("progress")
        self.collision = self._utility("collision")
        self.heightfield = self._utility("heightfield")
        self.course_line = self._utility("centerline")
        self.localizer = self._utility("localizer")
        if prepare:
            self.prepare()
        key = id(getattr(generator, "program", generator))
        if (older := _drivers.get(key)) is not None:
            older._superseded = True
        _drivers[key] = self

    @classmethod
    def from_config(cls, config: CourseConfig) -> Self:
        """The same as ``Course(config)``."""
        if not isinstance(config, CourseConfig):
            raise TypeError(f"config must be a CourseConfig; got {type(config).__name__}")
        return cls(config)

    @classmethod
    def track(
        cls,
        source: Any,
        *,
        checkpoint_spacing: float,
        collision: Any = None,
        max_checkpoints: int | str | None = None,
        extra: Iterable[Any] = (),
        seeds: Any = None,
        stream: StreamLike = None,
        prepare: bool = True,
        first_target: str = "start",
        courses_ahead: int = 0,
    ) -> Self:
        """Tracks with checkpoints, progress and, if wanted, collision.

        Args:
            source: A `TrackGenConfig` or a spec, to be built with `seeds` and `stream`; or a
                producer of tracks, such as a generator or :class:`FixedCourses`.
            checkpoint_spacing: The distance between checkpoints.
            collision: ``"segments"``, ``"sdf"``, or a component named ``"collision"``.
            max_checkpoints: Slots for each env; by default as ``Checkpoints``' ``"auto"``.
            extra: Further components.
            first_target: See :class:`~track_gen.progress.ProgressTracker`.
            courses_ahead: See :class:`Course`.
        """
        parts = track_components(
            checkpoint_spacing, collision, max_checkpoints, extra, first_target
        )
        producer = producer_of("track", source, seeds, stream)
        return cls(producer, parts, prepare=prepare, courses_ahead=courses_ahead)

    @classmethod
    def gates(
        cls,
        source: Any,
        *,
        collision: Any = None,
        samples_per_gate: int = 8,
        localize_window: int | None = None,
        extra: Iterable[Any] = (),
        seeds: Any = None,
        stream: StreamLike = None,
        prepare: bool = True,
        first_target: str = "start",
        courses_ahead: int = 0,
    ) -> Self:
        """Gates with progress, a centerline, a localizer on it and, if wanted, collision.

        `collision` is a post radius or a component named ``"collision"``, and `localize_window`
        the localizer's `warm_window`. The rest is as in :meth:`track`. `gate_width` must be above
        0, and the generator refuses to have it set otherwise from now on.
        """
        parts = gate_components(collision, samples_per_gate, localize_window, extra, first_target)
        producer = producer_of("gates", source, seeds, stream)
        return cls(producer, parts, prepare=prepare, courses_ahead=courses_ahead)

    @property
    def graph(self) -> wp.Graph | None:
        """On CUDA, the graph that a plain :meth:`regenerate` replays, once it has been called."""
        return self._graphs.get((False, None))

    @property
    def seeds(self) -> SeedState | None:
        """The generator's seeds and epochs, if it has any."""
        return getattr(self.generator, "seeds", None)

    @property
    def inputs(self) -> MappingProxyType[str, wp.array[int]]:
        """``"regen_mask"`` and ``"reset_mask"``: two masks for you to fill and pass back."""
        return self._inputs

    @property
    def components(self) -> MappingProxyType[str, Any]:
        """By name, in the order in which they run."""
        return MappingProxyType(self._components)

    @property
    def bound(self) -> MappingProxyType[str, wp.array[Any]]:
        """The arrays of the last :meth:`bind`, by name."""
        return MappingProxyType(self._router.named)

    def bind(
        self,
        position: wp.array[wp.vec3f] | None = _OMITTED,
        orientation: wp.array[wp.quatf] | None = None,
        half_extents: wp.array[wp.vec2f] | None = None,
        box_position: wp.array[wp.vec3f] | None = None,
        **arrays: wp.array[Any],
    ) -> None:
        """Name the arrays that :meth:`step` reads in place. Each goes to whoever declares it.

        `position` has one element for each env. Box collision also needs `orientation` and
        `half_extents`, with `max_boxes` for each env, and if that is above 1, `box_position`.

        A call replaces all bindings, or on an error none. A graph recorded earlier goes on reading
        the old arrays, which gives a `RebindAfterCaptureWarning`.
        """
        boxes = {"orientation": orientation, "half_extents": half_extents}
        if self.config is not None:
            if position is _OMITTED:
                raise TypeError("bind() is missing 'position', which a CourseConfig requires")
            check_array("position", position, wp.vec3f, self._layout.num_envs, self._layout.device)
            needed = boxes | ({"box_position": box_position} if self.config.max_boxes > 1 else {})
            missing = [name for name, array in needed.items() if array is None]
            if missing and "orientation" in self._router.required:
                raise RuntimeError(f"box collision needs {listed(missing)} in bind() too")
        agent = None if position is _OMITTED else position
        self._router.bind({"position": agent, "box_position": box_position, **boxes, **arrays})

    def prepare(self) -> None:
        """Load every kernel that regeneration needs, by running it for no env. Once is enough."""
        if not self._prepared:
            refuse_capture(self._layout.device, "Course.prepare()")
            ctx = self._context(None)
            self._regeneration.rehearse(ctx)
            ctx.synchronize()
            self._prepared = True

    def step(self, stream: StreamLike = None) -> StepResult:
        """Run the components on the bound arrays. The same object comes back each time."""
        ctx = self._context(stream)
        if self._router.arrays is None and self._router.required:
            raise RuntimeError(f"call bind() before step(), for {listed(self._router.required)}")
        for component in self._stepping:
            component.step(ctx)
        if ctx.capturing:
            self._router.note_capture(ctx, self)
        return self._step_result

    def reset(self, mask: wp.array[int] | None = None, stream: StreamLike = None) -> None:
        """Have all agents, or those in `mask`, start again on the course that they are on."""
        ctx = self._context(stream, mask)
        anchor(ctx.stream, self, mask)
        self._regeneration.reset(ctx, self._regeneration.everyone if mask is None else mask)

    def regenerate(
        self,
        *,
        mask: wp.array[int] | None = None,
        advance: bool = False,
        stream: StreamLike = None,
        sync: bool = True,
    ) -> Any:
        """Rebuild and reset all envs, or those in `mask`, and return `result`.

        With `advance` they move on an epoch first, and so get new courses. Other envs keep every
        bit, and cost next to nothing. On CUDA each mask array gets a graph of its own, so reuse
        one. `sync` waits for the work, unless it is being recorded.
        """
        advance = check_flag("advance", advance)
        ctx = self._generating_context(stream, mask)
        if ctx.stream is None or ctx.capturing or not self._capturable or torch_is_capturing():
            self._regeneration.emit(ctx, mask, advance)
        else:
            key = advance, None if mask is None else mask.ptr
            self._graphs.replay(ctx, key, lambda c: self._regeneration.emit(c, mask, advance), mask)
        if sync:
            ctx.synchronize()
        return self.result

    def enqueue_generate(
        self, *, stream: StreamLike = None, mask: wp.array[int] | None = None, advance: bool = False
    ) -> Any:
        """:meth:`regenerate` as plain launches: no graph of its own, and no waiting."""
        advance = check_flag("advance", advance)
        self._regeneration.emit(self._generating_context(stream, mask), mask, advance)
        return self.result

    def generate(
        self,
        seeds: int | wp.array[int] | None = None,
        *,
        stream: StreamLike = None,
        sync: bool = True,
    ) -> Any:
        """Regenerate all envs, if `seeds` are given from those at epoch 0.

        An integer gives env `e` the seed ``seeds + e``, and is a constant in a graph; an array is
        read at each replay.
        """
        if seeds is not None:
            if self.seeds is None:
                raise TypeError(f"a {type(self.generator).__name__} has no seeds to set")
            ctx = self._generating_context(stream, None)
            anchor(ctx.stream, seeds)
            with ctx.scope():
                self.seeds.set(seeds)
        return self.regenerate(stream=stream, sync=sync)

    @property
    def _capturable(self) -> bool:
        return bool(getattr(self.generator, "capturable", True))

    def _use_spares(self, spares: Spares | None) -> None:
        """Also when they have gained a follower, which the graphs so far leave out."""
        self._regeneration.spares = spares
        self._graphs.clear()

    def _utility(self, name: str) -> Any:
        return getattr(self._components.get(name), "utility", None)

    def _context(self, stream: StreamLike, mask: wp.array[int] | None = None) -> LaunchContext:
        device = self._layout.device
        if self._superseded:
            raise RuntimeError("a newer Course drives this generator: use that one")
        if mask is not None:
            check_array("mask", mask, wp.int32, self._layout.num_envs, device)
        if stream is None and self._cpu_context is not None:
            return self._cpu_context
        return LaunchContext.for_call(device, stream, default=self._stream)

    def _generating_context(self, stream: StreamLike, mask: wp.array[int] | None) -> LaunchContext:
        ctx = self._context(stream, mask)
        if ctx.capturing:
            if not self._capturable:
                raise NotCapturableError("this generator needs the host, so it cannot be recorded")
            if not self._prepared:
                raise CaptureError("call prepare() before the capture: this course has not been")
            anchor(ctx.stream, self, mask)
        self.prepare()
        return ctx


def _steps(component: Any) -> bool:
    return getattr(component.step, "__func__", None) is not Component.step
