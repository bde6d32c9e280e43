"""The types of arguments, and the names of pixels' types."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from ._expr import Expr


class Array(Protocol):
    """An array of any library that speaks DLPack, such as NumPy, PyTorch or CuPy."""

    def __dlpack_device__(self) -> Any: ...


Number: TypeAlias = bool | int | float | np.bool_ | np.number[Any]
Pixel: TypeAlias = Number | Sequence[Number]
Operand: TypeAlias = "Expr | Array | Pixel"
Size: TypeAlias = Sequence[int]
# A type of NumPy, PyTorch or CuPy, or its name.
DType: TypeAlias = object


@functools.lru_cache(maxsize=256)
def type_name(dtype: Any) -> str:
    if isinstance(dtype, str) and dtype == "bfloat16" or type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    if dtype is None:
        raise TypeError("None is no type of pixel")
    return str(np.dtype(dtype).name)


def numpy_type(name: str) -> np.dtype[Any] | str:
    return name if name == "bfloat16" else np.dtype(name)


def numbers(values: ArrayLike) -> Any:
    """Parameters such as weights, as nested lists."""
    return np.asarray(values).tolist()


def scalar_parts(scalar: np.generic) -> tuple[str, Any]:
    return type_name(scalar.dtype), scalar.item()
