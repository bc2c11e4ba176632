"""Calls that NumPy, given the same numbers, would answer with a crash or a long wait."""

import pytest

import minigrad as mg


@pytest.mark.parametrize("offset", [-(2**31), 2**31, -(2**70), 3, -2])
def test_a_diagonal_beyond_the_corners_is_empty(offset):
    x = mg.ones(2, 3, requires_grad=True)
    diagonal = x.diagonal(offset)
    diagonal.sum().backward()
    assert diagonal.shape == (0,)
    assert not x.grad.any()


@pytest.mark.parametrize("decimals", [-(2**31), 2**31 - 1])
def test_rounding_to_more_places_than_a_float_has_gives_nan(decimals):
    assert mg.tensor(1.5, dtype=mg.float64).round(decimals=decimals).isnan()
