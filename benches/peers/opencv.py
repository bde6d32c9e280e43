#!/usr/bin/env python3
"""Times OpenCV on the CPU, to set beside `GRIDFUSE_DEVICE=cpu gridfuse-bench`.

Prints `workload<TAB>size<TAB>opencv<TAB>microseconds`, one line a measurement. Images that a workload writes are
allocated before it is timed. Give gridfuse as many threads, with `RAYON_NUM_THREADS`.
"""

import argparse
import math
import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from references import CONFIDENCE, DISC, FRAME_CROPS, MEAN, OVERLAP, STD, TURN, H, W
from workloads import REFERENCES, SIZES
from workloads import WORKLOADS as ON_A_GPU

ROTATION_BYTES = 256 << 20  # more than the last-level cache
REPLAYS = 7
RANDOM = np.random.default_rng(0)

Image = NDArray[Any]


def u8(*shape: int) -> Image:
    return RANDOM.integers(0, 256, shape, dtype=np.uint8)


def f32(*shape: int) -> Image:
    return RANDOM.random(shape, dtype=np.float32)


def mask(*shape: int) -> Image:
    return (u8(*shape) & 1) * 255


def room(dtype: type, *shape: int) -> Image:
    return np.ones(shape, dtype)


def histogram(image: Image) -> object:
    return cv2.calcHist([image], [0], None, [256], [0, 256])


def motion(frame: Image, background: Image, diff: Image, moved: Image) -> object:
    cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY, diff)
    cv2.absdiff(diff, background, diff)
    cv2.threshold(diff, 25, 255, cv2.THRESH_BINARY, moved)
    return cv2.countNonZero(moved), histogram(diff), cv2.minMaxLoc(diff)


def sharpness(frame: Image, gray: Image, laplacian: Image) -> object:
    cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY, gray)
    return cv2.meanStdDev(cv2.Laplacian(gray, cv2.CV_16S, laplacian, ksize=1))


def edges(image: Image, blurred: Image, gx: Image, gy: Image, ax: Image, ay: Image, edge: Image) -> object:
    """The magnitudes saturate at 255, which leaves the comparison with 100 as it was."""
    cv2.GaussianBlur(image, (5, 5), 0, blurred)
    cv2.spatialGradient(blurred, gx, gy)
    cv2.add(cv2.convertScaleAbs(gx, ax), cv2.convertScaleAbs(gy, ay), ax)
    cv2.threshold(ax, 100, 255, cv2.THRESH_BINARY, edge)
    return cv2.countNonZero(edge)


def autocontrast(image: Image, out: Image) -> object:
    return cv2.normalize(image, out, 0, 255, cv2.NORM_MINMAX)


def standardize(image: Image, out: Image) -> object:
    mean, deviation = (np.asarray(moment).item() for moment in cv2.meanStdDev(image))
    return cv2.addWeighted(image, 1 / deviation, image, 0, -mean / deviation, out)


def crops(frame: Image, batch: Image) -> object:
    """Resizes in `u8`, which is OpenCV's fastest way, though it rounds away the fraction."""
    for (x, y, width, height), planes in zip(FRAME_CROPS, batch, strict=True):
        channels = cv2.split(cv2.resize(frame[y : y + height, x : x + width], (224, 224)))
        for channel, plane, mean, std in zip(channels, planes, MEAN, STD, strict=True):
            cv2.addWeighted(channel, 1 / (255 * std), channel, 0, -mean / std, plane, cv2.CV_32F)
    return batch


def blur5(image: Image, other: Image, out: Image) -> object:
    for source, target in [(image, out), (out, other), (other, out), (out, other), (other, out)]:
        cv2.GaussianBlur(source, (5, 5), 0, target)
    return out


def ssim(a: Image, b: Image, planes: Image) -> object:
    x, y, p, q, squares, product, scratch = planes
    blur = partial(cv2.GaussianBlur, ksize=(11, 11), sigmaX=1.5)
    for image, wide, mean in [(a, x, p), (b, y, q)]:
        blur(cv2.addWeighted(image, 1, image, 0, 0, wide, cv2.CV_32F), dst=mean)
    blur(cv2.multiply(x, y, scratch), dst=product)
    blur(cv2.add(cv2.multiply(x, x, x), cv2.multiply(y, y, y), x), dst=squares)
    cv2.multiply(p, q, x)
    cv2.add(cv2.multiply(p, p, p), cv2.multiply(q, q, q), y)
    cv2.multiply(cv2.addWeighted(x, 2, x, 0, 6.5025, p), cv2.addWeighted(product, 2, x, -2, 58.5225, q), p)
    cv2.multiply(cv2.addWeighted(y, 1, y, 0, 6.5025, x), cv2.addWeighted(squares, 1, y, -1, 58.5225, q), q)
    return cv2.mean(cv2.divide(p, q, p))[0]


