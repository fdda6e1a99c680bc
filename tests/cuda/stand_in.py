"""A stand-in `cuda:0` beneath Warp's Python layer, for machines without a GPU.

It replaces the functions of Warp's native library that call the CUDA driver. The CUDA branches of
Warp and of this project then run as they are, with their streams, captures, conditional nodes and
copies, while each kernel runs at once as its CPU build. These rules of CUDA are enforced:

- A kernel gets only live device memory, also when a graph replays it. A CPU kernel gets none.
- No thread may use the null stream while a stream is capturing. That fails the capture too.
- The body of a conditional node allocates nothing.

It is no GPU. It has no asynchrony, no races between GPU threads, no GPU rounding and no PyTorch.
"""

import bisect
import collections
import ctypes
import functools
import itertools
import sys
import threading
from dataclasses import dataclass, field

import warp as wp
from warp._src import context as warp_context
from warp._src.types import array_t

CONTEXT = 0x1000
CURRENT_STREAM = 0xFFFFFFFFFFFFFFFF
BLOCK_DIM = 256
QUARANTINE_BYTES = 64 << 20

# The native functions `wp_cuda_<name>` that only ever need one answer.
ANSWERS = {
    "context_check": 0,
    "context_get_current": CONTEXT,
    "context_pop_current": None,
    "context_push_current": None,
    "context_set_current": None,
    "context_synchronize": True,
    "device_get_arch": 90,
    "device_get_concurrent_managed_access_supported": 0,
    "device_get_count": 1,
    "device_get_direct_managed_mem_access_from_host": 0,
    "device_get_host_native_atomic_supported": 0,
    "device_get_managed_memory_supported": 0,
    "device_get_max_shared_memory": 232448,
    "device_get_name": b"stand-in",
    "device_get_pageable_memory_access": 0,
    "device_get_pci_bus_id": 0,
    "device_get_pci_device_id": 0,
    "device_get_pci_domain_id": 0,
    "device_get_primary_context": CONTEXT,
    "device_get_sm_count": 132,
    "device_get_uuid": 0,
    "device_is_ipc_supported": 0,
    "device_is_mempool_supported": 1,
    "device_is_uva": 1,
    "event_create": 1,
    "event_destroy": None,
    "event_record": None,
    "graph_destroy": True,
    "graph_exec_destroy": True,
    "stream_destroy": None,
    "stream_query": 0,
    "stream_register": None,
    "stream_synchronize": True,
    "stream_unregister": None,
    "stream_wait_event": None,
    "stream_wait_stream": None,
}


class IllegalAddressError(RuntimeError):
    """What would crash the process, or poison the context, on a real machine."""


class DeviceMemory:
    """Host memory that counts as the device's. Freed blocks are kept a while, to catch late use."""

    def __init__(self, core):
        self._core, self._lock = core, threading.RLock()
        self._starts, self._sizes = [], {}
        self._freed, self._freed_bytes = collections.OrderedDict(), 0

    def allocate(self, size):
        start = self._core.wp_alloc_host(size + 8, None)
        ctypes.memset(start, 0xCD, size)  # so that nothing can rely on fresh memory being zero
        with self._lock:
            self._sizes[start] = size
            bisect.insort(self._starts, start)
        return start

    def free(self, start):
        with self._lock:
            self._freed[start] = cost = self._sizes[start] + 1024
            self._freed_bytes += cost
            while self._freed_bytes > QUARANTINE_BYTES:
                oldest, cost = self._freed.popitem(last=False)
                self._freed_bytes -= cost
                self._starts.remove(oldest)
                del self._sizes[oldest]
                self._core.wp_free_host(oldest)

    def kind_of(self, pointer):
        with self._lock:
            after = bisect.bisect_right(self._starts, pointer)
            start = self._starts[after - 1] if after else 0
            if not start <= pointer < start + self._sizes.get(start, 0):
                return "host"
            return "freed" if start in self._freed else "device"

    def require(self, wanted, what, pointer):
        if (found := self.kind_of(pointer)) != wanted:
            raise IllegalAddressError(f"{what} must be {wanted} memory, but is {found} memory")


@functools.cache
def arrays_in(ctype):
    """The name and offset of each array in a kernel argument of this C type."""
    if issubclass(ctype, array_t):
        return [("", 0)]
    if not issubclass(ctype, ctypes.Structure):
        return []
    return [
        (f".{name}{path}", getattr(ctype, name).offset + offset)
        for name, member, *_ in ctype._fields_
        for path, offset in arrays_in(member)
    ]


