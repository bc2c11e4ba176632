"""Check a state dict against a module, then load it. A load that fails changes nothing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from minigrad.autograd import no_grad
from minigrad.nn.parameter import Parameter, UninitializedParameter
from minigrad.tensor import Tensor

if TYPE_CHECKING:
    from minigrad.nn.module import Module


class IncompatibleKeys(NamedTuple):
    """What `load_state_dict` returns: the keys that it wanted, and those it had no use for."""

    missing_keys: list[str]
    unexpected_keys: list[str]

    def __repr__(self) -> str:
        if not self.missing_keys and not self.unexpected_keys:
            return "<All keys matched successfully>"
        return (
            f"_IncompatibleKeys(missing_keys={self.missing_keys}, "
            f"unexpected_keys={self.unexpected_keys})"
        )


def saved_tensors(model: Module) -> Iterator[tuple[str, Module, str, Tensor]]:
    """(key, owner, attribute name, tensor) for all that a state dict holds."""
    for path, module in model.named_modules(remove_duplicate=False):
        for name, tensor in (module._parameters | module._buffers).items():
            if tensor is not None and name not in module._non_persistent_buffers_set:
                yield f"{path}.{name}" if path else name, module, name, tensor


def load_state(
    model: Module, state: Mapping[str, Any], strict: bool, assign: bool
) -> IncompatibleKeys:
    if not isinstance(state, Mapping):
        raise TypeError(
            f"load_state_dict takes a dict of tensors, not {type(state).__name__}: "
            "pass it other_model.state_dict() or minigrad.load(path)"
        )
    entries = list(saved_tensors(model))
    keys = check(model, {key: tensor for key, _, _, tensor in entries}, state, strict)
    with no_grad():
        for key, module, name, tensor in entries:
            if key not in state:
                continue
            value = state[key]
            if assign:
                if isinstance(tensor, Parameter):
                    value = Parameter(value, tensor.requires_grad)
                setattr(module, name, value)
            elif not isinstance(value, UninitializedParameter):
                if isinstance(tensor, UninitializedParameter):
                    tensor.materialize(value.shape)
                tensor.copy_(value)
    return keys


def check(
    model: Module, wanted: dict[str, Tensor], state: Mapping[str, Any], strict: bool
) -> IncompatibleKeys:
    # Published weights often leave out batch norm's counter, and PyTorch accepts that too.
    missing = [k for k in wanted if k not in state and not k.endswith("num_batches_tracked")]
    unexpected = [key for key in state if key not in wanted]
    problems = [
        f"{kind} key(s) in state_dict: " + ", ".join(f'"{key}"' for key in keys) + "."
        for kind, keys in (("Missing", missing), ("Unexpected", unexpected))
        if keys and strict
    ]
    for key, tensor in wanted.items():
        value = state.get(key, tensor)
        if not isinstance(value, Tensor):
            problems.append(f'"{key}" should be a Tensor, but is a {type(value).__name__}.')
        elif not isinstance(tensor, UninitializedParameter) and value.shape != tensor.shape:
            problems.append(
                f"size mismatch for {key}: its shape is {tuple(value.shape)} in the state dict "
                f"and {tuple(tensor.shape)} in the model."
            )
    if problems:
        title = f"Error(s) in loading state_dict for {type(model).__name__}:"
        raise RuntimeError("\n\t".join([title, *problems]))
    return IncompatibleKeys(missing, unexpected)
