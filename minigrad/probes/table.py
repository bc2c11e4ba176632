"""A report in rows and columns, as text for a terminal and as HTML for a notebook."""

from __future__ import annotations

import html
from collections.abc import Sequence
from typing import NamedTuple


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    total: Sequence[str]
    notes: Sequence[str]
    text_columns: int  # these come first, and the columns of numbers after them


class Report:
    """Shows its `_table()` wherever it is printed, or is a cell's last value."""

    def _table(self) -> Table:
        raise NotImplementedError

    def __repr__(self) -> str:
        header, rows, total, notes, text_columns = self._table()
        widths = [max(map(len, column)) for column in zip(header, *rows, total, strict=True)]

        def line(cells: Sequence[str]) -> str:
            return "  ".join(
                cell.ljust(width) if i < text_columns else cell.rjust(width)
                for i, (cell, width) in enumerate(zip(cells, widths, strict=True))
            ).rstrip()

        rule = "-" * len(line(header))  # plain ASCII, which every terminal can print
        return "\n".join([line(header), rule, *map(line, rows), rule, line(total), *notes])

    def _repr_html_(self) -> str:
        header, rows, total, notes, text_columns = self._table()

        def line(cells: Sequence[str], tag: str = "td") -> str:
            sides = ["left"] * text_columns + ["right"] * (len(cells) - text_columns)
            return "<tr>{}</tr>".format(
                "".join(
                    f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                    for cell, side in zip(cells, sides, strict=True)
                )
            )

        # The two classes keep a notebook from reading $...$ in a layer's name as a formula.
        return (
            '<div class="tex2jax_ignore mathjax_ignore"><table style="margin-left:0">'
            f"<thead>{line(header, 'th')}</thead>"
            f"<tbody>{''.join(map(line, rows))}{line(total, 'th')}</tbody></table>"
            f"<p><small>{'<br>'.join(map(html.escape, notes))}</small></p></div>"
        )


def in_units(size: float) -> str:
    """A number of bytes as people write it: "3.2 MB"."""
    for unit in ("B", "kB", "MB"):
        if size < 999.95:
            return f"{size:.{unit != 'B':d}f} {unit}"
        size /= 1000
    return f"{size:.1f} GB"
