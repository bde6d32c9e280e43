"""cudev's functors. In Python, any function of one expression is one too."""

from collections.abc import Callable
from typing import TypeAlias

from . import _functions as f
from ._expr import Expr, expr
from ._types import Operand

Functor: TypeAlias = Callable[[Expr], Expr]


def transform(src: Operand, op: Functor) -> Expr:
    """Applies a function of one expression at each pixel."""
    return op(expr(src))


def plus(rhs: Operand) -> Functor:
    """The functor `x + rhs`."""
    return lambda x: x + rhs


def minus(rhs: Operand) -> Functor:
    """The functor `x - rhs`."""
    return lambda x: x - rhs


def multiplies(rhs: Operand) -> Functor:
    """The functor `x * rhs`."""
    return lambda x: x * rhs


def divides(rhs: Operand) -> Functor:
    """The functor `x / rhs`."""
    return lambda x: x / rhs


def modulus(rhs: Operand) -> Functor:
    """The functor `x % rhs`."""
    return lambda x: x % rhs


def negate() -> Functor:
    """The functor `-x`."""
    return lambda x: -x


def absdiff_from(rhs: Operand) -> Functor:
    """The functor `absdiff(x, rhs)`."""
    return lambda x: f.absdiff(x, rhs)


def at_least(rhs: Operand) -> Functor:
    """The functor `maximum(x, rhs)`."""
    return lambda x: f.maximum(x, rhs)


def at_most(rhs: Operand) -> Functor:
    """The functor `minimum(x, rhs)`."""
    return lambda x: f.minimum(x, rhs)


def bit_and(rhs: Operand) -> Functor:
    """The functor `x & rhs`."""
    return lambda x: x & rhs


def bit_or(rhs: Operand) -> Functor:
    """The functor `x | rhs`."""
    return lambda x: x | rhs


def bit_xor(rhs: Operand) -> Functor:
    """The functor `x ^ rhs`."""
    return lambda x: x ^ rhs


def bit_not() -> Functor:
    """The functor `~x`."""
    return lambda x: ~x


def bit_lshift(rhs: Operand) -> Functor:
    """The functor `x << rhs`."""
    return lambda x: x << rhs


def bit_rshift(rhs: Operand) -> Functor:
    """The functor `x >> rhs`."""
    return lambda x: x >> rhs


def logical_and(rhs: Operand) -> Functor:
    """The functor `x.cast(bool) & rhs.cast(bool)`."""
    return lambda x: x.cast(bool) & _like(x, rhs).cast(bool)


def logical_or(rhs: Operand) -> Functor:
    """The functor `x.cast(bool) | rhs.cast(bool)`."""
    return lambda x: x.cast(bool) | _like(x, rhs).cast(bool)


def logical_not() -> Functor:
    """The functor `~x.cast(bool)`."""
    return lambda x: ~x.cast(bool)


def thresh_binary(threshold: Operand, value: Operand) -> Functor:
    """The functor `threshold_binary(x, threshold, value)`."""
    return lambda x: f.threshold_binary(x, threshold, value)


def thresh_binary_inv(threshold: Operand, value: Operand) -> Functor:
    """The functor `threshold_binary_inv(x, threshold, value)`."""
    return lambda x: f.threshold_binary_inv(x, threshold, value)


def thresh_trunc(threshold: Operand) -> Functor:
    """The functor `threshold_trunc(x, threshold)`."""
    return lambda x: f.threshold_trunc(x, threshold)


def thresh_to_zero(threshold: Operand) -> Functor:
    """The functor `threshold_to_zero(x, threshold)`."""
    return lambda x: f.threshold_to_zero(x, threshold)


def thresh_to_zero_inv(threshold: Operand) -> Functor:
    """The functor `threshold_to_zero_inv(x, threshold)`."""
    return lambda x: f.threshold_to_zero_inv(x, threshold)


def eq(rhs: Operand) -> Functor:
    """The functor `x == rhs`."""
    return lambda x: x.eq(rhs)


def ne(rhs: Operand) -> Functor:
    """The functor `x != rhs`."""
    return lambda x: x.ne(rhs)


def lt(rhs: Operand) -> Functor:
    """The functor `x < rhs`."""
    return lambda x: x.lt(rhs)


def le(rhs: Operand) -> Functor:
    """The functor `x <= rhs`."""
    return lambda x: x.le(rhs)


def gt(rhs: Operand) -> Functor:
    """The functor `x > rhs`."""
    return lambda x: x.gt(rhs)


def ge(rhs: Operand) -> Functor:
    """The functor `x >= rhs`."""
    return lambda x: x.ge(rhs)


def _like(x: Expr, operand: Operand) -> Expr:
    return f.select(False, x, operand)
