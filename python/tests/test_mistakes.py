"""Mistakes are exceptions of the usual classes, and nothing is written."""

import random

import gridfuse as gf
import numpy as np
import pytest
from gridfuse import _native

GRAY, RGB = np.ones((4, 6), np.uint8), np.ones((4, 6, 3), np.uint8)
X = gf.expr(GRAY)
FROZEN = np.broadcast_to(GRAY.copy(), (4, 6))
ENDLESS = []
ENDLESS.append(ENDLESS)


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda: X + 0.5, TypeError, "uint8.*float"),
        (lambda: X + np.uint16(1), TypeError, "uint8.*uint16"),
        (lambda: X + 256, ValueError, "256"),
        (lambda: X + RGB, TypeError, "3 channels"),
        (lambda: X + "1", TypeError, "text"),
        (lambda: X + object(), TypeError, "object"),
        (lambda: X + ENDLESS, ValueError, "nested"),
        (lambda: X - gf.mean(X), TypeError, "spread"),
        (lambda: bool(X > 0), TypeError, "select"),
        (lambda: np.asarray(X + 1), TypeError, "eval"),
        (lambda: X.cast(complex), TypeError, "complex"),
        (lambda: X.channel(1), ValueError, "channel"),
        (lambda: gf.select(X > 0, 1, 0), TypeError, "type of its own"),
        (lambda: gf.expr(np.ones((2, 2), complex)), TypeError, "complex"),
        (lambda: gf.expr(np.ones((3, 40, 40), np.uint8)), ValueError, "HWC"),
        (lambda: gf.expr(np.ones((1,) * 5)), ValueError, "axes"),
        (lambda: gf.sobel_x(X, gf.Border.Wrap), TypeError, "signed"),
        (lambda: gf.rgb_to_gray(X), TypeError, "3 or 4"),
        (lambda: gf.resize(X, (2, -2), gf.Inter.Linear), ValueError, "-2"),
        (lambda: gf.resize(X, 2, gf.Inter.Linear), TypeError, "size"),
        (lambda: gf.resize(X, (2, 2), gf.Flip.Both), ValueError, "Linear"),
        (lambda: gf.eval(gf.gaussian_blur(X, 4, 0, gf.Border.Wrap)), ValueError, "even"),
        (lambda: gf.eval(gf.row_index()), ValueError, "no size"),
        (lambda: gf.eval(gf.constant(np.uint8(0), (2**31 - 1, 2**31 - 1))), MemoryError, "memory"),
        (lambda: gf.run(X), TypeError, "sink"),
        (lambda: gf.min_max(X).lazy(), TypeError, "one pixel"),
        (lambda: gf.sum(X).per_row().per_col(), TypeError, "groups"),
        (lambda: gf.mean(X).add_to(GRAY), TypeError, "sum"),
        (lambda: gf.Device.cuda(99), RuntimeError, "CUDA"),
        (lambda: gf.Device.cpu().zeros((-1, 2), np.uint8), ValueError, "negative"),
    ],
)
def test_a_mistake_says_what_it_is(mistake, error, words):
    with pytest.raises(error, match=words):
        mistake()


@pytest.mark.parametrize(
    ("bad", "error", "words"),
    [
        (lambda out: gf.store(X, FROZEN), ValueError, "read-only"),
        (lambda out: gf.store(X, out), ValueError, "overlap"),
        (lambda out: gf.sum(out[1:]), ValueError, "overlap"),
        (lambda out: gf.store(X, np.zeros((4, 6), np.int8)), TypeError, "int8"),
        (lambda out: gf.store(X, np.zeros((6, 4), np.uint8).T[:3]), ValueError, "4x6.*3x6"),
        (lambda out: gf.store(X, np.lib.stride_tricks.as_strided(GRAY.copy(), (4, 6), (0, 1))), ValueError, "itself"),
        (lambda out: gf.update(GRAY.copy(), lambda old: gf.flip(old, gf.Flip.Both)), ValueError, "same pixel"),
        (lambda out: gf.batch([gf.sum(X), gf.sum(X + GRAY.T)]), ValueError, "item 1"),
    ],
)
@pytest.mark.parametrize("step", [1, 2])
def test_nothing_is_written_beside_a_mistake(bad, error, words, step):
    out = np.zeros((4, 6 * step), np.uint8)[:, ::step]
    with pytest.raises(error, match=words):
        gf.run(gf.store(X, out), bad(out))
    assert not out.any()


def test_no_arguments_reach_a_panic():
    floats = np.ones((4, 6), np.float32)
    arrays = [GRAY, RGB, floats, GRAY > 0, GRAY[:0], GRAY[0], GRAY[:1, :1], floats[:, :4], np.array(1, np.uint8)]
    arrays += [np.ones((2, 3, 2, 6), np.uint8), np.ones((2, 3, 2), np.uint8), np.ones((4, 6), np.int64)[::-1]]
    sinks = [gf.sum(X), gf.arg_max(X).per_row(), gf.histogram(X, gf.Bins.each(6)), gf.collect(X, 3), gf.otsu(X)]
    numbers = [0, 1, 2, 3, -1, 2**31, 2**64, 0.5, float("nan"), float("inf"), True, np.uint8(1), None]
    sizes = [(0, 0), (1, 1), (3, 3), (2, 3), (2**62, 2**62), (0, 1, 2, 3), (), [1.0], [1, 2, 3] * 3, [(0, 0, 2, 2)]]
    others = [*gf.Inter, *gf.Norm, *gf.Score, gf.Flip.Both, gf.Bayer.Rggb, gf.Connect.Four, gf.YuvMatrix.Bt601, "int8"]
    others += [gf.Border.Wrap, gf.Border.Constant(1), gf.Bins.each(2), gf.Bins.edges([]), gf.Element.disc(2**62)]
    others += [
        gf.Element.rect((0, 2)),
        gf.Element.disc(1),
        gf.Warp.affine(np.eye(2, 3)),
        gf.Device.cpu().list(2, sinks[3]),
    ]
    values = [*arrays, gf.row_index(), gf.Expr("old", GRAY), [X, X], *sinks, *numbers, *sizes, *others]
    draw, ran = random.Random(0), set()
    for name, parameters in _native.operations():
        arguments = [draw.choice(arrays) for _ in parameters]
        for _ in range(300 * len(parameters) ** 2 // 4 + 1):
            place = draw.randrange(len(parameters)) if parameters else 0
            try:
                result = _native.call(name, *arguments)
                ran.add(name)
                repr(result)
                if isinstance(result, gf.Expr | gf.Sink):
                    gf.run(result if isinstance(result, gf.Sink) else gf.sum(result))
            except (TypeError, ValueError, MemoryError) as error:
                # The argument that was refused is the one to change, so that the later ones are reached too.
                named = [at for at, own in enumerate(parameters) if f" {own}:" in str(error)]
                place = named[0] if named and draw.random() < 0.9 else place
            arguments[place : place + 1] = [draw.choice(values)][: len(parameters)]
    assert len(ran) > 150
