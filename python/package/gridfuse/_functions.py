"""Functions of a pixel, and pointers that have no memory."""

from collections.abc import Sequence

from ._expr import Expr
from ._types import Operand, Size


def abs(a: Operand) -> Expr:
    """`|a|`."""
    return Expr("abs", a)


def sqr(a: Operand) -> Expr:
    """`a * a`, saturating or wrapping as `*` does."""
    return Expr("sqr", a)


def sqrt(a: Operand) -> Expr:
    """The square root. Integers round to the nearest."""
    return Expr("sqrt", a)


def floor(a: Operand) -> Expr:
    """Rounds down."""
    return Expr("floor", a)


def ceil(a: Operand) -> Expr:
    """Rounds up."""
    return Expr("ceil", a)


def round(a: Operand) -> Expr:
    """Rounds to the nearest whole number, ties to even."""
    return Expr("round", a)


def count_ones(a: Operand) -> Expr:
    """How many bits are set, in the pixel's own type."""
    return Expr("count_ones", a)


def exp(a: Operand) -> Expr:
    """`e` to the power of `a`. Like every transcendental function, it may differ by a few ULP between devices."""
    return Expr("exp", a)


def exp2(a: Operand) -> Expr:
    """2 to the power of `a`."""
    return Expr("exp2", a)


def exp10(a: Operand) -> Expr:
    """10 to the power of `a`."""
    return Expr("exp10", a)


def ln(a: Operand) -> Expr:
    """The natural logarithm."""
    return Expr("ln", a)


def log2(a: Operand) -> Expr:
    """The logarithm to base 2."""
    return Expr("log2", a)


def log10(a: Operand) -> Expr:
    """The logarithm to base 10."""
    return Expr("log10", a)


def sin(a: Operand) -> Expr:
    """The sine of an angle in radians."""
    return Expr("sin", a)


def cos(a: Operand) -> Expr:
    """The cosine of an angle in radians."""
    return Expr("cos", a)


def tan(a: Operand) -> Expr:
    """The tangent of an angle in radians."""
    return Expr("tan", a)


def asin(a: Operand) -> Expr:
    """The inverse sine, in radians."""
    return Expr("asin", a)


def acos(a: Operand) -> Expr:
    """The inverse cosine, in radians."""
    return Expr("acos", a)


def atan(a: Operand) -> Expr:
    """The inverse tangent, in radians."""
    return Expr("atan", a)


def sinh(a: Operand) -> Expr:
    """The hyperbolic sine."""
    return Expr("sinh", a)


def cosh(a: Operand) -> Expr:
    """The hyperbolic cosine."""
    return Expr("cosh", a)


def tanh(a: Operand) -> Expr:
    """The hyperbolic tangent."""
    return Expr("tanh", a)


def asinh(a: Operand) -> Expr:
    """The inverse hyperbolic sine."""
    return Expr("asinh", a)


def acosh(a: Operand) -> Expr:
    """The inverse hyperbolic cosine."""
    return Expr("acosh", a)


def atanh(a: Operand) -> Expr:
    """The inverse hyperbolic tangent."""
    return Expr("atanh", a)


def pow(base: Operand, exponent: Operand) -> Expr:
    """`base` to the power of `exponent`."""
    return Expr("pow", base, exponent)


def atan2(y: Operand, x: Operand) -> Expr:
    """The angle of the point `(x, y)`, from -pi to pi."""
    return Expr("atan2", y, x)


def hypot(x: Operand, y: Operand) -> Expr:
    """The length of `(x, y)`, without overflow on the way."""
    return Expr("hypot", x, y)


def phase(x: Operand, y: Operand) -> Expr:
    """The angle of the point `(x, y)`, at least 0 and below 2 pi."""
    return Expr("phase", x, y)


def minimum(a: Operand, b: Operand) -> Expr:
    """The lesser of the two. One NaN is ignored."""
    return Expr("minimum", a, b)


def maximum(a: Operand, b: Operand) -> Expr:
    """The greater of the two. One NaN is ignored."""
    return Expr("maximum", a, b)


def absdiff(a: Operand, b: Operand) -> Expr:
    """`|a - b|`."""
    return Expr("absdiff", a, b)


def clamp(a: Operand, low: Operand, high: Operand) -> Expr:
    """`minimum(maximum(a, low), high)`."""
    return Expr("clamp", a, low, high)


def mul_add(a: Operand, b: Operand, c: Operand) -> Expr:
    """`a * b + c`, which rounds or saturates once."""
    return Expr("mul_add", a, b, c)


def add_weighted(a: Operand, alpha: float, b: Operand, beta: float, gamma: float) -> Expr:
    """`a * alpha + b * beta + gamma`, rounded once to the pixel's type."""
    return Expr("add_weighted", a, alpha, b, beta, gamma)


def select(cond: Operand, then: Operand, otherwise: Operand) -> Expr:
    """`then` where `cond` holds, and `otherwise` elsewhere. One of those two needs a type, as `np.uint8(255)` has."""
    return Expr("select", cond, then, otherwise)


def threshold_binary(src: Operand, threshold: Operand, value: Operand) -> Expr:
    """`value` where `src > threshold`, and 0 elsewhere."""
    return Expr("threshold_binary", src, threshold, value)


def threshold_binary_inv(src: Operand, threshold: Operand, value: Operand) -> Expr:
    """0 where `src > threshold`, and `value` elsewhere."""
    return Expr("threshold_binary_inv", src, threshold, value)


def threshold_trunc(src: Operand, threshold: Operand) -> Expr:
    """`threshold` where `src > threshold`, and `src` elsewhere."""
    return Expr("threshold_trunc", src, threshold)


def threshold_to_zero(src: Operand, threshold: Operand) -> Expr:
    """`src` where `src > threshold`, and 0 elsewhere."""
    return Expr("threshold_to_zero", src, threshold)


def threshold_to_zero_inv(src: Operand, threshold: Operand) -> Expr:
    """0 where `src > threshold`, and `src` elsewhere."""
    return Expr("threshold_to_zero_inv", src, threshold)


def in_range(src: Operand, low: Operand, high: Operand) -> Expr:
    """Whether `low <= src <= high` in every channel, as one `bool`."""
    return Expr("in_range", src, low, high)


def lut(src: Operand, table: Operand) -> Expr:
    """The entry of a table at each pixel of `src`, which is rounded and clamped to it.

    The table is one row or one column, or an array with a colour in each row.
    """
    return Expr("lut", src, table)


def merge(planes: Sequence[Operand]) -> Expr:
    """Interleaves up to 16 planes into the channels of one pixel."""
    return Expr("merge", planes)


def constant(value: Operand, size: Size) -> Expr:
    """An image of one value, such as `np.float32(1)`, which takes no memory."""
    return Expr("constant", value, size)


def row_index() -> Expr:
    """The row of each pixel, as `uint32`. It takes the size of whatever it is combined with."""
    return Expr("row_index")


def col_index() -> Expr:
    """The column of each pixel, as `uint32`. It takes the size of whatever it is combined with."""
    return Expr("col_index")


def broadcast(src: Operand) -> Expr:
    """Repeats one pixel, one row or one column, to whatever size it is combined with."""
    return Expr("broadcast", src)


def cumsum_x(src: Operand) -> Expr:
    """The sum of each pixel and all to its left, in the source's own type."""
    return Expr("cumsum_x", src)


def cumsum_y(src: Operand) -> Expr:
    """The sum of each pixel and all above it, in the source's own type."""
    return Expr("cumsum_y", src)
