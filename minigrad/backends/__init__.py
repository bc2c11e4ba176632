"""Questions about GPU libraries, answered as on a machine that has none."""

from minigrad.backends import cudnn, mps

__all__ = ["cudnn", "mps"]
