"""A chunked pipeline gives what the whole image gives."""

import dask.array as da
import gridfuse as gf
import gridfuse.dask
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

BORDERS = [gf.Border.Constant(3), gf.Border.Replicate, gf.Border.Reflect, gf.Border.Reflect101, gf.Border.Wrap]
TABLE = np.arange(256, dtype=np.uint8)[::-1]
STAGES = [
    lambda x, border, n: gf.gaussian_blur(x, 2 * n + 1, 1.3, border),
    lambda x, border, n: gf.box_blur(x, (n, 7 - n), border),
    lambda x, border, n: gf.dilate_by(x, gf.Element.disc(n), border),
    lambda x, border, n: gf.erode_by(x, gf.Element.cross((33, n)), border),
    lambda x, border, n: gf.absdiff(x, gf.median(x, 5, border)),
    lambda x, border, n: gf.near(x, border).at(-n, 2),
    lambda x, border, n: gf.demosaic(x, gf.Bayer.Gbrg).channel(n % 3),
    lambda x, border, n: gf.maximum(x, ((gf.row_index() * 7 + gf.col_index() * n) % 200).cast(x.dtype)),
    lambda x, border, n: gf.lut(x, TABLE).cast(x.dtype).cached(),
    lambda x, border, n: gf.minimum(x, gf.broadcast(np.arange(x.shape[1]).astype(x.dtype) * 3)),
    lambda x, border, n: gf.maximum(x, gf.resize(np.eye(3, dtype=x.dtype) * 99, x.shape, gf.Inter.Linear)),
]


def random_case(seed):
    """An image, its chunks, and a pipeline of a few stages."""
    random = np.random.default_rng(seed)
    image = random.integers(0, 250, random.integers(1, 70, 2)).astype(random.choice(["uint8", "float32"]))
    cuts = [
        np.diff([0, *sorted(random.integers(0, length + 1, random.integers(0, 4))), length]) for length in image.shape
    ]
    stages = [(random.integers(len(STAGES)), random.integers(5), int(random.integers(1, 6))) for _ in range(3)]

    def pipeline(x):
        for stage, border, n in stages:
            x = STAGES[stage](gf.expr(x), BORDERS[border], n)
        return x

    return image, da.from_array(image, [tuple(cut.tolist()) for cut in cuts]), pipeline


@pytest.mark.parametrize("seed", range(60))
def test_random_pipelines_have_the_same_bits(seed):
    image, chunks, pipeline = random_case(seed)
    assert gridfuse.dask.map(pipeline, chunks).compute().tobytes() == gf.eval(pipeline(image)).numpy().tobytes()


def assert_same(ours, expected):
    if isinstance(expected, tuple):
        assert type(ours) is type(expected)
        for own, other in zip(ours, expected, strict=True):
            assert_same(own, other)
    elif expected is not None and np.asarray(expected).dtype.kind == "f":
        assert_array_equal(np.ma.getmaskarray(ours), np.ma.getmaskarray(expected))
        assert_allclose(np.ma.filled(ours, 0), np.ma.filled(expected, 0), 1e-12, 1e-9)
    else:
        assert np.ma.asarray(ours).tolist() == np.ma.asarray(expected).tolist()


@pytest.mark.parametrize("seed", range(30))
def test_random_reductions_have_the_same_results(seed):
    image, chunks, pipeline = random_case(seed)

    def survey(x):
        # Few levels make many ties.
        y = gf.floor(pipeline(x) / 60)
        group = [
            lambda sink: sink,
            lambda sink: sink.per_row(),
            lambda sink: sink.per_col(),
            lambda sink: sink.per_tile((9, 4)),
            lambda sink: sink.per_key(gf.col_index() % 5, 6),
        ][seed % 5]
        sinks = [gf.min_max_loc(y), gf.arg_max(x), gf.mean_std_dev(y), gf.sum(gf.merge([x, y])), gf.norm(y, gf.Norm.L2)]
        return tuple(group(sink.mask(gf.expr(x) > 40)) for sink in [*sinks, gf.histogram(y, gf.Bins.each(4))])

    assert_same(gridfuse.dask.reduce(survey, chunks).compute(), gf.run(survey(image)))


