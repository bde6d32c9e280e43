"""Devices, and the images and lists in their memory."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._expr import Expr
from ._results import Listed, Stats
from ._types import Array, DType, numpy_type, type_name

DLPACK_DEVICES = {"cpu": 1, "cuda": 2, "opencl": 4}


class Device(NamedTuple):
    """The CPU or a GPU. A call runs where its arrays live, so a device is needed only to make or to move one."""

    kind: str
    ordinal: int = 0

    @classmethod
    def best(cls) -> "Device":
        """What `GRIDFUSE_DEVICE` names, else the first GPU that works, else the CPU."""
        return cls(*_native.best()[0])

    @classmethod
    def cpu(cls) -> "Device":
        """The CPU. `RAYON_NUM_THREADS` limits its threads."""
        return cls("cpu")

    @classmethod
    def cuda(cls, ordinal: int = 0) -> "Device":
        """The NVIDIA GPU with this number. If it cannot be used, the error says what is missing."""
        return cls("cuda", ordinal)._opened()

    @classmethod
    def opencl(cls, ordinal: int = 0) -> "Device":
        """The OpenCL device with this number, as `opencl_report` lists them."""
        return cls("opencl", ordinal)._opened()

    def _opened(self) -> "Device":
        _native.describe_device(self)
        return self

    @property
    def is_gpu(self) -> bool:
        """Whether it has memory of its own."""
        return self.kind != "cpu"

    def fallback_reason(self) -> str | None:
        """If it is the CPU, why `best` takes no GPU."""
        return None if self.is_gpu else _native.best()[1]

    def upload(self, array: Array) -> "Image":
        """Copies an array from any device into a new image."""
        return Image(_native.copy_to(array, self))

    def zeros(self, shape: Sequence[int], dtype: DType) -> "Image":
        """A new image of zeros."""
        if any(operator.index(length) < 0 for length in shape):
            raise ValueError(f"zeros: the shape {shape} has a negative length")
        return Image(_native.zeros(shape, type_name(dtype), self))

    def list(self, capacity: int, like: _native.Handle) -> "List":
        """An empty list with room for so many items of the type that the sink `like` lists."""
        return List(_native.new_list(capacity, like, self))

    def synchronize(self) -> None:
        """Waits for the work on the current stream."""
        _native.synchronize(self)

    def stats(self) -> Stats:
        """The counts of launches and compiles in this process."""
        return Stats(*_native.counters(self))

    def __str__(self) -> str:
        return _native.describe_device(self)


class Image(Expr):
    """Pixels in a device's memory. `numpy.from_dlpack`, `torch.from_dlpack` and the like take them with no copy."""

    __slots__ = ()

    @property
    def dtype(self) -> np.dtype[Any] | str:
        """The type of each channel. NumPy has no `bfloat16`, so that one is its name."""
        return numpy_type(_native.shape_of(self)[0])

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return tuple(_native.shape_of(self)[1])

    @property
    def device(self) -> Device:
        """Where it lives."""
        return Device(*_native.place_of(self))

    def numpy(self) -> NDArray[Any]:
        """Its pixels on the host. They are waited for and copied from a GPU, and shared on the CPU."""
        return np.from_dlpack(self, device="cpu")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        if self.device.is_gpu:
            raise TypeError("an image on a GPU is not copied to the host unasked; call `numpy()`")
        return np.asarray(self.numpy(), dtype, copy=copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_DEVICES[self.device.kind], self.device.ordinal

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if dl_device is not None and moves and (copy is False or dl_device[0] != DLPACK_DEVICES["cpu"]):
            raise BufferError(f"an image on {self.device} can only be shared there, or be copied to the host")
        image = (Device.cpu() if moves else self.device).upload(self) if moves or copy else self
        return _native.export(image, stream, max_version)


class List(_native.Handle):
    """Items in a device's memory, and how many there are. A listing's `write_to` fills it with no wait for the host."""

    __slots__ = ()

    @property
    def capacity(self) -> int:
        """The most items that it holds."""
        return _native.capacity_of(self)

    def items(self) -> Any:
        """An expression of `capacity` x 1, with zeros after the last item. A tuple of values gives a tuple of those."""
        return _native.call("items", self)

    def filled(self) -> Expr:
        """A mask of `capacity` x 1 that holds at each item."""
        return Expr("filled", self)

    def read(self) -> Listed:
        """Waits for its items, and copies them to the host."""
        return Listed(*_native.read_list(self))


def cuda_report() -> str:
    """Says what was found of the driver, the GPUs and NVRTC, and how to get what is missing."""
    return _native.reports(False)


def opencl_report() -> str:
    """Lists the OpenCL devices, and what each lacks."""
    return _native.reports(True)
