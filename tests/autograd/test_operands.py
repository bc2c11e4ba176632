"""A backward that runs on bare arrays must behave as it does on tensors."""

import pytest

import minigrad as mg


@pytest.mark.parametrize("create_graph", [False, True])
def test_a_leaf_that_was_given_new_data_is_read_afresh(create_graph):
    x, w = mg.ones(2, requires_grad=True), mg.ones(2, requires_grad=True)
    y = (x * w).sum()
    w.data = mg.tensor([3.0, 4.0])
    assert mg.autograd.grad(y, x, create_graph=create_graph)[0].tolist() == [3, 4]


@pytest.mark.parametrize("create_graph", [False, True])
def test_an_edited_result_is_refused(create_graph):
    x = mg.ones(2, requires_grad=True)
    y = x.tanh()
    y.detach().zero_()
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        mg.autograd.grad(y.sum(), x, create_graph=create_graph)


@pytest.mark.parametrize("dtype", [mg.float32, mg.float64])
def test_a_single_number_keeps_its_shape_and_dtype(dtype):
    x = mg.tensor(0.0, dtype=dtype, requires_grad=True)
    (x.sigmoid() * x.exp() + x.relu()).backward()
    assert (x.grad.shape, x.grad.dtype, x.grad.item()) == ((), dtype, 0.75)
