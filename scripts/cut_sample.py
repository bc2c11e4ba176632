"""Cut the bundled Fashion-MNIST sample from the full set.

The sample is the first 600 training images and the first 100 test images of each class, in their
original order, so the same input always gives the same images.

    python scripts/cut_sample.py [FULL_SET_FOLDER] [OUTPUT_FOLDER]

The default input is where Debian's `dataset-fashion-mnist` package puts the full set.
"""

import argparse
import gzip
import struct
from pathlib import Path

import numpy as np

from minigrad.vision.readers.idx import read_idx

IMAGES_PER_CLASS = {"train": 600, "t10k": 100}
FULL_SET = Path("/usr/share/datasets/fashion-mnist")
SAMPLE = Path(__file__).resolve().parents[1] / "minigrad" / "vision" / "sample"


def first_of_each_class(labels: np.ndarray, count: int) -> np.ndarray:
    """The positions of the first `count` examples of every class, in rising order."""
    positions = [np.flatnonzero(labels == label)[:count] for label in np.unique(labels)]
    return np.sort(np.concatenate(positions))


def write_idx(path: Path, array: np.ndarray) -> None:
    """Write bytes as gzipped IDX: two zeros, the type (8), the rank, the sizes, the values."""
    header = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape)
    path.write_bytes(gzip.compress(header + array.tobytes(), mtime=0))  # no date in the file


def cut(source: Path, destination: Path) -> None:
    destination.mkdir(parents=True, exist_ok=True)
    for split, count in IMAGES_PER_CLASS.items():
        images_name, labels_name = f"{split}-images-idx3-ubyte.gz", f"{split}-labels-idx1-ubyte.gz"
        images, labels = read_idx(source / images_name), read_idx(source / labels_name)
        kept = first_of_each_class(labels, count)
        write_idx(destination / images_name, images[kept])
        write_idx(destination / labels_name, labels[kept])
        print(f"{split}: kept {len(kept):,} of {len(labels):,} images")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Cut the bundled Fashion-MNIST sample.")
    parser.add_argument("source", type=Path, nargs="?", default=FULL_SET)
    parser.add_argument("destination", type=Path, nargs="?", default=SAMPLE)
    arguments = parser.parse_args()
    cut(arguments.source, arguments.destination)
