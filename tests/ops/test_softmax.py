from math import exp, inf, log, nan

import pytest

import minigrad as mg
from tests.ops.shorthand import check, floats, gradient


@pytest.fixture(params=["alone", "rows", "columns"])
def along(request):
    """Runs an op on a line: by itself, or on 19 copies that lie along either axis."""

    def run(op, line):
        line = line if mg.is_tensor(line) else floats(line)
        if request.param == "alone":
            return op(line, 0)
        copies = line.repeat(19, 1)
        return op(copies, 1)[-1] if request.param == "rows" else op(copies.T, 0)[:, -1]

    return run


@pytest.mark.parametrize("masked", [2, 40])
def test_leading_minus_infinity(along, masked):
    line = [-inf] * masked + [0, 0]
    check(along(mg.softmax, line), [0] * masked + [0.5, 0.5])
    check(along(mg.log_softmax, line), [-inf] * masked + [-log(2)] * 2)
    check(gradient(lambda x: along(mg.softmax, x)[-1], line), [0] * masked + [-0.25, 0.25])


@pytest.mark.parametrize("op", [mg.softmax, mg.log_softmax])
@pytest.mark.parametrize("line", [[-inf, -inf], [0, inf], [nan, 0], [0, nan]], ids=str)
def test_a_line_with_no_finite_maximum_is_all_nan(along, op, line):
    check(along(op, line), [nan, nan])


@pytest.mark.parametrize("large", [1e8, -1e8, 3e38])
def test_large_scores_keep_the_normaliser(along, large):
    check(along(mg.log_softmax, [large, large]), [-log(2), -log(2)])
    check(along(mg.softmax, [large, large]), [0.5, 0.5])


def test_log_softmax_of_a_near_certainty_is_not_zero(along):
    check(along(mg.log_softmax, [0, -20]), [-exp(-20), -20], rtol=2e-6)
    check(along(mg.log_softmax, [-200, 0]), [-200, 0])


@pytest.mark.parametrize("op", [mg.softmax, mg.log_softmax])
@pytest.mark.parametrize("dim", [0, 1])
def test_an_empty_tensor_keeps_its_shape(op, dim):
    assert op(mg.zeros(3, 0), dim).shape == (3, 0)
    assert gradient(lambda x: op(x, dim), mg.zeros(3, 0)).shape == (3, 0)


def test_a_long_line_adds_up_as_in_double():
    x = mg.zeros(200_001)
    x[0] = 2
    check(x.softmax(0)[0], exp(2) / (exp(2) + 200_000))


def test_a_missing_dim_is_guessed_with_a_warning_at_the_callers_line():
    with pytest.warns(UserWarning, match="dim=1") as caught:
        check(mg.softmax(mg.zeros(1, 2)), [[0.5, 0.5]])
    assert caught[0].filename == __file__