def detect_batch(*images: Image) -> object:
    """The tensor is `f32`, since OpenCV has no quicker way to `f16`."""
    *frames, rgb, boxed, tensor = images
    for frame, planes in zip(frames, tensor, strict=True):
        small = cv2.resize(cv2.cvtColor(frame, cv2.COLOR_YUV2RGB_NV12, rgb), (640, 360))
        cv2.copyMakeBorder(small, 140, 140, 0, 0, cv2.BORDER_CONSTANT, boxed, (114, 114, 114))
        for channel, plane in zip(cv2.split(boxed), planes, strict=True):
            cv2.addWeighted(channel, 1 / 255, channel, 0, 0, plane, cv2.CV_32F)
    return tensor


def compact(image: Image, marks: Image) -> object:
    return cv2.findNonZero(cv2.compare(image, np.array([np.float32(0.99)], float), cv2.CMP_GT, marks))[..., ::-1]


def yolo_post(output: Image) -> object:
    scores = cv2.reduce(output[4:], 0, cv2.REDUCE_MAX).ravel()
    anchors = np.flatnonzero(scores > CONFIDENCE)
    some = output[:, anchors]
    boxes = np.vstack([some[:2] - some[2:4] / 2, some[2:4]]).T
    kept = cv2.dnn.NMSBoxesBatched(boxes.tolist(), scores[anchors].tolist(), some[4:].argmax(0).tolist(), 0, OVERLAP)
    return np.column_stack([boxes, scores[anchors]])[np.asarray(kept)]


def labels(connectivity: int, bright: Image, out: Image) -> object:
    return cv2.connectedComponents(bright, out, connectivity)[1]


def best_two(norm: int, query: Image, train: Image) -> object:
    dtype = cv2.CV_32S if norm == cv2.NORM_HAMMING else cv2.CV_32F
    return cv2.batchDistance(query, train, dtype, normType=norm, K=2)


@dataclass
class Workload:
    images: Callable[[int, int], list[Image]]
    run: Callable[..., object]
    fixed_size: str | None = None
    is_checked: bool = False


def matching(norm: int, make: Callable[[int, int], Image], rows: int, cols: int, label: str) -> Workload:
    return Workload(lambda r, c: [make(rows, cols), make(rows, cols)], partial(best_two, norm), label)


def stated(name: str, run: Callable[..., object], *rooms: tuple[type, tuple[int, ...]]) -> dict[str, Workload]:
    """A workload on the inputs that the GPU peers get, and room for what it writes."""

    def images(rows: int, cols: int) -> list[Image]:
        return [image.copy() for image in REFERENCES[name].inputs] + [room(dtype, *shape) for dtype, shape in rooms]

    return {name: Workload(images, run, ON_A_GPU[name].size, is_checked=True)}


GRAY, RGB, FLOATS, LABELS = (np.uint8, (H, W)), (np.uint8, (H, W, 3)), (np.float32, (H, W)), (np.int32, (H, W))
CLAHE = cv2.createCLAHE(2, (8, 8))

