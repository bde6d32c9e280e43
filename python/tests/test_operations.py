"""Each family of operations against NumPy and SciPy, on the best device."""

import gridfuse as gf
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage, spatial

RANDOM = np.random.default_rng(1)
BYTES = RANDOM.integers(0, 256, (13, 17), np.uint8)
RGB = RANDOM.integers(0, 256, (12, 16, 3), np.uint8)
FLOATS, OTHERS = RANDOM.uniform(0.1, 0.9, (2, 13, 17)).astype(np.float32)
REPLICATE = gf.Border.Replicate


def up(array):
    return gf.Device.best().upload(array)


def pixels(expression):
    return gf.eval(expression, device=gf.Device.best()).numpy()


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b: (a + b) * 3 - 7 % b,
        lambda a, b: (5 - a) ^ (b & 6) | (1 << b % 8) + (a >> 2),
        lambda a, b: ~a + -b + abs(a - b),
        lambda a, b: (a < b) & (a >= 9) | (a == b) ^ (200 <= b) & (a != 3) | (a > 250),  # noqa: SIM300
    ],
)
def test_operators(formula):
    a, b = BYTES.astype(np.int32), BYTES[::-1].astype(np.int32) + 1
    assert_array_equal(pixels(formula(up(a), up(b))), formula(a, b))


def test_narrow_integers_saturate_and_arrays_may_be_on_the_left():
    assert_array_equal(gf.eval(BYTES + gf.expr(BYTES)), np.minimum(2 * BYTES.astype(int), 255))
    assert_array_equal(gf.eval(np.uint8(9) - gf.expr(BYTES)), np.maximum(9 - BYTES.astype(int), 0))
    assert_array_equal(gf.eval(gf.expr(BYTES.astype(np.int32)) / 7), BYTES // 7)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(name, name) for name in "sqrt floor ceil exp exp2 log2 log10 sin cos tan asin acos atan sinh cosh tanh".split()]
    + [("ln", "log"), ("sqr", "square"), ("asinh", "asinh"), ("atanh", "atanh"), ("round", "rint")],
)
def test_functions_of_one(ours, theirs):
    assert_allclose(gf.eval(getattr(gf, ours)(FLOATS)), getattr(np, theirs)(FLOATS), 1e-5)


@pytest.mark.parametrize("name", ["minimum", "maximum", "pow", "atan2", "hypot"])
def test_functions_of_two(name):
    assert_allclose(gf.eval(getattr(gf, name)(FLOATS, OTHERS)), getattr(np, name)(FLOATS, OTHERS), 1e-5)


def test_choices_and_tables():
    x, palette = up(BYTES), RANDOM.integers(0, 256, (256, 3), np.uint8)
    assert_array_equal(pixels(gf.clamp(x, 10, 99)), BYTES.clip(10, 99))
    assert_array_equal(pixels(gf.threshold_binary(x, 99, 7)), np.where(BYTES > 99, 7, 0))
    assert_array_equal(pixels(gf.select(x > 99, 1, x)), np.where(BYTES > 99, 1, BYTES))
    assert_array_equal(pixels(gf.transform(x, gf.logical_and(0))), np.zeros_like(BYTES))
    assert_array_equal(pixels(gf.transform(x, gf.at_least(40))), np.maximum(BYTES, 40))
    assert_array_equal(pixels(gf.lut(x, up(palette))), palette[BYTES])
    assert_array_equal(pixels(gf.lut(up(RGB), up(palette[:, 0]))), palette[:, 0][RGB])
    assert_array_equal(pixels(gf.in_range(up(RGB), (0, 50, 100), 200)), ((RGB >= (0, 50, 100)) & (RGB <= 200)).all(2))
    assert_allclose(pixels(gf.add_weighted(up(FLOATS), 2, up(OTHERS), 3, 4)), 2 * FLOATS + 3 * OTHERS + 4, 1e-6)


