#!/usr/bin/env python3
"""Times calls from Python on a GPU: a warm `motion` on 64x64, and `detect_batch` beside torch.compile.

It needs the gridfuse wheel, PyTorch and CuPy. A pipeline is either built `once`, or built again for `each` call.
"""

from functools import partial
from typing import Any

import cupy
import gridfuse as gf
import numpy as np
import torch
import torch_peer
from timing import STREAM, Bind, Call, empty, graph_us, median_us, mismatch, report, rotation, wall_us
from torch import Tensor

WARM_CALLS = 500
BINS = gf.Bins.each(256)


def motion(frame: Any, background: Any, moved: Any) -> tuple[gf.Sink, ...]:
    diff = gf.absdiff(gf.rgb_to_gray(frame), background)
    hot = diff > 25
    mask = gf.store(gf.select(hot, np.uint8(255), 0), moved)
    return mask, gf.count_non_zero(hot), gf.histogram(diff, BINS), gf.min_max_loc(diff)


def time_motion(library: str, arrays: list[Any], expected: int) -> None:
    sinks = motion(*arrays)
    calls: dict[str, Call] = {"once": lambda: gf.run(*sinks), "each": lambda: gf.run(*motion(*arrays))}
    for built, call in calls.items():
        if call()[1] != expected:
            raise RuntimeError(f"motion on {library} counts {call()[1]} pixels, and not {expected}")

        def sweep(call: Call = call) -> None:
            for _ in range(WARM_CALLS):
                call()

        report("warm_motion", f"{library}-{built}", median_us(sweep, WARM_CALLS), "64x64")


def detect(frames: tuple[Tensor, ...], out: Tensor) -> gf.Sink:
    def item(frame: Tensor, planes: Tensor) -> gf.Sink:
        rgb = gf.nv12_to_rgb(frame[:1080], frame[1080:].view(540, 960, 2), gf.YuvMatrix.Bt601)
        boxed = gf.letterbox(rgb, (640, 640), gf.Inter.Linear, 114)
        return gf.store_planar((boxed.cast(torch.float32) * (1 / 255)).cast(torch.float16), 1, planes)

    return gf.batch(map(item, frames, out))


def bind_detect(is_built_once: bool, *frames: Tensor) -> Call:
    out = empty(16, 3, 640, 640, dtype=torch.float16)
    sink = detect(frames, out)
    return lambda: (gf.run(sink if is_built_once else detect(frames, out)), out)[1]


def time_detect(peer: str, bind: Bind) -> None:
    calls = rotation("detect_batch", bind)
    if problem := mismatch("detect_batch", calls[0]()):
        raise RuntimeError(f"detect_batch by {peer} differs from the reference: {problem}")
    report("detect_batch", f"{peer}/wall", wall_us(calls))
    report("detect_batch", f"{peer}/graph", graph_us(calls))


def main() -> None:
    print(f"# setup: {torch.cuda.get_device_name()}; PyTorch {torch.__version__}; CuPy {cupy.__version__}")
    random = np.random.default_rng(0)
    host = [random.integers(0, 256, shape, np.uint8) for shape in [(64, 64, 3), (64, 64), (64, 64)]]
    expected = gf.run(*motion(*host))[1]
    time_motion("torch", [torch.from_numpy(array).cuda() for array in host], expected)
    time_motion("cupy", [cupy.asarray(array) for array in host], expected)

    torch.cuda.synchronize()
    torch.cuda.set_stream(STREAM)
    time_detect("gridfuse-once", partial(bind_detect, True))
    time_detect("gridfuse-each", partial(bind_detect, False))
    time_detect("torch.compile", torch_peer.detect_each)
    stacked = torch.compile(lambda *frames: torch_peer.letterbox(torch.stack(frames)), dynamic=False)
    time_detect("torch.compile-stack", lambda *frames: lambda: stacked(*frames))


if __name__ == "__main__":
    main()
