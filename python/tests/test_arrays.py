"""Arrays of any layout go in and come out, with no copy."""

import gc
import weakref

import gridfuse as gf
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

TYPES = "bool uint8 uint16 uint32 uint64 int8 int16 int32 int64 float16 float32 float64".split()


def random_view(random, base, shape):
    """A view of a flat array with this shape, and with axes in any order, direction and step."""
    order = random.permutation(len(shape)) if random.random() < 0.5 else np.arange(len(shape))
    steps, gaps = random.choice([1, 1, 1, -1, 2, -3], len(shape)), random.choice([0, 0, 1], len(shape))
    room = [shape[axis] * abs(steps[axis]) + gaps[axis] for axis in order]
    start = random.integers(0, 40)
    block = base[start : start + np.prod(room)].reshape(room).transpose(np.argsort(order))
    return block[tuple(slice(None, None, step) for step in steps)][tuple(slice(length) for length in shape)]


def as_stack(array):
    stack = array.transpose(0, 2, 3, 1).reshape(-1, *array.shape[3:], array.shape[1]) if array.ndim == 4 else array
    return stack[..., 0] if stack.shape[2:] == (1,) else stack


@pytest.mark.parametrize("seed", range(150))
def test_any_strides_are_read_and_written(seed):
    random = np.random.default_rng(seed)
    shape, dtype = random.integers(1, 5, random.integers(2, 5)), random.choice(["uint8", "int16", "float32", "uint64"])
    source, target = (random.integers(0, 99, 30_000).astype(dtype) for _ in range(2))
    src, expected = random_view(random, source, shape), target.copy()
    dst, twin = (random_view(np.random.default_rng(seed + 999), base, shape) for base in (target, expected))
    assert_array_equal(gf.eval(src), as_stack(src))
    assert_array_equal(gf.Device.cpu().upload(src), src)
    gf.run(gf.store(src, dst))
    gf.run(gf.update(dst, lambda old: old + 1))
    twin[...] = src + 1
    assert_array_equal(target, expected)


@pytest.mark.parametrize("seed", range(300))
def test_overlap_is_found_exactly(seed):
    random, base = np.random.default_rng(seed), np.zeros(3000, np.uint16)
    shape = random.integers(1, 4, random.integers(2, 4))
    src, dst = (random_view(random, base, shape) for _ in range(2))
    if np.shares_memory(src, dst):
        with pytest.raises(ValueError, match="overlap"):
            gf.run(gf.store(src, dst))
    else:
        gf.run(gf.store(gf.expr(src) + 1, dst))
        assert base.sum() == dst.size


@pytest.mark.parametrize("dtype", TYPES)
def test_every_type_goes_through(dtype):
    array = np.arange(12).reshape(3, 4).astype(dtype)
    result = np.from_dlpack(gf.eval(gf.maximum(array, array[0, 1])))
    assert result.dtype == gf.expr(array).dtype == dtype
    assert_array_equal(result, np.maximum(array, array[0, 1]))


def test_repeated_and_read_only_pixels_are_read():
    row = np.arange(9, dtype=np.int32)
    for view in (
        np.broadcast_to(row, (4, 9)),
        np.broadcast_to(row[:, None, None], (9, 5, 3)),
        sliding_window_view(row, 4),
    ):
        assert not view.flags.writeable
        assert_array_equal(gf.eval(view), view)


def test_a_masked_store_keeps_the_other_pixels_of_a_strided_array():
    base = np.arange(12, dtype=np.uint8).reshape(2, 6)
    gf.run(gf.store(99, base[:, ::2]).mask(gf.col_index() == 1), gf.store(77, base[:, 1::2]).mask(gf.row_index() == 1))
    assert base.tolist() == [[0, 1, 99, 3, 4, 5], [6, 77, 99, 77, 10, 77]]


def test_nothing_is_copied_on_the_way_in_or_out():
    array = np.zeros((4, 6), np.uint8)
    total = gf.sum(array[1:, 2:])
    array += 2
    assert gf.run(total) == 24
    image = gf.eval(array)
    np.from_dlpack(image)[0, 0] = 9
    assert gf.run(gf.max_val(image)) == 9
    assert not np.shares_memory(np.from_dlpack(image, copy=True), np.asarray(image))


def test_an_array_lives_as_long_as_what_uses_it():
    array = np.ones((4, 6), np.uint8)
    alive, total, result = weakref.ref(array), gf.sum(array), np.from_dlpack(gf.eval(gf.expr(array) * 3))
    del array
    gc.collect()
    assert (gf.run(total), result.sum()) == (24, 72)
    del total
    assert alive() is None


def test_empty_arrays():
    empty = np.zeros((0, 5, 3), np.float32)
    assert gf.eval(gf.expr(empty) + 1).shape == (0, 5, 3)
    assert gf.run(gf.sum(empty), gf.max_val(empty), gf.store(0, empty[:, ::2])) == ((0, 0, 0), None, None)
    assert gf.run(gf.sum(empty).per_row()).shape == (0, 3)


def test_tensors_of_pytorch():
    torch = pytest.importorskip("torch")
    planes, out = torch.rand(2, 3, 5, 7), torch.zeros(2, 3, 5, 7, dtype=torch.bfloat16)
    gf.run(gf.store(gf.expr(planes).cast(torch.bfloat16), out))
    assert torch.equal(out, planes.bfloat16())
    assert torch.equal(torch.from_dlpack(gf.eval(planes[0].permute(1, 2, 0))), planes[0].permute(1, 2, 0))
    with pytest.raises(ValueError, match="read-only"):
        gf.run(gf.store(0, torch.zeros(2, 2, requires_grad=True)))
