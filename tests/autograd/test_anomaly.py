import math

import pytest

import minigrad
from minigrad import autograd, nn
from minigrad.autograd.watching import watchers
from minigrad.nn import functional as F


def leaf(value):
    return minigrad.tensor(value, requires_grad=True)


def complaint(work, **options):
    with pytest.raises(RuntimeError) as caught, autograd.detect_anomaly(**options):
        work()
    assert not watchers()
    return "\n".join([str(caught.value), *getattr(caught.value, "__notes__", [])])


def test_names_the_op_the_value_and_the_line_in_the_forward_pass():
    def work():
        logs = (minigrad.tensor([3.0, 1.0, 0.0]) - 2).log()
        return logs * 2

    message = complaint(work)
    assert message.startswith("Log returned nan values in the forward pass: 2 of 3")
    assert "the first at [1]. Its input there was -1." in message
    assert f'File "{__file__}", line {work.__code__.co_firstlineno + 1}, in work' in message
    assert "logs = (minigrad" in message


def test_a_nan_in_the_backward_pass_points_to_the_forward_line():
    def work():
        root = leaf([4.0, 0.0]).sqrt()
        (root * 0).sum().backward()

    message = complaint(work)
    assert "Function 'SqrtBackward0' returned nan values in its 0th output" in message
    assert "root = leaf" in message and ".backward()" not in message


def test_a_second_derivative_points_to_the_forward_line_too():
    def work():
        x = leaf(0.0)
        power = x**1.5
        (slope,) = autograd.grad(power, x, create_graph=True)
        (slope * 0).backward()

    assert "power = x**1.5" in complaint(work)


def test_the_line_is_the_users_and_not_a_layers():
    class Net(nn.Module):
        def forward(self, x):
            return nn.Sequential(nn.Softmax(0))(x)

    message = complaint(lambda: Net()(minigrad.tensor([math.inf, 0.0])))
    assert message.startswith("Softmax") and "return nn.Sequential" in message


def test_nan_in_the_data_is_not_blamed_on_the_op():
    data = minigrad.tensor([[math.nan]])
    assert "input already held NaN" in complaint(lambda: nn.Linear(1, 1)(data))


def test_an_in_place_op_is_blamed_for_its_own_nan():
    class Spoil(autograd.Function):
        @staticmethod
        def forward(ctx, x):
            x.numpy()[0] = math.nan
            ctx.mark_dirty(x)
            return x

    message = complaint(lambda: Spoil.apply(minigrad.ones(2)))
    assert message.startswith("Spoil") and "already" not in message


def test_says_so_if_the_forward_pass_was_not_watched():
    loss = leaf(0.0).sqrt() * 0
    assert "Put the forward pass inside" in complaint(loss.backward)


def test_any_error_in_backward_gets_the_forward_line():
    def work():
        (leaf(-1.0).log() * 2).backward()  # this NaN is let through
        grown = leaf(1.0).exp()
        grown.add_(1).backward()

    message = complaint(work, check_nan=False)
    assert "inplace operation" in message and "grown = leaf" in message


def test_harmless_nan_is_let_through():
    with autograd.detect_anomaly():
        x = leaf([-2.0])
        (x ** minigrad.tensor([2.0])).backward()  # the exponent's gradient would be NaN
        unfilled = minigrad.full((2, 2), math.nan)  # as `empty` may be
        unfilled.T.clone().expand(3, 2, 2)[0].unbind()
        unfilled[0], unfilled[1, :] = 1, 2
        masked = F.softmax(leaf([0.0, 1.0]).masked_fill(unfilled[:, 0] > 1, -math.inf), 0)
        masked[0].backward()
    assert x.grad.item() == -4 and masked.tolist() == [1, 0]


@pytest.mark.parametrize("dtype", [minigrad.float16, minigrad.bfloat16, minigrad.float64])
def test_every_float_dtype(dtype):
    assert "was -1" in complaint(lambda: minigrad.tensor([-1.0], dtype=dtype).sqrt())


def test_the_switch_works_as_a_call_a_block_and_a_decorator():
    def is_on():
        try:
            return not minigrad.tensor(-1.0).log().isnan()
        except RuntimeError:
            return True

    assert autograd.detect_anomaly()(is_on)() and not is_on()
    with minigrad.profile():
        autograd.set_detect_anomaly(True)  # and it outlasts the profile
    try:
        with autograd.set_detect_anomaly(False):
            assert not is_on()
        assert is_on()
    finally:
        autograd.set_detect_anomaly(False)
    assert not is_on() and not watchers()