WORKLOADS = {
    "sum_f32": Workload(lambda r, c: [f32(r, c)], cv2.sumElems),
    "count_nonzero_u8": Workload(lambda r, c: [mask(r, c)], cv2.countNonZero),
    "minmaxloc_masked_u8": Workload(lambda r, c: [u8(r, c), mask(r, c)], cv2.minMaxLoc),
    "minmaxloc_masked_f32": Workload(lambda r, c: [f32(r, c), mask(r, c)], cv2.minMaxLoc),
    "hist256_u8_random": Workload(lambda r, c: [u8(r, c)], histogram),
    "hist256_u8_const": Workload(lambda r, c: [room(np.uint8, r, c)], histogram),
    "split_u8x3": Workload(lambda r, c: [u8(r, c, 3), room(np.uint8, 3, r, c)], lambda x, out: cv2.split(x, [*out])),
    "merge_u8x3": Workload(lambda r, c: [u8(3, r, c), room(np.uint8, r, c, 3)], lambda x, out: cv2.merge([*x], out)),
    "l1_diff_u8": Workload(lambda r, c: [u8(r, c), u8(r, c)], lambda a, b: cv2.norm(a, b, cv2.NORM_L1)),
    "l2_diff_f32": Workload(lambda r, c: [f32(r, c), f32(r, c)], lambda a, b: cv2.norm(a, b, cv2.NORM_L2)),
    "motion": Workload(lambda r, c: [u8(r, c, 3), u8(r, c), *room(np.uint8, 2, r, c)], motion),
    "row_sum_f32": Workload(lambda r, c: [f32(r, c)], lambda x: cv2.reduce(x, 1, cv2.REDUCE_SUM, dtype=cv2.CV_64F)),
    "col_sum_f32": Workload(lambda r, c: [f32(r, c)], lambda x: cv2.reduce(x, 0, cv2.REDUCE_SUM, dtype=cv2.CV_64F)),
    "transpose_u8": Workload(lambda r, c: [u8(r, c), room(np.uint8, c, r)], cv2.transpose),
    "integral_u8": Workload(lambda r, c: [u8(r, c), room(np.int32, r + 1, c + 1)], cv2.integral),
    "pyr_down_u8": Workload(lambda r, c: [u8(r, c), room(np.uint8, r // 2, c // 2)], cv2.pyrDown),
    "sharpness": Workload(lambda r, c: [u8(r, c, 3), room(np.uint8, r, c), room(np.int16, r, c)], sharpness),
    "edges": Workload(
        lambda r, c: [u8(r, c), room(np.uint8, r, c), *room(np.int16, 2, r, c), *room(np.uint8, 3, r, c)], edges
    ),
    **stated("autocontrast", autocontrast, GRAY),
    **stated("standardize", standardize, FLOATS),
    **stated("ssim", ssim, (np.float32, (7, H, W))),
    **stated("blur5", blur5, GRAY, GRAY),
    **stated("enlarge_cubic", lambda x, out: cv2.resize(x, (W, H), out, interpolation=cv2.INTER_CUBIC), GRAY),
    **stated("rotate", lambda x, out: cv2.warpAffine(x, TURN, (W, H), out, borderMode=cv2.BORDER_REPLICATE), RGB),
    **stated("median5", lambda x, out: cv2.medianBlur(x, 5, out), GRAY),
    **stated("dilate_disc15", lambda x, out: cv2.dilate(x, DISC, out), GRAY),
    **stated("demosaic", lambda x, out: cv2.cvtColor(x, cv2.COLOR_BayerRGGB2RGB, out), RGB),
    **stated("clahe", CLAHE.apply, GRAY),
    **stated("distance", lambda x, out: cv2.distanceTransform(x, cv2.DIST_L2, cv2.DIST_MASK_PRECISE, out), FLOATS),
    **stated("ncc", lambda x, it, out: cv2.matchTemplate(x, it, cv2.TM_CCOEFF_NORMED, out), (np.float32, (1049, 1889))),
    **stated(
        "detect_batch",
        detect_batch,
        (np.uint8, (1080, 1920, 3)),
        (np.uint8, (640, 640, 3)),
        (np.float32, (16, 3, 640, 640)),
    ),
    **stated("compact", compact, GRAY),
    **stated("yolo_post", yolo_post),
    **stated("label4", partial(labels, 4), LABELS),
    **stated("label", partial(labels, 8), LABELS),
    **stated("label_stats", lambda x, out: cv2.connectedComponentsWithStats(x, out)[2][1:, cv2.CC_STAT_AREA], LABELS),
    **stated("canny", lambda x, out: cv2.Canny(x, 50, 150, out, L2gradient=True), GRAY),
    "crops": Workload(lambda r, c: [u8(2160, 3840, 3), room(np.float32, 64, 3, 224, 224)], crops, "64x224x224"),
    "match_hamming": matching(cv2.NORM_HAMMING, u8, 32768, 32, "32768x32768x256b"),
    "match_l2_u8": matching(cv2.NORM_L2, u8, 32768, 128, "32768x32768x128"),
    "match_l2_f32": matching(cv2.NORM_L2, f32, 32768, 128, "32768x32768x128"),
    "match_l1_f32": matching(cv2.NORM_L1, f32, 8192, 128, "8192x8192x128"),
}


def sweep_us(run: Callable[..., object], sets: list[list[Image]]) -> float:
    start = time.perf_counter()
    for images in sets:
        run(*images)
    return (time.perf_counter() - start) * 1e6 / len(sets)


def measure(name: str, rows: int, cols: int) -> float:
    work = WORKLOADS[name]
    sets = [work.images(rows, cols)]
    if name.startswith("match"):  # seconds a call, whatever the caches hold
        return sweep_us(work.run, sets)
    copies = math.ceil(ROTATION_BYTES / sum(image.nbytes for image in sets[0]))
    sets += [work.images(rows, cols) for _ in range(copies - 1)]
    sweep_us(work.run, sets)
    if work.is_checked:
        REFERENCES[name].check(np.asarray(work.run(*sets[0])))
    return statistics.median(sweep_us(work.run, sets) for _ in range(REPLAYS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(WORKLOADS), help="workloads, comma-separated")
    parser.add_argument("--sizes", default="4k", help=f"comma-separated, of {', '.join(SIZES)}")
    parser.add_argument("--threads", type=int, default=os.environ.get("RAYON_NUM_THREADS", cv2.getNumberOfCPUs()))
    options = parser.parse_args()
    names, sizes = options.only.split(","), options.sizes.split(",")
    if unknown := [name for name in names if name not in WORKLOADS] + [size for size in sizes if size not in SIZES]:
        parser.error(f"no such workload or size: {', '.join(unknown)}")
    if options.threads < 1:
        parser.error(f"--threads must be at least 1, not {options.threads}")
    cv2.setNumThreads(options.threads)
    print(f"# setup: OpenCV {cv2.__version__} on {cv2.getNumThreads()} threads")
    for name in names:
        fixed = WORKLOADS[name].fixed_size
        for rows, cols in [(0, 0)] if fixed else [SIZES[size] for size in sizes]:
            print(f"{name}\t{fixed or f'{cols}x{rows}'}\topencv\t{measure(name, rows, cols):.2f}", flush=True)


if __name__ == "__main__":
    main()
