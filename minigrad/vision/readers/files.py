"""What every reader shares: its error, its limits, and a careful way to read bytes."""

import contextlib
import gzip
import io
import math
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

MAX_BYTES = 2 * 1024**3  # of one array, once unpacked
MAX_GZIP_RATIO = 1032  # no deflate stream unpacks to more than this many times its own size
CHUNK_BYTES = 4 * 1024**2


class DataError(ValueError):
    """A file cannot be read as data. The message names the file, the place and the cause."""


def is_hidden(path: Path) -> bool:
    """Is this one of the things that systems and editors leave behind, like `.DS_Store`?"""
    return path.name.startswith((".", "~$")) or path.name in ("__MACOSX", "__pycache__")


def listing(folder: Path) -> list[Path]:
    """The visible contents of a folder, in the same order on every system."""
    return sorted((path for path in folder.iterdir() if not is_hidden(path)), key=lambda p: p.name)


def some_of(names: Sequence[object]) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - 3:,} more" if len(names) > 3 else ""
    return ", ".join(str(name) for name in names[:3]) + more


def is_gzipped(path: Path) -> bool:
    """Go by the content: browsers unpack downloads and leave the `.gz` in the name."""
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextlib.contextmanager
def unpacked(path: Path) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """Open a file, plain or gzipped, to read its bytes."""
    try:
        with gzip.open(path) if is_gzipped(path) else path.open("rb") as file:
            yield file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DataError(f"{path}: the gzip data is cut short or damaged ({error})") from None


def read_claimed(
    file: IO[bytes] | gzip.GzipFile,
    where: object,
    shape: Sequence[int],
    item_size: int,
    at_most: int,
) -> bytearray:
    """Read the rest of a file, which its header claims to be an array of this shape.

    `at_most` bounds what the file can hold. Memory grows only as bytes really arrive, so a
    header that lies costs nothing.
    """
    size = math.prod(shape) * item_size
    claim = f"{where}: the header claims shape {tuple(shape)}, which is {size:,} bytes"
    if size > at_most:
        raise DataError(f"{claim}, but the file holds at most {at_most:,}. Is it cut short?")
    if math.prod(max(side, 1) for side in shape) * item_size > MAX_BYTES:
        raise DataError(f"{claim}; the limit is {MAX_BYTES:,} bytes, and as many along an axis")
    data = bytearray()
    while len(data) < size:
        chunk = file.read(min(CHUNK_BYTES, size - len(data)))
        if not chunk:
            raise DataError(f"{claim}, but the file holds only {len(data):,}. Is it cut short?")
        data += chunk
    if file.read(1):  # reaching the end also makes gzip and zip verify their checksums
        raise DataError(f"{claim}, but the file holds more than that")
    return data
