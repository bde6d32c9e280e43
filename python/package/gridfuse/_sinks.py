"""Sinks, and running them."""

from collections.abc import Iterable, Sequence
from typing import Any, Self, TypeAlias

from . import _native
from ._expr import Expr
from ._memory import Device, Image, List
from ._native import Pending
from ._results import Plan
from ._types import Array, Operand, Size

Sinks: TypeAlias = "Sink | Sequence[Sinks] | None"


class Sink(_native.Handle):
    """Something to do with an expression. It does nothing until `run` is given it, and may be run many times."""

    __slots__ = ()


class Job(Sink):
    """A sink over some pixels."""

    __slots__ = ()

    def mask(self, mask: Operand) -> Self:
        """Takes only the pixels where the mask is not zero. A store leaves the others as they were."""
        return type(self)("mask", self, mask)


class Reduce(Job):
    """A reduction. One of no pixels that has no value gives `None`, and such a group is masked in its array."""

    __slots__ = ()

    def per_row(self) -> "Reduce":
        """One result for each row."""
        return Reduce("per_row", self)

    def per_col(self) -> "Reduce":
        """One result for each column."""
        return Reduce("per_col", self)

    def per_tile(self, tile: Size) -> "Reduce":
        """One result for each tile of this size. The last ones may be smaller."""
        return Reduce("per_tile", self, tile)

    def per_key(self, keys: Operand, count: int) -> "Reduce":
        """One result for each key from 0 to `count - 1`, of the pixels that have that key."""
        return Reduce("per_key", self, keys, count)

    def lazy(self) -> Expr:
        """Its results as an image that other expressions of the same call read, with no wait for the host."""
        return Expr("lazy", self)

    def spread(self) -> Expr:
        """At each pixel of the source, the result of that pixel's group."""
        return Expr("spread", self)

    def write_to(self, dst: Array) -> Job:
        """Leaves the results in an array, cast to its type, with no wait."""
        return Job("write_to", self, dst)

    def add_to(self, dst: Array) -> Job:
        """Adds a sum, a count or a histogram to what an array holds."""
        return Job("add_to", self, dst)


class Listing(Job):
    """A sink that lists values. It gives a `Listed`."""

    __slots__ = ()

    def per_class(self, classes: Operand) -> "Listing":
        """Lets a box of `nms` suppress only those of its own class."""
        return Listing("per_class", self, classes)

    def write_to(self, list: List) -> Job:
        """Leaves the items in a list from `Device.list`, with no wait."""
        return Job("write_to", self, list)


def batch(sinks: Iterable[Sinks]) -> Sink:
    """Runs each sink as if it were alone, all in one launch for each pass, and gives a list of their results."""
    return Sink("batch", list(sinks))


def run(*sinks: Sinks, device: Device | None = None) -> Any:
    """Runs sinks where their arrays live, and gives the result of one, or a tuple with that of each.

    Those over one size share a launch. On a GPU the work goes on the current stream of the arrays' library, and the
    host waits only if there is a result to hand back. `device` is for a call that has no array.
    """
    return _native.run(sinks[0] if len(sinks) == 1 else sinks, device)


def submit(*sinks: Sinks, device: Device | None = None) -> Pending:
    """`run` without the wait. The result comes from `wait()`."""
    return _native.submit(sinks[0] if len(sinks) == 1 else sinks, device)


def eval(src: Operand, *, device: Device | None = None) -> Image:
    """Computes an expression into a new image, where its arrays live."""
    return Image(_native.eval(src, device))


def explain(*sinks: "Sinks | Expr", device: Device | None = None) -> Plan:
    """What an H100 would do for some sinks, or for the `eval` of an expression. It needs no GPU and runs nothing.

    With a `device` it is that device's own plan, and its kernels are compiled, so the first `run` is quick.
    """
    return Plan(*_native.explain(tuple(_stored(sink) if isinstance(sink, Expr) else sink for sink in sinks), device))


def _stored(src: Expr) -> Job:
    if None in src.shape:
        raise ValueError("explain: the expression has no size; combine it with an image or with `constant`")
    return Job("store", src, Device(*_native.place_of(src)).zeros(src.shape, src.dtype))
