"""The package has every operation of the library, and says what each is."""

import doctest
import inspect
import pickle
import re
from pathlib import Path

import gridfuse as gf
import gridfuse.dask
import numpy as np
from gridfuse import _native

ROOT = Path(__file__).parents[2]


def test_every_operation_by_name_is_called_somewhere():
    source = "".join(path.read_text() for path in Path(gf.__file__).parent.glob("*.py"))
    called = set(re.findall(r'\(\s*"(\w+)"', source))
    assert {name for name, _ in _native.operations()} - called == {"scalar"}


def test_every_function_of_the_library_is_here():
    source = "".join(path.read_text() for path in (ROOT / "core/src/ops").rglob("*.rs"))
    functions = set(re.findall(r"^pub fn (\w+)", source, re.MULTILINE))
    assert len(functions) > 80
    assert functions - set(gf.__all__) == set()


def test_parameters_have_the_names_of_the_library():
    for name, parameters in _native.operations():
        if name in gf.__all__ and name not in ("near", "field", "update", "eq", "ne", "lt", "le", "gt", "ge"):
            assert list(inspect.signature(getattr(gf, name)).parameters) == parameters, name


def test_everything_public_has_a_docstring():
    assert [name for name in gf.__all__ if not getattr(gf, name).__doc__] == []
    assert doctest.testmod(gf) == (0, 4)
    assert gridfuse.dask.map.__doc__ and gridfuse.dask.reduce.__doc__


def test_the_guide_runs():
    blocks = re.findall(r"^```python\n(.*?)^```", (ROOT / "docs/python.md").read_text(), re.MULTILINE | re.DOTALL)
    runnable, names = [block for block in blocks if "cuda" not in block], {}
    assert len(runnable) >= 3
    for block in runnable:
        exec(block, names)  # noqa: S102


def test_repr_says_what_it_is():
    image = gf.eval(np.zeros((2, 5, 3), np.uint8))
    assert repr(image) == "Image(2x5x3 uint8 on cpu)"
    assert repr(gf.rgb_to_gray(image) > 3) == "Expr(gt: 2x5, bool)"
    assert repr(gf.row_index()) == "Expr(row_index: uint32)"
    assert repr(gf.sum(image)) == "<sink sum(Expr(image: 2x5, 3 channels of uint8))>"
    assert (repr(gf.Border.Constant(7)), repr(gf.Border.Wrap)) == ("Border.Constant(7)", "Border.Wrap")
    assert (gf.rgb_to_gray(image).shape, image.shape, image.dtype) == ((2, 5), (2, 5, 3), np.uint8)


def test_parameters_and_results_can_be_pickled():
    values = [gf.Border.Constant((1, 2)), gf.Bins.even(4, (0, 1)), gf.Inter.Area, gf.Device.cpu(), gf.Point(1, 2)]
    copies = pickle.loads(pickle.dumps(values))
    assert [(type(copy), copy) for copy in copies] == [(type(value), value) for value in values]


def test_a_stage_of_the_users_own_fuses():
    def unsharp(x):
        return x + (x - gf.box_blur(x, (3, 3), gf.Border.Replicate)) * 2

    image = np.zeros((480, 640), np.float32)
    sharp = unsharp(gf.expr(image))
    plan = gf.explain(gf.max_val(sharp), gf.mean(sharp))
    assert (plan.launches, plan.bytes_read, plan.bytes_written) == (1, image.nbytes, 0)
    assert "launch 1" in str(plan) and "__global__" in plan.cuda_source
    assert gf.explain(sharp, device=gf.Device.cpu()).bytes_written == image.nbytes
    assert sharp.reach() == (1, 1, False)
