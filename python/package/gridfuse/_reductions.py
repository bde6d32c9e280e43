"""Reductions. A pixel of several channels gives a tuple, with a number for each."""

from ._parameters import Bins, Norm
from ._sinks import Reduce
from ._types import Operand


def sum(src: Operand) -> Reduce:
    """The sum of each channel: exact in 64 bits for integers, and in `float64` for floats."""
    return Reduce("sum", src)


def count_non_zero(src: Operand) -> Reduce:
    """How many pixels are not zero, for each channel."""
    return Reduce("count_non_zero", src)


def min_val(src: Operand) -> Reduce:
    """The least value of each channel. NaN is skipped."""
    return Reduce("min_val", src)


def max_val(src: Operand) -> Reduce:
    """The greatest value of each channel. NaN is skipped."""
    return Reduce("max_val", src)


def min_max(src: Operand) -> Reduce:
    """`min_val` and `max_val` together."""
    return Reduce("min_max", src)


def min_max_loc(src: Operand) -> Reduce:
    """The `Extrema` of one channel. Ties go to the first pixel in row-major order."""
    return Reduce("min_max_loc", src)


def arg_min(src: Operand) -> Reduce:
    """The `Point` of the least value, by the rules of `min_max_loc`."""
    return Reduce("arg_min", src)


def arg_max(src: Operand) -> Reduce:
    """The `Point` of the greatest value, by the rules of `min_max_loc`."""
    return Reduce("arg_max", src)


def mean(src: Operand) -> Reduce:
    """The mean of each channel, as `float64`."""
    return Reduce("mean", src)


def std_dev(src: Operand) -> Reduce:
    """The population deviation of each channel, as `float64`."""
    return Reduce("std_dev", src)


def mean_std_dev(src: Operand) -> Reduce:
    """Both of those and the count, as a `MeanStdDev`."""
    return Reduce("mean_std_dev", src)


def histogram(src: Operand, bins: Bins) -> Reduce:
    """How many pixels of one channel fall in each bin. NaN, and values that have no bin, are dropped."""
    return Reduce("histogram", src, bins)


def norm(src: Operand, metric: Norm) -> Reduce:
    """The norm of an image, over all its channels."""
    return Reduce("norm", src, metric)


def distance(a: Operand, b: Operand, metric: Norm) -> Reduce:
    """The norm of `a - b`, with the difference taken exactly."""
    return Reduce("distance", a, b, metric)


def otsu(src: Operand) -> Reduce:
    """The threshold of a `uint8` or `uint16` image, by Otsu's method."""
    return Reduce("otsu", src)