def test_several_inputs_and_outputs_with_channels():
    random = np.random.default_rng(0)
    rgb, gray = random.integers(0, 256, (30, 40, 3), np.uint8), random.integers(0, 999, (30, 40)).astype(">u2")

    def both(x, y):
        return gf.box_blur(x, (3, 3), gf.Border.Reflect), gf.rgb_to_gray(x).cast(np.uint16) + y

    results = gridfuse.dask.map(both, da.from_array(rgb, (7, 11, 1)), da.from_array(gray, 16))
    for ours, whole in zip(results, both(rgb, gray.astype(np.uint16)), strict=True):
        assert (ours.shape, ours.dtype, ours.chunksize[:2]) == (whole.shape, whole.dtype, (7, 11))
        assert_array_equal(ours[5:, :].compute(), gf.eval(whole).numpy()[5:])


def test_an_empty_image():
    empty = da.zeros((0, 9), dtype=np.uint8, chunks=4)
    assert gridfuse.dask.map(lambda x: x + 1, empty).compute().shape == (0, 9)
    assert gridfuse.dask.reduce(lambda x: (gf.sum(x), gf.max_val(x)), empty).compute() == (0, None)


def test_positions_past_32_bits_need_no_memory_to_plan():
    far = da.zeros((100_000, 100_000), dtype=np.uint8, chunks=(1000, 20_000))
    corner = gridfuse.dask.map(lambda x: x.cast(np.uint32) + gf.row_index() + gf.col_index(), far)[-1, -2:]
    assert corner.compute().tolist() == [199_997, 199_998]


@pytest.mark.parametrize(
    ("name", "pipeline"),
    [
        ("warp", lambda x: gf.warp(x, gf.Warp.affine(np.eye(2, 3)), (8, 8), gf.Inter.Linear, gf.Border.Wrap) + 1),
        ("label", lambda x: gf.label(x > 0, gf.Connect.Four)),
        ("resize", lambda x: gf.resize(x, (4, 4), gf.Inter.Area)),
        ("spread", lambda x: x - gf.min_val(x).spread()),
        ("remap", lambda x: gf.remap(x, x.cast(np.float32), 0, gf.Inter.Linear, gf.Border.Wrap)),
    ],
)
def test_what_needs_the_whole_image_is_refused_by_name(name, pipeline):
    chunks = da.zeros((8, 8), dtype=np.uint8, chunks=4)
    with pytest.raises(ValueError, match=f"{name}.*cannot be chunked"):
        gridfuse.dask.map(pipeline, chunks)
    with pytest.raises(ValueError, match=f"{name}.*cannot be chunked"):
        gridfuse.dask.reduce(lambda x: gf.sum(pipeline(x)), chunks)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda x: gridfuse.dask.reduce(lambda x: gf.top_k(x, x, 3), x), ValueError, "top_k"),
        (lambda x: gridfuse.dask.reduce(lambda x: x, x), TypeError, "sink"),
        (lambda x: gridfuse.dask.map(gf.sum, x), TypeError, "expression"),
        (lambda x: gridfuse.dask.map(gf.absdiff, x, x[1:]), ValueError, "sizes"),
        (lambda x: gridfuse.dask.map(lambda x: x + np.zeros((4, 4), np.uint8), x), ValueError, "8x8.*4x4"),
        (lambda x: gridfuse.dask.map(gf.eval, x), ValueError, "chunk at a time"),
        (lambda x: gridfuse.dask.map(gf.abs, x[0]), ValueError, "HW"),
    ],
)
def test_mistakes_show_when_the_graph_is_built(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(da.zeros((8, 8), dtype=np.uint8, chunks=4))
