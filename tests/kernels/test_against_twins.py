"""Every kernel gives what its twin gives, in every number type, on every instruction set."""

import inspect
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from minigrad_kernels import loader
from minigrad_kernels.memory import WORKSPACE
from tests.kernels.calls import CALLS, Source

pytestmark = pytest.mark.skipif(not loader.COMPILED, reason="the kernels were not compiled")

NAMES_AND_TYPES = [(name, dtype) for name in loader.twins() for dtype in loader.number_types(name)]
# These only choose among their inputs, so they have no rounding to allow for.
EXACT = ("max_pool2d", "relu", "relu_backward", "take_along", "keep_mask")
CHANGE_THEIR_INPUT = ("sgd_step", "adam_step", "mt19937")


def outcome(function, name, args):
    """Everything that a call produced: its results, and the arguments that it may change."""
    if name in CHANGE_THEIR_INPUT:
        args = [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args]
    result = WORKSPACE.copy().run(function, *args)
    results = list(result) if isinstance(result, tuple) else [result]
    if name in CHANGE_THEIR_INPUT:
        results += args
    return [item for item in results if isinstance(item, np.ndarray)]


def assert_agree(name, x, actual, expected):
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        assert got.flags.c_contiguous
        if wanted.dtype.kind != "f" or name in EXACT or "extreme" in name:
            np.testing.assert_array_equal(got, wanted)
            continue
        # A sum's rounding error goes with the size of its terms, not of what is left of them.
        scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        # The twins add a line term by term in double, so their own error grows with its length.
        tolerance = 64 * np.finfo(x.dtype).eps + max(x.shape) * np.finfo(np.float64).eps
        if "matmul" in name or "conv" in name:  # these add hundreds of terms in the input's type
            scale = max(scale, 8)
        np.testing.assert_allclose(got, wanted, rtol=tolerance, atol=tolerance * scale)


@pytest.mark.parametrize(("name", "dtype"), NAMES_AND_TYPES)
@settings(
    max_examples=40,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@given(data=st.data())
def test_kernel_agrees_with_twin(name, dtype, data):
    args = CALLS[name](name, Source(data.draw, dtype))
    for arg in args:
        if isinstance(arg, np.ndarray):
            arg.flags.writeable = False
    expected = outcome(loader.twins()[name], name, args)
    for simd in loader.instruction_sets():
        assert_agree(name, args[0], outcome(loader.compiled(name, simd), name, args), expected)


@pytest.mark.parametrize("family", loader.FAMILIES)
def test_each_kernel_has_a_twin_with_its_signature(family):
    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    twins = {
        name: parameters(twin)
        for name, twin in loader.twins().items()
        if twin.__module__ == f"minigrad_kernels.{family}"
    }
    for simd in loader.instruction_sets():
        module = loader.build(family, simd, "float32")
        kernels = {
            name: parameters(function)
            for name, function in vars(module).items()
            if type(function).__name__ == "cython_function_or_method"
        }
        assert kernels == twins != {}


def test_every_compiled_module_is_a_family():
    sources = {path.stem for path in Path(loader.__file__).parent.glob("_*.pyx")} - {
        "_machine",
        "_memory",
    }
    assert sources == {f"_{family}" for family in loader.FAMILIES}
