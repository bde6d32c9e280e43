"""PyTorch and CuPy on a GPU. Each test of order puts a long delay on the stream, so that a missing one shows."""

import gc
import multiprocessing
import time
import weakref

import gridfuse as gf
import numpy as np
import pytest
from numpy.testing import assert_array_equal

torch = pytest.importorskip("torch")
cupy = pytest.importorskip("cupy")
if not torch.cuda.is_available():
    pytest.skip("there is no GPU", allow_module_level=True)

SHAPE = (512, 1024)
# About a tenth of a second.
CYCLES = 200_000_000
SPIN = cupy.RawKernel(
    'extern "C" __global__ void spin(long long cycles) { for (long long s = clock64(); clock64() - s < cycles;); }',
    "spin",
)


class Torch:
    def __init__(self):
        self.stream = torch.cuda.Stream()
        self.current = torch.cuda.stream(self.stream)

    def full(self, value):
        return torch.full(SHAPE, value, dtype=torch.int32, device="cuda")

    def delay(self):
        torch.cuda._sleep(CYCLES)

    def is_busy(self):
        return not self.stream.query()

    def take(self, image):
        return torch.from_dlpack(image)


class CuPy:
    def __init__(self):
        self.stream = self.current = cupy.cuda.Stream(non_blocking=True)

    def full(self, value):
        return cupy.full(SHAPE, value, cupy.int32)

    def delay(self):
        SPIN((1,), (1,), (np.int64(CYCLES),))

    def is_busy(self):
        return not self.stream.done

    def take(self, image):
        return cupy.from_dlpack(image)


def levels(array):
    return int(array.min()), int(array.max())


@pytest.fixture(params=[Torch, CuPy])
def library(request):
    """Every kernel has been loaded, since loading one waits for the GPU."""
    own = request.param()
    for _ in range(2):
        with own.current:
            src, dst = own.full(1), own.full(0)
            own.delay()
            src += 1
            gf.run(gf.store(gf.expr(src) * 2, dst))
            levels(own.take(gf.eval(gf.expr(src) * 2)) + dst)
    gf.Device.cuda().synchronize()
    return own


def test_a_call_is_in_order_on_a_side_stream_and_the_host_does_not_wait(library):
    with library.current:
        src, dst = library.full(1), library.full(0)
        library.delay()
        src += 1
        gf.run(gf.store(gf.expr(src) * 2, dst))
        dst += 1
        src += 1
        assert library.is_busy()
        assert levels(dst) == (5, 5)


def test_a_sink_follows_the_stream_of_each_run(library):
    src, dst = library.full(1), library.full(0)
    sink = gf.store(gf.expr(src) * 2, dst)
    gf.run(sink)
    torch.cuda.synchronize()
    with library.current:
        library.delay()
        src += 1
        gf.run(sink)
        assert levels(dst) == (4, 4)


def test_a_result_is_ready_for_a_consumer_on_another_stream(library):
    consumer = type(library)()
    with library.current:
        src = library.full(1)
        library.delay()
        src += 1
        image = gf.eval(gf.expr(src) * 2)
    with consumer.current:
        taken = consumer.take(image)
        assert library.is_busy()
        assert levels(taken) == (4, 4)


def test_a_results_memory_outlives_its_consumers_work(library):
    consumer, src, copy = type(library)(), library.full(1), library.full(0)
    torch.cuda.synchronize()
    with library.current:
        image = gf.eval(gf.expr(src) * 2)
    with consumer.current:
        taken = consumer.take(image)
        consumer.delay()
        copy += taken
    del image, taken
    with library.current:
        others = [gf.eval(gf.expr(src) * 9) for _ in range(4)]
    torch.cuda.synchronize()
    assert (levels(copy), len(others)) == ((2, 2), 4)


def test_an_array_that_is_dropped_with_work_in_flight_stays_alive(library):
    # It is made on the default stream, whose allocator would hand its memory to the next array there at once.
    src, dst = library.full(3), library.full(0)
    torch.cuda.synchronize()
    alive = weakref.ref(src)
    with library.current:
        # Collecting garbage can outlast one.
        for _ in range(15):
            library.delay()
        gf.run(gf.store(gf.expr(src) * 2, dst))
    del src
    gc.collect()
    others = [library.full(100) for _ in range(8)]
    assert library.is_busy()
    torch.cuda.synchronize()
    assert (levels(dst), len(others)) == ((6, 6), 8)
    # It is let go with no further call.
    deadline = time.monotonic() + 10
    while alive() is not None and time.monotonic() < deadline:
        time.sleep(0.01)
    assert alive() is None


