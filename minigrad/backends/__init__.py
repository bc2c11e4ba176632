"""Questions about GPU libraries, answered as on a machine that has none."""

from typing import TYPE_CHECKING

from minigrad.backends import cudnn, mps
from minigrad.missing import explain_missing

__all__ = ["cudnn", "mps"]

if not TYPE_CHECKING:
    __getattr__ = explain_missing(__name__)