def test_channels_and_pointers_with_no_memory():
    rgb, mean = up(RGB), np.array([1, 2, 3], np.float32)
    assert_array_equal(pixels(gf.merge([rgb.channel(2), 7])), np.dstack([RGB[..., 2], np.full((12, 16), 7)]))
    assert_array_equal(pixels(rgb.cast("float32") - up(mean)), RGB - mean)
    assert_array_equal(pixels(gf.rgb_to_bgr(rgb) / (1, 2, 3)), RGB[..., ::-1] // (1, 2, 3))
    assert_array_equal(
        pixels(gf.constant(np.uint32(5), (2, 3)) + gf.row_index() * gf.col_index()), [[5] * 3, [5, 6, 7]]
    )
    assert_array_equal(pixels(up(FLOATS) - gf.broadcast(up(OTHERS[0]))), FLOATS - OTHERS[0])
    assert_array_equal(pixels(gf.cumsum_y(up(BYTES).cast(np.int32).cached())), BYTES.cumsum(0))
    assert_allclose(pixels(gf.hsv_to_rgb(gf.rgb_to_hsv(rgb.cast(np.float32) / 255))), RGB / 255, atol=1e-5)


@pytest.mark.parametrize(
    ("border", "mode"),
    [
        (gf.Border.Constant(0.5), "constant"),
        (REPLICATE, "nearest"),
        (gf.Border.Reflect, "reflect"),
        (gf.Border.Reflect101, "mirror"),
        (gf.Border.Wrap, "wrap"),
    ],
)
def test_stencils(border, mode):
    x, weights, edge = up(FLOATS), RANDOM.uniform(-1, 1, (3, 5)), {"mode": mode, "cval": 0.5}
    cross, taps = np.array([[0, 1, 0], [1, 1, 1], [0, 0, 0]]), gf.window(x, (3, 5), border)
    for ours, theirs in [
        (gf.filter(x, (3, 5), weights, border), ndimage.correlate(FLOATS, weights, **edge)),
        (gf.sep_filter(x, [1, 2, 3], [5], border), ndimage.correlate(FLOATS, [[5, 10, 15]], **edge)),
        (gf.gaussian_blur(x, 7, 1.5, border), ndimage.gaussian_filter(FLOATS, 1.5, radius=3, **edge)),
        (gf.erode(x, (3, 5), border), ndimage.minimum_filter(FLOATS, (3, 5), **edge)),
        (gf.dilate_by(x, gf.Element.from_mask(cross), border), ndimage.maximum_filter(FLOATS, footprint=cross, **edge)),
        (gf.median(x, 3, border), ndimage.median_filter(FLOATS, 3, **edge)),
        (taps[0][4] - taps[2][1], ndimage.correlate(FLOATS, [[0, 0, 0, 0, 1], [0] * 5, [0, -1, 0, 0, 0]], **edge)),
    ]:
        assert_allclose(pixels(ours), theirs, atol=1e-5)


def test_sampling():
    rgb, fill = up(RGB), gf.Border.Constant((1, 2, 3))
    shifted = np.concatenate([np.broadcast_to([1, 2, 3], (12, 2, 3)), RGB[:, :-2]], 1)
    move, nearest = gf.Warp.affine([[1, 0, -2], [0, 1, 0]]).inverse(), gf.Inter.Nearest
    assert_array_equal(pixels(gf.warp(rgb, move, (12, 16), nearest, fill)), shifted)
    assert_array_equal(pixels(gf.crop(gf.pad(rgb, (0, 1), (2, 0), fill), gf.Rect(0, 0, 12, 16))), shifted)
    assert_array_equal(pixels(gf.transpose(gf.flip(rgb, gf.Flip.UpDown))), RGB[::-1].swapaxes(0, 1))
    assert_array_equal(pixels(gf.resize(rgb, (24, 16), nearest)), RGB.repeat(2, 0))
    assert_array_equal(pixels(gf.crops(rgb, [(1, 2, 3, 4)], (3, 4), nearest)), RGB[1:4, 2:6])
    assert_array_equal(pixels(gf.crop_boxes(rgb, up(np.float32([[2, 1, 6, 4]])), (3, 4), nearest, fill)), RGB[1:4, 2:6])
    assert_array_equal(pixels(gf.letterbox(rgb, (16, 16), nearest, 9))[1:3], [np.full((16, 3), 9), RGB[0]])
    fit = gf.Letterbox((12, 16), (16, 16))
    assert (fit.rect(), fit.to_source([0, 2, 4, 6])) == ((2, 0, 12, 16), (0, 0, 4, 4))
    image, row = gf.field(rgb, fill), up(BYTES % 12)
    assert_array_equal(pixels(image.at(row, 3)), RGB[BYTES % 12, 3])
    assert_allclose(pixels(image.sample(row.cast(np.float32), 3.5)), RGB[BYTES % 12, 3:5].mean(2))


def test_objects():
    mask = BYTES > 140
    labels, count = ndimage.label(mask)
    ours = gf.label(up(mask), gf.Connect.Four)
    found, brightest = gf.run(gf.regions(ours, 100), gf.max_val(up(BYTES)).per_key(ours, count + 2))
    index = np.arange(1, count + 1)
    assert_array_equal(pixels(ours), labels)
    assert (found.total, found.items.area.tolist()) == (count, np.bincount(labels.ravel())[1:].tolist())
    assert_allclose(found.items.centre, ndimage.center_of_mass(mask, labels, index))
    assert brightest[1:].tolist() == [*ndimage.maximum(BYTES, labels, index), None]
    assert_allclose(pixels(gf.distance_transform(up(BYTES > 20))), ndimage.distance_transform_edt(BYTES > 20), 1e-6)
    scores = gf.match_template(up(BYTES), up(BYTES[3:7, 5:9]), gf.Score.SquaredDifference)
    assert gf.run(gf.arg_min(scores)) == (3, 5)


def test_reductions():
    x, rgb = up(BYTES), up(RGB)
    at = [np.unravel_index(find(BYTES), BYTES.shape) for find in (np.argmin, np.argmax)]
    assert gf.run(gf.min_max_loc(x)) == gf.Extrema(BYTES.min(), BYTES.max(), *at)
    assert gf.run(gf.sum(rgb), gf.min_max(x)) == (tuple(RGB.sum((0, 1))), (BYTES.min(), BYTES.max()))
    assert gf.run(gf.sum(x).mask(x > 9).mask(x < 99)) == BYTES[(BYTES > 9) & (BYTES < 99)].sum()
    assert gf.run(gf.mean(x).mask(x > 255), gf.arg_max(x).mask(x > 255)) == (None, None)
    assert gf.run(gf.sum(x.cast(np.int8) - 127)) == (np.minimum(BYTES, 127).astype(int) - 127).sum()
    moments = gf.run(gf.mean_std_dev(rgb).per_col())
    assert_allclose([moments.mean, moments.std_dev], [RGB.mean(0), RGB.std(0)])
    assert_array_equal(gf.run(gf.arg_max(x).per_row()), np.column_stack([range(13), BYTES.argmax(1)]))
    assert_array_equal(gf.run(gf.sum(rgb).per_tile((6, 4))), RGB.reshape(2, 6, 4, 4, 3).sum((1, 3)))
    assert_array_equal(gf.run(gf.histogram(x, gf.Bins.edges([0, 9, 256]))), np.histogram(BYTES, [0, 9, 256])[0])
    assert_array_equal(gf.run(gf.histogram(x, gf.Bins.even(2, (0, 256))).per_row())[:, 1], (BYTES > 127).sum(1))
    assert_allclose(gf.run(gf.distance(up(FLOATS), up(OTHERS), gf.Norm.L2)), np.linalg.norm(FLOATS - OTHERS), 1e-6)
    assert gf.run(gf.otsu(up(np.uint8([[1, 2, 200, 201]])))) == 2
    assert gf.run(gf.max_val(up(np.float32([[1.5, 3]])).cast("bfloat16")).per_row()).tolist() == [3]
    assert_array_equal(pixels(x - gf.min_val(x).per_row().spread()), BYTES - BYTES.min(1, keepdims=True))
    assert_array_equal(
        pixels(gf.sum(x).mask(x > 9).per_key(x % 2, 2).lazy())[1], BYTES[(BYTES > 9) & (BYTES % 2 == 1)].sum()
    )


def test_results_stay_on_the_device():
    dev, rgb = gf.Device.best(), up(RGB)
    rows, total, planes = dev.zeros((12, 3), np.int32), dev.zeros((3,), np.uint64), dev.zeros((3, 12, 16), np.uint8)
    table, model = dev.zeros((12, 16, 3), np.uint32), up(FLOATS)
    for _ in range(2):
        gf.run(gf.sum(rgb).per_row().write_to(rows), gf.sum(rgb).add_to(total), gf.store_planar(rgb, 1, planes))
    gf.run(gf.integral(rgb, table))
    assert gf.run(gf.update_with(model, lambda old: (old * 2, gf.max_val(old)))) == FLOATS.max()
    for ours, theirs in [(rows, RGB.sum(1)), (total, 2 * RGB.sum((0, 1))), (planes, RGB.transpose(2, 0, 1))]:
        assert_array_equal(ours.numpy(), theirs)
    assert_array_equal(table.numpy(), RGB.cumsum(0).cumsum(1))
    assert_array_equal(model.numpy(), FLOATS * 2)


def test_lists():
    x, order = up(BYTES), np.argsort(-FLOATS.ravel())[:4]
    best = gf.top_k((gf.row_index(), x.cast(np.int8) * -1, up(FLOATS)), up(FLOATS), 4)
    kept = gf.Device.best().list(6, best)
    gf.run(best.write_to(kept))
    for listed in (gf.run(best), kept.read()):
        assert listed.total == BYTES.size
        assert_array_equal(
            listed.items, [order // 17, -np.minimum(BYTES.flat[order], 127).astype(int), FLOATS.flat[order]]
        )
    assert gf.run(gf.min_val(kept.items()[2]).mask(kept.filled())) == FLOATS.flat[order[-1]]
    assert_array_equal(gf.run(gf.collect(x, 999).mask(x > 200)).items, BYTES[BYTES > 200])
    assert_array_equal(gf.run(gf.find_non_zero(x > 200, 999)).points, np.argwhere(BYTES > 200))
    boxes = up(np.float32([[0, 0, 9, 9], [1, 1, 9, 9], [20, 20, 30, 30]]))
    survivors = gf.nms(gf.row_index(), boxes, up(np.float32([[0.5], [0.9], [0.1]])), 0.5, 9)
    assert gf.run(survivors).items.tolist() == [1, 2]
    assert gf.run(survivors.per_class(gf.row_index())).items.tolist() == [1, 0, 2]


def test_matchers():
    query, train, distances = up(FLOATS), up(OTHERS), spatial.distance.cdist(FLOATS, OTHERS)
    matrix = gf.Device.best().zeros((13, 13), np.float64)
    two, near, _ = gf.run(
        gf.knn_match(query, train, gf.Norm.L2, 2),
        gf.radius_match(query, train, gf.Norm.L2, 1.2),
        gf.distance_matrix(query, train, gf.Norm.L2, matrix),
    )
    assert_array_equal(two.train, distances.argsort(1)[:, :2].ravel())
    assert_allclose(two.ratio_test(1).distance, distances.min(1), 1e-6)
    assert len(near) == (distances <= 1.2).sum()
    assert_allclose(matrix.numpy(), distances, 1e-6)


def test_batches_and_collections():
    dev, frames = gf.Device.best(), [up(BYTES[: 5 + count]) for count in range(7)]
    sums = [BYTES[: 5 + count].sum() for count in range(7)]
    before = dev.stats().launches
    assert gf.run(gf.batch(gf.sum(frame) for frame in frames)) == sums
    assert dev.stats().launches == before + 1
    assert gf.submit([gf.sum(frame) for frame in frames], (None, gf.sum(frames[0]))).wait() == (sums, (None, sums[0]))
    assert gf.run() == ()
