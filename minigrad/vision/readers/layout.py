"""Where things are in a table: its header, its first row of data, and the columns to read."""

import re
import statistics
from dataclasses import dataclass
from pathlib import Path

from minigrad.vision.readers.arrays import Reading, shape_of_row
from minigrad.vision.readers.files import DataError, some_of
from minigrad.vision.readers.rows import Row, count_numbers, number

LABEL_HEADINGS = {"label", "labels", "class", "target", "category", "digit", "character", "y"}
ID_HEADINGS = {"id", "imageid", "index", "unnamed0", "file", "filename"}


class NoLabelsError(DataError):
    """The rows hold pixels alone, like the test.csv of a Kaggle competition."""


@dataclass
class Layout:
    path: Path
    first_line: int
    header: list[str]
    margin: int  # empty columns on the left
    width: int  # cells in a full row, the margin included
    columns: list[int]  # the ones to read, in order, with the label at one end
    label_ends: list[int]  # [0] or [-1], or both if only the values can tell

    def error(self, line: int, position: int, cause: str) -> DataError:
        """An error in the cell of `columns[position]`."""
        column = self.columns[position]
        heading = f" ({self.header[column].strip()[:40]!r})" if self.header else ""
        return DataError(f"{self.path}, line {line}, column {column + 1}{heading}: {cause}")


def find_layout(path: Path, sample: list[Row], reading: Reading) -> Layout:
    """Work the layout out from the first rows."""
    data = [row for row in sample if is_data(row.cells)]
    if data and is_numbered_header(data[0].cells):
        data.pop(0)
    if not data:
        found = f"line {sample[0].line} is {','.join(sample[0].cells)[:60]!r}" if sample else ""
        raise DataError(
            f"{path}: expected rows of a label and pixels, but found no row of numbers "
            f"({found or 'the file is empty'})"
        )
    width = statistics.mode(len(row.cells) for row in data)
    margin = min(next(i for i, cell in enumerate(row.cells) if cell.strip()) for row in data)
    header = find_header(path, [row for row in sample if row.line < data[0].line], width)
    width = max(width, len(header))
    columns = list(range(margin, width))
    if names_the_rows(header, data, columns, reading):
        columns.pop(0)
    label = named_label(path, header, columns, reading)
    if label is not None:
        columns = [label, *pixel_columns(header, [c for c in columns if c != label], reading)]
    elif is_image(len(columns), reading) and not is_image(len(columns) - 1, reading):
        raise NoLabelsError(
            f"{path}: a row has {len(columns):,} cells, which is a whole image and no label"
        )
    if unused := sorted(set(range(margin, width)) - set(columns)):
        numbers = some_of([column + 1 for column in unused])
        reading.notes.append(f"{path}: left out column {numbers} (neither label nor pixel).")
    ends = [0, -1] if label is None else [0]
    return Layout(path, data[0].line, header, margin, width, columns, ends)


def plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def is_image(length: int, reading: Reading) -> bool:
    return length > 0 and shape_of_row(length, reading.image_size) is not None


def is_data(cells: list[str]) -> bool:
    return count_numbers(cells) >= max(3, (len(cells) - cells.count("")) // 2 + 1)


def counts_up(cells: list[str]) -> bool:
    """Are these 0, 1, 2... or 1, 2, 3..., as pandas names columns and rows?"""
    numbers = [number(cell) for cell in cells]
    return any(numbers == list(range(first, first + len(cells))) for first in (0, 1))


def is_numbered_header(cells: list[str]) -> bool:
    numbers = [cell for cell in cells if number(cell) is not None]
    return len(numbers) >= 4 and counts_up(numbers)


def find_header(path: Path, above_data: list[Row], width: int) -> list[str]:
    """The row that spans the table, if any. The others are titles."""
    header: list[str] = []
    for line, cells in above_data:
        has_label = any(plain(cell) in LABEL_HEADINGS for cell in cells)
        if has_label and width // 2 < len(cells) < width:
            raise DataError(
                f"{path}, line {line}: the header has {len(cells):,} cells, but the rows below "
                f"it have {width:,}"
            )
        if (has_label and len(cells) >= width) or (not header and len(cells) == width):
            header = cells
    return header


def names_the_rows(
    header: list[str], data: list[Row], columns: list[int], reading: Reading
) -> bool:
    """Is the first column an id, or the index that pandas writes?"""
    first = columns[0]
    if header and plain(header[first]) in ID_HEADINGS:
        return True
    if is_image(len(columns) - 1, reading):
        return False
    unheaded = bool(header) and not header[first].strip()
    return unheaded or (len(data) > 1 and counts_up([row.cells[first] for row in data]))


def named_label(path: Path, header: list[str], columns: list[int], reading: Reading) -> int | None:
    """The label's column, if the user or the header names it."""
    asked = reading.label_column
    wanted = LABEL_HEADINGS if asked is None else {plain(asked)}
    named = [column for column in columns if header and plain(header[column]) in wanted]
    if len(named) > 1:
        raise DataError(
            f"{path}: any of the columns {some_of([header[column] for column in named])} could be "
            "the label. Say which it is (--label-column HEADING)"
        )
    if named or asked is None:
        return named[0] if named else None
    if is_image(len(columns), reading) and not is_image(len(columns) - 1, reading):
        return None
    if asked not in ("first", "last"):
        raise DataError(
            f"{path}: no column is headed {asked!r}. The label column must be 'first', 'last' or "
            "a heading"
        )
    return columns[0 if asked == "first" else -1]


def pixel_columns(header: list[str], columns: list[int], reading: Reading) -> list[int]:
    """If pixel0, pixel1... make an image, those alone and in that order; else all the columns."""
    if not header:
        return columns
    matches = {c: re.fullmatch(r"(\D*)(\d{1,9})", header[c].strip().lower()) for c in columns}
    numbered = {column: (match[1], int(match[2])) for column, match in matches.items() if match}
    if len(numbered) > len(columns) // 2:
        prefix = statistics.mode(prefix for prefix, _ in numbered.values())
        family = [column for column in numbered if numbered[column][0] == prefix]
        if len(family) > len(columns) // 2 and is_image(len(family), reading):
            return sorted(family, key=lambda column: numbered[column])
    return columns
