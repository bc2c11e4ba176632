"""Which version of a kernel runs, and the lab for writing your own."""

from minigrad.kernels.dispatch import info, run, use

__all__ = ["info", "run", "use"]
