"""The current CUDA streams of the array libraries. None of them is imported here: a loaded one is only looked up."""

import functools
import sys

TORCH, CUPY, UNKNOWN, ANY_LOADED = 1, 2, 4, 8
DEFAULT_STREAM = 0


@functools.lru_cache(maxsize=64)
def library_of(kind: type) -> int:
    for name, base, library in (("torch", "Tensor", TORCH), ("cupy", "ndarray", CUPY)):
        if name in sys.modules and issubclass(kind, getattr(sys.modules[name], base)):
            return library
    return UNKNOWN


def current(libraries: int, ordinal: int) -> list[tuple[int, object]]:
    """The handle of each library's current stream, with what keeps it alive."""
    streams: dict[int, object] = {}
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and (libraries & TORCH or libraries & ANY_LOADED and torch.cuda.is_initialized()):
        # What compiled kernels of PyTorch's own use. `current_stream` takes several microseconds.
        streams[torch._C._cuda_getCurrentRawStream(ordinal)] = None
    if cupy and libraries & (CUPY | ANY_LOADED):
        stream = cupy.cuda.get_current_stream(ordinal)
        # For an image of our own, a library that is merely loaded must not join PyTorch's work to the default stream.
        if libraries & CUPY or stream.ptr != DEFAULT_STREAM or not streams:
            streams[stream.ptr] = stream
    if libraries & UNKNOWN:
        streams.setdefault(DEFAULT_STREAM, None)
    return list(streams.items())


def keeper_of(handle: int, ordinal: int) -> object:
    """What keeps a consumer's stream alive. Only CuPy destroys its streams."""
    return dict(current(CUPY, ordinal)).get(handle)