def test_a_call_that_waits_for_its_result_keeps_nothing_but_the_next_does(library):
    with library.current:
        counted, stored, dst = library.full(3), library.full(3), library.full(0)
        gf.run(gf.sum(counted))
        alive = [weakref.ref(counted), weakref.ref(stored)]
        library.delay()
        assert gf.run(gf.sum(counted)) == 3 * SHAPE[0] * SHAPE[1]
        del counted
        assert alive[0]() is None
        library.delay()
        gf.run(gf.store(gf.expr(stored) * 2, dst))
        del stored
        assert alive[1]() is not None
        assert library.is_busy()


@pytest.mark.parametrize("order", [1, -1])
def test_one_call_with_the_streams_of_both(order):
    first, second = (Torch(), CuPy())[::order]
    with first.current, second.current:
        for _ in range(2):
            src, dst = first.full(1), second.full(0)
            first.delay()
            src += 1
            gf.run(gf.store(gf.expr(src) * 2, dst))
            dst += 1
            assert levels(dst) == (5, 5)


def test_streams_that_come_and_go():
    for value in range(100):
        with cupy.cuda.Stream(non_blocking=True):
            result = cupy.from_dlpack(gf.eval(gf.expr(cupy.full((8, 8), value, cupy.int32)) * 2))
            assert levels(result) == (2 * value, 2 * value)
    with cupy.cuda.Stream.ptds:
        assert gf.run(gf.sum(cupy.ones((8, 8), cupy.int32))) == 64


def test_a_cuda_graph_of_pytorch():
    src, dst = torch.ones(SHAPE, device="cuda"), torch.zeros(SHAPE, device="cuda")
    sink, graph = gf.store(gf.expr(src) - gf.mean(src).spread().cast(torch.float32) / 2, dst), torch.cuda.CUDAGraph()
    gf.run(sink)
    with torch.cuda.graph(graph):
        gf.run(sink)
    src *= 8
    graph.replay()
    assert levels(dst) == (4, 4)


def test_strides_and_layouts():
    host = np.random.default_rng(0).integers(0, 200, (2, 3, 40, 50), np.uint8)
    views = [
        lambda x: x[1, 2, 3:, 1::3],
        lambda x: x[0, 1, ::-1, ::-2].T,
        lambda x: x[0].transpose(1, 2, 0),
        lambda x: x.reshape(80, 50, 3)[::-1, :, ::-1],
        lambda x: x[:, ::2, 1:-1, 5:],
    ]
    for view in views:
        src, dst, expected = cupy.asarray(host), cupy.zeros_like(cupy.asarray(host)), np.zeros_like(host)
        gf.run(gf.store(gf.expr(view(src)) + 1, view(dst)))
        view(expected)[...] = view(host) + 1
        assert_array_equal(dst.get(), expected)
        assert_array_equal(gf.Device.cpu().upload(view(src)), view(host))


def test_devices_do_not_mix():
    dst = torch.zeros(4, 4, device="cuda")
    with pytest.raises(ValueError, match="cpu.*cuda:0|cuda:0.*cpu"):
        gf.run(gf.store(1, dst), gf.sum(np.ones((4, 4))))
    assert not dst.any()
    with pytest.raises(TypeError, match="numpy"):
        np.asarray(gf.eval(dst))
    assert gf.run(gf.sum(torch.ones(4, 4).pin_memory())) == 16
    assert gf.eval(dst).device == gf.Device.cuda(0)


def on_gpu(value):
    return gf.run(gf.sum(gf.Device.cuda().upload(np.full((2, 2), value, np.uint8))))


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_worker_says_why_it_has_no_gpu_and_a_spawned_one_has():
    assert on_gpu(1) == 4
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(RuntimeError, match="spawn"):
        pool.apply_async(on_gpu, [2]).get(60)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply_async(on_gpu, [3]).get(60) == 12
