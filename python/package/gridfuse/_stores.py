"""Sinks that write arrays. A destination may not overlap any other array of its call."""

from collections.abc import Callable, Iterable

from ._expr import Expr
from ._parameters import YuvMatrix
from ._sinks import Job, Sinks
from ._types import Array, Operand


def store(src: Operand, dst: Array) -> Job:
    """Writes `src` to an array of its type and size, which is HW, HWC or NCHW."""
    return Job("store", src, dst)


def store_planar(src: Operand, batch: int, dst: Array) -> Job:
    """Writes `batch` images, stacked top to bottom in `src`, to an array that is NCHW, or CHW for one image."""
    return Job("store_planar", src, batch, dst)


def split(src: Operand, planes: Iterable[Array]) -> Job:
    """Writes each channel of `src` to a plane of its own."""
    return Job("split", src, list(planes))


def store_nv12(rgb: Operand, matrix: YuvMatrix, luma: Array, chroma: Array) -> Job:
    """Encodes `rgb` as a limited-range frame: the inverse of `nv12_to_rgb`."""
    return Job("store_nv12", rgb, matrix, luma, chroma)


def integral(src: Operand, dst: Array) -> Job:
    """Writes the sum over every row and column up to each pixel's, in the type of `dst`."""
    return Job("integral", src, dst)


def update(dst: Array, f: Callable[[Expr], Operand]) -> Job:
    """Replaces each pixel by a function of its old value, which can be read only at the same pixel."""
    return update_with(dst, lambda old: (f(old), None))


def update_with(dst: Array, f: Callable[[Expr], tuple[Operand, Sinks]]) -> Job:
    """`update`, with more sinks that see the old value. It gives their results."""
    old = Expr("old", dst)
    return Job("update", old, *f(old))
