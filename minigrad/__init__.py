"""minigrad: a deep-learning framework small enough to read and fast enough to train with."""

from minigrad import autograd
from minigrad.autograd import no_grad
from minigrad.tensor import Tensor
from minigrad.version import __version__

__all__ = ["Tensor", "__version__", "autograd", "no_grad"]
