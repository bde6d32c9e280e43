"""Operations that read their source at computed coordinates, or search it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ._expr import Expr, expr
from ._parameters import Border, Connect, Flip, Inter, Score, Warp
from ._types import Operand, Pixel, Size, numbers


def crop(src: Operand, rect: Sequence[int]) -> Expr:
    """A `Rect` of any expression. For a part of an array, a slice is faster."""
    return Expr("crop", src, rect)


def pad(src: Operand, rows: tuple[int, int], cols: tuple[int, int], border: Border) -> Expr:
    """`src` with so many rows of its border above and below it, and so many columns to its left and right."""
    return Expr("pad", src, rows, cols, border)


def flip(src: Operand, way: Flip) -> Expr:
    """`src` mirrored."""
    return Expr("flip", src, way)


def transpose(src: Operand) -> Expr:
    """`src` with its rows as columns."""
    return Expr("transpose", src)


def resize(src: Operand, size: Size, inter: Inter) -> Expr:
    """`src` scaled to `size`, which is rows and then columns. The result is rounded once, to the pixel's type."""
    return Expr("resize", src, size, inter)


def crops(src: Operand, rects: ArrayLike, size: Size, inter: Inter) -> Expr:
    """Each `Rect` scaled to `size`, and stacked top to bottom. A store to an NCHW array unstacks them."""
    return Expr("crops", src, numbers(rects), size, inter)


def crop_boxes(src: Operand, boxes: Operand, size: Size, inter: Inter, border: Border) -> Expr:
    """`crops` of boxes that are on the device: `float32` rows of `(x0, y0, x1, y1)`."""
    return Expr("crop_boxes", src, boxes, size, inter, border)


def letterbox(src: Operand, size: Size, inter: Inter, fill: Pixel) -> Expr:
    """`src` scaled to fit `size` with its shape kept, in the middle of an image of `fill`."""
    return Expr("letterbox", src, size, inter, fill)


def warp(src: Operand, map: Warp, size: Size, inter: Inter, border: Border) -> Expr:
    """`src` moved by an affine or perspective map, in an image of `size`."""
    return Expr("warp", src, map, size, inter, border)


def remap(src: Operand, x: Operand, y: Operand, inter: Inter, border: Border) -> Expr:
    """`src` at the column `x` and the row `y`, which are `float32`, for each pixel of those two."""
    return Expr("remap", src, x, y, inter, border)


def label(mask: Operand, connect: Connect) -> Expr:
    """The number of each pixel's connected component, as `uint32`, in the order of `scipy.ndimage.label`."""
    return Expr("label", mask, connect)


def canny(src: Operand, low: float, high: float) -> Expr:
    """Canny's edges as `bool`, equal to OpenCV's."""
    return Expr("canny", src, low, high)


def canny_l2(src: Operand, low: float, high: float) -> Expr:
    """`canny` with the gradient's Euclidean length."""
    return Expr("canny_l2", src, low, high)


def distance_transform(mask: Operand) -> Expr:
    """The exact Euclidean distance from each pixel to the nearest zero, as `float32`."""
    return Expr("distance_transform", mask)


def match_template(src: Operand, template: Operand, score: Score) -> Expr:
    """The `float32` score of a template of up to 255x255 at each place where it fits."""
    return Expr("match_template", src, template, score)


@dataclass(frozen=True, eq=False)
class Field:
    """An image that is read at coordinates of your own."""

    src: Expr
    border: Border

    def at(self, row: Operand, col: Operand) -> Expr:
        """The pixel at a row and a column, which are integers."""
        return Expr("field", self.src, self.border, row, col)

    def sample(self, y: Operand, x: Operand) -> Expr:
        """The image between its pixels, as `float32`. Whole coordinates are pixel centres."""
        name, *fill = self.border
        border = Border.Constant(np.asarray(fill[0], np.float32).tolist()) if fill else Border((name,))
        return remap(self.src.cast(np.float32), x, y, Inter.Linear, border)


def field(src: Operand, border: Border) -> Field:
    """An image to read anywhere. It may have any size."""
    return Field(expr(src), border)
