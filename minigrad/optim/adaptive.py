"""Adam's ancestors, in plain tensor ops. Each scales a cell's step by its past gradients.

In all three, g = grad + weight_decay · param.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from minigrad.optim.optimizer import Group, Optimizer, checked
from minigrad.tensor import Tensor


def with_decay(grad: Tensor, param: Tensor, group: Group) -> Tensor:
    return grad + group["weight_decay"] * param if group["weight_decay"] else grad


def blend(average: Tensor, value: Tensor, keep: float) -> Tensor:
    """Update a running average in place: keep · average + (1 - keep) · value."""
    return average.mul_(keep).add_(value, alpha=1 - keep)


class Adagrad(Optimizer):
    """Divide by the root of the sum of all squared gradients, so that steps only ever shrink.

    sum += g²
    param -= lr / (1 + (t - 1) · lr_decay) · g / (√sum + eps)
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        defaults = checked(
            lr=lr,
            lr_decay=lr_decay,
            eps=eps,
            weight_decay=weight_decay,
            initial_accumulator_value=initial_accumulator_value,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            fused=fused,
        )
        super().__init__(params, defaults)

    def _update(self, param: Tensor, grad: Tensor, group: Group) -> None:
        state, grad = self._advance(param, "sum"), with_decay(grad, param, group)
        step = int(state["step"])
        if step == 1:
            state["sum"].fill_(group["initial_accumulator_value"])
        spread = state["sum"].add_(grad * grad).sqrt() + group["eps"]
        param.sub_(grad / spread, alpha=float(group["lr"]) / (1 + (step - 1) * group["lr_decay"]))


class RMSprop(Optimizer):
    """Divide by a running root mean square of the gradient, which forgets old gradients.

        square = alpha · square + (1 - alpha) · g²
        velocity = momentum · velocity + g / (√square + eps)
        param -= lr · velocity

    If `centered`, the squared running mean of g is taken off `square` before the root.
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        defaults = checked(
            lr=lr,
            momentum=momentum,
            alpha=alpha,
            eps=eps,
            centered=centered,
            weight_decay=weight_decay,
            capturable=capturable,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
        )
        super().__init__(params, defaults)

    def _update(self, param: Tensor, grad: Tensor, group: Group) -> None:
        optional = {"momentum_buffer": group["momentum"], "grad_avg": group["centered"]}
        state = self._advance(param, "square_avg", *(name for name in optional if optional[name]))
        grad = with_decay(grad, param, group)
        square = blend(state["square_avg"], grad * grad, group["alpha"])
        if group["centered"]:
            square = square - blend(state["grad_avg"], grad, group["alpha"]).square()
        velocity = grad / (square.sqrt() + group["eps"])
        if group["momentum"]:
            velocity = state["momentum_buffer"].mul_(group["momentum"]).add_(velocity)
        param.sub_(velocity, alpha=float(group["lr"]))


class Adadelta(Optimizer):
    """RMSprop, with the size of recent steps as its learning rate.

    square = rho · square + (1 - rho) · g²
    delta = g · √(moved + eps) / √(square + eps)
    moved = rho · moved + (1 - rho) · delta²
    param -= lr · delta
    """

    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        if not 0 <= rho <= 1:
            raise ValueError(f"Invalid rho value: {rho}. It must be from 0 to 1")
        defaults = checked(
            lr=lr,
            rho=rho,
            eps=eps,
            weight_decay=weight_decay,
            maximize=maximize,
            capturable=capturable,
            foreach=foreach,
            differentiable=differentiable,
        )
        super().__init__(params, defaults)

    def _update(self, param: Tensor, grad: Tensor, group: Group) -> None:
        state = self._advance(param, "square_avg", "acc_delta")
        grad, eps = with_decay(grad, param, group), group["eps"]
        square = blend(state["square_avg"], grad * grad, group["rho"])
        delta = (state["acc_delta"] + eps).sqrt() / (square + eps).sqrt() * grad
        blend(state["acc_delta"], delta * delta, group["rho"])
        param.sub_(delta, alpha=float(group["lr"]))
