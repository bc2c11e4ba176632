"""The rows of a CSV file, whatever its encoding, line ends and delimiter."""

import codecs
import csv
import io
import itertools
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from minigrad.vision.readers.files import MAX_BYTES, DataError, unpacked

DELIMITERS = ",;\t| "
MAX_LINE_LENGTH = 4_000_000
LINES_TO_SAMPLE = 30


class Row(NamedTuple):
    line: int
    cells: list[str]


def number(cell: str) -> float | None:
    """The finite number in a cell, written with a decimal point or comma; else None."""
    if "_" in cell:  # Python would read 1_0 as 10
        return None
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def count_numbers(cells: list[str]) -> int:
    return sum(number(cell) is not None for cell in cells)


def read_rows(path: Path) -> Iterator[Row]:
    """Each row that is not blank, without its trailing empty cells."""
    lines = read_lines(path)
    first = list(itertools.islice(lines, LINES_TO_SAMPLE))
    sample = [text for _, text in first]
    delimiter = max(DELIMITERS, key=lambda delimiter: numbers_found(sample, delimiter))
    for line, text in itertools.chain(first, lines):
        try:
            cells = split_line(text, delimiter)
        except csv.Error as error:
            raise DataError(f"{path}, line {line}: not a row of cells ({error})") from None
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            yield Row(line, cells)


def split_line(text: str, delimiter: str) -> list[str]:
    # One line at a time, so that a stray quote spoils its own line and not all that follow.
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))


def numbers_found(lines: Iterable[str], delimiter: str) -> int:
    """The right delimiter finds most: cut at its commas, `0,5;0,25` leaves the cell `5;0`."""
    try:
        return sum(count_numbers(split_line(text[:5000], delimiter)) for text in lines)
    except csv.Error:
        return 0


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is not blank, with its number."""
    with unpacked(path) as binary:
        encoding = encoding_of(binary.peek(4)[:4])
        file = io.TextIOWrapper(binary, encoding, errors="surrogateescape")
        total = 0
        for line in itertools.count(1):
            try:
                text = file.readline(MAX_LINE_LENGTH + 1)
            except UnicodeError:
                raise DataError(f"{path}, from line {line} on: not {encoding} text") from None
            total += len(text)
            if not text:
                return
            if "\0" in text:
                raise DataError(
                    f"{path}, line {line}: holds a zero byte, so this is not a CSV file, and it "
                    "is not IDX or .npz either"
                )
            if len(text) > MAX_LINE_LENGTH or total > MAX_BYTES:
                raise DataError(
                    f"{path}, line {line}: past the limit of {MAX_LINE_LENGTH:,} characters in a "
                    f"line and {MAX_BYTES:,} in a file"
                )
            if text := text.strip("\n\ufeff\x1a"):  # files joined end to end keep their marks
                yield line, text if text.isascii() else repaired(text)


def encoding_of(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8"


def repaired(text: str) -> str:
    """A line that was not UTF-8 is read as Windows-1252, in which Excel saves plain CSV."""
    if not re.search("[\udc80-\udcff]", text):
        return text
    return text.encode(errors="surrogateescape").decode("cp1252", errors="replace")
