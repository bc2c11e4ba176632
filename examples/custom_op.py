"""Write an op with its own backward, check its derivatives, and train a network that uses it."""

import argparse

import minigrad
from minigrad import nn, optim
from minigrad.autograd import Function, gradcheck, gradgradcheck


class SnakeFunction(Function):
    """y = x + sin(a x)² / a: an activation that can learn to repeat itself.

    `x` is (N, features), and `a` is (features,): a frequency for each.
    """

    @staticmethod
    def forward(ctx, x, a):
        ctx.save_for_backward(x, a)
        return x + (a * x).sin() ** 2 / a

    @staticmethod
    def backward(ctx, grad):
        """One gradient for each input. It is written in tensor ops, so it has a gradient too."""
        x, a = ctx.saved_tensors
        wave = (2 * a * x).sin()
        dy_dx = 1 + wave
        dy_da = x * wave / a - ((a * x).sin() / a) ** 2
        return grad * dy_dx, (grad * dy_da).sum(0)  # every row used the same a, so they add up


class Snake(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.frequency = nn.Parameter(minigrad.full((features,), 2.0))

    def forward(self, x):
        return SnakeFunction.apply(x, self.frequency)


def check_derivatives():
    """Compare backward with finite differences, which need float64's precision."""
    x = minigrad.randn(4, 3, dtype=minigrad.float64, requires_grad=True)
    a = (minigrad.rand(3, dtype=minigrad.float64) + 0.5).requires_grad_()
    print("first derivatives agree:", gradcheck(SnakeFunction.apply, (x, a)))
    print("second derivatives agree:", gradgradcheck(SnakeFunction.apply, (x, a)))


def fit_a_wave(steps):
    minigrad.manual_seed(0)
    x = minigrad.linspace(-3, 3, 200).unsqueeze(1)
    target = x / 2 + (3 * x).sin()
    model = nn.Sequential(nn.Linear(1, 32), Snake(32), nn.Linear(32, 1))
    optimizer = optim.Adam(model.parameters(), lr=0.01)
    for step in range(steps + 1):
        loss = (model(x) - target).square().mean()
        if step % (steps // 5) == 0:
            print(f"step {step}: loss {loss:.4f}")
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="fewer steps")
    quick = parser.parse_args().quick
    check_derivatives()
    fit_a_wave(50 if quick else 500)
