import gc
import subprocess
import sys
import weakref

import pytest
import warp as wp

from tests.runtime import shapes
from track_gen.course import Course
from track_gen.exec import CaptureError
from track_gen.interop import torch as interop

torch = pytest.importorskip("torch")
needs_gpu = pytest.mark.skipif(
    not (wp.is_cuda_available() and torch.cuda.is_available()), reason="needs a GPU"
)


def course_on(device, **options):
    if device != "cpu" and not torch.cuda.is_available():
        pytest.skip("torch has no CUDA")
    config = shapes.track_config(device)
    course = Course.track(config, checkpoint_spacing=0.5, collision="segments", **options)
    tensors = {
        "position": torch.zeros(4, 3, device=device),
        "orientation": torch.tensor([[0.0, 0, 0, 1]] * 4, device=device),
        "half_extents": torch.full((4, 1, 2), 0.02, device=device),
    }
    interop.bind(course, **tensors)
    return course, tensors


def test_the_library_does_not_import_torch():
    code = "import sys, track_gen; track_gen.interop.torch.bind; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


def test_tensors_share_memory_both_ways(device):
    course, tensors = course_on(device)
    seen = interop.views(course.step())
    centers = interop.views(course.result)["center"].view(4, -1, 3)
    for shift, oob in ((0, 0), (50, 1)):
        tensors["position"][:] = centers[:, 0] + shift
        course.step(stream="torch")
        assert seen["collision"]["oob"].tolist() == [oob] * 4
    done = torch.tensor([0, 1, 0, 0], dtype=torch.int32, device=device)
    course.regenerate(mask=interop.from_tensor(done), advance=True, stream="torch")
    assert course.seeds.epoch.list() == [0, 1, 0, 0]


def test_tensors_that_cannot_be_shared_are_named():
    course, tensors = course_on("cpu")
    for position in (torch.zeros(3, 4).T, torch.zeros(4, 2), torch.zeros(4, 3).double()):
        with pytest.raises(ValueError, match="position"):
            interop.bind(course, **tensors | {"position": position})
    with pytest.raises(CaptureError, match=r"torch\.cuda\.graph"), interop.registered():
        pass


def test_retain_ties_a_course_to_a_graph():
    graph, (course, _) = type("Graph", (), {})(), course_on("cpu")
    interop.retain(graph, course)
    alive = weakref.ref(course)
    del course
    gc.collect()
    assert alive() is not None
    del graph
    gc.collect()
    assert alive() is None


@needs_gpu
@pytest.mark.parametrize("conditional", [None, False, True])
def test_a_torch_graph_holds_the_loop(conditional):
    course, _ = course_on("cuda:0")
    mask, graph = course.inputs["regen_mask"], torch.cuda.CUDAGraph()

    def iteration():
        course.step()
        course.regenerate(mask=mask, advance=True)

    with torch.cuda.graph(graph):
        if conditional is None:
            iteration()
        else:
            with interop.registered(graph, conditional=conditional):
                iteration()
    for flags in ([0, 0, 0, 0], [1, 0, 0, 1]):
        mask.assign(flags)
        wp.synchronize_device("cuda:0")
        graph.replay()
        torch.cuda.synchronize()
        assert course.seeds.epoch.list() == flags


@needs_gpu
def test_streams_graphs_and_anchors():
    stream = wp.Stream("cuda:0")
    course, _ = course_on("cuda:0", stream=stream)
    assert course.graph is None
    course.regenerate()
    assert course.graph is not None
    with wp.ScopedCapture("cuda:0") as capture:
        with pytest.raises(CaptureError, match="another stream"):
            course.step()
        course.step(wp.get_stream("cuda:0"))
    alive = weakref.ref(course)
    del course
    gc.collect()
    assert alive() is not None
    wp.capture_launch(capture.graph)
