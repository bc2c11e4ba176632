"""IDX, the format of MNIST: two zero bytes, a type code, a rank, the sizes, the values."""

import os
import struct
from pathlib import Path

import numpy as np

from minigrad.vision.readers.files import (
    MAX_GZIP_RATIO,
    DataError,
    is_gzipped,
    read_claimed,
    unpacked,
)

TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MAX_RANK = 8


def is_idx_header(start: bytes) -> bool:
    return len(start) >= 4 and start[:2] == b"\0\0" and start[2] in TYPES


def read_idx(path: str | os.PathLike[str]) -> np.ndarray:
    """Read an IDX file, plain or gzipped, as a writable array of the file's shape and type.

    A file that is cut short, is of another kind, or unpacks to over 2 GiB raises `DataError`.
    """
    path = Path(path)
    with unpacked(path) as file:
        start = file.read(4)
        if not is_idx_header(start):
            found = f"it starts with {start!r}" if start else "it is empty"
            raise DataError(f"{path}: not an IDX file ({found}). Did its download fail?")
        dtype, rank = np.dtype(TYPES[start[2]]), start[3]
        if not 1 <= rank <= MAX_RANK:
            raise DataError(f"{path}: the header claims {rank} axes; the limit is 1 to {MAX_RANK}")
        sizes = file.read(4 * rank)
        if len(sizes) < 4 * rank:
            raise DataError(f"{path}: the file is cut short inside its header")
        shape = struct.unpack(f">{rank}I", sizes)
        stored = path.stat().st_size
        at_most = stored * MAX_GZIP_RATIO if is_gzipped(path) else stored - file.tell()
        data = read_claimed(file, path, shape, dtype.itemsize, at_most)
    return np.frombuffer(data, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
