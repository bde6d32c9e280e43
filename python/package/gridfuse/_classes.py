"""What the native module makes its results with, by the names that it knows."""

from ._expr import Expr
from ._memory import Image, List
from ._results import Extrema, Found, Listed, Matches, MeanStdDev, Point, Rect, Region
from ._results import masked as Optional
from ._sinks import Sink

__all__ = [
    "Expr", "Extrema", "Found", "Image", "List", "Listed", "Matches", "MeanStdDev", "Optional", "Point", "Rect",
    "Region", "Sink",
]  # fmt: skip
