"""What sinks give. A reduction with groups has an array in place of each number."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native


class Point(NamedTuple):
    """The position of a pixel, which indexes an array as it is."""

    row: int
    col: int


class Rect(NamedTuple):
    """A rectangle of pixels, by its first row and column and its size."""

    row: int
    col: int
    rows: int
    cols: int


class Extrema(NamedTuple):
    """The least and the greatest value, and the first pixel that holds each."""

    min: Any
    max: Any
    min_at: Any
    max_at: Any


class MeanStdDev(NamedTuple):
    """The mean and the population deviation of each channel, and how many pixels were taken."""

    mean: Any
    std_dev: Any
    count: Any


class Found(NamedTuple):
    """The row and the column of each of the first non-zero pixels, and how many there are in all."""

    points: NDArray[np.int64]
    total: int


class Listed(NamedTuple):
    """The items of a list, as an array or as a tuple of arrays, and how many there were to choose from."""

    items: Any
    total: int


class Region(NamedTuple):
    """The labels that have pixels, with the area, the bounds (as in `Rect`) and the mean row and column of each."""

    label: Any
    area: Any
    bounds: Any
    centre: Any


class Reach(NamedTuple):
    """How many rows and columns to each side an expression reads, and whether a border wraps."""

    rows: int
    cols: int
    wraps: bool


class Stats(NamedTuple):
    """What a device has done since it was opened."""

    launches: int
    compiles: int
    memory_hits: int
    disk_hits: int


@dataclass(frozen=True)
class Plan:
    """What a device would do for some sinks. Printing it shows the launches and the IR."""

    launches: int
    bytes_read: int
    bytes_written: int
    text: str = field(repr=False)
    cuda_source: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


class Matches(_native.Handle):
    """What a matcher gives, sorted by query, then by distance, then by train row."""

    __slots__ = ()

    def __len__(self) -> int:
        return len(self.query)

    @property
    def query(self) -> NDArray[np.int64]:
        """The query row of each match."""
        return _native.columns_of(self)[0]

    @property
    def train(self) -> NDArray[np.int64]:
        """The train row of each match."""
        return _native.columns_of(self)[1]

    @property
    def distance(self) -> NDArray[np.float64]:
        """The distance of each match."""
        return _native.columns_of(self)[2]

    def ratio_test(self, ratio: float) -> "Matches":
        """Each query's nearest match, if its distance is below `ratio` times that of the second."""
        return Matches("ratio_test", self, ratio)

    def cross_check(self, backward: "Matches") -> "Matches":
        """Each query's nearest match, if `backward` has that query as the nearest to the train row."""
        return Matches("cross_check", self, backward)


def masked(value: Any, is_missing: NDArray[np.bool_]) -> Any:
    """Results for groups, with a mask if some group has none."""
    if not is_missing.any():
        return value
    if isinstance(value, tuple):
        parts = (masked(part, is_missing) for part in value)
        return type(value)(*parts) if hasattr(value, "_fields") else tuple(parts)
    flags = is_missing.reshape(is_missing.shape + (1,) * (value.ndim - is_missing.ndim))
    return np.ma.masked_array(value, np.broadcast_to(flags, value.shape).copy())
