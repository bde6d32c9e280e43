"""What the native module makes its results with, by the names that it knows."""

from typing import Any

import numpy as np

from ._expr import Expr
from ._memory import Image, List
from ._results import Extrema, Found, Listed, Matches, MeanStdDev, Point, Rect, Region
from ._results import masked as Optional
from ._sinks import Sink
from ._types import type_name

__all__ = [
    "Expr", "Extrema", "Found", "Image", "List", "Listed", "Matches", "MeanStdDev", "Optional", "Point", "Rect",
    "Region", "Sink", "scalar_parts",
]  # fmt: skip


def scalar_parts(scalar: np.generic) -> tuple[str, Any]:
    return type_name(scalar.dtype), scalar.item()
