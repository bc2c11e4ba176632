"""Readers for the files that labelled images come in."""

from minigrad.vision.readers.files import DataError
from minigrad.vision.readers.idx import read_idx

__all__ = ["DataError", "read_idx"]
