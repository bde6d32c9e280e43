"""Sinks that list values or matches. A value may be a tuple of expressions, of any types."""

from collections.abc import Sequence

from ._parameters import Norm
from ._sinks import Job, Listing
from ._types import Array, Operand


def collect(value: "Operand | Sequence[Operand]", limit: int) -> Listing:
    """The values at the first `limit` pixels of the mask, in row-major order."""
    return Listing("collect", value, limit)


def top_k(value: "Operand | Sequence[Operand]", score: Operand, k: int) -> Listing:
    """The values at the `k` pixels of the greatest scores, best first. `k` is up to 65,536."""
    return Listing("top_k", value, score, k)


def nms(value: "Operand | Sequence[Operand]", boxes: Operand, score: Operand, iou: float, limit: int) -> Listing:
    """The values of the boxes that survive greedy suppression, best first.

    `boxes` has four `float32` channels, `(x0, y0, x1, y1)`, and the size of `score`. An array of N rows and 4 columns
    is N x 1 of those, and a score or a value for each of them is then an array of N x 1.
    """
    return Listing("nms", value, boxes, score, iou, limit)


def regions(labels: Operand, limit: int) -> Listing:
    """A `Region` of arrays, for the labels from 1 to `limit` that have pixels. `total` is the greatest label."""
    return Listing("regions", labels, limit)


def find_non_zero(src: Operand, limit: int) -> Job:
    """The positions of the first `limit` pixels that are not zero, as a `Found`."""
    return Job("find_non_zero", src, limit)


def knn_match(query: Operand, train: Operand, metric: Norm, k: int) -> Job:
    """The `k` nearest rows of `train` to each row of `query`, as `Matches`."""
    return Job("knn_match", query, train, metric, k)


def radius_match(query: Operand, train: Operand, metric: Norm, radius: float) -> Job:
    """Every pair of rows at a distance of `radius` or less, as `Matches`."""
    return Job("radius_match", query, train, metric, radius)


def distance_matrix(query: Operand, train: Operand, metric: Norm, dst: Array) -> Job:
    """Writes the distance from each row of `query` to each row of `train`."""
    return Job("distance_matrix", query, train, metric, dst)
