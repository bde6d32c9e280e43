"""Expressions."""

from typing import Any, NoReturn

import numpy as np

from . import _native
from ._results import Reach
from ._types import DType, Operand, numpy_type, type_name


class Expr(_native.Handle):
    """A value at each pixel. It only describes work, and keeps its arrays alive; a sink makes the work happen.

    Operators take operands of one type, and a plain number takes the type of its partner. Integers of 8 and 16 bits
    saturate and wider ones wrap. As in Rust, `/` on integers gives an integer, and `%` has the sign of its left side.
    """

    __slots__ = ()
    # An array on the left of an operator then leaves it to us.
    __array_ufunc__ = None
    __array_priority__ = 1000.0

    @property
    def dtype(self) -> np.dtype[Any] | str:
        """The type of each channel. NumPy has no `bfloat16`, so that one is its name."""
        return numpy_type(_native.pixel_of(self)[0])

    @property
    def channels(self) -> int:
        """The count of channels."""
        return _native.pixel_of(self)[1]

    @property
    def shape(self) -> tuple[Any, ...]:
        """Its rows, its columns, and its channels if it has several. An axis that takes any size is `None`."""
        return _native.extent_of(self) + ((self.channels,) if self.channels > 1 else ())

    def reach(self) -> Reach:
        """How far from a pixel it reads its arrays. It is a `ValueError` if an operation may read them anywhere."""
        return Reach(*_native.reach_of(self))

    def cast(self, dtype: DType) -> "Expr":
        """Converts each channel. To an integer it rounds ties to even and clamps, and NaN gives 0."""
        return Expr("cast", self, type_name(dtype))

    def channel(self, index: int) -> "Expr":
        """One channel, counted from 0."""
        return Expr("channel", self, index)

    def cached(self) -> "Expr":
        """The same value, computed once and stored for all its readers."""
        return Expr("cached", self)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "an expression has a value at each pixel: use `select`, `&`, `|` and `~`, and not `if` or `and`"
        )

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        raise TypeError("an expression has no pixels yet: `eval` computes them")

    def __neg__(self) -> "Expr":
        return Expr("neg", self)

    def __invert__(self) -> "Expr":
        return Expr("not", self)

    def __abs__(self) -> "Expr":
        return Expr("abs", self)

    def __add__(self, other: Operand) -> "Expr":
        return Expr("add", self, other)

    def __radd__(self, other: Operand) -> "Expr":
        return Expr("add", other, self)

    def __sub__(self, other: Operand) -> "Expr":
        return Expr("sub", self, other)

    def __rsub__(self, other: Operand) -> "Expr":
        return Expr("sub", other, self)

    def __mul__(self, other: Operand) -> "Expr":
        return Expr("mul", self, other)

    def __rmul__(self, other: Operand) -> "Expr":
        return Expr("mul", other, self)

    def __truediv__(self, other: Operand) -> "Expr":
        return Expr("div", self, other)

    def __rtruediv__(self, other: Operand) -> "Expr":
        return Expr("div", other, self)

    def __mod__(self, other: Operand) -> "Expr":
        return Expr("rem", self, other)

    def __rmod__(self, other: Operand) -> "Expr":
        return Expr("rem", other, self)

    def __pow__(self, other: Operand) -> "Expr":
        return Expr("pow", self, other)

    def __rpow__(self, other: Operand) -> "Expr":
        return Expr("pow", other, self)

    def __and__(self, other: Operand) -> "Expr":
        return Expr("bitand", self, other)

    def __rand__(self, other: Operand) -> "Expr":
        return Expr("bitand", other, self)

    def __or__(self, other: Operand) -> "Expr":
        return Expr("bitor", self, other)

    def __ror__(self, other: Operand) -> "Expr":
        return Expr("bitor", other, self)

    def __xor__(self, other: Operand) -> "Expr":
        return Expr("bitxor", self, other)

    def __rxor__(self, other: Operand) -> "Expr":
        return Expr("bitxor", other, self)

    def __lshift__(self, other: Operand) -> "Expr":
        return Expr("shl", self, other)

    def __rlshift__(self, other: Operand) -> "Expr":
        return Expr("shl", other, self)

    def __rshift__(self, other: Operand) -> "Expr":
        return Expr("shr", self, other)

    def __rrshift__(self, other: Operand) -> "Expr":
        return Expr("shr", other, self)

    def eq(self, rhs: Operand) -> "Expr":
        """`self == rhs`, as a `bool` for each channel."""
        return Expr("eq", self, rhs)

    def ne(self, rhs: Operand) -> "Expr":
        """`self != rhs`, as a `bool` for each channel."""
        return Expr("ne", self, rhs)

    def lt(self, rhs: Operand) -> "Expr":
        """`self < rhs`, as a `bool` for each channel."""
        return Expr("lt", self, rhs)

    def le(self, rhs: Operand) -> "Expr":
        """`self <= rhs`, as a `bool` for each channel."""
        return Expr("le", self, rhs)

    def gt(self, rhs: Operand) -> "Expr":
        """`self > rhs`, as a `bool` for each channel."""
        return Expr("gt", self, rhs)

    def ge(self, rhs: Operand) -> "Expr":
        """`self >= rhs`, as a `bool` for each channel."""
        return Expr("ge", self, rhs)

    __eq__ = eq  # type: ignore[assignment]
    __ne__ = ne  # type: ignore[assignment]
    __lt__ = lt
    __le__ = le
    __gt__ = gt
    __ge__ = ge


def expr(src: Operand) -> Expr:
    """Gives an array the operators and the methods of `Expr`, with no copy. Its pixels are read when a sink runs.

    Two axes are rows and columns, three are HWC, and four are NCHW, whose images are stacked top to bottom.
    """
    return Expr("expr", src)
