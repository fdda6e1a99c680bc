"""If a new Warp fails one of these, mend `warp_internals.py`: nothing else knows these names."""

import gc
import re
import tempfile
import threading
import time
import weakref
from pathlib import Path
from types import SimpleNamespace

import pytest
import warp as wp

from track_gen._src.core import warp_internals
from track_gen._src.core.execution import compiling
from track_gen._src.core.execution.compiling import compile_together
from track_gen._src.generate.stages import relax
from track_gen._src.geometry.loops import after


@wp.struct
class Pair:
    second: float
    first: int


def test_a_module_is_loaded_once_and_in_the_variant_that_launches_use(device, monkeypatch):
    @wp.kernel(module="unique", enable_backward=False)
    def mark(flags: wp.array[int]):
        flags[0] = wp.static(len(device))

    where, builds, load = wp.get_device(device), set(), wp.Module.load

    def noting(*arguments, **options):
        build = load(*arguments, **options)
        if build.device == where:
            builds.add(build)
        return build

    monkeypatch.setattr(wp.Module, "load", noting)
    assert not warp_internals.is_loaded(mark.module, where)
    compile_together([mark], where)
    assert warp_internals.is_loaded(mark.module, where)
    wp.launch(mark, 1, [wp.zeros(1, int, device)], device=device)
    assert len(builds) == 1


@pytest.mark.cuda
def test_open_captures_are_found_by_their_stream():
    stream = wp.Stream("cuda:0")
    with wp.ScopedCapture(stream=stream) as capture:
        found = dict(warp_internals.open_captures(stream.device))
    assert found == {stream: capture.graph} and not warp_internals.open_captures(stream.device)


@pytest.mark.parametrize(
    "allocate",
    [
        lambda given: wp.empty(2, int, "cpu"),
        lambda given: wp.array([1, 2], dtype=int, device="cpu"),
        wp.clone,
        wp.zeros_like,
    ],
)
def test_every_allocation_goes_through_the_listed_methods(allocate, monkeypatch):
    def refuse(*arguments, **options):
        raise MemoryError

    given = wp.zeros(2, int, "cpu")
    for name in warp_internals.ALLOCATING_METHODS:
        monkeypatch.setattr(wp.array, name, refuse)
    with pytest.raises(MemoryError):
        allocate(given)
    assert given[1:].shape == (1,)


def test_a_view_keeps_its_memory_alive_and_no_longer(device):
    owner = wp.array(range(6), dtype=int, device=device)
    view = warp_internals.view_of(owner, int, 3, strides=(8,), offset=4)
    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is not None and view.list() == [1, 3, 5]
    del view
    assert alive() is None


def test_a_struct_tells_its_members_in_order():
    assert warp_internals.member_names(Pair) == ("second", "first")


def _square(values: wp.array[float]):
    values[0] = wp.length_sq(wp.vec2(values[0], 0.0))


def _noise(values: wp.array[float]):
    values[0] = 9.0 + wp.noise(wp.rand_init(1), values[0])  # which is 0 at a whole number


@pytest.mark.parametrize(
    ("package", "function", "is_lean"),
    [("track_gen", _square, True), ("track_gen", _noise, False), ("other", _square, False)],
)
def test_only_our_modules_get_lean_headers_and_only_if_those_suffice(
    package, function, is_lean, monkeypatch, tmp_path, capfd
):
    def noting(binary, source, **options):
        with_lean.append("-iquote" in options["extra_flags"].split())
        build(binary, source, **options)

    with_lean, build = [], warp_internals._build_cpu
    (tmp_path / "with space").mkdir()
    with monkeypatch.context() as patch:
        patch.setattr(tempfile, "tempdir", str(tmp_path / "with space"))
        headers = warp_internals.LeanHeaders()
    monkeypatch.setattr(warp_internals, "_lean_headers", lambda: headers)
    monkeypatch.setattr(warp_internals, "_build_cpu", noting)
    monkeypatch.setattr(wp.config, "cache_kernels", False)
    module = wp.get_module(f"{package}.try{function.__name__}")
    kernel = wp.kernel(function, module=module, enable_backward=False)
    values = wp.full(1, 3.0, device="cpu")
    capfd.readouterr()
    wp.launch(kernel, 1, [values], device="cpu")
    assert values.list() == [9.0] and set(with_lean) == {is_lean}
    assert not capfd.readouterr().err


def _triple_each(values: wp.array[float]):
    values[wp.tid()] *= 3.0


@pytest.mark.parametrize(("folder", "copies"), [("generate", 1), ("runtime", 2)])
def test_a_kernel_of_generation_is_compiled_in_one_copy(folder, copies, monkeypatch):
    def noting(binary, source, *_):
        called.update(re.findall(r"_forward_tasks<(true|false)>\(", Path(source).read_text()))
        build(binary, source, *_)

    called, build = set(), warp_internals._lean_headers().build
    monkeypatch.setattr(warp_internals._lean_headers(), "build", noting)
    monkeypatch.setattr(wp.config, "cache_kernels", False)
    module = wp.get_module(f"track_gen._src.{folder}.try_copies")
    values = wp.full(4, 3.0, device="cpu")
    kernel = wp.kernel(_triple_each, module=module, enable_backward=False)
    wp.launch(kernel, 2, [values[::2]], device="cpu")
    assert values.list() == [9.0, 3.0, 9.0, 3.0]
    if tuple(map(int, wp.__version__.split(".")[:2])) >= (1, 20):
        assert len(called) == copies


def test_only_other_packages_pay_for_noting_whom_their_kernels_call():
    @wp.kernel(module=wp.get_module("other.caller"))
    def caller(indices: wp.array[int]):
        indices[0] = after(indices[0], 3)

    assert caller.module.references == {after.module}
    assert not wp.get_module(relax.__name__).references


@pytest.mark.parametrize("failure", [KeyboardInterrupt, IndexError])
def test_compiling_stops_at_an_interruption_or_an_error(failure, monkeypatch):
    def load(device, modules, **options):
        begun.extend(modules)
        if threading.current_thread() is threading.main_thread():
            raise failure
        time.sleep(0.01)

    begun, threads = [], threading.active_count()
    monkeypatch.setattr(wp, "force_load", load)
    monkeypatch.setattr(compiling, "get_num_threads", lambda: 2)
    kernels = [SimpleNamespace(module=wp.Module(f"other.m{i}")) for i in range(1000)]
    with pytest.raises(failure):
        compile_together(kernels, wp.get_device("cpu"))
    assert len(begun) < len(kernels) and threading.active_count() <= threads


def test_a_direct_call_reads_the_parameters_as_they_are_now():
    @wp.kernel(module="unique", enable_backward=False)
    def total(tag: wp.int8, pair: Pair, scale: wp.vec3, out: wp.array[wp.vec3]):
        out[wp.tid()] = scale * pair.second + wp.vec3(float(tag), float(pair.first), 0.0)

    pair, out = Pair(), wp.zeros(2, wp.vec3, "cpu")
    launch = wp.launch(total, 2, [7, pair, wp.vec3(1, 2, 3), None], device="cpu", record_cmd=True)
    call = warp_internals.direct_call(launch)
    launch.set_param_at_index(3, out)
    pair.first, pair.second = 5, 2.0
    call()
    assert out.numpy().tolist() == [[9, 9, 6]] * 2
