"""The table of tensor cases, as far as it can be checked without PyTorch."""

import builtins
import re

import pytest

import minigrad as mg
from minigrad.autograd import gradcheck, gradgradcheck
from tests.tensor_cases import DIFFERENTIABLE, REFUSED, function, run


@pytest.mark.parametrize("case", DIFFERENTIABLE)
def test_first_and_second_derivatives(case):
    call, inputs = function(case, mg)
    assert gradcheck(call, inputs)
    assert gradgradcheck(call, inputs)


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
@pytest.mark.parametrize("case", DIFFERENTIABLE)
def test_narrower_floats_keep_their_dtype_both_ways(case, dtype):
    results, inputs = run(case, mg, dtype, requires_grad=True)
    results = [y for y in (results if isinstance(results, tuple) else [results]) if y.requires_grad]
    if "float64" not in case and "T([])" not in case:
        assert {y.dtype for y in results} == {getattr(mg, dtype)}
    sum(y.sum() for y in results).backward()
    assert {x.grad.dtype for x in inputs if x.grad is not None} == {getattr(mg, dtype)}


@pytest.mark.parametrize(("error", "message", "case"), REFUSED)
def test_refusal_says_why(error, message, case):
    with pytest.raises(getattr(builtins, error), match=re.escape(message)):
        run(case, mg, "float32", requires_grad=True)
