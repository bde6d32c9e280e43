"""Threads and worker processes."""

import multiprocessing
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import gridfuse as gf
import numpy as np
import pytest

# Large enough to be shared among threads.
IMAGE = np.ones((1500, 1500), np.uint8)


def brightness(factor):
    return gf.run(gf.sum(gf.box_blur(gf.expr(IMAGE) * factor, (3, 3), gf.Border.Replicate)))


class Frames:
    def __len__(self):
        return 4

    def __getitem__(self, index):
        return brightness(index)


def test_other_threads_run_meanwhile():
    ticks, stop = [], threading.Event()

    def tick():
        while not stop.wait(0.001):
            ticks.append(None)

    slow = gf.sum(gf.median(gf.constant(np.float64(1), (3000, 3000)) + gf.col_index().cast(float), 5, gf.Border.Wrap))
    # With so long an interval, only a call that lets go of the GIL gives the other thread a turn.
    interval, ticker = sys.getswitchinterval(), threading.Thread(target=tick)
    ticker.start()
    sys.setswitchinterval(1000)
    try:
        time.sleep(0.02)
        before = len(ticks)
        gf.run(slow)
        during = len(ticks) - before
    finally:
        sys.setswitchinterval(interval)
        stop.set()
        ticker.join()
    assert during > 0


def test_many_threads_share_the_devices():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(brightness, range(12))) == [factor * IMAGE.size for factor in range(12)]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_of_a_parent_that_has_worked(method):
    brightness(1)
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(brightness, range(4)).get(120) == [factor * IMAGE.size for factor in range(4)]


@pytest.mark.filterwarnings("ignore:.*(fork|worker)")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_data_loader(method):
    data = pytest.importorskip("torch.utils.data")
    brightness(1)
    loader = data.DataLoader(Frames(), batch_size=None, num_workers=2, multiprocessing_context=method, timeout=120)
    assert list(loader) == [factor * IMAGE.size for factor in range(4)]
