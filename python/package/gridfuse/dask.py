"""Pipelines over Dask arrays, with the results that the whole image would give.

A pipeline is a function from expressions to expressions, or to reductions. It is called once here, to find how far it
reads, and again for each chunk, so it must be picklable and give the same each time. Each worker uses `Device.best()`.
"""

import bisect
import itertools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import dask.array as da
import numpy as np
from dask.base import tokenize
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import List, Task, TaskRef
from numpy.typing import NDArray

from . import _native
from ._expr import Expr, expr
from ._memory import Device, Image
from ._results import Rect
from ._sinks import Sink
from ._types import type_name

__all__ = ["map", "reduce"]

Graph: TypeAlias = dict[Any, Task]
# So many states are merged at a time, in the row-major order of their chunks.
FAN_IN = 8


def map(fn: Callable[..., Any], *arrays: Any) -> Any:
    """The image that `fn(*arrays)` gives, as a Dask array with the chunks of the first. A tuple gives a tuple.

    The arrays are HW or HWC, and have one size. Borders and coordinates are the whole image's, so the result equals the
    unchunked one bit for bit. An operation that needs the whole image, such as `warp` or `label`, is a `ValueError`.
    """
    pipeline, inputs = _prepare(fn, arrays)
    result = pipeline.build()
    images = [expr(image) for image in (result if isinstance(result, tuple) else [result])]
    if not images or any(image.dtype == "bfloat16" for image in images if isinstance(image.dtype, str)):
        raise TypeError("map: the function must give images, of types that NumPy has")
    name, graph = f"gridfuse-map-{tokenize(fn, *inputs)}", Graph()
    for place, part, windows in _windows(name, graph, pipeline, inputs):
        graph[name, *place] = Task((name, *place), pipeline.eval, part, windows)
    computed = HighLevelGraph.from_collections(name, graph, inputs)
    outputs = tuple(_output(computed, name, index, image, inputs[0].chunks[:2]) for index, image in enumerate(images))
    return outputs if isinstance(result, tuple) else outputs[0]


def reduce(fn: Callable[..., Any], *arrays: Any) -> Delayed:
    """What `run(fn(*arrays))` gives, where that is a reduction or a tuple of them. `compute()` gets it.

    Masks and groups are allowed, and positions and ties are those of the whole image. Integer results are exact. The
    chunks' states are merged in a fixed tree, so a float sum is the same at every run with the same chunks.
    """
    pipeline, inputs = _prepare(fn, arrays)
    Sink("batch", [pipeline.build()])  # It refuses what is no sink.
    name, graph = f"gridfuse-reduce-{tokenize(fn, *inputs)}", Graph()
    states: list[Any] = []
    for place, part, windows in _windows(name, graph, pipeline, inputs):
        states.append((f"state-{name}", *place))
        graph[states[-1]] = Task(states[-1], pipeline.reduce, part, windows)
    while len(states) != 1:
        groups = [states[start : start + FAN_IN] for start in range(0, len(states), FAN_IN)] or [[]]
        states = [(f"merge-{name}", len(graph) + index) for index in range(len(groups))]
        for key, group in zip(states, groups, strict=True):
            graph[key] = Task(key, pipeline.merge, List(*(TaskRef(state) for state in group)))
    graph[name] = Task(name, pipeline.finish, TaskRef(states[0]))
    return Delayed(name, HighLevelGraph.from_collections(name, graph, inputs))


@dataclass(frozen=True)
class _Pipeline:
    """What a worker needs in order to build the pipeline again."""

    fn: Callable[..., Any]
    # The name of the type and the count of channels of each input.
    pixels: tuple[tuple[str, int], ...]
    size: tuple[int, int]

    def build(self) -> Any:
        return self.fn(*(Expr("input", index, *pixel, self.size) for index, pixel in enumerate(self.pixels)))

    def chunked(self) -> _native.Chunked:
        return _native.Chunked(self.build(), self.size)

    def eval(self, part: Rect, windows: list[list[list[Any]]]) -> list[NDArray[Any]]:
        images = self.chunked().eval(part, [_joined(window) for window in windows])
        return [image.numpy() for image in (images if isinstance(images, tuple) else [images])]

    def reduce(self, part: Rect, windows: list[list[list[Any]]]) -> bytes:
        return self.chunked().reduce(part, [_joined(window) for window in windows])

    def merge(self, states: list[bytes]) -> bytes:
        return self.chunked().merge(states)

    def finish(self, state: bytes) -> Any:
        return self.chunked().finish(state)


