"""Lazy image expressions, fused into one GPU kernel. With no GPU the same program runs on the CPU.

    >>> import gridfuse as gf, numpy as np
    >>> frame = np.array([[0, 255, 100]], np.uint8)
    >>> bright = gf.expr(frame) > 25  # nothing has run yet
    >>> gf.run(gf.count_non_zero(bright), gf.max_val(frame))  # one pass
    (2, 255)

Arrays of NumPy, PyTorch, CuPy and any other library that speaks DLPack are operands and destinations as they are.
`gridfuse.dask` runs the same pipelines over images that are larger than memory.
"""

import os

# fmt: off
# isort: off
from . import _native
from ._colour import (
    bgr_to_gray, bgr_to_hls, bgr_to_hsv, bgr_to_lab, bgr_to_luv, bgr_to_rgb, bgr_to_xyz, bgr_to_ycrcb, bgr_to_yuv,
    clahe, demosaic, equalize, gray_to_bgr, gray_to_rgb, hls_to_bgr, hls_to_rgb, hsv_to_bgr, hsv_to_rgb, lab_to_bgr,
    lab_to_rgb, luv_to_bgr, luv_to_rgb, nv12_to_bgr, nv12_to_rgb, rgb_to_bgr, rgb_to_gray, rgb_to_hls, rgb_to_hsv,
    rgb_to_lab, rgb_to_luv, rgb_to_rgba, rgb_to_xyz, rgb_to_ycrcb, rgb_to_yuv, rgba_to_rgb, xyz_to_bgr, xyz_to_rgb,
    ycrcb_to_bgr, ycrcb_to_rgb, yuv_to_bgr, yuv_to_rgb,
)
from ._expr import Expr, expr
from ._functions import (
    abs, absdiff, acos, acosh, add_weighted, asin, asinh, atan, atan2, atanh, broadcast, ceil, clamp, col_index,
    constant, cos, cosh, count_ones, cumsum_x, cumsum_y, exp, exp10, exp2, floor, hypot, in_range, ln, log10, log2, lut,
    maximum, merge, minimum, mul_add, phase, pow, round, row_index, select, sin, sinh, sqr, sqrt, tan, tanh,
    threshold_binary, threshold_binary_inv, threshold_to_zero, threshold_to_zero_inv, threshold_trunc,
)
from ._functors import (
    absdiff_from, at_least, at_most, bit_and, bit_lshift, bit_not, bit_or, bit_rshift, bit_xor, divides, eq, ge, gt, le,
    logical_and, logical_not, logical_or, lt, minus, modulus, multiplies, ne, negate, plus, thresh_binary,
    thresh_binary_inv, thresh_to_zero, thresh_to_zero_inv, thresh_trunc, transform,
)
from ._lists import collect, distance_matrix, find_non_zero, knn_match, nms, radius_match, regions, top_k
from ._memory import Device, Image, List, cuda_report, opencl_report
from ._native import Pending
from ._parameters import Bayer, Bins, Border, Connect, Element, Flip, Inter, Letterbox, Norm, Score, Warp, YuvMatrix
from ._reductions import (
    arg_max, arg_min, count_non_zero, distance, histogram, max_val, mean, mean_std_dev, min_max, min_max_loc, min_val,
    norm, otsu, std_dev, sum,
)
from ._results import Extrema, Found, Listed, Matches, MeanStdDev, Plan, Point, Reach, Rect, Region, Stats
from ._sampling import (
    Field, canny, canny_l2, crop, crop_boxes, crops, distance_transform, field, flip, label, letterbox, match_template,
    pad, remap, resize, transpose, warp,
)
from ._sinks import Job, Listing, Reduce, Sink, batch, eval, explain, run, submit
from ._stencils import (
    Near, bilateral, box_blur, deriv_x, deriv_y, dilate, dilate_by, erode, erode_by, filter, gaussian_blur, laplacian,
    median, near, pyr_down, pyr_up, scharr_x, scharr_y, sep_filter, sobel_x, sobel_y, window,
)
from ._stores import integral, split, store, store_nv12, store_planar, update, update_with

