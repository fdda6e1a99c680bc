"""If a new Warp fails one of these, mend `warp_internals.py`: nothing else knows these names."""

import gc
import weakref

import pytest
import warp as wp

from track_gen._src.core import warp_internals
from track_gen._src.core.execution.compiling import compile_together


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
