"""Readers for the files that labelled images come in: IDX, `.npz`, CSV and pictures."""

from minigrad.vision.readers.dataset import LabelledImages, read_dataset
from minigrad.vision.readers.files import DataError
from minigrad.vision.readers.idx import read_idx
from minigrad.vision.readers.pictures import read_image

__all__ = ["DataError", "LabelledImages", "read_dataset", "read_idx", "read_image"]