__all__ = [
    "Bayer", "Bins", "Border", "Connect", "Device", "Element", "Expr", "Extrema", "Field", "Flip", "Found", "Image",
    "Inter", "Job", "Letterbox", "List", "Listed", "Listing", "Matches", "MeanStdDev", "Near", "Norm", "Pending",
    "Plan", "Point", "Reach", "Rect", "Reduce", "Region", "Score", "Sink", "Stats", "Warp", "YuvMatrix", "abs",
    "absdiff", "absdiff_from", "acos", "acosh", "add_weighted", "arg_max", "arg_min", "asin", "asinh", "at_least",
    "at_most", "atan", "atan2", "atanh", "batch", "bgr_to_gray", "bgr_to_hls", "bgr_to_hsv", "bgr_to_lab", "bgr_to_luv",
    "bgr_to_rgb", "bgr_to_xyz", "bgr_to_ycrcb", "bgr_to_yuv", "bilateral", "bit_and", "bit_lshift", "bit_not", "bit_or",
    "bit_rshift", "bit_xor", "box_blur", "broadcast", "canny", "canny_l2", "ceil", "clahe", "clamp", "col_index",
    "collect", "constant", "cos", "cosh", "count_non_zero", "count_ones", "crop", "crop_boxes", "crops", "cuda_report",
    "cumsum_x", "cumsum_y", "demosaic", "deriv_x", "deriv_y", "dilate", "dilate_by", "distance", "distance_matrix",
    "distance_transform", "divides", "eq", "equalize", "erode", "erode_by", "eval", "exp", "exp2", "exp10", "explain",
    "expr", "field", "filter", "find_non_zero", "flip", "floor", "gaussian_blur", "ge", "gray_to_bgr", "gray_to_rgb",
    "gt", "histogram", "hls_to_bgr", "hls_to_rgb", "hsv_to_bgr", "hsv_to_rgb", "hypot", "in_range", "integral",
    "knn_match", "lab_to_bgr", "lab_to_rgb", "label", "laplacian", "le", "letterbox", "ln", "log2", "log10",
    "logical_and", "logical_not", "logical_or", "lt", "lut", "luv_to_bgr", "luv_to_rgb", "match_template", "max_val",
    "maximum", "mean", "mean_std_dev", "median", "merge", "min_max", "min_max_loc", "min_val", "minimum", "minus",
    "modulus", "mul_add", "multiplies", "ne", "near", "negate", "nms", "norm", "nv12_to_bgr", "nv12_to_rgb",
    "opencl_report", "otsu", "pad", "phase", "plus", "pow", "pyr_down", "pyr_up", "radius_match", "regions", "remap",
    "resize", "rgb_to_bgr", "rgb_to_gray", "rgb_to_hls", "rgb_to_hsv", "rgb_to_lab", "rgb_to_luv", "rgb_to_rgba",
    "rgb_to_xyz", "rgb_to_ycrcb", "rgb_to_yuv", "rgba_to_rgb", "round", "row_index", "run", "scharr_x", "scharr_y",
    "select", "sep_filter", "sin", "sinh", "sobel_x", "sobel_y", "split", "sqr", "sqrt", "std_dev", "store",
    "store_nv12", "store_planar", "submit", "sum", "tan", "tanh", "thresh_binary", "thresh_binary_inv",
    "thresh_to_zero", "thresh_to_zero_inv", "thresh_trunc", "threshold_binary", "threshold_binary_inv",
    "threshold_to_zero", "threshold_to_zero_inv", "threshold_trunc", "top_k", "transform", "transpose", "update",
    "update_with", "warp", "window", "xyz_to_bgr", "xyz_to_rgb", "ycrcb_to_bgr", "ycrcb_to_rgb", "yuv_to_bgr",
    "yuv_to_rgb",
]
# fmt: on
__version__: str = _native.VERSION

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_native.forget_parent)
