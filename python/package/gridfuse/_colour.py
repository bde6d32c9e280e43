"""Colours and gray levels."""

from ._expr import Expr
from ._parameters import Bayer, YuvMatrix
from ._types import Operand, Size


def rgb_to_gray(src: Operand) -> Expr:
    """The luma of each pixel. Every conversion from RGB or BGR takes three channels, or four.

    They are `uint8`, `uint16` or `float32`, in which white is 255, 65535 or 1.
    """
    return Expr("rgb_to_gray", src)


def bgr_to_gray(src: Operand) -> Expr:
    """`rgb_to_gray`, for a source with blue first."""
    return Expr("bgr_to_gray", src)


def rgb_to_bgr(src: Operand) -> Expr:
    """Swaps red and blue. An alpha stays where it is."""
    return Expr("rgb_to_bgr", src)


def bgr_to_rgb(src: Operand) -> Expr:
    """The same as `rgb_to_bgr`."""
    return Expr("bgr_to_rgb", src)


def rgb_to_rgba(src: Operand) -> Expr:
    """Appends an opaque alpha."""
    return Expr("rgb_to_rgba", src)


def rgba_to_rgb(src: Operand) -> Expr:
    """Drops the alpha."""
    return Expr("rgba_to_rgb", src)


def gray_to_rgb(src: Operand) -> Expr:
    """Repeats one channel three times."""
    return Expr("gray_to_rgb", src)


def gray_to_bgr(src: Operand) -> Expr:
    """The same as `gray_to_rgb`."""
    return Expr("gray_to_bgr", src)


def rgb_to_yuv(src: Operand) -> Expr:
    """Analogue YUV, with U and V centred on half of white."""
    return Expr("rgb_to_yuv", src)


def bgr_to_yuv(src: Operand) -> Expr:
    """`rgb_to_yuv`, for a source with blue first."""
    return Expr("bgr_to_yuv", src)


def yuv_to_rgb(src: Operand) -> Expr:
    """The inverse of `rgb_to_yuv`."""
    return Expr("yuv_to_rgb", src)


def yuv_to_bgr(src: Operand) -> Expr:
    """The inverse of `bgr_to_yuv`."""
    return Expr("yuv_to_bgr", src)


def rgb_to_ycrcb(src: Operand) -> Expr:
    """Full-range YCrCb, as in JPEG but with Cr first."""
    return Expr("rgb_to_ycrcb", src)


def bgr_to_ycrcb(src: Operand) -> Expr:
    """`rgb_to_ycrcb`, for a source with blue first."""
    return Expr("bgr_to_ycrcb", src)


def ycrcb_to_rgb(src: Operand) -> Expr:
    """The inverse of `rgb_to_ycrcb`."""
    return Expr("ycrcb_to_rgb", src)


def ycrcb_to_bgr(src: Operand) -> Expr:
    """The inverse of `bgr_to_ycrcb`."""
    return Expr("ycrcb_to_bgr", src)


def rgb_to_xyz(src: Operand) -> Expr:
    """CIE XYZ under D65, of a source that is taken to be linear."""
    return Expr("rgb_to_xyz", src)


def bgr_to_xyz(src: Operand) -> Expr:
    """`rgb_to_xyz`, for a source with blue first."""
    return Expr("bgr_to_xyz", src)


def xyz_to_rgb(src: Operand) -> Expr:
    """The inverse of `rgb_to_xyz`."""
    return Expr("xyz_to_rgb", src)


def xyz_to_bgr(src: Operand) -> Expr:
    """The inverse of `bgr_to_xyz`."""
    return Expr("xyz_to_bgr", src)


def rgb_to_hsv(src: Operand) -> Expr:
    """Hue, saturation and value. Hue is in degrees in `float32`, and in units of two degrees in `uint8`."""
    return Expr("rgb_to_hsv", src)


def bgr_to_hsv(src: Operand) -> Expr:
    """`rgb_to_hsv`, for a source with blue first."""
    return Expr("bgr_to_hsv", src)


def hsv_to_rgb(src: Operand) -> Expr:
    """The inverse of `rgb_to_hsv`."""
    return Expr("hsv_to_rgb", src)


def hsv_to_bgr(src: Operand) -> Expr:
    """The inverse of `bgr_to_hsv`."""
    return Expr("hsv_to_bgr", src)


def rgb_to_hls(src: Operand) -> Expr:
    """Hue, lightness and saturation, in the units of `rgb_to_hsv`."""
    return Expr("rgb_to_hls", src)


def bgr_to_hls(src: Operand) -> Expr:
    """`rgb_to_hls`, for a source with blue first."""
    return Expr("bgr_to_hls", src)


def hls_to_rgb(src: Operand) -> Expr:
    """The inverse of `rgb_to_hls`."""
    return Expr("hls_to_rgb", src)


def hls_to_bgr(src: Operand) -> Expr:
    """The inverse of `bgr_to_hls`."""
    return Expr("hls_to_bgr", src)


def rgb_to_lab(src: Operand) -> Expr:
    """CIE Lab of sRGB in `uint8` or `float32`, scaled as in OpenCV."""
    return Expr("rgb_to_lab", src)


def bgr_to_lab(src: Operand) -> Expr:
    """`rgb_to_lab`, for a source with blue first."""
    return Expr("bgr_to_lab", src)


def lab_to_rgb(src: Operand) -> Expr:
    """The inverse of `rgb_to_lab`."""
    return Expr("lab_to_rgb", src)


def lab_to_bgr(src: Operand) -> Expr:
    """The inverse of `bgr_to_lab`."""
    return Expr("lab_to_bgr", src)


def rgb_to_luv(src: Operand) -> Expr:
    """CIE Luv of sRGB in `uint8` or `float32`, scaled as in OpenCV."""
    return Expr("rgb_to_luv", src)


def bgr_to_luv(src: Operand) -> Expr:
    """`rgb_to_luv`, for a source with blue first."""
    return Expr("bgr_to_luv", src)


def luv_to_rgb(src: Operand) -> Expr:
    """The inverse of `rgb_to_luv`."""
    return Expr("luv_to_rgb", src)


def luv_to_bgr(src: Operand) -> Expr:
    """The inverse of `bgr_to_luv`."""
    return Expr("luv_to_bgr", src)


def nv12_to_rgb(luma: Operand, chroma: Operand, matrix: YuvMatrix) -> Expr:
    """Decodes a limited-range frame. `chroma` has two channels, and half the rows and columns of `luma`."""
    return Expr("nv12_to_rgb", luma, chroma, matrix)


def nv12_to_bgr(luma: Operand, chroma: Operand, matrix: YuvMatrix) -> Expr:
    """`nv12_to_rgb`, with blue first."""
    return Expr("nv12_to_bgr", luma, chroma, matrix)


def demosaic(src: Operand, pattern: Bayer) -> Expr:
    """The RGB image of a Bayer mosaic, by the means of the nearest pixels of each colour."""
    return Expr("demosaic", src, pattern)


def equalize(src: Operand) -> Expr:
    """Spreads the levels of a `uint8` or `uint16` image evenly: OpenCV's `equalizeHist`."""
    return Expr("equalize", src)


def clahe(src: Operand, tiles: Size, clip: float) -> Expr:
    """Equalises each of a grid of tiles and blends them: OpenCV's `CLAHE`. A `clip` of 0 sets no limit."""
    return Expr("clahe", src, tiles, clip)
