"""NVIDIA's convolution library, which minigrad does not use. Its switches change nothing."""

from minigrad.cuda import is_available

__all__ = ["benchmark", "deterministic", "enabled", "is_available"]

benchmark = False
deterministic = False
enabled = True
