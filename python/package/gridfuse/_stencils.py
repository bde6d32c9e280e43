"""Operations that read a fixed neighbourhood of each pixel. A window has up to 255 rows and columns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ._expr import Expr, expr
from ._parameters import Border, Element
from ._types import Operand, Size, numbers


def gaussian_blur(src: Operand, taps: int, sigma: float, border: Border) -> Expr:
    """A Gaussian blur over an odd count of `taps`. A `sigma` of 0 takes it from `taps`, as in OpenCV."""
    return Expr("gaussian_blur", src, taps, sigma, border)


def box_blur(src: Operand, size: Size, border: Border) -> Expr:
    """The mean of a window."""
    return Expr("box_blur", src, size, border)


def filter(src: Operand, size: Size, weights: ArrayLike, border: Border) -> Expr:
    """The correlation with a window whose `weights` go row by row: OpenCV's `filter2D`."""
    return Expr("filter", src, size, numbers(np.ravel(weights)), border)


def sep_filter(src: Operand, x: ArrayLike, y: ArrayLike, border: Border) -> Expr:
    """A filter with the weights `x` along each row, and `y` down each column."""
    return Expr("sep_filter", src, numbers(np.ravel(x)), numbers(np.ravel(y)), border)


def deriv_x(src: Operand, border: Border) -> Expr:
    """The pixel to the right less the pixel to the left. Every derivative takes a signed or float type."""
    return Expr("deriv_x", src, border)


def deriv_y(src: Operand, border: Border) -> Expr:
    """The pixel below less the pixel above."""
    return Expr("deriv_y", src, border)


def sobel_x(src: Operand, border: Border) -> Expr:
    """`[-1 0 1]` along the rows and `[1 2 1]` down the columns."""
    return Expr("sobel_x", src, border)


def sobel_y(src: Operand, border: Border) -> Expr:
    """`[-1 0 1]` down the columns and `[1 2 1]` along the rows."""
    return Expr("sobel_y", src, border)


def scharr_x(src: Operand, border: Border) -> Expr:
    """`[-1 0 1]` along the rows and `[3 10 3]` down the columns."""
    return Expr("scharr_x", src, border)


def scharr_y(src: Operand, border: Border) -> Expr:
    """`[-1 0 1]` down the columns and `[3 10 3]` along the rows."""
    return Expr("scharr_y", src, border)


def laplacian(src: Operand, aperture: int, border: Border) -> Expr:
    """The sum of the second derivatives, with an `aperture` of 1 or 3."""
    return Expr("laplacian", src, aperture, border)


def erode(src: Operand, size: Size, border: Border) -> Expr:
    """The least value of each channel in a window."""
    return Expr("erode", src, size, border)


def dilate(src: Operand, size: Size, border: Border) -> Expr:
    """The greatest value of each channel in a window."""
    return Expr("dilate", src, size, border)


def erode_by(src: Operand, element: Element, border: Border) -> Expr:
    """The least value of each channel under a shape."""
    return Expr("erode_by", src, element, border)


def dilate_by(src: Operand, element: Element, border: Border) -> Expr:
    """The greatest value of each channel under a shape."""
    return Expr("dilate_by", src, element, border)


def median(src: Operand, taps: int, border: Border) -> Expr:
    """The median of each channel over 3 or 5 rows and columns."""
    return Expr("median", src, taps, border)


def bilateral(src: Operand, taps: int, sigma_colour: float, sigma_space: float, border: Border) -> Expr:
    """The mean of a disc, in which a pixel weighs less the further it lies and the more it differs."""
    return Expr("bilateral", src, taps, sigma_colour, sigma_space, border)


def pyr_down(src: Operand) -> Expr:
    """Blurs, and keeps every other row and column."""
    return Expr("pyr_down", src)


def pyr_up(src: Operand) -> Expr:
    """Doubles the rows and the columns, and fills them in."""
    return Expr("pyr_up", src)


@dataclass(frozen=True, eq=False)
class Near:
    """An image as each of its pixels sees it, for a stencil of your own."""

    src: Expr
    border: Border

    def at(self, rows: int, cols: int) -> Expr:
        """The pixel so many rows down and columns to the right, up to 127."""
        return Expr("near", self.src, self.border, rows, cols)


def near(src: Operand, border: Border) -> Near:
    """An image to read around each pixel. What is read fuses as the built-in stencils do."""
    return Near(expr(src), border)


def window(src: Operand, size: Size, border: Border) -> list[list[Expr]]:
    """The rows of pixels around each pixel. Both counts are odd, and a pixel that is not used costs nothing."""
    (rows, cols), image = size, near(src, border)
    if not (0 < rows <= 255 and 0 < cols <= 255 and rows % 2 == cols % 2 == 1):
        raise ValueError(f"window: invalid size: {rows}x{cols} is not odd and from 1 to 255")
    return [[image.at(row - rows // 2, col - cols // 2) for col in range(cols)] for row in range(rows)]
