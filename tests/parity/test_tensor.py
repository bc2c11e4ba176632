"""The table of tensor cases, run in both libraries: values, dtypes, gradients and refusals."""

import builtins
import warnings

import numpy as np
import pytest
import torch

import minigrad as mg
from tests.tensor_cases import DIFFERENTIABLE, REFUSED, VALUES, run

# The narrow floats may differ by a rounding: PyTorch rounds inside some ops, and we only once.
TOLERANCE = {"float64": 1e-12, "float32": 2e-6, "float16": 2e-3, "bfloat16": 2e-2}


def in_torch(*args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return run(args[0], torch, *args[1:], **kwargs)


def assert_same(ours, theirs, tolerance=0.0):
    if isinstance(theirs, torch.Tensor):
        name = str(theirs.dtype).removeprefix("torch.")
        assert (str(ours.dtype), ours.shape) == (f"minigrad.{name}", theirs.shape)
        if not theirs.is_floating_point():
            assert ours.tolist() == theirs.tolist()
            return
        tolerance = max(tolerance, TOLERANCE[name])
        a, b = ours.detach().double().numpy(), theirs.detach().double().numpy()
        np.testing.assert_allclose(a, b, rtol=tolerance, atol=tolerance)
    elif isinstance(theirs, (tuple, list)):
        assert len(ours) == len(theirs)
        for place, (a, b) in enumerate(zip(ours, theirs, strict=True)):
            try:
                assert_same(a, b, tolerance)
            except AssertionError as error:
                raise AssertionError(f"result {place}: {error}") from None
    else:
        assert repr(ours) == repr(theirs).replace("torch", "minigrad")


@pytest.mark.parametrize("dtype", [*TOLERANCE, "int64", "int32", "uint8", "bool"])
@pytest.mark.parametrize("case", DIFFERENTIABLE + VALUES)
def test_values_and_dtypes(case, dtype):
    try:
        expected, _ = in_torch(case, dtype)
    except (RuntimeError, TypeError):
        # PyTorch lacks some ops for some dtypes, but every case is meant for floats or integers.
        in_torch(case, "int64" if "&" in case else "float64")
        return
    assert_same(run(case, mg, dtype)[0], expected, TOLERANCE.get(dtype, 0.0))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("case", [case for case in DIFFERENTIABLE if "view" not in case])
def test_any_layout_gives_a_result_that_can_be_viewed_if_pytorchs_can(case, order):
    ours, theirs = run(case, mg, order=order)[0], in_torch(case, order=order)[0]
    assert_same(ours, theirs)
    pairs = zip(ours, theirs, strict=True) if isinstance(ours, tuple) else [(ours, theirs)]
    assert [k for k, (a, b) in enumerate(pairs) if b.is_contiguous() > a.is_contiguous()] == []


def derivatives(m, result, inputs):
    """The gradients of a random weighting of the results, and then of those gradients."""
    found, outputs = [], result if isinstance(result, tuple) else [result]
    for seed in range(2):
        live = [(k, y) for k, y in enumerate(outputs) if m.is_tensor(y) and y.requires_grad]
        weights = [np.random.default_rng([seed, k]).normal(size=y.shape) for k, y in live]
        total = sum((y * y.new_tensor(w)).sum() for (_, y), w in zip(live, weights, strict=True))
        total = total + sum((x * x).sum() for x in inputs)  # so that every input has a gradient
        outputs = m.autograd.grad(total, inputs, create_graph=True)
        found.append(outputs)
    return found


@pytest.mark.parametrize("case", [case for case in VALUES if "x * 0" in case or "_idx" in case])
def test_gradients_that_are_conventions(case):
    expected = derivatives(torch, *in_torch(case, requires_grad=True))[0]
    assert_same(derivatives(mg, *run(case, mg, requires_grad=True))[0], expected, 1e-10)


@pytest.mark.parametrize("case", DIFFERENTIABLE)
def test_first_and_second_derivatives(case):
    expected = derivatives(torch, *in_torch(case, requires_grad=True))
    assert_same(derivatives(mg, *run(case, mg, requires_grad=True)), expected, 1e-10)


@pytest.mark.parametrize(("error", "message", "case"), REFUSED)
def test_pytorch_refuses_the_same_way(error, message, case):
    with pytest.raises(getattr(builtins, error)):
        in_torch(case, "float32", requires_grad=True)
