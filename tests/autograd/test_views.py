"""In-place edits inside a graph give the true gradient or an error, never a wrong number."""

import random

import numpy as np
import pytest

import minigrad as mg
from tests.view_programs import derivatives, loss, random_program


@pytest.mark.parametrize("seed", [0, 1, *(pytest.param(k, marks=pytest.mark.slow) for k in (2, 3))])
def test_random_edits_through_views_agree_with_finite_differences(seed):
    rng, compared = random.Random(seed), 0
    point, direction = np.random.default_rng(seed).normal(size=(2, 24))
    sides, step = (point + 1e-7 * direction, point - 1e-7 * direction), 2e-7
    for _ in range(60):
        program = random_program(rng)
        if (found := derivatives(mg, program, point, direction)) is None:
            continue
        above, below = (loss(mg, program, side)[0].item() for side in sides)
        assert found[0] @ direction == pytest.approx((above - below) / step, 1e-4, 1e-4), program
        above, below = (derivatives(mg, program, side, direction)[0] for side in sides)
        np.testing.assert_allclose(found[1], (above - below) / step, 1e-3, 1e-4, err_msg=program)
        compared += 1
    assert compared > 30


def test_an_older_view_sees_an_edit_and_its_gradient():
    x = mg.ones(2, 2, requires_grad=True)
    h = x * 1
    row = h[0]
    h[:, 1] *= 3
    row.sum().backward()
    assert (row.tolist(), x.grad.tolist()) == ([1, 3], [[1, 3], [0, 0]])


def test_an_expanded_view_sees_an_edit_and_adds_up_its_copies():
    x = mg.ones(2, requires_grad=True)
    h = x * 1
    rows = h.expand(3, 2)
    h[0] *= 2
    rows.sum().backward()
    assert x.grad.tolist() == [6, 3]


@pytest.mark.parametrize(
    "edit",
    [
        lambda y: y[:1].div_(2),
        lambda y: y.detach().zero_(),
        lambda y: y.detach().add_(1),
        lambda y: y.detach().normal_(),
        lambda y: y.view(2, 1).__setitem__(0, 5),
    ],
)
def test_editing_a_saved_tensor_is_noticed(edit):
    y = mg.ones(2, requires_grad=True).exp()
    total = y.sum()
    edit(y)
    with pytest.raises(RuntimeError, match="modified by an inplace operation.*clone"):
        total.backward()


def test_editing_an_index_afterwards_changes_no_gradient():
    x, index = mg.ones(2, requires_grad=True), mg.tensor([0])
    y = x[index]
    index += 1
    y.backward()
    assert x.grad.tolist() == [1, 0]


def test_a_view_made_under_no_grad_cannot_join_a_graph():
    h = mg.ones(2, requires_grad=True) * 1
    with mg.no_grad():
        view = h[:1]
    with pytest.raises(RuntimeError, match="no_grad"):
        view.mul_(2)
    assert h.tolist() == [1, 1]