def _prepare(fn: Callable[..., Any], arrays: Sequence[Any]) -> tuple[_Pipeline, list[Any]]:
    """Gives the arrays the same chunks, none of them empty, and each with whole pixels."""
    if not arrays:
        raise TypeError("a chunked pipeline needs at least one array")
    inputs = [da.asarray(array) for array in arrays]
    for array in inputs:
        if array.ndim not in (2, 3) or np.isnan(array.shape).any():
            raise ValueError(f"an array must be HW or HWC, with known chunks, and this one's shape is {array.shape}")
        if array.shape[:2] != inputs[0].shape[:2]:
            raise ValueError(f"sizes disagree: {inputs[0].shape[:2]} and {array.shape[:2]}")
    chunks = tuple(tuple(length for length in axis if length) or (0,) for axis in inputs[0].chunks[:2])
    inputs = [array.rechunk(chunks + tuple((length,) for length in array.shape[2:])) for array in inputs]
    pixels = tuple((type_name(array.dtype), array.shape[2] if array.ndim == 3 else 1) for array in inputs)
    return _Pipeline(fn, pixels, inputs[0].shape[:2]), inputs


def _windows(
    name: str, graph: Graph, pipeline: _Pipeline, inputs: list[da.Array]
) -> Iterator[tuple[tuple[int, int], Rect, List]]:
    """The place and the part of each chunk, and for each input, the rows of pieces that make its window.

    A piece of a neighbour is cut by a task of its own, so that the neighbour need not be kept or sent whole.
    """
    chunked = pipeline.chunked()
    edges = [[0, *itertools.accumulate(axis)] for axis in inputs[0].chunks[:2]]

    def piece(array: da.Array, rows: tuple[int, int, int], cols: tuple[int, int, int]) -> TaskRef:
        block = (array.name, rows[0], cols[0], 0)[: 1 + array.ndim]
        if all(own[1:] == (0, axis[own[0]]) for own, axis in zip((rows, cols), array.chunks[:2], strict=True)):
            return TaskRef(block)
        key = (f"halo-{name}", array.name, *rows, *cols)
        graph[key] = Task(key, _cut, TaskRef(block), slice(*rows[1:]), slice(*cols[1:]))
        return TaskRef(key)

    spans = [list(enumerate(itertools.pairwise(axis))) if axis[-1] else [] for axis in edges]
    for (down, (top, bottom)), (across, (left, right)) in itertools.product(*spans):
        part = Rect(top, left, bottom - top, right - left)
        rows, cols = (list(_pieces(*axis)) for axis in zip(chunked.window(part), edges, strict=True))
        windows = (List(*(List(*(piece(array, row, col) for col in cols)) for row in rows)) for array in inputs)
        yield (down, across), part, List(*windows)


def _pieces(ranges: list[tuple[int, int]], edges: list[int]) -> Iterator[tuple[int, int, int]]:
    """The blocks that some ranges of an axis cross, each with the range within it."""
    for start, end in ranges:
        for block in range(bisect.bisect_right(edges, start) - 1, bisect.bisect_left(edges, end)):
            yield block, max(start - edges[block], 0), min(end, edges[block + 1]) - edges[block]


def _cut(block: NDArray[Any], rows: slice, cols: slice) -> NDArray[Any]:
    return block[rows, cols].copy()


def _joined(pieces: list[list[Any]]) -> Image:
    # Files may hold their numbers in the other byte order, which joining converts.
    return Device.best().upload(np.concatenate([np.concatenate(row, axis=1) for row in pieces]))


def _output(computed: HighLevelGraph, source: str, index: int, image: Expr, chunks: tuple[Any, ...]) -> Any:
    name, channels = f"image{index}-{source}", image.shape[2:]
    if not all(sum(axis) for axis in chunks):
        return da.zeros((*(sum(axis) for axis in chunks), *channels), dtype=image.dtype)
    places = itertools.product(*(range(len(axis)) for axis in chunks))
    keys: dict[Any, Any] = {(name, *place, *(0 for _ in channels)): (source, *place) for place in places}
    layer = {key: Task(key, operator.getitem, TaskRef(own), index) for key, own in keys.items()}
    graph = HighLevelGraph({**computed.layers, name: layer}, {**computed.dependencies, name: {source}})
    meta = np.empty((0,) * (2 + len(channels)), image.dtype)
    return da.Array(graph, name, (*chunks, *((length,) for length in channels)), meta=meta)
