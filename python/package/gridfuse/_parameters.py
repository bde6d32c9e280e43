"""The parameters of operations. Each is plain data, so it can be pickled."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._results import Rect
from ._types import Pixel, Size, numbers


class Inter(StrEnum):
    """How to read between pixels. `Area` and those after it widen with the shrink, and are only for scaling."""

    Nearest = "Nearest"
    Linear = "Linear"
    Cubic = "Cubic"
    Area = "Area"
    LinearAntialias = "LinearAntialias"
    CubicAntialias = "CubicAntialias"
    Lanczos3 = "Lanczos3"


class Flip(StrEnum):
    """Which way `flip` mirrors."""

    UpDown = "UpDown"
    LeftRight = "LeftRight"
    Both = "Both"


class Bayer(StrEnum):
    """The colours of a mosaic's top left 2x2 pixels, row by row."""

    Rggb = "Rggb"
    Bggr = "Bggr"
    Grbg = "Grbg"
    Gbrg = "Gbrg"


class Connect(StrEnum):
    """Whether neighbours share an edge, or an edge or a corner."""

    Four = "Four"
    Eight = "Eight"


class Norm(StrEnum):
    """A metric. `Hamming` counts bits, and is not for floats."""

    L1 = "L1"
    L2 = "L2"
    L2Squared = "L2Squared"
    LInf = "LInf"
    Hamming = "Hamming"


class Score(StrEnum):
    """How `match_template` compares: OpenCV's `TM_CCOEFF_NORMED`, `TM_CCORR` and `TM_SQDIFF`."""

    Ncc = "Ncc"
    Correlation = "Correlation"
    SquaredDifference = "SquaredDifference"


class YuvMatrix(StrEnum):
    """The standard of a video's colours: standard or high definition."""

    Bt601 = "Bt601"
    Bt709 = "Bt709"


class _Variant(tuple[Any, ...]):
    """The name of a variant or a constructor, and its arguments."""

    __slots__ = ()

    def __repr__(self) -> str:
        arguments = f"({', '.join(map(repr, self[1:]))})" if self[1:] else ""
        return f"{type(self).__name__}.{self[0]}{arguments}"


class Border(_Variant):
    """What lies outside `abcd`: `Replicate` is `aa|abcd`, `Reflect` `ba|abcd`, `Reflect101` `cb|abcd`, `Wrap` `cd|abcd`."""

    __slots__ = ()
    Replicate: ClassVar["Border"]
    Reflect: ClassVar["Border"]
    Reflect101: ClassVar["Border"]
    Wrap: ClassVar["Border"]

    @classmethod
    def Constant(cls, value: Pixel) -> Self:
        """One number for all channels, or one for each."""
        return cls(("Constant", value))


for _name in ("Replicate", "Reflect", "Reflect101", "Wrap"):
    setattr(Border, _name, Border((_name,)))


class Bins(_Variant):
    """The bins of a `histogram`. Each is half-open, the last one too."""

    __slots__ = ()

    @classmethod
    def each(cls, count: int) -> Self:
        """One bin for each of the integers from 0 to `count - 1`."""
        return cls(("each", count))

    @classmethod
    def even(cls, count: int, range: tuple[float, float]) -> Self:
        """So many equal bins, from the first number of `range` to the second."""
        return cls(("even", count, *range))

    @classmethod
    def edges(cls, edges: ArrayLike) -> Self:
        """A bin between each two neighbours of `edges`, which must rise."""
        return cls(("edges", numbers(edges)))


class Element(_Variant):
    """The shape of `erode_by` and `dilate_by`."""

    __slots__ = ()

    @classmethod
    def disc(cls, radius: int) -> Self:
        """The offsets with `x * x + y * y <= radius * radius`."""
        return cls(("disc", radius))

    @classmethod
    def cross(cls, size: Size) -> Self:
        """The pixel's own row and column, within `size`."""
        return cls(("cross", size))

    @classmethod
    def rect(cls, size: Size) -> Self:
        """All of `size`."""
        return cls(("rect", size))

    @classmethod
    def from_mask(cls, mask: ArrayLike) -> Self:
        """The places of a 2-D mask that are not zero."""
        flags = np.asarray(mask, bool)
        return cls(("from_mask", flags.shape, flags.ravel().tolist()))


class Warp(_Variant):
    """The map of a `warp`, from a source's `(x, y)` to the destination's, as OpenCV's matrices are."""

    __slots__ = ()

    @classmethod
    def affine(cls, matrix: ArrayLike) -> Self:
        """The map of a 2x3 matrix."""
        return cls(("affine", numbers(matrix), False))

    @classmethod
    def perspective(cls, matrix: ArrayLike) -> Self:
        """The map of a 3x3 matrix."""
        return cls(("perspective", numbers(matrix), False))

    def inverse(self) -> Self:
        """The opposite map, for a matrix that takes the destination to the source."""
        return type(self)((*self[:2], not self[2]))


@dataclass(frozen=True)
class Letterbox:
    """Where `letterbox` puts an image of the size `source` in one of the size `to`."""

    source: Size
    to: Size

    def rect(self) -> Rect:
        """The part of the result that the image fills."""
        return Rect(*_native.call("letterbox_rect", self.source, self.to))

    def to_source(self, corners: ArrayLike) -> tuple[float, ...]:
        """A box `(x0, y0, x1, y1)` of the result, in the source's coordinates."""
        return tuple(_native.call("letterbox_to_source", self.source, self.to, numbers(corners)))

    def from_source(self, corners: ArrayLike) -> tuple[float, ...]:
        """A box `(x0, y0, x1, y1)` of the source, in the result's coordinates."""
        return tuple(_native.call("letterbox_from_source", self.source, self.to, numbers(corners)))