def pointers_in(argument):
    for path, offset in arrays_in(type(argument)):
        array = array_t.from_buffer(argument, offset)
        if array.data and all(array.shape[: array.ndim]):
            yield path, array.data


def snapshot(struct):
    return type(struct).from_buffer_copy(struct)


def handle(value):
    return value.value if isinstance(value, ctypes.c_void_p) else value


@dataclass
class Graph:
    nodes: list = field(default_factory=list)
    allocates: bool = False

    def play(self):
        for node in self.nodes:
            node()


@dataclass
class Capture:
    graph: int
    id: int
    failed: bool = False


class Driver:
    """Each method `wp_*` takes the place of the function of that name in Warp's native library."""

    def __init__(self, core):
        self.core, self.memory = core, DeviceMemory(core)
        self.error, self.current_stream = "", None
        self.graphs, self.captures = {}, {}
        self._handles = itertools.count(0x2000)

    def submit(self, stream, work):
        """Run `work`, or record it if the stream is capturing. False is a CUDA error."""
        stream = self.current_stream if handle(stream) == CURRENT_STREAM else handle(stream)
        if stream is None and self.captures:
            for capture in list(self.captures.values()):
                capture.failed = True
            return self._fail("906: the null stream would depend on a capturing stream")
        if capture := self.captures.get(stream):
            self.graphs[capture.graph].nodes.append(work)
        else:
            work()
        return True

    def _fail(self, message):
        self.error = f"CUDA error {message}"
        return False

    def _new_graph(self):
        graph = next(self._handles)
        self.graphs[graph] = Graph()
        return graph

    # Streams

    def wp_cuda_stream_create(self, context, priority):
        return next(self._handles)

    def wp_cuda_context_set_stream(self, context, stream, sync):
        self.current_stream = stream

    def wp_cuda_stream_is_capturing(self, stream):
        return int(stream in self.captures)

    def wp_cuda_stream_get_capture_id(self, stream):
        return self.captures[stream].id

    # Memory

    def wp_cuda_device_get_memory_info(self, ordinal, free, total):
        for answer in (free, total):
            if answer is not None:
                answer._obj.value = 24 << 30

    def wp_alloc_device_async(self, context, size, *stream_and_tag):
        if capture := self.captures.get(self.current_stream):
            self.graphs[capture.graph].allocates = True
        return self.memory.allocate(size) if self.submit(CURRENT_STREAM, lambda: None) else None

    def wp_free_device_async(self, context, pointer, node):
        self.memory.free(pointer)

    def wp_memset_device(self, context, target, value, size, stream=CURRENT_STREAM):
        def memset():
            self.memory.require("device", "the target of a fill", target)
            ctypes.memset(target, value, size)

        return self.submit(stream, memset)

    def wp_memtile_device(self, context, target, source, size, count):
        tile = ctypes.string_at(source, size)

        def memtile():
            self.memory.require("device", "the target of a fill", target)
            self.core.wp_memtile_host(target, tile, size, count)

        return self.submit(CURRENT_STREAM, memtile)

    def wp_array_fill_device(self, context, target, kind, source, size):
        value, target = ctypes.string_at(source, size), ctypes.pointer(snapshot(target.contents))
        fill = functools.partial(self.core.wp_array_fill_host, target, kind, value, size)
        return self.submit(CURRENT_STREAM, fill)

    def wp_array_copy_device(self, context, target, source, *kinds_and_size):
        arrays = [ctypes.pointer(snapshot(array.contents)) for array in (target, source)]
        copy = functools.partial(self.core.wp_array_copy_host, *arrays, *kinds_and_size)
        return self.submit(CURRENT_STREAM, copy)

    def _memcpy(self, source_kind, target_kind, context, target, source, size, stream):
        def memcpy():
            self.memory.require(source_kind, "the source of a copy", source)
            self.memory.require(target_kind, "the target of a copy", target)
            ctypes.memmove(target, source, size)

        return self.submit(stream, memcpy)

    wp_memcpy_d2d = functools.partialmethod(_memcpy, "device", "device")
    wp_memcpy_d2h = functools.partialmethod(_memcpy, "device", "host")
    wp_memcpy_h2d = functools.partialmethod(_memcpy, "host", "device")

    def wp_mesh_create_device(self, context, *arguments):
        *mesh, _gpu_builder, groups, leaf_size = arguments
        return self.core.wp_mesh_create_host(*mesh, 0, groups, leaf_size)

    def wp_mesh_destroy_device(self, mesh):
        self.core.wp_mesh_destroy_host(mesh)

    # Kernels

    def wp_cuda_launch_kernel(self, context, function, *launch):
        # The CPU build wants its arguments in one struct, whose layout only the caller knows.
        caller = sys._getframe(1).f_locals
        known = caller if "params" in caller else vars(caller["self"])
        kernel, params, stream = known["kernel"], known["params"], launch[-2]
        arguments, _ = warp_context._build_cpu_args_structs(kernel, None, params, False)
        bounds, pointers = snapshot(params[0]), list(pointers_in(arguments))

        def run():
            for path, pointer in pointers:
                self.memory.require("device", kernel.key + path, pointer)
            function(ctypes.byref(bounds), ctypes.byref(arguments))

        return 0 if self.submit(stream, run) else 906

    # Graphs

    def wp_cuda_graph_begin_capture(self, context, stream, external, mode):
        if stream is None:
            return self._fail("900: the null stream cannot be captured")
        return bool(external) or self.wp_cuda_graph_resume_capture(
            context, stream, self._new_graph()
        )

    def wp_cuda_graph_resume_capture(self, context, stream, graph):
        self.captures[stream] = Capture(handle(graph), next(self._handles))
        return True

    def wp_cuda_graph_end_capture(self, context, stream, graph_out):
        capture = self.captures.pop(stream)
        graph_out._obj.value = capture.graph
        return not capture.failed or self._fail("901: an earlier error failed the capture")

    wp_cuda_graph_pause_capture = wp_cuda_graph_end_capture

    def wp_cuda_graph_insert_if_else(self, context, stream, arch, ptx, flag, body_out, else_out):
        assert else_out is None, "the stand-in has no else branches"
        body = body_out._obj.value = self._new_graph()
        return self.submit(stream, lambda: flag[0] and self.graphs[body].play())

    def wp_cuda_graph_check_conditional_body(self, graph):
        allocates = self.graphs[handle(graph)].allocates
        return not allocates or self._fail("801: the body of a conditional node allocates")

    def wp_cuda_graph_create_exec(self, context, stream, graph, executable_out):
        executable_out._obj.value = handle(graph)
        return True

    def wp_cuda_graph_launch(self, graph, stream):
        if stream in self.captures:
            return self._fail("900: a graph cannot be launched into a capturing stream")
        return self.submit(stream, self.graphs[handle(graph)].play)


