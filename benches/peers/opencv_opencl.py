#!/usr/bin/env python3
"""Times OpenCV's masked `minMaxLoc` through OpenCL, to set beside `gridfuse-bench --cliffs --only masked_extrema`.

Prints `opencv_extrema<TAB>size<TAB>depth<TAB>microseconds`, one line a depth. Each call waits for its result.
"""

import statistics
import sys
import time
from typing import Any

import cv2
import numpy as np

ROWS, COLS = 2160, 3840
CALLS, SWEEPS = 32, 7
DEPTHS = {
    "u8": np.uint8,
    "i8": np.int8,
    "u16": np.uint16,
    "i16": np.int16,
    "i32": np.int32,
    "f32": np.float32,
    "f64": np.float64,
}
# The stubs leave out the constructor that takes an array.
UPLOAD: Any = cv2.UMat


def sweep_us(images: list[cv2.UMat], masks: list[cv2.UMat]) -> float:
    start = time.perf_counter()
    for image, mask in zip(images, masks, strict=True):
        cv2.minMaxLoc(image, mask)
    return (time.perf_counter() - start) * 1e6 / len(images)


def main() -> None:
    if not cv2.ocl.useOpenCL():
        sys.exit("OpenCV finds no OpenCL GPU; see OPENCV_OPENCL_DEVICE")
    print(f"# setup: OpenCV {cv2.__version__} on {cv2.ocl.Device.getDefault().name()}")
    random = np.random.default_rng(0)
    mask = random.integers(0, 2, (ROWS, COLS), dtype=np.uint8)
    masks = [UPLOAD(mask) for _ in range(CALLS)]
    for name, depth in DEPTHS.items():
        pixels = random.integers(0, 1 << 24, (ROWS, COLS)).astype(depth)
        images = [UPLOAD(pixels) for _ in range(CALLS)]
        chosen = pixels[mask != 0]
        if cv2.minMaxLoc(images[0], masks[0])[:2] != (chosen.min(), chosen.max()):
            print(f"# {name} FAILED: OpenCV's extrema are wrong")
        micros = statistics.median(sweep_us(images, masks) for _ in range(SWEEPS))
        print(f"opencv_extrema\t{COLS}x{ROWS}\t{name}\t{micros:.2f}", flush=True)


if __name__ == "__main__":
    main()
