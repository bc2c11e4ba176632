"""Where arrays get their memory.

A fresh buffer from the operating system costs a page fault every 4 KB, which is slower than most
kernels. NumPy lets a context choose its allocator, so ours applies to minigrad's own work alone:
it keeps large buffers when their arrays die, and hands them out again (see `_memory.pyx`).
"""

from contextvars import Context
from importlib import import_module
from importlib.util import find_spec

import numpy as np

# Run a function here with `WORKSPACE.copy().run(function, *args)`.
WORKSPACE = Context()
WORKSPACE.run(np.seterr, all="ignore")  # inf and NaN are results like any other, as in PyTorch
if find_spec("minigrad_kernels._memory"):
    WORKSPACE.run(import_module("minigrad_kernels._memory").install)


def empty(shape: tuple[int, ...], dtype: np.dtype | type) -> np.ndarray:
    """`numpy.empty`, on recycled memory."""
    return WORKSPACE.copy().run(np.empty, shape, dtype)