class BorrowedBuild:
    """A module's CPU build, which says that it is on the stand-in."""

    def __init__(self, build, device):
        self.build, self.device = build, device

    def __getattr__(self, name):
        return getattr(self.build, name)


def lend_cpu_builds(device):
    load = wp.Module.load

    def load_or_borrow(module, target, *arguments, **options):
        if wp.get_device(target) is not device:
            return load(module, target, *arguments, **options)
        if (build := load(module, "cpu", 1)) is None:
            return None
        borrowed = module.execs.get((CONTEXT, BLOCK_DIM))
        if borrowed is None or borrowed.build is not build:
            borrowed = module.execs[CONTEXT, BLOCK_DIM] = BorrowedBuild(build, device)
        return borrowed

    wp.Module.load = load_or_borrow


def guard_cpu_kernels(memory):
    invoke = warp_context.invoke

    def checked_invoke(kernel, hooks, params, adjoint):
        for declared, argument in zip(kernel.adj.args, params[1:], strict=False):
            for path, pointer in pointers_in(argument):
                memory.require("host", f"{kernel.key}.{declared.label}{path}", pointer)
        invoke(kernel, hooks, params, adjoint)

    warp_context.invoke = checked_invoke


def install():
    """Add `cuda:0` to this process for good, as Warp's default device, which a GPU would be."""
    wp.init()
    runtime = warp_context.runtime
    driver = Driver(runtime.core)
    for name, answer in ANSWERS.items():
        setattr(runtime.core, f"wp_cuda_{name}", lambda *_, answer=answer: answer)
    for name in vars(Driver):
        if name.startswith("wp_"):
            setattr(runtime.core, name, getattr(driver, name))
    runtime.get_error_string = lambda: driver.error
    runtime.driver_version = runtime.toolkit_version = (12, 9)
    runtime.default_ptx_arch = 75

    device = wp.Device(runtime, "cuda:0", ordinal=0, is_primary=True)
    runtime.cuda_devices.append(device)
    runtime.device_map["cuda:0"] = device
    assert device.context == CONTEXT  # the first use creates its streams
    runtime.set_default_device(device)
    lend_cpu_builds(device)
    guard_cpu_kernels(driver.memory)
